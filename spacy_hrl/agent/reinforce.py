"""The first paper's objective: REINFORCE on each level's own rewards."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .episodes import Episode, Rollout
from .rewards import Reward
from .tags import N, to_tags
from .tensors import chosen, ranks


class Returns(NamedTuple):
    """What followed each choice of a rollout."""

    steps: Tensor  # (steps,)
    baselines: Tensor  # (steps,) the mean from the same place in the sentence's other episodes
    taggings: Tensor  # (options, choices), zero under an option that was not paid
    paid: Tensor  # (options,) whether the label had a gold relation left to pay for it
    final: Tensor  # (episodes,)


@dataclass(frozen=True)
class ReinforceObjective:
    """loss = -sum over both levels' choices of (return - baseline) * log P(choice)

    An option earns 1 if a gold relation of its label is still unpaid, or else -1, and the episode
    ends with `reward` (equations 4 and 5). Under a paid option, each tag earns 1 or -1 against
    the closest unpaid relation, and the last also earns 1 if all are right, or else -1
    (equations 8 and 9). Returns are discounted sums (equation 12).

    alpha: The weight of a tag's reward where the gold tag is N.
    gamma: The discount.
    baseline: Subtract the mean return of the sentence's other episodes.
    tagger_return: Add the return of an option's tagging to the option's reward.
    discount_unit: Whether the high level's time passes with each "token", or with each "step",
        the tagger's included, as in the paper.
    """

    n_episodes: int = 5
    anchor: float = 0.3
    alpha: float = 0.1
    gamma: float = 0.95
    baseline: bool = True
    tagger_return: bool = False
    discount_unit: Literal["token", "step"] = "token"

    def __post_init__(self) -> None:
        if self.n_episodes < 1 + self.baseline:
            raise ValueError("n_episodes must be 2 or more with a baseline, and 1 or more without.")
        if not 0 < self.gamma <= 1:
            raise ValueError(f"gamma must be above 0 and at most 1, not {self.gamma}.")
        if self.discount_unit not in ("token", "step"):
            raise ValueError(f"discount_unit is 'token' or 'step', not {self.discount_unit!r}.")

    def __call__(self, rollout: Rollout, reward: Reward) -> tuple[Tensor, dict[str, float]]:
        return self.policy_loss(rollout, self.returns(rollout, reward))

    def policy_loss(self, rollout: Rollout, returns: Returns) -> tuple[Tensor, dict[str, float]]:
        steps, taggings = returns.steps, returns.taggings
        if self.baseline:
            steps = steps - returns.baselines
            taggings = taggings - self._tagging_baselines(rollout, returns)
        gain = steps @ rollout.step_log_probs + (taggings * rollout.tagging_log_probs).sum()
        figures = {
            "reward": returns.final.mean().item(),
            "paid": returns.paid.sum().item() / max(len(returns.paid), 1),
        }
        return -gain / self.n_episodes, figures

    def returns(self, rollout: Rollout, reward: Reward) -> Returns:
        like = rollout.step_log_probs
        judged = [rewards for episode in rollout.episodes for rewards in self._judge(episode)]
        tag_rewards = np.zeros((len(judged), max(episode.length for episode in rollout.episodes)))
        for row, rewards in zip(tag_rewards, judged, strict=True):
            if rewards is not None:
                row[: len(rewards)] = rewards
        tokens = torch.arange(tag_rewards.shape[1]).to(like)
        discounts = (self.gamma ** (tokens[:, None] - tokens).clamp(min=0)).tril()
        tag_returns = like.new_tensor(tag_rewards) @ discounts

        paid = like.new_tensor([rewards is not None for rewards in judged], dtype=torch.bool)
        option_rewards = 2 * paid.to(like) - 1 + self.tagger_return * tag_returns[:, 0]
        final = like.new_tensor([reward(episode) for episode in rollout.episodes])
        steps, baselines = self._step_returns(rollout, option_rewards, final)

        n_choices = rollout.tagging_log_probs.shape[1]
        if any(option.tags is None for episode in rollout.episodes for option in episode.options):
            # Each choice of a span bears on all the tags.
            taggings = tag_returns[:, :1].expand(-1, n_choices)
        else:
            taggings = torch.nn.functional.pad(tag_returns, (0, n_choices - len(tokens)))
        return Returns(steps, baselines, taggings, paid, final)

    def _judge(self, episode: Episode) -> list[np.ndarray | None]:
        """The reward of each tag of each option, or None for an option that is not paid."""
        length, entities = episode.length, episode.gold.entities
        unpaid = list(episode.gold.relations)
        judged: list[np.ndarray | None] = []
        for option in episode.options:
            candidates = [relation for relation in unpaid if relation.label == option.label]
            if not candidates:
                judged.append(None)
                continue
            tags = option.tags
            if tags is None and option.triple is not None:
                tags = to_tags(option.triple.source, option.triple.target, entities, length)
            if not tags:
                unpaid.remove(candidates[0])
                judged.append(np.zeros(0))
                continue
            gold = np.array([to_tags(r.source, r.target, entities, length) for r in candidates])
            right = gold == tags
            closest = right.sum(1).argmax()
            unpaid.remove(candidates[closest])
            rewards = np.where(gold[closest] == N, self.alpha, 1.0) * (2 * right[closest] - 1)
            rewards[-1] += 1 if right[closest].all() else -1
            judged.append(rewards)
        return judged

    def _step_returns(
        self, rollout: Rollout, option_rewards: Tensor, final: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each step's return, and the mean from the same token and round in the other episodes."""
        episodes, tokens = rollout.step_episodes, rollout.step_tokens
        lengths = tokens.new_tensor([episode.length for episode in rollout.episodes])
        rounds = ranks(episodes * lengths.max() + tokens)
        places = tokens * len(tokens) + rounds

        # A table of what pays in each episode: its options, then padding, then the final reward.
        fired = rollout.step_options > 0
        cells = episodes[fired], ranks(episodes[fired])
        shape = len(final), 1 + max(len(episode.options) for episode in rollout.episodes)
        payments = final.new_zeros(shape).index_put_(cells, option_rewards)
        paid_at = tokens.new_full(shape, -1).index_put_(cells, places[fired])
        payments[:, -1], paid_at[:, -1] = final, lengths * len(tokens) - 1

        own = episodes % self.n_episodes
        group = (episodes - own)[:, None] + torch.arange(self.n_episodes, device=own.device)
        ahead = paid_at[group] >= places[:, None, None]  # (steps, episodes, payments)
        delays = paid_at[group] // max(len(tokens), 1) - tokens[:, None, None]
        if self.discount_unit == "step":
            delays += (ahead.cumsum(2) - 1) * lengths[episodes, None, None]
        returns = (payments[group] * ahead * self.gamma ** delays.clamp(min=0).to(final)).sum(2)
        steps = chosen(returns, own)
        return steps, (returns.sum(1) - steps) / max(self.n_episodes - 1, 1)

    def _tagging_baselines(self, rollout: Rollout, returns: Returns) -> Tensor:
        """The mean over the paid options of the same label in the sentence's other episodes."""
        fired = rollout.step_options > 0
        episodes, options = rollout.step_episodes[fired], rollout.step_options[fired]
        paid = returns.paid[:, None].to(returns.taggings)
        rows = torch.cat([returns.taggings, paid], 1)

        def sum_by_label(owners: Tensor) -> Tensor:
            keys = (owners * rollout.step_values.shape[1] + options).unique(return_inverse=True)[1]
            return torch.zeros_like(rows).index_add_(0, keys, rows)[keys]

        others = sum_by_label(episodes // self.n_episodes) - sum_by_label(episodes)
        return paid * others[:, :-1] / others[:, -1:].clamp(min=1)
