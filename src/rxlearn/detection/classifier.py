"""The likelihood ratio of target to background, from boosted trees, small networks and a linear model.

No one of them is best on every table, so each is cross-validated and their logits are blended by how well
they did. Three scores follow from it: the default, the mean logit, and Scheffe's count.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from rxlearn.detection.layers import Layers
from rxlearn.detection.lesson import Lesson, mixed
from rxlearn.detection.perceptrons import fit_layers
from rxlearn.detection.pictures import PictureFeatures
from rxlearn.detection.scaling import Scale
from rxlearn.detection.trees import ObliviousTrees, fit_trees
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.parallel import ordered_map

_FOLDS, _LEAST_WEIGHT, _MOST_BLENDED = 3, 0.03, 20_000
_KINDS: tuple[Callable[[Reals, Integers, Generator], Layers | ObliviousTrees], ...] = (
    fit_trees,
    lambda values, labels, rng: fit_layers(values, labels, (64, 64), rng),
    lambda values, labels, rng: fit_layers(values, labels, (), rng),
)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Gives the log likelihood ratio; with a `fraction`, that of the mixture; with a `cut`, 1 above it.

    Only the share `duty` of the target's examples differ from background, as when it comes in bursts.
    """

    pictures: PictureFeatures | None
    scale: Scale
    members: tuple[Layers | ObliviousTrees, ...]
    weights: Reals
    offset: float
    duty: float
    fraction: float | None = None
    cut: float | None = None

    def __call__(self, values: Reals) -> Reals:
        scaled = self.scale(self.pictures(values) if self.pictures else values)
        logits = np.full(len(values), self.offset)
        for member, weight in zip(self.members, self.weights, strict=True):
            logits += weight * member(scaled)[:, 0]
        if self.cut is not None:
            return 1.0 * (logits > self.cut)
        return mixed(logits, self.duty * (self.fraction or 1))


def _blend(logits: Reals, labels: Integers) -> tuple[Reals, float, float]:
    """Weights of 0 or more, an offset and a duty that give the best logits, for classes of equal weight."""
    from scipy import optimize

    # Five numbers do not need every row. Each class is thinned alone, as one may be rare.
    own = (np.flatnonzero(labels == label) for label in (0, 1))
    rows = np.concatenate([each[:: 1 + len(each) // _MOST_BLENDED] for each in own])
    logits, labels = logits[rows], labels[rows]
    signs, shares, kinds = 2 * labels - 1, 0.5 / np.bincount(labels)[labels], logits.shape[1]
    # A pull towards equal weights keeps the fit finite where the classes do not overlap at all.
    pull = 0.1 / np.bincount(labels).min()

    def cost(point: Reals) -> tuple[float, Reals]:
        blended, duty, apart = logits @ point[:kinds] + point[-2], point[-1], point[:kinds] - 1 / kinds
        scores = mixed(blended, duty)
        by_score = -signs * shares * special.expit(-signs * scores)
        if_on, if_off = np.exp(np.minimum([blended - scores, -scores], 20))
        by_logit = by_score * duty * if_on
        slopes = np.r_[by_logit @ logits + pull * apart, by_logit.sum(), by_score @ (if_on - if_off)]
        return float(pull * apart @ apart / 2 - shares @ special.log_expit(signs * scores)), slopes

    bounds: Any = [*[(0, None)] * kinds, (None, None), (0.01, 1)]
    starts = ([*[1 / kinds] * kinds, 0, duty] for duty in (0.95, 0.2))
    fits = (optimize.minimize(cost, start, jac=True, bounds=bounds) for start in starts)
    best = min(fits, key=lambda each: each.fun).x
    return best[:kinds], float(best[-2]), float(best[-1])


def _fit(lesson: Lesson) -> tuple[Classifier, Reals, Integers]:
    """The classifier of logits, and each training row's cross-validated logit and label."""
    values, labels = lesson.pooled()
    pictures = PictureFeatures.fit(values, lesson.image, lesson.rng()) if lesson.image else None
    values = pictures(values) if pictures else values
    scale = Scale.ranks(values)
    # Rows come in the order of their units, so runs of them keep dependent rows in one fold.
    folds = np.concatenate([np.arange(count) * _FOLDS // count for count in np.bincount(labels)])
    values, jobs = scale(values), [(kind, fold) for kind in range(len(_KINDS)) for fold in range(_FOLDS)]

    def train(job: tuple[int, int]) -> tuple[Layers | ObliviousTrees, Reals]:
        held = folds == job[1]
        member = _KINDS[job[0]](values[~held], labels[~held], np.random.default_rng([lesson.seed, *job]))
        return member, member(values[held])[:, 0]

    members, logits = [], np.empty((len(values), len(_KINDS)))
    for (kind, fold), (member, unseen) in zip(jobs, ordered_map(train, jobs, fork=True), strict=True):
        members.append(member)
        lesson.progress(len(members) / len(jobs))
        logits[folds == fold, kind] = unseen
    weights, offset, duty = _blend(logits, labels)
    used = np.flatnonzero(np.repeat(weights > _LEAST_WEIGHT * weights.max(), _FOLDS))
    shares = np.repeat(weights / _FOLDS, _FOLDS)[used]
    return (
        Classifier(pictures, scale, tuple(members[k] for k in used), shares, offset, duty),
        logits @ weights + offset,
        labels,
    )


def fit_logit(lesson: Lesson) -> Classifier:
    return _fit(lesson)[0]


def fit_default(lesson: Lesson) -> Classifier:
    return replace(fit_logit(lesson), fraction=lesson.fraction)


def fit_scheffe(lesson: Lesson) -> Classifier:
    """The cut is the one whose count would stand out most from the background's, by its training rows."""
    classifier, logits, labels = _fit(lesson)
    cuts = np.quantile(logits, np.linspace(0.02, 0.995, 200))
    background, target = (
        (len(own) - np.searchsorted(own, cuts, "right") + 2) / (len(own) + 4)
        for own in (np.sort(logits[labels == label]) for label in (0, 1))
    )
    mixture = background + lesson.fraction * (target - background)
    divergence = special.rel_entr(mixture, background) + special.rel_entr(1 - mixture, 1 - background)
    return replace(classifier, cut=float(cuts[np.argmax(divergence * (target > background))]))
