"""Labelled examples: simulated scenes heard through the real front end."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from rxlearn.classification.features import Features, describe
from rxlearn.classification.model import CLASSES, NOISE
from rxlearn.dsp import spectra
from rxlearn.dsp.bands import wrapped
from rxlearn.frontend.baseband import Baseband, isolate
from rxlearn.frontend.finder import Region, regions_in
from rxlearn.synthesis.emitters import Emission
from rxlearn.synthesis.scenes import Scene

# Candidates with no signal are many and mostly easy, so only a share of them become examples.
_KEPT_SHARE = {NOISE: 0.5, "carrier": 0.35}
_MOST_EMPTY = 3  # from one scene


def _time_heard(emission: Emission, region: Region) -> int:
    sent = np.array(emission.bursts)
    shared = np.minimum(sent[:, 1:], region.clear[:, 1]) - np.maximum(sent[:, :1], region.clear[:, 0])
    return int(np.maximum(shared, 0).sum())


def _share_inside(emission: Emission, region: Region) -> float:
    size = len(emission.density)
    offsets = wrapped(spectra.frequencies(size) - (region.low + region.high) / 2)
    inside = np.abs(offsets) <= (region.high - region.low) / 2 + 1 / size
    return float(emission.density[inside].sum() / emission.density.sum())


def source_of(region: Region, scene: Scene) -> Emission | str | None:
    """The emission that a region holds; else "noise" or "carrier"; None where any label would mislead."""
    width, heard = region.high - region.low, int(np.diff(region.clear).sum())
    # In units of the noise energy within the region.
    energies = [
        each.density.mean() * _share_inside(each, region) * _time_heard(each, region) / (width * heard)
        for each in scene.emissions
    ]
    if energies and max(energies) > 0.2:
        emission = scene.emissions[int(np.argmax(energies))]
        share, burst = _share_inside(emission, region), emission.bursts[0][1] - emission.bursts[0][0]
        if (
            share > 0.4
            and _time_heard(emission, region) > 0.3 * burst
            and max(energies) > 0.8 * sum(energies)
        ):
            return emission
        return NOISE if share < 0.02 else None  # a sidelobe is nothing to report
    if any(region.low <= spur <= region.high for spur in scene.spurs) and width < 0.04:
        return "carrier"
    loud = any(each.snr_db > 20 and _time_heard(each, region) > heard / 3 for each in scene.emissions)
    return None if loud and not region.plateau else NOISE  # it could be an image or a harmonic


def _label(source: Emission | str, region: Region, look: Baseband) -> str | None:
    """The class of what the look really took in, which is not always what its region holds."""
    bare_tone = len(look.samples) < 160 and look.snr_db > 8
    if isinstance(source, str):
        stray_tone = look.bandwidth < 0.005 and look.snr_db > 8 and abs(look.center) > 0.005
        return None if source == NOISE and stray_tone else source
    if region.plateau and source.bandwidth < 0.35 * look.bandwidth:
        return NOISE  # the signal on it has a region of its own
    if region.plateau and source.modulation == "unknown":
        return None  # steady and noise-like: nothing tells it from the floor
    if bare_tone and source.modulation in ("am", "fm"):
        return "carrier"
    astray = abs(look.center - source.center) > source.bandwidth and look.bandwidth > 3 * source.bandwidth
    return None if astray and source.snr_db < 30 and source.modulation != "carrier" else source.modulation


def scene_examples(scene: Scene, rng: Generator) -> Iterator[tuple[Features, int]]:
    """Features and class index for the regions that the front end finds in `scene`."""
    regions = regions_in(scene.samples.real if scene.is_real else scene.samples)
    spare = _MOST_EMPTY
    for index in rng.permutation(len(regions)):
        region = regions[index]
        source = source_of(region, scene)
        if source is None:
            continue
        if isinstance(source, str):
            spare -= 1
            if spare < 0 or rng.random() > _KEPT_SHARE[source]:
                continue
        look = isolate(region, rng.random())
        if label := _label(source, region, look):
            yield describe(look, region), CLASSES.index(label)
