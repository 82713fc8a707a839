"""Gated dilated convolutions over symbols."""

import torch
from torch import Tensor, nn


class SymbolRateNetwork(nn.Module):
    """Maps `features` (batch, channels, symbols) to log-likelihoods (batch, points, symbols).

    The first `points` channels are log-likelihoods already. It starts by passing them on, and learns to
    scale and to shift them.
    """

    def __init__(
        self, channels: int, points: int, width: int = 40, dilations: tuple[int, ...] = (1, 2, 4, 8, 1)
    ) -> None:
        super().__init__()
        self.points = points
        self.entry = nn.Conv1d(channels + points, width, 3, padding=1)
        self.gates = nn.ModuleList(
            nn.Conv1d(width, 2 * width, 3, padding=step, dilation=step) for step in dilations
        )
        self.exit = nn.Conv1d(width, points + 1, 1)
        for parameter in self.exit.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        logs, rest = features[:, : self.points], features[:, self.points :]
        hidden = self.entry(torch.cat([logs / 10, logs.softmax(dim=1), rest], dim=1))
        for gate in self.gates:
            value, opening = gate(hidden).chunk(2, dim=1)
            hidden = hidden + value.tanh() * opening.sigmoid()
        scale, shift = self.exit(hidden).split([1, self.points], dim=1)
        return torch.addcmul(shift, logs, 2 * torch.sigmoid(scale))
