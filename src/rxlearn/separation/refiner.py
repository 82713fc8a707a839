"""A network at the symbol rate that corrects the priors' decisions, from what they left unexplained."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, averaged, signed_bins, spectrum_of
from rxlearn.dsp.pulse_train import PulseTrain
from rxlearn.dsp.spectra import power, power_of_two
from rxlearn.separation.separator import Reception

if TYPE_CHECKING:
    from rxlearn.runtime.session import Session

_TAPS = 4  # samples of the remainder for each symbol
_SUREST = 20.0


class Refiner:
    """Runs an ONNX `graph` of `networks.symbol_rate.SymbolRateNetwork`. `source` names it in errors."""

    def __init__(self, graph: bytes, source: str = "the symbol-rate network") -> None:
        self.graph, self._source = graph, source

    @cached_property
    def _session(self) -> "Session":
        from rxlearn.runtime.session import Session

        return Session(self.graph, self._source)

    def refine(self, samples: Samples, reception: Reception) -> Reception:
        logs = self._session.run({"features": features(samples, reception)[None]})[0]
        return replace(reception, logs=logs[0, :, :, None], route=(*reception.route, "network"))


def features(samples: Samples, reception: Reception) -> Reals:
    """(channels, symbols): the log-likelihoods first, then the remainder's level, then its samples.

    The samples are taken at each symbol's own time and phase, so the network needs no synchronisation.
    """
    link, length = reception.link, reception.link.layout.length
    rest = spectrum_of(np.pad(samples, (0, length - len(samples))))
    rest[link.band.bins(length)] -= link.modulate(reception.sent())
    period = link.period
    band = Band(link.band.center, power_of_two(period / _TAPS))
    times = (link.times[:, None] + (np.arange(_TAPS) / _TAPS - 0.375) * period).ravel()
    taps = PulseTrain(times, signed_bins(length // band.decimation), length).read(rest[band.bins(length)])
    taps = taps.reshape(-1, _TAPS) * np.float32(period**0.5) / link.gains
    level = averaged(power(taps).mean(axis=1), 8) + np.float32(1e-6)
    scaled = (taps / np.sqrt(level)[:, None]).astype(np.complex64).view(np.float32)
    logs = np.maximum(reception.logs[..., 0] - reception.logs[..., 0].max(axis=0), -_SUREST)
    return np.vstack([logs, np.log10(level), scaled.T], dtype=np.float32)
