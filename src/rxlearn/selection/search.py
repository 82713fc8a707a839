"""The default search: a scout ranks thousands of patterns, and real trainings settle the last few.

Where signals are stationary only a pattern's gaps count, and an even stride is hard to beat. So the best
strided block is the incumbent, and what the scout finds by swaps must prove itself against that.
"""

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.runtime.windows import Feed
from rxlearn.selection import patterns
from rxlearn.selection.filters import fisher
from rxlearn.selection.racing import clearly_less, race
from rxlearn.selection.study import Scope, Study, losses
from rxlearn.store import SamplePlan

_SCOUT_STEPS, _POOL, _SEEDS, _SWAPS, _SURVEYS = 1200, 8192, 256, 1024, 8
_ROUNDS = (1 << 20, 24), (128, 192), (16, 1024), (4, 4096)


class Search:
    """For `keep` samples at least `min_gap` apart. One scout serves every scope."""

    def __init__(self, study: Study, keep: int, min_gap: int) -> None:
        from rxlearn.training.rankers import train_scout

        self._study, self._keep, self._min_gap, self._length = study, keep, min_gap, study.dataset.length
        self._rng = rng = np.random.default_rng(study.training.seed)
        shape = self._length, keep, min_gap, rng
        self._structured = np.array([patterns.structured(*shape) for _ in range(_POOL)])
        self._scattered = np.array([patterns.scattered(*shape) for _ in range(_POOL)])
        usual, rare = self._structured, self._scattered
        if not study.examples.stationary:
            usual, rare = rare, usual
        pool = np.vstack([usual, rare[: _POOL // 4]])
        report = study.stage(f"Training a scout for {keep} samples")
        checkpoint = study.checkpoint("scout", keep, min_gap)
        self._scout = train_scout(study.examples, pool, study.training, _SCOUT_STEPS, report, checkpoint)

    def __call__(self, scope: Scope) -> Integers:
        strides = range(
            self._min_gap, max(patterns.widest_stride(self._length, self._keep), self._min_gap) + 1
        )
        blocks = np.array([self._placed(stride, scope) for stride in strides])
        favourite = int(self._race(blocks, scope)[0][0])
        seeds = np.vstack([self._by_importance(scope), self._structured[:_SEEDS], blocks])
        found = self._improved(seeds[self._race(seeds, scope)[0][0]], scope)
        if not self._study.examples.stationary:
            # A scout that has few windows to learn from can miss what Fisher's score shows at once.
            rows = self._study.sample(scope)
            scores = fisher(self._study.examples.inputs(rows), self._study.examples.labels[rows])
            best = patterns.best_spaced(scores, self._keep, self._min_gap)
            # The earlier wins a tie: it holds every telling sample, where one or two might do.
            for rival in (found, blocks[favourite]):
                best = rival if clearly_less(self._tried(rival, scope), self._tried(best, scope), 2) else best
            return best
        best = self._best_block(blocks, favourite, scope)
        rivals = [found] if self._scout_prefers(found, blocks[favourite], scope) else []
        for rival in [*rivals, patterns.uniform(self._length, self._keep)]:
            allowed = (
                np.diff(rival).min(initial=self._min_gap) >= self._min_gap and len(set(np.diff(rival))) > 1
            )
            if allowed and clearly_less(self._tried(rival, scope), self._tried(best, scope), 2):
                best = rival
        return best

    def _losses(self, times: Integers, rows: Integers) -> Reals:
        """The scout's, for `times` (patterns, rows or 1, keep)."""
        examples, feed = self._study.examples, Feed(timed=True)
        windows = examples.dataset.column("samples", rows)
        step = max((1 << 16) // (len(rows) * self._keep), 1)
        results = []
        for first in range(0, len(times), step):
            kept = np.take_along_axis(windows[None], some := times[first : first + step], axis=2)
            indices = np.broadcast_to(some, kept.shape).reshape(-1, self._keep)
            logits = self._scout(feed.of(kept.reshape(-1, self._keep), indices))
            results.append(losses(logits.reshape(len(some), len(rows), -1), examples.labels[rows]))
        return np.concatenate(results)

    def _race(self, candidates: Integers, scope: Scope) -> tuple[Integers, Reals]:
        rows = self._rng.permutation(scope.training)
        rounds = [(survivors, min(windows, len(rows))) for survivors, windows in _ROUNDS]
        return race(
            np.arange(len(candidates)),
            lambda some, part: self._losses(candidates[some, None], rows[part]),
            rounds,
        )

    def _scout_prefers(self, rival: Integers, incumbent: Integers, scope: Scope) -> bool:
        """On other rows than the race's, whose winner has had luck too."""
        ours, theirs = self._losses(np.array([rival, incumbent])[:, None], scope.tuning)
        return clearly_less(ours, theirs, 2)

    def _placed(self, stride: int, scope: Scope) -> Integers:
        """The block of that stride, where it does best."""
        middle = patterns.block(self._length, self._keep, stride)
        if self._study.examples.stationary:
            return middle
        places = middle + np.arange(-middle[0], self._length - middle[-1])[:, None]
        rows = self._rng.permutation(scope.training)[:32]
        return np.asarray(places[self._losses(places[:, None], rows).mean(axis=1).argmin()])

    def _by_importance(self, scope: Scope) -> Integers:
        """The samples whose presence in a random pattern lowers the loss most."""
        rows = self._study.sample(scope)[:: max(len(self._study.sample(scope)) // 4096, 1)]
        times = self._rng.choice(self._scattered, (_SURVEYS, len(rows)))
        costs = self._losses(times, rows)
        saved = np.repeat(costs.mean(axis=0) - costs, self._keep)
        totals, counts = (np.bincount(times.ravel(), each, self._length) for each in (saved, None))
        return patterns.best_spaced(totals / (counts + 1), self._keep, self._min_gap)

    def _improved(self, pattern: Integers, scope: Scope) -> Integers:
        """Move one sample at a time, while that clearly helps."""
        for move in range(self._keep):
            self._study.report(f"Improving the pattern{scope}", move / self._keep)
            moved = patterns.swaps(pattern, self._length, self._min_gap, _SWAPS, self._rng)
            if not len(moved) or not self._scout_prefers(
                best := moved[self._race(moved, scope)[0][0]], pattern, scope
            ):
                break
            pattern = best
        return pattern

    def _tried(self, pattern: Integers, scope: Scope) -> Reals:
        return self._study.trial(SamplePlan.of(pattern, self._length), scope).losses(scope.tuning)

    def _best_block(self, blocks: Integers, start: int, scope: Scope) -> Integers:
        """Climb from the scout's favourite stride. It has no matcher, and so undervalues wide ones."""
        costs: dict[int, float] = {}
        best = start
        while untried := [k for k in (best, best + 1, best - 1) if 0 <= k < len(blocks) and k not in costs]:
            costs[untried[0]] = float(self._tried(blocks[untried[0]], scope).mean())
            best = min(costs, key=costs.__getitem__)
        return np.asarray(blocks[best])
