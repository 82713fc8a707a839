"""Fitting a small network in NumPy, as the default detector must run without torch."""

import itertools
import math

import numpy as np
from numpy.random import Generator
from scipy import special

from rxlearn.detection.layers import Layers
from rxlearn.dsp.arrays import Integers, Reals

_MANY_ROWS, _MOMENTUM, _MEMORY, _WARMUP = 10_000, 0.9, 0.99, 0.1


def fit_layers(values: Reals, labels: Integers, hidden: tuple[int, ...], rng: Generator) -> Layers:
    """The logit of `labels`, 0 or 1, from normal scores (rows, features). With no `hidden` it is linear.

    Adam's rate rises and falls once, which needs a fraction of the steps that a steady rate does.
    """
    count, width = values.shape
    batch = 256 if count > _MANY_ROWS else min(128, count)
    steps = int(np.clip(10 * count**0.5, 60, 2000)) if hidden else int(np.clip(3 * count**0.5, 100, 1000))
    peak = (0.02 if count > _MANY_ROWS else 0.04) if hidden else 0.2 / width**0.5
    # Most columns of a wide table say nothing. Much more decay would silence a network altogether.
    decay = min(width**1.5 / (25 * count), 0.02 if hidden else 1)
    # Each layer is a view of one vector, so that a step is a few long operations. Its last row is its biases.
    shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise([width, *hidden, 1])]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    point, slope, mean, square = np.zeros((4, ends[-1]), np.float32)
    layers, slopes = (
        [part.reshape(shape) for part, shape in zip(np.split(each, ends[:-1]), shapes, strict=True)]
        for each in (point, slope)
    )
    for layer in layers if hidden else ():
        layer[:] = rng.uniform(-1, 1, layer.shape) * math.sqrt(6 / sum(layer.shape))
    layers[-1][-1] = special.logit(labels.mean())
    order = np.concatenate([rng.permutation(count) for _ in range(math.ceil(steps * batch / count))])
    truths = labels.astype(np.float32)[:, None]
    for step, rows in enumerate(order[: steps * batch].reshape(steps, batch), 1):
        _backpropagate(layers, values[rows], truths[rows], decay, slopes)
        mean += (1 - _MOMENTUM) * (slope - mean)
        square += (1 - _MEMORY) * (slope * slope - square)
        rate = peak * min(step / _WARMUP, (steps + 1 - step) / (1 - _WARMUP)) / steps
        point -= rate * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step) * mean / (np.sqrt(square) + 1e-7)
    return Layers(tuple(each[:-1].T.copy() for each in layers), tuple(each[-1].copy() for each in layers))


def _backpropagate(
    layers: list[Reals], values: Reals, truths: Reals, decay: float, into: list[Reals]
) -> None:
    """The slopes of the mean cross-entropy, plus `decay` times half the squared weights."""
    inputs = [values]
    for layer in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    errors = (special.expit(inputs[-1] @ layers[-1][:-1] + layers[-1][-1]) - truths) / len(values)
    for depth in reversed(range(len(layers))):
        weights = layers[depth][:-1]
        into[depth][:-1], into[depth][-1] = inputs[depth].T @ errors + decay * weights, errors.sum(axis=0)
        if depth:
            errors = errors.dot(weights.T) * (inputs[depth] > 0)
