"""Labelled examples: simulated scenes heard through the real front end."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from rxlearn.captures import open_capture
from rxlearn.classification.features import Features, describe
from rxlearn.classification.model import CLASSES
from rxlearn.dsp import spectra
from rxlearn.frontend.baseband import isolate
from rxlearn.frontend.finder import Region, find_regions
from rxlearn.frontend.survey import Stretch, survey
from rxlearn.synthesis.emitters import Emission
from rxlearn.synthesis.scenes import Scene

# Candidates with no signal are many and mostly easy, so only a share of them become examples.
KEPT_SHARE = {"noise": 0.5, "carrier": 0.3}


def _shared_time(emission: Emission, region: Region) -> int:
    sent = np.array(emission.bursts)
    shared = np.minimum(sent[:, 1:], region.bursts[:, 1]) - np.maximum(sent[:, :1], region.bursts[:, 0])
    return int(np.maximum(shared, 0).sum())


def _power_inside(emission: Emission, region: Region) -> float:
    size = len(emission.density)
    inside = np.abs(spectra.frequencies(size) - (region.low + region.high) / 2)
    return float(emission.density[inside <= (region.high - region.low) / 2 + 1 / size].sum() / size)


def source_of(region: Region, scene: Scene) -> Emission | str | None:
    """The emission that a region holds; else "noise" or "carrier"; None where any label would mislead."""
    width = region.high - region.low
    # Energies here are in units of the noise energy within the region.
    energies = [
        _power_inside(e, region) * _shared_time(e, region) / (width * region.on_samples)
        for e in scene.emissions
    ]
    if energies and max(energies) > 0.15:
        emission = scene.emissions[int(np.argmax(energies))]
        whole = _power_inside(emission, region) > 0.3 * emission.density.mean()
        long_enough = _shared_time(emission, region) > 0.3 * (emission.bursts[0][1] - emission.bursts[0][0])
        if whole and long_enough and max(energies) > 0.8 * sum(energies):
            return emission
        # A sidelobe, far weaker than the signal beside it, is nothing to report.
        return "noise" if _power_inside(emission, region) < 0.02 * emission.density.mean() else None
    if any(region.low <= spur <= region.high for spur in scene.spurs) and width < 0.04:
        return "carrier"
    loud = [e for e in scene.emissions if e.snr_db > 20 and _shared_time(e, region) > region.on_samples / 3]
    return None if loud and not region.plateau else "noise"  # it could be an image or a harmonic


def scene_examples(scene: Scene, rng: Generator) -> Iterator[tuple[Features, int]]:
    """Features and class index for the regions that the front end finds in `scene`."""
    capture = open_capture(scene.samples.real if scene.is_real else scene.samples)
    regions = find_regions(survey(Stretch.of(capture)))
    spare = 3
    for index in rng.permutation(len(regions)):
        region = regions[index]
        source = source_of(region, scene)
        if source is None:
            continue
        if isinstance(source, str):
            spare -= 1
            if spare < 0 or rng.random() > KEPT_SHARE[source]:
                continue
        look = isolate(region, rng.random())
        label = source if isinstance(source, str) else source.modulation
        if region.plateau and not isinstance(source, str) and source.bandwidth < 0.35 * look.bandwidth:
            label = "noise"  # the signal on it has a region of its own
        yield describe(look, region), CLASSES.index(label)
