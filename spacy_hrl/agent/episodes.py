"""What a policy did on a sentence. Rewards and objectives see nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

Bounds = tuple[int, int]  # first token, and one past the last


class Triple(NamedTuple):
    source: Bounds
    label: str
    target: Bounds

    def canonical(self, symmetric: frozenset[str]) -> "Triple":
        """The one spelling of a symmetric relation: the earlier argument is its source."""
        if self.label in symmetric and self.target < self.source:
            return Triple(self.target, self.label, self.source)
        return self


class Gold(NamedTuple):
    """The annotation of one sentence.

    relations: Canonical triples, without repeats.
    entities: The type ("" if none) of every argument and every other known entity.
    annotated_labels: The labels that were looked for, or None for all.
    """

    relations: tuple[Triple, ...]
    entities: Mapping[Bounds, str]
    annotated_labels: frozenset[str] | None = None

    def covers(self, label: str) -> bool:
        return self.annotated_labels is None or label in self.annotated_labels


class Option(NamedTuple):
    """A relation that the high level fired at `token`, with what the low level then found.

    triple: The canonical relation, or None unless the tags give one source and one target.
    score: The estimated chance that the triple is right; set only when predicting.
    tags: One tag a token, from a policy that tags; None from one that chooses spans.
    """

    token: int
    label: str
    triple: Triple | None
    score: float = 1.0
    tags: tuple[int, ...] | None = None


class Episode(NamedTuple):
    """One pass over a sentence of `length` tokens: its options, by token and then round."""

    length: int
    options: Sequence[Option]
    gold: Gold


@dataclass(frozen=True)
class Rollout:
    """Sampled episodes, with the log-probability of every choice in them.

    A sentence's episodes are adjacent. A *step* is one high-level choice, NR included; steps
    are ordered by episode, token and round, so those that fire are the episodes' options in
    order. Tokens where NR is certain may have no step.
    """

    episodes: Sequence[Episode]
    step_episodes: Tensor  # (steps,) index into `episodes`
    step_tokens: Tensor  # (steps,)
    step_options: Tensor  # (steps,) 0 for NR, or 1 + the label's index
    step_log_probs: Tensor  # (steps,)
    step_values: Tensor  # (steps, 1 + labels) estimated returns; trains only the value head
    # (options, choices), zero-padded: a column a token from a policy that tags, or else one
    # for each of the three choices that fix the spans.
    tagging_log_probs: Tensor
    entropy: float  # of the high-level choices, summed over an episode, mean over episodes
