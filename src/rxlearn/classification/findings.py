"""From a candidate region to a named, measured finding, or to nothing if it is noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rxlearn.classification import previews
from rxlearn.classification.features import describe
from rxlearn.classification.model import NOISE, Classifier, pooled
from rxlearn.classification.results import LEAST_CONFIDENCE, Preview
from rxlearn.dsp import spectra
from rxlearn.dsp.bands import wrapped
from rxlearn.dsp.modulations import FAMILIES, FAMILY_OF
from rxlearn.frontend.baseband import Baseband, isolate, looks_available
from rxlearn.frontend.edges import timed_trains
from rxlearn.frontend.finder import Region
from rxlearn.frontend.snr import snr_db
from rxlearn.frontend.symbol_rate import find_timing

_PLACES = (0.5, 0.17, 0.83)  # of the looks, through a region's time on the air
_CHANGEABLE = ("carrier", "am", "ssb", "fm")


@dataclass(frozen=True)
class Verdict:
    family: str
    confidence: float
    modulation: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Finding:
    """A named piece of a signal. Times are in samples of the capture; `burst` is its longest burst."""

    start: int
    stop: int
    burst: int
    on_samples: int
    center: float
    bandwidth: float
    resolution: float
    power: float
    snr_db: float
    symbol_rate: float | None
    verdict: Verdict
    plateau: bool = False
    preview: Preview | None = None

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.stop

    @property
    def band(self) -> tuple[float, float]:
        """Its edges, no closer than the survey could tell apart."""
        half = max(self.bandwidth / 2, self.resolution)
        return self.center - half, self.center + half

    @property
    def energy(self) -> float:
        return self.power * self.on_samples


def decide(
    probabilities: dict[str, float], evident: bool = False, like: Mapping[str, str] | None = None
) -> Verdict | None:
    """The likeliest family, `unknown` if none is likely enough, or None for noise.

    An `evident` region, one that plainly holds something, is dropped only if it is surely noise.
    Each class in `like` belongs to the family of the modulation that it is like.
    """
    members = {family: list(names) for family, names in FAMILIES.items()}
    for name, modulation in (like or {}).items():
        members[FAMILY_OF[modulation]].append(name)
    by_family = {family: sum(probabilities[name] for name in names) for family, names in members.items()}
    family = max(by_family, key=by_family.__getitem__)
    doubtful = probabilities[NOISE] > 0.6 * by_family[family]
    if doubtful and (not evident or probabilities[NOISE] > 0.8):
        return None
    confidence = by_family[family]
    if doubtful or confidence < LEAST_CONFIDENCE:
        family, confidence = "unknown", by_family["unknown"]
    shown = {name: value for name, value in probabilities.items() if name != NOISE}
    shown["unknown"] += probabilities[NOISE]
    return Verdict(family, min(confidence, 1), max(members[family], key=shown.__getitem__), shown)


def listen(region: Region, classifier: Classifier) -> tuple[list[Baseband], dict[str, float]]:
    """Look again while there is more to hear and the answer is unsure or could change."""
    looks, logits = [], []
    for place in _PLACES if looks_available(region) > 1 else _PLACES[:1]:
        looks.append(isolate(region, place))
        logits.append(classifier.logits(describe(looks[-1], region)))
        probabilities = pooled(logits, classifier.classes)
        best = max(probabilities, key=probabilities.__getitem__)
        if probabilities[best] > 0.95 and best not in _CHANGEABLE and (best != NOISE or region.plateau):
            break
    return looks, probabilities


def _band(region: Region, looks: list[Baseband], best: Baseband, family: str) -> tuple[float, float]:
    """Centre and bandwidth: the best look's, unless the signal moves too far for one look to see it all."""
    centers = [each.center for each in looks]
    center, bandwidth = float(np.median(centers)), best.bandwidth
    if np.ptp(centers) > bandwidth or (family == "chirp" and bandwidth < (region.high - region.low) / 2):
        low, high = map(region.view.frequency, spectra.occupied(region.excess))
        center, bandwidth = (low + high) / 2, high - low
    return float(wrapped(center)), bandwidth


def examine(region: Region, classifier: Classifier, with_preview: bool) -> list[Finding]:
    """One finding for each train of bursts in the region."""
    looks, probabilities = listen(region, classifier)
    # Speech idles and links fade: the look that holds most shows the signal best.
    look = max(looks, key=lambda each: each.power * each.bandwidth**0.25)
    evident = not region.plateau and look.snr_db > 10 and look.on.sum() > 2000 and look.bandwidth < 0.5
    verdict = decide(probabilities, evident, classifier.like)
    if verdict is None:
        return []
    center, bandwidth = _band(region, looks, look, verdict.family)
    if verdict.family == "carrier" and abs(center) < 1 / region.view.size:
        return []  # the receiver's own DC
    modulation = classifier.like.get(verdict.modulation, verdict.modulation)
    timing = find_timing(look, region, modulation)
    snr = snr_db(look, region, modulation, timing) - 10 * math.log10(bandwidth / look.bandwidth)
    preview = (
        previews.preview(look, region, verdict.family, modulation, timing.rate) if with_preview else None
    )
    offset = region.view.stretch.start
    return [
        Finding(
            offset + int(train[0, 0]),
            offset + int(train[-1, 1]),
            int(np.diff(train).max()),
            int(np.diff(train).sum()),
            center,
            bandwidth,
            1 / region.view.size,
            look.power,
            snr,
            timing.rate,
            verdict,
            region.plateau,
            preview,
        )
        for train in timed_trains(region, look)
    ]
