"""What the page shows of each demodulation."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rxlearn.dsp.units import format_hertz, format_si
from rxlearn.report import before_after, columns, page
from rxlearn.separation.results import AMBIGUOUS_NOTE, Demodulation, Preview

MOST_PLOTTED, MOST_GAPS = 24, 8
_LEAST_BER = 1e-6
_PHASES = {
    "aligned": "given as aligned",
    "preamble": "from the preamble",
    "differential": "differential",
    "ambiguous": "ambiguous",
}


def _outcome(result: Demodulation) -> str:
    if not result.locked:
        return "no lock"
    return columns.counted(result.bit_count, "bit") + (", with gaps" if result.gaps else "")


def _facts(result: Demodulation) -> dict[str, str]:
    """By title, leaving out what was not measured."""
    rate_hz, facts = result.sample_rate_hz, {}
    if result.locked:
        facts["Bits"] = f"{result.bit_count:,}"
    if result.sinr_db is not None:
        facts["SINR"] = f"{result.sinr_db:+z.1f} dB"
    if (ber := result.expected_ber) is not None:
        facts["Expected error rate"] = (
            f"under {columns.error_rate(_LEAST_BER, 0)}" if ber < _LEAST_BER else columns.error_rate(ber)
        )
    if (carrier := result.carrier) is not None:
        facts["Carrier offset"] = (
            format_hertz(round(carrier * rate_hz, 2) or 0, 6) if rate_hz else f"{carrier:z.6f} /sample"
        )
    if sps := result.sps:
        facts["Symbol rate"] = format_si(rate_hz / sps, "Bd", 6) if rate_hz else f"{1 / sps:.6g} /sample"
    facts["Method"] = result.method
    if result.route:
        facts["Route"] = " then ".join(result.route)
    if result.phase:
        facts["Phase"] = _PHASES[result.phase]
    if result.preamble_bit is not None:
        facts["Preamble"] = f"at bit {result.preamble_bit:,}"
    if result.locked:
        lost = columns.counted(sum(count for _, count in result.gaps), "bit")
        facts["Gaps"] = f"{len(result.gaps):,}, with {lost}" if result.gaps else "none"
    return facts


def _notes(result: Demodulation) -> list[str]:
    notes = list(result.notes)
    if result.gaps:
        spans = [f"{first:,} to {first + count - 1:,}" for first, count in result.gaps[:MOST_GAPS]]
        others = len(result.gaps) - len(spans)
        rest = f"; --json lists {others:,} more" if others else ""
        notes.append(f"the lock was lost, so these bits are placeholders: {'; '.join(spans)}{rest}")
    if result.phase == "ambiguous":
        notes.append(AMBIGUOUS_NOTE)
    if result.locked and not result.sample_rate_hz:
        notes.append(columns.NO_RATE)
    return notes


def _pictures(result: Demodulation, preview: Preview) -> dict[str, Any]:
    lines = [("before", before_after.BEFORE), ("after", before_after.AFTER)]
    return {
        "spectra": before_after.spectra(result, preview),
        "legend": lines[:1] if preview.cleaned_db is None else lines,
        "constellations": before_after.constellations(preview),
    }


def _section(result: Demodulation, plotted: bool) -> dict[str, Any]:
    return {
        "result": result,
        "name": PurePath(result.file).name,
        "path": result.file,
        "outcome": _outcome(result),
        "facts": _facts(result),
        "notes": _notes(result),
        "pictures": _pictures(result, result.preview) if plotted and result.preview else None,
    }


def render(results: Sequence[Demodulation]) -> str:
    """The page's HTML."""
    plotted = [place for place, result in enumerate(results) if result.preview][:MOST_PLOTTED]
    sections = [_section(result, place in plotted) for place, result in enumerate(results)]
    return page.fill("demodulation.html", sections=sections, most_plotted=MOST_PLOTTED)
