"""The look-ahead table: how promising each way to start an extraction is."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .dropout import Dropout
from .episodes import Bounds, Triple

FIRST, LAST = 0, 1  # the two edges of a span
MIN_EDGE_LOGIT = -4.5  # a token with under 1% chance of being an edge is not scored
MAX_EDGES = 96  # nor are any beyond this many in a sentence
MAX_DISTANCE = 48
RARE_LOGIT = -5.0


class Move(NamedTuple):
    """A relation as the policy reaches it: the `later` argument ends at the indicator.

    direction: 0 if the earlier argument is the source, else 1.
    """

    earlier: Bounds
    later: Bounds
    direction: int

    @classmethod
    def of(cls, triple: Triple) -> "Move":
        source, _, target = triple
        # Of two arguments that end together, the longer is the later one.
        if (source[1], -source[0]) <= (target[1], -target[0]):
            return cls(source, target, 0)
        return cls(target, source, 1)

    def triple(self, label: str) -> Triple:
        if self.direction:
            return Triple(self.later, label, self.earlier)
        return Triple(self.earlier, label, self.later)


class Slots(NamedTuple):
    """Token pairs j <= t, ordered by sentence, t and j. A slot is a pair, label and direction."""

    sentences: Tensor  # (pairs,)
    firsts: Tensor  # (pairs,) j, where the earlier argument begins
    lasts: Tensor  # (pairs,) t, the indicator, where the later argument ends
    indicators: Tensor  # (pairs,) numbers the distinct (sentence, t) from 0
    hidden: Tensor  # (pairs, hidden_width)
    logits: Tensor  # (pairs, labels, 2) against NR, whose logit is 0


def mark_edges(like: Tensor, spans: Sequence[Sequence[Bounds]]) -> Tensor:
    """(sentences, tokens, 2): True on the first and last tokens of each sentence's spans."""
    marks = like.new_zeros((*like.shape[:2], 2), dtype=torch.bool)
    cells = [(row, start, end - 1) for row, some in enumerate(spans) for start, end in some]
    rows, firsts, lasts = like.new_tensor(cells, dtype=torch.long).view(-1, 3).T
    marks[rows, firsts, FIRST] = True
    marks[rows, lasts, LAST] = True
    return marks


def likely_edges(edge_logits: Tensor, inside: Tensor) -> Tensor:
    """(sentences, tokens, 2): the tokens worth scoring as the first or last of an argument."""
    logits = edge_logits.detach().masked_fill(~inside[..., None], -torch.inf)
    likely = logits > MIN_EDGE_LOGIT
    if logits.shape[1] > MAX_EDGES:
        likely &= logits > logits.topk(MAX_EDGES + 1, dim=1).values[:, -1:]
    return likely


def training_edges(preferences: Tensor, inside: Tensor, known: Tensor) -> Tensor:
    """The known edges, and as hard negatives the few other tokens with the highest preference."""
    others = inside[..., None] & ~known
    preferences = preferences.masked_fill(~others, -torch.inf)
    ranks = preferences.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    n_negatives = 2 + inside.sum(1) // 16
    return known | (others & (ranks < n_negatives[:, None, None]))


class SlotScorer(nn.Module):
    """logit(j, t, r, d) = MLP(h_j, h_t, h_j * h_t, pooled h_j..h_t, t - j)[r, d]
    + log P(j begins an entity) + log P(t ends one)
    """

    def __init__(self, *, input_width: int, n_labels: int, hidden_width: int) -> None:
        super().__init__()
        self.widths = [hidden_width, hidden_width // 2]
        self.first = nn.Linear(input_width, sum(self.widths))
        self.last = nn.Linear(input_width, sum(self.widths))
        self.between = nn.Linear(input_width, hidden_width // 4)
        self.joint = nn.Linear(hidden_width // 2 + hidden_width // 4, hidden_width)
        self.distance = nn.Embedding(MAX_DISTANCE + 1, hidden_width)
        self.dropout = Dropout()
        self.output = nn.Linear(hidden_width, 2 * n_labels)
        nn.init.zeros_(self.distance.weight)
        nn.init.constant_(self.output.bias, RARE_LOGIT)

    def forward(self, vectors: Tensor, edges: Tensor, edge_log_probs: Tensor) -> Slots:
        """vectors: (sentences, tokens, width). The others: (sentences, tokens, 2)."""
        can_begin, can_end = edges.unbind(2)
        pairs = (can_end[:, :, None] & can_begin[:, None, :]).tril()
        pairs[:, 0] = False  # two different arguments need two tokens
        sentences, lasts, firsts = pairs.nonzero().unbind(1)
        offsets = sentences * vectors.shape[1]
        at_first, at_last = offsets + firsts, offsets + lasts
        first, _ = self._project(self.first, vectors, at_first)
        last, indicators = self._project(self.last, vectors, at_last)
        first_sum, first_factor = first.split(self.widths, dim=1)
        last_sum, last_factor = last.split(self.widths, dim=1)
        joint = torch.cat([first_factor * last_factor, self._pool(vectors, at_first, at_last)], 1)
        distance = self.distance((lasts - firsts).clamp(max=MAX_DISTANCE))
        hidden = self.dropout(F.gelu(first_sum + last_sum + self.joint(joint) + distance))
        priors = edge_log_probs.flatten(0, 1)
        prior = priors[at_first, FIRST] + priors[at_last, LAST]
        logits = (self.output(hidden) + prior[:, None]).unflatten(1, (-1, 2))
        return Slots(sentences, firsts, lasts, indicators, hidden, logits)

    @staticmethod
    def _project(layer: nn.Linear, vectors: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Project each token once, however many pairs it is in."""
        distinct, inverse = tokens.unique(return_inverse=True)
        projected = layer(vectors.flatten(0, 1).index_select(0, distinct))
        return projected.index_select(0, inverse), inverse

    def _pool(self, vectors: Tensor, firsts: Tensor, lasts: Tensor) -> Tensor:
        """A soft maximum over each range, at constant cost a range from running sums."""
        weights = self.between(vectors).clamp(-8, 8).double().exp()
        totals = weights.cumsum(1).flatten(0, 1)
        before = totals.index_select(0, firsts) - weights.flatten(0, 1).index_select(0, firsts)
        return (totals.index_select(0, lasts) - before).to(vectors.dtype).log1p()
