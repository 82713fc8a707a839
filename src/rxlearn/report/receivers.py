"""Receivers' error rates against SINR, as a sheet."""

from functools import partial
from pathlib import PurePath

from rxlearn.report.columns import counted, error_rate
from rxlearn.report.sheet import Curves, Series, Sheet, Table
from rxlearn.separation.evaluation import MSE_FLOOR_DB, Curve, InterferenceEvaluation
from rxlearn.separation.plan import TARGET_BER

_SCORES = (
    "the BER score is the SINR from which every level upward has 99 bits in 100 right; < means that all do",
    f"the MSE score is the mean of the errors, each taken as at least {MSE_FLOOR_DB:g} dB",
)
_FOOTER = (
    "At each level the wanted signal was buried under stretches of the recordings, with its timing, phase "
    "and gain given. The squared error is that of the cleaned signal, over a wanted signal of about unit "
    "power. The scores follow the RF Challenge, and lower is better for both. The BER score is interpolated "
    "between levels."
)
_REGULARS = ("default", "lmmse", "matched")


def _charts(result: InterferenceEvaluation) -> list[Curves]:
    levels, rates, errors = result.sinr_db, [], []
    for name, curve in result.curves.items():
        # A log axis has no zero, and one perfect level would flatten the other squared errors.
        ber, mse = [x or 1 / result.bits for x in curve.ber], [max(x, MSE_FLOOR_DB) for x in curve.mse_db]
        rates.append(Series(name, levels, ber, floored=[not x for x in curve.ber]))
        errors.append(Series(name, levels, mse, floored=[x < MSE_FLOOR_DB for x in curve.mse_db]))
    chart = partial(Curves, x_title="SINR in dB", regulars=_REGULARS)
    flawless = f"no errors in {counted(result.bits, 'bit')}, drawn as one error"
    lower = f"lower than the {MSE_FLOOR_DB:g} dB at which it is drawn"
    return [
        chart("Bit error rate", series=rates, log_y=True, target=TARGET_BER, floor_note=flawless),
        chart("Mean squared error, dB", series=errors, floor_note=lower),
    ]


def curves_sheet(result: InterferenceEvaluation) -> Sheet:
    curves, levels = result.curves, result.sinr_db

    def summary(name: str, curve: Curve) -> list[str]:
        reach = (
            "never"
            if curve.reach_db is None
            else f"{'<' * (curve.reach_db == levels[0])}{curve.reach_db:+z.1f}"
        )
        return [name, reach, f"{curve.mse_score_db:z.1f}", f"{curve.samples_per_second:,.0f}"]

    def by_level(title: str, columns: list[list[str]]) -> Table:
        rows = zip((f"{level:+zg}" for level in levels), *columns, strict=True)
        return Table(title, ["SINR dB", *curves], list(rows))

    header = ["Method", "BER score, dB", "MSE score, dB", "Samples a core-second"]
    tables = [
        Table("Scores", header, [summary(*each) for each in curves.items()]),
        by_level("Bit error rate", [[error_rate(x) for x in each.ber] for each in curves.values()]),
        by_level("Mean squared error, dB", [[f"{x:z.1f}" for x in each.mse_db] for each in curves.values()]),
    ]
    first, *others = result.recordings
    return Sheet(
        PurePath(first).name + (f" and {len(others):,} more" if others else ""),
        f"{counted(result.bits, 'bit')} a level",
        [str(result.signal)],
        _SCORES,
        tables,
        _charts(result),
        kind="evaluation",
        footer=_FOOTER,
        path=", ".join(result.recordings),
    )
