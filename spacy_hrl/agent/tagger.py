"""The look-ahead policy's low level: from one known edge of a span, find the other."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .slots import FIRST, LAST

IMPOSSIBLE = -1e4  # finite, so that a row with no possible choice gives no NaN


class SpanTagger(nn.Module):
    """Tags each token near an anchor as inside the span and as its far edge.

    logit(span) = sum of the inside logits of its tokens + the edge logit of the farthest
    """

    def __init__(
        self, *, input_width: int, context_width: int, n_labels: int, hidden_width: int = 64
    ) -> None:
        super().__init__()
        self.token = nn.Linear(input_width, hidden_width)
        self.anchor = nn.Linear(input_width, hidden_width)
        self.context = nn.Linear(context_width, hidden_width, bias=False)
        # Role 0 is an entity outside any relation; then source and target for each label.
        self.role = nn.Embedding(1 + 2 * n_labels, hidden_width)
        self.side = nn.Embedding(2, hidden_width)
        self.output = nn.Linear(hidden_width, 4)
        nn.init.zeros_(self.role.weight)
        nn.init.zeros_(self.side.weight)

    def forward(
        self,
        vectors: Tensor,
        tokens: Tensor,
        edge_logits: Tensor,
        *,
        sentences: Tensor,
        anchors: Tensor,
        side: int,
        context: Tensor,
        roles: Tensor,
        allowed: Tensor,
    ) -> Tensor:
        """Log-probabilities (spans, lengths) that a span has 1, 2, ... tokens.

        vectors: (sentences, tokens, input_width); tokens: the same after `self.token`.
        edge_logits: (sentences, tokens, 2)
        sentences, anchors, roles: (spans,); an anchor is the span's FIRST or LAST token (`side`).
        context: (spans, context_width)
        allowed: (spans, lengths)
        """
        n_tokens = vectors.shape[1]
        steps = torch.arange(allowed.shape[1], device=vectors.device)
        positions = anchors[:, None] + (steps if side == FIRST else -steps)
        cells = sentences[:, None] * n_tokens + positions.clamp(0, n_tokens - 1)
        anchor = self.anchor(vectors.flatten(0, 1).index_select(0, cells[:, 0]))
        query = anchor + self.context(context) + self.role(roles) + self.side.weight[side]
        nearby = tokens.flatten(0, 1).index_select(0, cells.flatten()).unflatten(0, cells.shape)
        inside, edge = self.output(F.relu(nearby + query[:, None])).chunk(2, 2)[side].unbind(2)
        far_edge = edge_logits[..., LAST if side == FIRST else FIRST].take(cells)
        logits = inside.cumsum(1) + edge + F.logsigmoid(far_edge)
        return logits.masked_fill(~allowed, IMPOSSIBLE).log_softmax(1)
