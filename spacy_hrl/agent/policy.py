"""What every policy takes and offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from .episodes import Bounds, Gold, Option, Rollout, Triple


@dataclass(frozen=True)
class Batch:
    """Encoded sentences, none of them empty.

    vectors: (sentences, tokens, width); padding holds arbitrary finite values.
    lengths: (sentences,)
    gold: One a sentence, in training.
    arguments: When predicting, the only spans of each sentence that may be arguments.
    """

    vectors: Tensor
    lengths: Tensor
    labels: Sequence[str]
    symmetric: frozenset[str] = frozenset()
    gold: Sequence[Gold] = ()
    arguments: Sequence[Collection[Bounds]] | None = None

    @cached_property
    def label_ids(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self.labels)}

    @cached_property
    def inside(self) -> Tensor:
        """(sentences, tokens): False on padding."""
        positions = torch.arange(self.vectors.shape[1], device=self.vectors.device)
        return positions < self.lengths[:, None]

    @cached_property
    def covered_labels(self) -> Tensor:
        """(sentences, labels): whether the sentence was annotated for the label."""
        covered = self.lengths.new_ones((len(self.gold), len(self.labels)), dtype=torch.bool)
        for row, gold in enumerate(self.gold):
            if gold.annotated_labels is not None:
                covered[row] = covered.new_tensor([gold.covers(label) for label in self.labels])
        return covered


class Policy(nn.Module, ABC):
    """A high level that fires relations and a low level that finds their arguments.

    A subclass takes `input_width` and `n_labels` as keywords. So that labels can be added, its
    weights for n labels must be the leading slice of its weights for more. The agent sets the
    rate of its `nn.Dropout` modules.
    """

    @abstractmethod
    def supervised_loss(self, batch: Batch) -> Tensor:
        """The loss of following the oracle, summed over sentences."""

    @abstractmethod
    def sample(self, batch: Batch, n_episodes: int) -> Rollout:
        """Sample episodes. Labels that a sentence was not annotated for never fire."""

    @abstractmethod
    def decode(self, batch: Batch, threshold: float) -> list[list[Option]]:
        """Each sentence's best options: all have a triple and a score of at least `threshold`."""

    @abstractmethod
    def reachable(self, relations: Sequence[Triple], length: int) -> list[Triple]:
        """Those of a sentence's relations that the oracle's actions decode back to."""
