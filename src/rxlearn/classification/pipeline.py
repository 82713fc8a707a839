"""`classify`: from a capture to its named signals."""

import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rxlearn.captures import Capture, ReadOptions, cuts, open_capture
from rxlearn.classification import previews
from rxlearn.classification.assembly import assemble
from rxlearn.classification.findings import Finding, examine
from rxlearn.classification.model import Classifier, load, shipped
from rxlearn.classification.renaming import renamed
from rxlearn.classification.results import Classification, Overview, Signal
from rxlearn.dsp.runs import overlap
from rxlearn.errors import RxlearnError
from rxlearn.frontend.finder import SHORTEST_STRETCH, find_regions
from rxlearn.frontend.survey import Stretch, survey
from rxlearn.parallel import ordered_map
from rxlearn.runtime.windows import WindowClassifier

LONGEST_STRETCH = 1 << 24  # each stretch has its own noise floor, and memory does not grow with their number
MOST_REGIONS = 256
CROWDED = f"only the {MOST_REGIONS} strongest candidates were examined"
Model = str | Path | Classifier | WindowClassifier | None


@dataclass(frozen=True)
class Heard:
    """What one stretch holds. It is `crowded` if some candidates were left out."""

    findings: list[Finding]
    crowded: bool
    thumbnail: Overview | None


def _within(capture: Capture, low: float, high: float) -> bool:
    """Whether half of this band lies in the chosen one, or half of that in this."""
    chosen = capture.band
    return chosen is None or overlap(chosen, (low, high)) > min(high - low, chosen[1] - chosen[0]) / 2


def hear(
    capture: Capture, span: tuple[int, int], classifier: Classifier, with_previews: bool, since: int = 0
) -> Heard:
    """Find, name and measure what is in one stretch, unless it has ended by sample `since`."""
    view = survey(Stretch.of(capture, span[0], span[1] - span[0]))
    # The whole band is searched even so: the floor and a signal's own edges may lie outside the chosen one.
    band = capture.band or (-1, 1)
    regions = [
        region
        for region in find_regions(view)
        if overlap(band, (region.low, region.high)) > 0 and span[0] + region.span[1] > since
    ]
    chosen = [region for rank, region in enumerate(regions) if rank < MOST_REGIONS or region.plateau]
    # A stretch that is heard alone shares its regions among the cores.
    examined = ordered_map(lambda region: examine(region, classifier, with_previews), chosen)
    findings = itertools.chain.from_iterable(examined)
    return Heard(
        [each for each in findings if each.stop > since and _within(capture, *each.band)],
        len(chosen) < len(regions),
        previews.thumbnail(view, view.stretch.count / len(capture)) if with_previews else None,
    )


def _hear_all(
    capture: Capture,
    spans: list[tuple[int, int]],
    classifier: Classifier,
    with_previews: bool,
    progress: Callable[[float], None] | None,
) -> list[Heard]:
    heard = []
    for result in ordered_map(lambda span: hear(capture, span, classifier, with_previews), spans):
        heard.append(result)
        if progress:
            progress(len(heard) / len(spans))
    return heard


def signal_of(
    finding: Finding,
    rate_hz: float | None,
    tuning_hz: float | None,
    offset: int = 0,
    utc: datetime | None = None,
) -> Signal:
    """A finding as callers see it, `offset` samples later."""
    start, count, verdict = offset + finding.start, finding.stop - finding.start, finding.verdict
    in_hertz: dict[str, Any] = {}
    if rate_hz:
        in_hertz = {
            "start_s": start / rate_hz,
            "duration_s": count / rate_hz,
            "center_hz": finding.center * rate_hz,
            "bandwidth_hz": finding.bandwidth * rate_hz,
            "symbol_rate_hz": finding.symbol_rate and finding.symbol_rate * rate_hz,
            "frequency_hz": None if tuning_hz is None else tuning_hz + finding.center * rate_hz,
        }
    ranked = sorted(verdict.probabilities.items(), key=lambda item: -item[1])
    return Signal(
        start,
        count,
        finding.center,
        finding.bandwidth,
        finding.symbol_rate,
        round(finding.snr_db, 1),
        verdict.family,
        round(verdict.confidence, 4),
        verdict.modulation,
        {name: round(value, 4) for name, value in ranked},
        utc=utc,
        preview=finding.preview,
        **in_hertz,
    )


def _signal(finding: Finding, capture: Capture) -> Signal:
    tuning_hz, utc = capture.frequency_at(finding.start), capture.time_at(finding.start)
    return signal_of(finding, capture.rate_hz, tuning_hz, capture.offset, utc)


def choose_models(model: Model) -> tuple[Classifier, WindowClassifier | None]:
    """The model that finds and measures signals, and the one that names them if that is another."""
    chosen = load(model) if isinstance(model, str | os.PathLike) else model
    # A model of windows cannot find or measure signals, so the shipped one does that for it.
    return (chosen, None) if isinstance(chosen, Classifier) else (shipped(), chosen)


def too_short(name: str, samples: int) -> RxlearnError:
    return RxlearnError(
        f"{name}: {samples} samples are too few to classify, which takes "
        f"{SHORTEST_STRETCH}; check --format, --start and --duration"
    )


def classify(
    source: str | os.PathLike[str] | NDArray[Any] | Capture,
    *,
    model: Model = None,
    with_previews: bool = False,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Classification:
    """Find and name the signals in a capture.

    Args:
        source: A path, an open capture, or samples: complex (n,), real (n,), or (n, 2) of I and Q.
        model: A folder that `train` wrote; the shipped model by default.
        with_previews: Keep the spectrogram, spectra and constellations that a report draws.
        progress: Called with the share of the capture that is done.
        options: The fields of `ReadOptions`, such as `rate_hz` or `format`.

    Raises:
        RxlearnError: The capture or the model cannot be used. The message says why.
    """
    if isinstance(source, Capture) and options:
        raise TypeError("an open capture takes no reading options; give open_capture a ReadOptions")
    capture = source if isinstance(source, Capture) else open_capture(source, ReadOptions(**options))
    if len(capture) < SHORTEST_STRETCH:
        raise too_short(capture.name, len(capture))
    classifier, namer = choose_models(model)
    edges = itertools.pairwise((0, *capture.retunes, len(capture)))
    tunings = [list(cuts.parts(*span, LONGEST_STRETCH)) for span in edges]
    spans = [span for tuning in tunings for span in tuning]
    heard = dict(zip(spans, _hear_all(capture, spans, classifier, with_previews, progress), strict=True))
    findings = [each for tuning in tunings for each in assemble([heard[span].findings for span in tuning])]
    notes = capture.notes
    if namer:
        named = [renamed(finding, capture, namer) for finding in findings]
        findings = [new or old for new, old in zip(named, findings, strict=True)]
        if short := named.count(None):
            notes += (f"{short} of the signals are shorter than a window, so the shipped model named them",)
    if any(each.crowded for each in heard.values()):
        notes += (f"{CROWDED}; narrow --band or --duration",)
    thumbnails = [each.thumbnail for each in heard.values() if each.thumbnail]
    return Classification(
        capture.name,
        len(capture),
        capture.rate_hz,
        capture.frequency_at(0),
        tuple(_signal(finding, capture) for finding in sorted(findings, key=lambda finding: -finding.power)),
        notes,
        previews.stitched(thumbnails) if thumbnails else None,
    )
