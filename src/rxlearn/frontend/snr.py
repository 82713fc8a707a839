"""SNR of a signal that leaves no noise in view, from how far it strays from its own structure."""

import numpy as np

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.frontend.baseband import Baseband
from rxlearn.frontend.finder import Region
from rxlearn.frontend.symbol_rate import Timing
from rxlearn.frontend.symbols import recover_symbols

# Distortion and fading count as noise in these estimates, so above this share of the power they say little.
_TRUSTED_BELOW = 0.96
_SUSPECT_ABOVE_DB = 25


def _share_by_moments(samples: Samples, clean_kurtosis: float) -> float:
    """The signal's share of the power: Gaussian noise pulls the kurtosis towards 2."""
    return float(np.sqrt(max(2 - spectra.kurtosis(samples), 0) / (2 - clean_kurtosis)))


def _structural_snr(look: Baseband, modulation: str, timing: Timing) -> tuple[float, bool] | None:
    """The SNR in dB, and whether it is more than a lower bound."""
    family, symbol_rate, gain = FAMILY_OF[modulation], timing.rate, 1.0
    if family in ("fsk", "fm", "chirp"):
        share = _share_by_moments(look.samples[look.on], 1)
    elif family in ("psk", "qam") and symbol_rate and modulation != "oqpsk":
        symbols = recover_symbols(look.active, symbol_rate / look.ratio)
        if len(symbols) < 200:
            return None
        share = _share_by_moments(
            symbols, spectra.kurtosis(constellation(modulation)) if family == "qam" else 1
        )
        gain = symbol_rate / look.bandwidth  # from Es/N0 to the occupied band
    elif family == "ofdm" and symbol_rate:
        share = timing.prefix_correlation
    else:
        return None
    share = float(np.clip(share, 0.05, 0.999))
    return float(spectra.decibels(gain * share / (1 - share))), share < _TRUSTED_BELOW


def snr_db(look: Baseband, region: Region, modulation: str, timing: Timing) -> float:
    """The look's SNR, unless the floor beside the signal may be a stopband or the signal itself."""
    stretch = region.view.stretch
    steady = region.on_samples > 0.9 * stretch.count
    centred = stretch.capture.is_real or abs(look.center) < look.bandwidth / 8
    if not (region.plateau or (steady and centred)):
        return look.snr_db
    structural, trusted = _structural_snr(look, modulation, timing) or (look.snr_db, False)
    beside_a_stopband = trusted and look.snr_db > max(structural + 12, _SUSPECT_ABOVE_DB)
    return structural if beside_a_stopband or structural > look.snr_db + 3 else look.snr_db
