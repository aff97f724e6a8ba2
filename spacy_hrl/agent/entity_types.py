"""Entity types: a side task in training, and a check on each predicted relation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .dropout import Dropout
from .episodes import Bounds, Option, Triple
from .policy import Batch
from .schema import Schema


class Extraction(NamedTuple):
    triple: Triple
    score: float
    indicator: int
    source_type: str
    target_type: str


class EntityTyper(nn.Module):
    """P(type | span) = softmax(MLP(first token, last token, mean of the tokens))"""

    def __init__(self, *, input_width: int, schema: Schema, hidden_width: int = 128) -> None:
        super().__init__()
        self.types = schema.entity_types
        self.type_ids = {name: i for i, name in enumerate(self.types)}
        self.hidden = nn.Linear(3 * input_width, hidden_width)
        self.dropout = Dropout()
        self.output = nn.Linear(hidden_width, max(len(self.types), 1))
        seen = torch.zeros(len(schema.labels), len(self.types), len(self.types), dtype=torch.bool)
        for source, label, target in schema.signatures:
            seen[schema.labels.index(label), self.type_ids[source], self.type_ids[target]] = True
        self.seen = nn.Buffer(seen, persistent=False)

    def forward(self, vectors: Tensor, spans: Tensor) -> Tensor:
        """Logits (spans, types) for spans (spans, 3): sentence, start, end."""
        firsts = spans[:, 0] * vectors.shape[1] + spans[:, 1]
        lengths = spans[:, 2] - spans[:, 1]
        flat = vectors.flatten(0, 1)
        offsets = lengths.cumsum(0) - lengths
        tokens = (firsts - offsets).repeat_interleave(lengths)
        tokens += torch.arange(len(tokens), device=tokens.device)
        edges = flat.index_select(0, torch.stack([firsts, firsts + lengths - 1], 1).flatten())
        mean = F.embedding_bag(tokens, flat, offsets)
        features = torch.cat([edges.view(len(spans), 2 * flat.shape[1]), mean], 1)
        return self.output(self.dropout(F.gelu(self.hidden(features))))

    def loss(self, batch: Batch) -> Tensor:
        if len(self.types) < 2:
            return batch.vectors.new_zeros(())
        rows = [
            (row, *span, self.type_ids[name])
            for row, gold in enumerate(batch.gold)
            for span, name in gold.entities.items()
        ]
        table = batch.lengths.new_tensor(rows).view(-1, 4)
        return F.cross_entropy(self(batch.vectors, table[:, :3]), table[:, 3], reduction="sum")

    def assign(
        self,
        batch: Batch,
        options: Sequence[Sequence[Option]],
        given: Sequence[Mapping[Bounds, str]] | None,
    ) -> list[list[Extraction]]:
        """Give each relation the likeliest pair of types that training showed with its label.

        Its score is scaled by the chance that its types are such a pair at all. A type in `given`
        is certain, if it is one that the model knows.
        """
        found = [(row, o, o.triple) for row, some in enumerate(options) for o in some if o.triple]
        if len(self.types) < 2 or not found:
            only = self.types[0] if self.types else ""
            typed = [(1.0, only, only)] * len(found)
        else:
            spans = [(row, *span) for row, _, triple in found for span in triple[::2]]
            chances = self(batch.vectors, batch.lengths.new_tensor(spans)).softmax(1)
            if given is not None:
                names = [given[row][start, end] for row, start, end in spans]
                known = batch.lengths.new_tensor(
                    [self.type_ids.get(n, -1) if n else -1 for n in names]
                )
                chances[known >= 0] = F.one_hot(known[known >= 0], len(self.types)).float()
            seen = self.seen[[batch.label_ids[option.label] for _, option, _ in found]]
            pairs = (chances[0::2, :, None] * chances[1::2, None, :] * seen).flatten(1)
            n = len(self.types)
            typed = [
                (min(chance, 1.0), self.types[best // n], self.types[best % n])
                for chance, best in zip(
                    pairs.sum(1).tolist(), pairs.argmax(1).tolist(), strict=True
                )
            ]
        extractions: list[list[Extraction]] = [[] for _ in options]
        for (row, option, triple), (chance, *types) in zip(found, typed, strict=True):
            if chance > 0:
                extractions[row].append(
                    Extraction(triple, option.score * chance, option.token, *types)
                )
        return extractions
