"""Which priors are worth fitting to a recording, and in which bands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, averaged, spectrum_of, wrapped
from rxlearn.dsp.runs import runs
from rxlearn.dsp.spectra import kurtosis, occupied, power_of_two
from rxlearn.priors.interface import Prior
from rxlearn.priors.keyed_fitting import fit_keyed
from rxlearn.priors.multicarrier_fitting import fit_multicarrier
from rxlearn.priors.patch_fitting import fit_patches
from rxlearn.priors.polar import Polar
from rxlearn.separation.wanted import WantedSignal

_MOST_EMITTERS = 3
_DEPTH = 10**-1.8  # An emitter is what stands within this of the spectrum's peak.
_PATCH_SIZES = (12, 24)
_FEWEST_SAMPLES = 4096  # of a band, to fit anything in it


@dataclass(frozen=True)
class Emitter:
    """A stretch of the spectrum that holds one transmitter, in cycles a sample."""

    center: float
    width: float


def find_emitters(spectrum: Reals) -> list[Emitter]:
    """The strong parts of a `spectrum` (FFT order) that stand clear of each other, strongest first."""
    size = len(spectrum)
    smooth = fft.fftshift(averaged(spectrum, size // 256))
    above = smooth > _DEPTH * smooth.max()
    found = []
    for low, high in runs(above, max(size / 64, 0.15 * above.sum())):
        first, last = occupied(smooth[low:high])
        emitter = Emitter(float(low + (first + last - 1) / 2) / size - 0.5, (last - first) / size)
        found.append((float(smooth[low:high].sum()), emitter))
    found.sort(key=lambda each: -each[0])
    return [emitter for strength, emitter in found[:_MOST_EMITTERS] if strength > 0.05 * found[0][0]]


def emitter_under(signal: WantedSignal, spectrum: Reals) -> Emitter:
    """The strongest emitter in the wanted signal's band. Stronger ones elsewhere do not matter to it."""
    apart = np.abs(wrapped(fft.fftfreq(len(spectrum)) - signal.offset))
    peak = spectrum[apart <= signal.bandwidth / 2 + 1 / len(spectrum)].max()
    emitters = find_emitters(np.where(apart <= signal.bandwidth / 2, spectrum, np.minimum(spectrum, peak)))
    near = [
        each
        for each in emitters
        if abs(wrapped(each.center - signal.offset)) < (each.width + signal.bandwidth) / 2
    ]
    return near[0] if near else Emitter(signal.offset, signal.bandwidth)


def stand_in(emitter: Emitter, most_sps: int) -> WantedSignal:
    """What to plan for when no wanted signal is named: QPSK in the middle of the emitter."""
    sps = min(max(16, power_of_two(0.5 / emitter.width)), 128, most_sps)
    return WantedSignal(
        "qpsk", sps, 0.5, 0.0 if abs(emitter.center) < emitter.width / 4 else round(emitter.center, 4)
    )


def fitters(
    samples: Samples, emitter: Emitter, signal: WantedSignal, components: int, seed: int, whole: bool
) -> Iterator[Callable[[], Prior | None]]:
    """Jobs that each fit one prior, or find that it does not suit. The quickest come first.

    Patches are tried in bands from the wanted signal's own up; with `whole`, one also covers all the emitter.
    """
    spectrum = spectrum_of(samples[: fft.prev_fast_len(len(samples) // 1024) * 1024])
    cut = cache(lambda band: band.cut(spectrum))
    most = min(power_of_two(len(spectrum) / _FEWEST_SAMPLES), 256)

    def around(center: float, width: float) -> Band:
        decimation = min(power_of_two(1 / width), most)
        return Band(center if decimation > 1 else 0.0, decimation)

    # Each prior must see the whole emitter, and does best if it also sees the whole wanted signal.
    apart = abs(float(wrapped(emitter.center - signal.offset)))
    both = min(2 * apart + 1.2 * signal.bandwidth, 0.5)
    wide, roomy = (
        around(emitter.center, 1.2 * emitter.width),
        around(emitter.center, max(2.2 * emitter.width, both)),
    )
    yield lambda: fit_multicarrier(cut(wide), wide)
    yield lambda: fit_keyed(cut(roomy), roomy)
    carrier = around(emitter.center, max(1.5 * emitter.width, min(max(2 * signal.bandwidth, both), 0.25)))
    if kurtosis(cut(wide)) < 1.5 or emitter.width < signal.bandwidth / 2:
        frame = int(np.clip(power_of_two(46 * signal.period / carrier.decimation), 32, 256))
        yield lambda: Polar.fit(cut(carrier), carrier, frame, np.random.default_rng(seed))

    def patches(band: Band, size: int) -> Prior:
        return fit_patches(cut(band), band, size, components, np.random.default_rng(seed))

    own = around(signal.offset, 1.2 * signal.bandwidth) if signal.bandwidth < 0.4 else wide
    bands = [own, around(own.center, 2 / own.decimation)]
    if wide.decimation < bands[1].decimation:
        bands.append(wide if whole else around(own.center, 4 / own.decimation))
    for band in dict.fromkeys(bands):
        # At the full rate a short patch would not span one symbol of a narrow signal.
        for size in _PATCH_SIZES[1:] if band.decimation == 1 and own.decimation > 2 else _PATCH_SIZES:
            yield partial(patches, band, size)
