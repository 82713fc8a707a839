"""The shipped classifier: one small tower for each view of a signal, and a head that weighs them."""

import torch
from torch import Tensor, nn

from rxlearn.networks.pooling import StatisticsPooling


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv1d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


def _dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


class _Stage(nn.Module):
    """A strided convolution and a residual one."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.down = _convolution(inputs, outputs, stride + 1, stride)
        self.refine = _convolution(outputs, outputs, 3)

    def forward(self, values: Tensor) -> Tensor:
        values = self.down(values)
        return values + self.refine(values)  # type: ignore[no-any-return]


class _TimeTower(nn.Module):
    """Statistics of a sequence at several time scales."""

    def __init__(self, inputs: int, widths: tuple[int, ...], strides: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.stem = _convolution(inputs, 32, 7, 2)
        self.stages = nn.ModuleList(map(_Stage, (32, *widths), widths, strides))
        self.pool = StatisticsPooling()
        self.out = _dense(2 * sum(widths), outputs)

    def forward(self, values: Tensor) -> Tensor:
        values, pooled = self.stem(values), []
        for stage in self.stages:
            values = stage(values)
            pooled.append(self.pool(values))
        return self.out(torch.cat(pooled, dim=1))  # type: ignore[no-any-return]


class _CurveTower(nn.Module):
    """Shapes in curves of 256 points: both that they occur, and roughly where."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(_convolution(inputs, 32, 5), _Stage(32, 48, 2), _Stage(48, 64, 4))
        self.coarse = _convolution(64, 32, 7, 4)
        self.out = _dense(2 * 64 + 8 * 32, outputs)

    def forward(self, curves: Tensor) -> Tensor:
        shapes = self.fine(curves)
        parts = [shapes.amax(dim=-1), shapes.mean(dim=-1), self.coarse(shapes).flatten(1)]
        return self.out(torch.cat(parts, dim=1))  # type: ignore[no-any-return]


def _with_steps(waveform: Tensor) -> Tensor:
    """I and Q, the magnitude, and the phase steps over one and three samples, which ignore carrier phase."""
    i, q = waveform[:, :1], waveform[:, 1:]
    magnitude = (i * i + q * q + 1e-6).sqrt()
    channels = [i, q, 2 * magnitude - 2]
    for lag in (1, 3):
        # Padding by a negative amount drops the tail; slices would hide the length from the ONNX exporter.
        i_before, q_before, before = (nn.functional.pad(each, (lag, -lag)) for each in (i, q, magnitude))
        scale = 1 / (magnitude * before + 0.1)
        channels += [(i * i_before + q * q_before) * scale, (q * i_before - i * q_before) * scale]
    return torch.cat([*channels, magnitude.log() / 2], dim=1)


class Multiview(nn.Module):
    """Class logits from the views that `classification.features` makes. Sequences may have any length."""

    def __init__(self, classes: int, spectra: int, rhythms: int, summary: int) -> None:
        super().__init__()
        self.waveform = _TimeTower(8, (48, 64, 64), (2, 4, 4), 96)
        self.track = _TimeTower(4, (40, 48), (4, 4), 48)
        self.spectra = _CurveTower(spectra, 72)
        self.rhythms = _CurveTower(rhythms, 72)
        self.summary = nn.Sequential(_dense(summary, 112), _dense(112, 96))
        self.head = nn.Sequential(
            _dense(384, 224), nn.Dropout(0.1), _dense(224, 128), nn.Linear(128, classes)
        )

    def forward(
        self, waveform: Tensor, track: Tensor, spectra: Tensor, rhythms: Tensor, summary: Tensor
    ) -> Tensor:
        views = [
            self.waveform(_with_steps(waveform)),
            self.track(track),
            self.spectra(spectra),
            self.rhythms(rhythms),
            self.summary(summary),
        ]
        if self.training:
            # Real signals can spoil any one view in unforeseen ways, so none may be relied on.
            kept = torch.rand(len(views), len(summary), 1, device=summary.device) > 0.1
            views = [view * keep / 0.9 for view, keep in zip(views, kept, strict=True)]
        return self.head(torch.cat(views, dim=1))  # type: ignore[no-any-return]
