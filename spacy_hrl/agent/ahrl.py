"""The second paper's objective (Zhu and Zhu, 2022): the tagger hears how good its option was."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from .episodes import Rollout
from .reinforce import ReinforceObjective
from .rewards import Reward
from .tensors import chosen


@dataclass(frozen=True)
class AHRLObjective(ReinforceObjective):
    """`ReinforceObjective`, with each tagging's returns combined with its option's advantage:

        A = (1 - epsilon) * J(chosen option) - epsilon * max over options of J

    J of the chosen option is its sampled return. The maximum comes from the policy's value head,
    which learns those returns by least squares.

    advantage: "additive" as in the paper's objective, or "multiplicative" as in its gradient
        (equation 3.8), which reverses the tagger's learning wherever A is negative.
    """

    advantage: Literal["additive", "multiplicative"] = "additive"
    epsilon: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.advantage not in ("additive", "multiplicative"):
            raise ValueError(
                f"advantage is 'additive' or 'multiplicative', not {self.advantage!r}."
            )
        if not 0 <= self.epsilon < 0.5:
            raise ValueError(
                f"epsilon must be at least 0 and under 0.5, not {self.epsilon}: from 0.5 on, "
                "even the best option has no advantage."
            )

    def __call__(self, rollout: Rollout, reward: Reward) -> tuple[Tensor, dict[str, float]]:
        returns = self.returns(rollout, reward)
        fired = rollout.step_options > 0
        best = rollout.step_values.detach()[fired].amax(1)
        advantages = (1 - self.epsilon) * returns.steps[fired] - self.epsilon * best
        advantages = (advantages * returns.paid)[:, None]
        additive = self.advantage == "additive"
        taggings = returns.taggings + advantages if additive else returns.taggings * advantages
        loss, figures = self.policy_loss(rollout, returns._replace(taggings=taggings))

        values = chosen(rollout.step_values, rollout.step_options)
        value_loss = (values - returns.steps).square().sum()
        figures["negative_advantage"] = (advantages < 0).sum().item() / max(
            returns.paid.sum().item(), 1
        )
        figures["value_error"] = value_loss.item() / max(len(values), 1)
        return loss + value_loss / (2 * self.n_episodes), figures
