"""What the page shows of each evaluation."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rxlearn.report import columns, curves, page
from rxlearn.separation.evaluation import MSE_FLOOR_DB, Curve, InterferenceEvaluation
from rxlearn.separation.plan import TARGET_BER


def _reach(curve: Curve, levels: Sequence[float]) -> str:
    if curve.reach_db is None:
        return "not reached"
    # Nothing lower was tried, so the true figure may be better.
    return f"{'≤ ' * (curve.reach_db <= min(levels))}{curve.reach_db:+z.1f} dB"


def _section(result: InterferenceEvaluation) -> dict[str, Any]:
    first, *others = result.recordings
    return {
        "result": result,
        "name": PurePath(first).name + (f" and {len(others):,} more" if others else ""),
        "path": ", ".join(result.recordings),
        "outcome": f"{columns.counted(result.bits, 'bit')} a level",
        "colours": curves.colours(result),
        "ber": curves.bit_errors(result),
        "mse": curves.squared_errors(result),
        "reaches": {method: _reach(curve, result.sinr_db) for method, curve in result.curves.items()},
    }


def render(results: Sequence[InterferenceEvaluation]) -> str:
    """The page's HTML."""
    sections = [_section(result) for result in results]
    return page.fill("evaluation.html", sections=sections, target=TARGET_BER, floor_db=MSE_FLOOR_DB)
