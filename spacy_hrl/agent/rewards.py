"""Rewards for a whole episode."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .episodes import Episode

Reward = Callable[[Episode], float]


def f_score(correct: int, predicted: int, gold: int, beta: float) -> float:
    """F-beta of one sentence. Silence is right where there is nothing to find."""
    if not predicted and not gold:
        return 1.0
    return (1 + beta**2) * correct / (beta**2 * gold + predicted)


@dataclass(frozen=True)
class RelationFScore:
    """F-beta over exact relations. A repeat, or an option without arguments, is an error."""

    beta: float = 1.0

    def __call__(self, episode: Episode) -> float:
        found = {option.triple for option in episode.options}
        gold = episode.gold.relations
        return f_score(len(found.intersection(gold)), len(episode.options), len(gold), self.beta)


@dataclass(frozen=True)
class LabelFScore:
    """F-beta over labels, counted with repeats, for a policy that finds no arguments."""

    beta: float = 1.0

    def __call__(self, episode: Episode) -> float:
        found = Counter(option.label for option in episode.options)
        gold = Counter(relation.label for relation in episode.gold.relations)
        return f_score((found & gold).total(), found.total(), gold.total(), self.beta)
