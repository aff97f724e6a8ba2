"""Dropout that is cheap on the CPU, where PyTorch's own costs as much as the layers around it."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Takes eight choices from each random number, so the rate is a multiple of 1/256."""

    def forward(self, inputs: Tensor) -> Tensor:
        level = min(round(256 * self.p), 255)
        if not self.training or not level:
            return inputs
        numbers = inputs.new_empty(inputs.numel() // 8 + 1, dtype=torch.int64)
        draws = numbers.random_(-(2**63), None).view(torch.uint8)[: inputs.numel()]
        mask = (draws >= level).view(inputs.shape).to(inputs.dtype)
        return inputs * mask.mul_(256 / (256 - level))
