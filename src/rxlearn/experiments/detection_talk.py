"""The experiments in the first half of Polyanskiy's talk, "Data-Driven Signal Recovery"."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from rxlearn.captures import ReadOptions
from rxlearn.detection.binned import l2_statistic
from rxlearn.detection.detector import Detector
from rxlearn.detection.fitting import METHODS, fit_detector, prepare
from rxlearn.detection.inputs import Array, open_source
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError
from rxlearn.experiments.setting import Result, Setting
from rxlearn.report.detection import FOOTER
from rxlearn.report.sheet import Curves, Series, Sheet, Table

_BINNED = ("l2", "estimate", "two-sample", "goodness-of-fit")
SYMBOLS = (1 + 0.3 * np.outer([1, -1], np.resize([1, -1], 100))) / 100


def l2_error(examples: int, observations: int, trials: int, rng: Generator) -> float:
    """How often the L2 test names the wrong one of `SYMBOLS`, with every example used and no calibration."""
    background, target = (rng.multinomial(examples, each, trials) for each in SYMBOLS)
    nearer = [
        l2_statistic(background, target, rng.multinomial(observations, each, trials)) > 0 for each in SYMBOLS
    ]
    return float(nearer[0].mean() + 1 - nearer[1].mean()) / 2


def _methods(setting: Setting) -> Iterator[str]:
    for number, method in enumerate(METHODS):
        setting.report(f"Trying {method}", number / len(METHODS))
        yield method


def _fitted(
    setting: Setting, method: str, background: Reals, target: Reals, fraction: float, rng: Generator
) -> Detector:
    return fit_detector(
        background,
        target,
        method=method,
        fraction=fraction,
        series=False,
        device=setting.device,
        seed=int(rng.integers(2**31)),
    )


def _drawn(pools: Sequence[Reals], counts: Sequence[int], rng: Generator) -> Reals:
    return np.concatenate(
        [each[rng.choice(len(each), count, False)] for each, count in zip(pools, counts, strict=True)]
    )


def _rejected(detectors: Sequence[Detector], observe: Callable[[], Reals]) -> float:
    """The percentage of `detectors` that reject at 5%, each on observations of its own."""
    return 100 * float(np.mean([each.test(observe()).p_value <= 0.05 for each in detectors]))


def _shown(
    title: str, x_title: str, xs: Sequence[int], results: dict[str, list[float]]
) -> tuple[Table, Curves]:
    rows = [[name, *(f"{value:.3g}" for value in values)] for name, values in results.items()]
    table = Table(title, [x_title.capitalize(), *(f"{each:,}" for each in xs)], rows)
    lines = [Series(name, xs, values) for name, values in results.items()]
    return table, Curves(title, x_title, lines, log_x=True)


def _sheet(name: str, lead: str, parts: Sequence[tuple[Table, Curves]], notes: Sequence[str] = ()) -> Sheet:
    tables, curves = zip(*parts, strict=True)
    return Sheet(name, lead, notes=notes, tables=tables, curves=curves, footer=FOOTER)


def trade_off(setting: Setting) -> Result:
    if setting.data or setting.target:
        raise RxlearnError("this experiment is on 100 known symbols; for your own data, use `detect --plan`")
    rng, counts = np.random.default_rng(setting.seed), (10, 30, 100, 300, 1000)
    errors = {
        f"{examples:,} examples": [100 * l2_error(examples, each, 20_000, rng) for each in counts]
        for examples in (10, 30, 100, 300, 1000, 10_000)
    }
    sizes, (fits, trials) = ((100, 1000), (1, 30)) if setting.quick else ((100, 300, 1000, 10_000), (5, 100))
    powers: dict[int, dict[str, list[float]]] = {size: {} for size in sizes}
    for method in _methods(setting):
        # The others would take symbols for points on a line.
        codes = np.arange(100.0) if method in _BINNED else np.eye(100)

        def draw(side: int, count: int, codes: Reals = codes) -> Reals:
            return np.asarray(codes[rng.choice(100, count, p=SYMBOLS[side])])

        for size in sizes:
            detectors = [
                _fitted(setting, method, draw(0, size), draw(1, size), 1, rng) for _ in range(fits)
            ] * trials
            powers[size][method] = [_rejected(detectors, partial(draw, 1, count)) for count in counts]
    parts = [_shown("The L2 test's errors, %", "observations", counts, errors)]
    parts += [
        _shown(f"Found at 5%, from {size:,} examples, %", "observations", counts, powers[size])
        for size in sizes
    ]
    sheet = _sheet(
        "Detection, the trade-off", "100 symbols, with probabilities 30% above or below even", parts
    )
    return sheet, {"observations": counts, "l2_errors": errors, "power": powers}


def _pools(setting: Setting, simulate: Callable[[], tuple[Reals, Reals]], rng: Generator) -> list[Reals]:
    """The user's two files, or the simulated pair, shuffled."""
    if not setting.data and not setting.target:
        return [rng.permutation(each) for each in simulate()]
    if not (setting.data and setting.target):
        raise RxlearnError("give both --data, the background, and --target")
    opened = [open_source(each, ReadOptions()) for each in (setting.data, setting.target)]
    if len(arrays := [each.values for each in opened if isinstance(each, Array)]) < 2:
        given = prepare(setting.data, setting.target)
        if given.background.ordered:
            raise RxlearnError(f"{setting.data}: this experiment shuffles rows, and so cannot take a series")
        arrays = [given.background.values, given.target.values]
    return [each[rng.permutation(len(each))] for each in arrays]


def collisions(count: int, target: bool, rng: Generator) -> Reals:
    """Four toy particles' momenta, directions and angles. In the target, two come from one heavy parent."""
    momenta, rapidities = rng.gamma(2.5, 0.4, (count, 4)), rng.normal(0, 1.1, (count, 4))
    angles = rng.uniform(-np.pi, np.pi, (count, 4))
    if target:
        opening = 2 * (np.cosh(rapidities[:, 0] - rapidities[:, 1]) - np.cos(angles[:, 0] - angles[:, 1]))
        momenta[:, :2] *= (rng.normal(2, 0.12, count) / np.sqrt(momenta[:, 0] * momenta[:, 1] * opening))[
            :, None
        ]
    return np.hstack([momenta, rapidities, angles])


def significance(setting: Setting) -> Result:
    rng, most = np.random.default_rng(setting.seed), 12_000 if setting.quick else 450_000
    pools = _pools(setting, lambda: (collisions(most, False, rng), collisions(most, True, rng)), rng)
    largest = min(min(map(len, pools)) * 2 // 3, most)
    if largest < 2000:
        raise RxlearnError(
            f"{setting.data}: this experiment needs 3,000 rows of each set, as a third is kept to test"
        )
    sizes = (
        np.geomspace(300, largest, 3 if setting.quick else 6).round(-2).clip(max=largest).astype(int).tolist()
    )
    kept, results = [each[largest:] for each in pools], dict[str, list[float]]()
    for method in _methods(setting):
        detectors = (
            _fitted(setting, method, pools[0][:size], pools[1][:size], 1 / 11, rng) for size in sizes
        )
        results[method] = [
            float(np.median([each.test(_drawn(kept, (1000, 100), rng)).sigma for _ in range(31)]))
            for each in detectors
        ]
    note = "on HIGGS the talk has 3 sigma from 0.1 million examples and 5 from 2.6 million, uncalibrated"
    parts = [_shown("Median sigma", "examples", sizes, results)]
    sheet = _sheet("Detection, significance", "1,000 background and 100 target rows", parts, [note])
    return sheet, {"examples": sizes, "sigma": results}


def _digits(rng: Generator) -> tuple[Reals, Reals]:
    """Real digits, and those of a Gaussian mixture that was fitted to other real ones."""
    from sklearn.datasets import load_digits
    from sklearn.mixture import GaussianMixture

    taught, real = np.split(rng.permutation(load_digits().data), [500])
    generator = GaussianMixture(25, reg_covar=0.02, random_state=int(rng.integers(2**31))).fit(taught)
    return real.reshape(-1, 8, 8), generator.sample(len(real))[0].round().clip(0, 16).reshape(-1, 8, 8)


def images(setting: Setting) -> Result:
    rng = np.random.default_rng(setting.seed)
    pools = [each[: 3000 if setting.quick else None] for each in _pools(setting, lambda: _digits(rng), rng)]
    count, (fits, trials) = min(map(len, pools)), (1, 40) if setting.quick else (5, 200)
    # The talk's target is a third real. No picture is in two sets.
    background, mixed_in, real = np.split(pools[0], [count * 6 // 10, count * 8 // 10])
    made, fake = np.split(pools[1], [count * 4 // 10])
    target = np.concatenate([mixed_in, made])
    counts = [each for each in (3, 6, 12, 24, 48, 96, 192, 384) if each <= len(real) / 2]
    if not counts:
        raise RxlearnError(f"{setting.data}: too few pictures; give some hundreds of each kind")

    def pictures(size: int, share: float) -> Reals:
        generated = rng.binomial(size, share)
        return _drawn((real, fake), (size - generated, generated), rng)

    found, alarms = dict[str, list[float]](), dict[str, list[float]]()
    for method in _methods(setting):
        detectors = [_fitted(setting, method, background, target, 1, rng) for _ in range(fits)] * trials
        for results, share in ((found, 2 / 3), (alarms, 0)):
            results[method] = [_rejected(detectors, partial(pictures, size, share)) for size in counts]
    parts = [
        _shown("Rejected at 5%, two thirds generated, %", "pictures", counts, found),
        _shown("Rejected at 5%, all real, %", "pictures", counts, alarms),
    ]
    note = "every trial draws on the same few real pictures, so the second table scatters widely about 5%"
    sheet = _sheet("Detection, generated pictures", f"{len(background):,} real examples", parts, [note])
    return sheet, {"observations": counts, "found": found, "false_alarms": alarms}
