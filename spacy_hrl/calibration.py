"""Correcting scores so that, on held-out data, they are the share of relations that are right."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch

from .scoring import Comparison

LOWEST_FITTED_SCORE = 0.02
_PULL = 3.0  # towards no correction, which matters only on a small dev set
_MARGIN = 1e-6


class Calibration(NamedTuple):
    """Platt scaling: sigmoid(slope * logit(score) + shift). It never changes the ranking."""

    slope: float = 1.0
    shift: float = 0.0

    def apply(self, score: float) -> float:
        if self == (1.0, 0.0) or score <= 0:
            return score
        score = min(score, 1 - _MARGIN)
        logit = self.slope * math.log(score / (1 - score)) + self.shift
        return (1 + math.tanh(logit / 2)) / 2

    def inverse(self) -> "Calibration":
        return Calibration(1 / self.slope, -self.shift / self.slope)


def fit_calibration(comparisons: Iterable[Comparison]) -> Calibration:
    """From uncalibrated predictions that were made at `LOWEST_FITTED_SCORE`."""
    rows = []
    for comparison in comparisons:
        gold = {link.key for link in comparison.gold}
        rows += [(link.score, link.key in gold) for link in comparison.predicted]
    scores, right = torch.tensor(rows, dtype=torch.float64, device="cpu").view(-1, 2).T
    logits = scores.logit(_MARGIN)
    weights = scores.new_zeros(2, requires_grad=True)  # the slope's logarithm, and the shift
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = torch.nn.functional.binary_cross_entropy_with_logits(
            weights[0].exp() * logits + weights[1], right, reduction="sum"
        )
        total = total + _PULL * weights.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return Calibration(weights[0].exp().item(), weights[1].item())
