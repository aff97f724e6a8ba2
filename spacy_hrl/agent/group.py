"""The default objective: each episode against the others on the same sentence."""

from dataclasses import dataclass

from torch import Tensor

from .episodes import Rollout
from .rewards import Reward


@dataclass(frozen=True)
class GroupObjective:
    """loss = -mean over episodes e of (R(e) - mean of R over the other episodes) * log P(e)

    The baseline does not depend on e, so the gradient is that of the expected reward.
    """

    n_episodes: int = 4
    anchor: float = 0.3

    def __post_init__(self) -> None:
        if self.n_episodes < 2:
            raise ValueError("The group objective compares episodes: n_episodes must be 2 or more.")

    def __call__(self, rollout: Rollout, reward: Reward) -> tuple[Tensor, dict[str, float]]:
        rewards = rollout.step_log_probs.new_tensor([reward(e) for e in rollout.episodes])
        groups = rewards.view(-1, self.n_episodes)
        others = (groups.sum(1, keepdim=True) - groups) / (self.n_episodes - 1)
        advantages = (groups - others).flatten()[rollout.step_episodes]
        fired = rollout.step_options > 0
        gain = advantages @ rollout.step_log_probs
        gain = gain + advantages[fired] @ rollout.tagging_log_probs.sum(1)
        return -gain / self.n_episodes, {"reward": rewards.mean().item()}
