"""What every reinforcement-learning objective offers."""

from typing import Protocol

from torch import Tensor

from .episodes import Rollout
from .rewards import Reward


class Objective(Protocol):
    @property
    def n_episodes(self) -> int:
        """Episodes to sample for each sentence."""

    @property
    def anchor(self) -> float:
        """The weight of the supervised loss that the agent keeps beside this one."""

    def __call__(self, rollout: Rollout, reward: Reward) -> tuple[Tensor, dict[str, float]]:
        """The loss (summed over sentences, mean over episodes) and mean figures to log.

        The figures always include "reward", the mean of `reward` over the episodes.
        """
