"""Where bursts start and stop, to much better than a spectrogram row."""

import numpy as np

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Integers
from rxlearn.dsp.tuning import tune
from rxlearn.frontend.baseband import Baseband
from rxlearn.frontend.finder import Region
from rxlearn.frontend.patches import PULSE_GAP, trains

_MOST_REFINED = 12


def _refined(region: Region, look: Baseband, burst: tuple[int, int], rising: bool) -> int:
    """The likeliest change between noise and signal near one end of `burst`."""
    stretch, width = region.view.stretch, min(max(1.2 * look.bandwidth, (region.high - region.low) / 2), 1)
    rough, reach = burst[0 if rising else 1], max(2 * region.view.row_samples, int(min(20 / width, 1 << 17)))
    inward = min(burst[1] - burst[0], 2 * reach)
    start, stop = (rough - reach, rough + inward) if rising else (rough - inward, rough + reach)
    start, stop = max(start, 0), min(stop, stretch.count)
    if (stop - start) * width < 16:
        return rough
    power = spectra.power(tune(stretch.read(start, stop), look.center, width))
    noise = look.noise * width
    threshold = noise + max(min(look.power / 2, 1.5 * noise), look.power / 20)
    # Clipping keeps one loud pulse from outvoting a long silence.
    votes = np.minimum(power / threshold, 6) - 1
    silence = int(np.argmin(np.r_[0, np.cumsum(votes if rising else votes[::-1])]))
    if silence == len(votes):
        return rough
    skipped = round(silence / width) if silence > 2 or 0 < rough < stretch.count else 0
    return start + skipped if rising else stop - skipped


def timed_trains(region: Region, look: Baseband) -> list[Integers]:
    """The region's bursts with sharpened ends, grouped into trains by the gaps that then show."""
    bursts = region.bursts.copy()
    every = len(bursts) <= _MOST_REFINED
    for index, (start, stop) in enumerate(region.bursts.tolist()):
        first = _refined(region, look, (start, stop), True) if every or index == 0 else start
        last = _refined(region, look, (start, stop), False) if every or index == len(bursts) - 1 else stop
        if first < last and (not index or first >= bursts[index - 1, 0]):
            bursts[index] = first, last
    if not every:
        return [bursts]
    extents = trains(bursts, PULSE_GAP / look.bandwidth)
    return [bursts[(bursts[:, 0] >= start) & (bursts[:, 1] <= stop)] for start, stop in extents.tolist()]
