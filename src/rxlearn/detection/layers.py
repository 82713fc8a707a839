"""Small networks as plain arrays, which run and are stored without their trainers."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.dsp.arrays import Reals


def as_pictures(values: Reals, shape: tuple[int, ...]) -> Reals:
    """Flat rows as (n, channels, height, width). The shorter of three axes' ends is the channels."""
    pictures = values.reshape(-1, *shape)
    if len(shape) == 2:
        return pictures[:, None]
    return pictures if shape[0] <= shape[2] else np.moveaxis(pictures, -1, 1)


def patches_of(pictures: Reals, size: int, stride: int) -> Reals:
    """(n, height, width, channels * size^2), padded with zeros."""
    padded = np.pad(pictures, ((0, 0), (0, 0), *[(size // 2, size // 2)] * 2))
    windows = np.moveaxis(
        sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride], 1, 3
    )
    return windows.reshape(*windows.shape[:3], -1)


@dataclass(frozen=True, eq=False)
class Layers:
    """Weights (outputs, inputs) with ReLU between. One with four axes is a 3x3 convolution of stride 2."""

    weights: tuple[Reals, ...]
    biases: tuple[Reals, ...]

    def __call__(self, values: Reals) -> Reals:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = np.maximum(values, 0) if depth else values
            if weight.ndim == 4:
                values = np.moveaxis(
                    patches_of(values, 3, 2) @ weight.reshape(len(weight), -1).T + bias, 3, 1
                )
            else:
                values = values.reshape(len(values), -1) @ weight.T + bias
        return values
