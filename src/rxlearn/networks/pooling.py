"""Pooling over time, which lets a network take any length."""

import torch
from torch import Tensor, nn


class StatisticsPooling(nn.Module):
    """Mean and standard deviation over time: (batch, channels, time) to (batch, 2 * channels)."""

    def forward(self, values: Tensor) -> Tensor:
        variance, mean = torch.var_mean(values, dim=-1, correction=0)
        # The offset keeps the gradient finite on constant input.
        return torch.cat([mean, (variance + 1e-4).sqrt()], dim=1)
