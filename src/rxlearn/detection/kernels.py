"""Kernel tests, in time that is linear in the observations."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from rxlearn.datasets.identity import combined
from rxlearn.detection.layers import Layers, as_pictures
from rxlearn.detection.lesson import Lesson
from rxlearn.detection.scaling import Scale
from rxlearn.dsp.arrays import Reals
from rxlearn.training.power import power_criterion, squared_distances

_CENTRES, _BATCH, _BATCHES, _AT_ONCE = 256, 96, 4, 512
Embedded = tuple[Reals, Reals]


@dataclass(frozen=True, eq=False)
class Kernel:
    """[(1 - t) G(phi(x), phi(y)) + t] G(x + psi(x), y + psi(y)), in which t is the `share`.

    A factor is left out if it has a `widths` of 0.
    """

    scale: Scale
    image: tuple[int, ...] | None
    widths: tuple[float, ...]
    share: float = 1.0
    phi: Layers | None = None
    psi: Layers | None = None

    def embed(self, values: Reals) -> Embedded:
        rows = _shaped(self.scale(values), self.image)
        flat = rows.reshape(len(rows), -1)
        deep = self.phi(rows) / self.widths[0] if self.phi else flat[:, :0]
        plain = (
            (flat + self.psi(rows) if self.psi else flat) / self.widths[1] if self.widths[1] else flat[:, :0]
        )
        return deep, plain

    def gram(self, left: Embedded, right: Embedded) -> Reals:
        gram = np.exp(-squared_distances(left[1], right[1]))
        if self.phi:
            gram *= (1 - self.share) * np.exp(-squared_distances(left[0], right[0])) + self.share
        return np.asarray(gram)

    def against(self, values: Reals, centres: Embedded, weights: Reals | None = None) -> Reals:
        """Each row's weighted sum over the `centres`; with no `weights`, each centre's mean over rows."""
        deep, plain = self.embed(values)
        parts = (slice(first, first + _AT_ONCE) for first in range(0, len(values), _AT_ONCE))
        grams = (self.gram((deep[part], plain[part]), centres) for part in parts)
        if weights is None:
            return np.asarray(sum(each.sum(axis=0, dtype=float) for each in grams) / len(values))
        return np.concatenate([each @ weights for each in grams])


@dataclass(frozen=True, eq=False)
class Witness:
    kernel: Kernel
    centres: tuple[Reals, Reals]
    weights: Reals

    def __call__(self, values: Reals) -> Reals:
        return self.kernel.against(values, self.centres, self.weights)


def _shaped(scaled: Reals, image: tuple[int, ...] | None) -> Reals:
    return np.ascontiguousarray(as_pictures(scaled, image)) if image else scaled


def _scale(lesson: Lesson) -> Scale:
    values = lesson.pooled()[0]
    return Scale.linear(values, together=True) if lesson.image else Scale.ranks(values)


def witness(kernel: Kernel, lesson: Lesson, nystrom: bool = True) -> Witness:
    """Mean k(z, Y) - mean k(z, X), projected on centres from both classes; or else UME's score at them."""
    rng, sides = lesson.rng(), (lesson.background, lesson.target)
    centres = kernel.embed(np.vstack([each[rng.permutation(len(each))[: _CENTRES // 2]] for each in sides]))
    background, target = (kernel.against(each, centres) for each in sides)
    weights = target - background
    if nystrom:
        gram = kernel.gram(centres, centres).astype(float)
        weights = linalg.solve(gram + 1e-3 * np.eye(len(gram)), weights, check_finite=False)
    return Witness(kernel, centres, weights.astype(np.float32))


def fit_mmd_o(lesson: Lesson) -> Witness:
    """With only a bandwidth to train, a search around the median distance beats gradient steps."""
    scale, rng, sides = _scale(lesson), lesson.rng(), (lesson.background, lesson.target)
    size = min(_BATCH, *map(len, sides))
    drawn = [each[rng.choice(len(each), size, False)] for _ in range(_BATCHES) for each in sides]
    distances = [squared_distances(batch, batch) for batch in np.split(scale(np.vstack(drawn)), _BATCHES)]
    squares = np.float32(np.median(distances[0]) + 1e-6) * 2 ** np.arange(-5, 3, dtype=np.float32)
    best = max(squares, key=lambda square: sum(power_criterion(np.exp(each / -square)) for each in distances))
    return witness(Kernel(scale, lesson.image, (0.0, float(best) ** 0.5)), lesson)


def _deep(lesson: Lesson, mixed: bool) -> Kernel:
    from rxlearn.training.kernels import train_kernel

    scale = _scale(lesson)
    background, target = (_shaped(scale(each), lesson.image) for each in (lesson.background, lesson.target))
    rows = combined([background.tobytes(), target.tobytes()])
    checkpoint = lesson.checkpoints.file(rows) if lesson.checkpoints else None
    phi, psi, widths, share = train_kernel(
        background, target, mixed, lesson.seed, lesson.device, checkpoint, lesson.progress
    )
    return Kernel(
        scale, lesson.image, (widths[0], widths[1] * mixed), share, Layers(*phi), psi and Layers(*psi)
    )


def fit_mmd_g(lesson: Lesson) -> Witness:
    return witness(_deep(lesson, mixed=False), lesson)


def fit_mmd_m(lesson: Lesson) -> Witness:
    return witness(_deep(lesson, mixed=True), lesson)


def fit_ume(lesson: Lesson) -> Witness:
    return witness(_deep(lesson, mixed=True), lesson, nystrom=False)
