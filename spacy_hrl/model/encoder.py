"""What every encoder takes and offers, and the layers that they share."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple

import numpy
import torch
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor, nn

from ..agent.dropout import Dropout
from .words import N_SHAPES

Blueprint = dict[str, Any]


class Words(NamedTuple):
    """A padded batch of segments."""

    vocab: Vocab
    distinct: list[str]
    ids: numpy.ndarray  # (segments, words) into `distinct`
    lengths: Tensor  # (segments,)
    tok2vec: Tensor | None  # (segments, words, width) from the encoder's Thinc layer

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.lengths.device)


class Sample(NamedTuple):
    """What an encoder may learn about the training data before it makes its layers."""

    vocab: Vocab
    word_counts: Counter[str]
    tok2vec_width: int


class Encoder(nn.Module, ABC):
    """Words to vectors in context. It has no layers until it is initialised or built."""

    width: int

    def thinc_layers(self) -> list[Model]:
        """The Thinc layer, if any, whose output this encoder wants in `Words.tok2vec`."""
        return []

    def learn_rate_scales(self) -> dict[nn.Parameter, float]:
        """The parameters that learn at another rate than the head, and their share of its rate."""
        return {}

    @abstractmethod
    def initialize(self, sample: Sample) -> Blueprint:
        """Make the layers for a new training run; return what `build` needs to repeat them."""

    @abstractmethod
    def build(self, blueprint: Blueprint) -> None:
        """Make the layers, with no network access, for saved weights to fill."""

    @abstractmethod
    def forward(self, words: Words) -> Tensor:
        """(segments, words, width)"""


def shape_embedding(width: int) -> nn.Embedding:
    """Starts at zero, so that a shape that training never showed changes nothing."""
    return nn.Embedding.from_pretrained(torch.zeros(N_SHAPES, width), freeze=False)


class BiLSTM(nn.Module):
    """Stacked two-way LSTMs whose output does not depend on padding; none at depth 0.

    Each direction runs over its own left-aligned copy, because packed sequences miss
    PyTorch's fast CPU kernel.
    """

    def __init__(self, *, input_width: int, width: int, depth: int) -> None:
        super().__init__()
        inputs = [input_width, *[2 * width] * depth]
        self.output_width = inputs.pop()
        self.forwards = nn.ModuleList(nn.LSTM(n, width) for n in inputs)
        self.backwards = nn.ModuleList(nn.LSTM(n, width) for n in inputs)
        self.dropout = Dropout()

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """vectors: (segments, words, input_width); lengths: (segments,)."""
        n_segments, n_words, _ = vectors.shape
        positions = torch.arange(n_words, device=vectors.device)[:, None]
        mirrored = torch.where(positions < lengths, lengths - 1 - positions, positions)
        mirror = (mirrored * n_segments + torch.arange(n_segments, device=vectors.device)).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror).view_as(states)

        states = vectors.transpose(0, 1).contiguous()
        for layer, (ahead, back) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            inputs = self.dropout(states)
            outputs = torch.cat([ahead(inputs)[0], reverse(back(reverse(inputs))[0])], 2)
            states = states + outputs if layer else outputs
        return self.dropout(states.transpose(0, 1).contiguous())
