"""A Hugging Face encoder run on the component's own segments."""

import json
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from ..agent.dropout import Dropout
from .encoder import BiLSTM, Blueprint, Encoder, Sample, Words, shape_embedding
from .hub import MODEL_OPTIONS, SMALL_ENGLISH_MODEL, fetch_model
from .words import WordSplitter

REFERENCE_WIDTH = 384
SHAPE_SCALE = 0.3  # shapes learn at the head's rate, beside piece vectors that are small


class TransformerEncoder(Encoder):
    """h = mean over the word's pieces of Transformer(piece + shape), beside a BiLSTM over those

    Shape goes in with the pieces, so that an uncased model can use it in context.
    """

    def __init__(
        self,
        *,
        name: str = SMALL_ENGLISH_MODEL,
        lstm_width: int = 128,
        depth: int = 1,
        learn_rate_scale: float = 0.04,
    ) -> None:
        super().__init__()
        self.learn_rate_scale = learn_rate_scale
        self.name = name
        self.lstm_width = lstm_width
        self.depth = depth

    def learn_rate_scales(self) -> dict[nn.Parameter, float]:
        # Adam's best rate falls as layers widen.
        scale = self.learn_rate_scale * REFERENCE_WIDTH / self.transformer.config.hidden_size
        return dict.fromkeys(self.transformer.parameters(), scale)

    def initialize(self, sample: Sample) -> Blueprint:
        model, tokenizer, splitter = fetch_model(self.name)
        framed = tokenizer("a", return_special_tokens_mask=True)
        ids, special = framed["input_ids"], framed["special_tokens_mask"]
        positions = getattr(model.config, "max_position_embeddings", 512)
        blueprint = {
            "splitter": splitter,
            "config": model.config.to_json_string(),
            "prefix": ids[: special.index(0)],
            "suffix": ids[len(ids) - special[::-1].index(0) :],
            # RoBERTa keeps two positions for itself.
            "max_pieces": min(positions, 512) - sum(special) - 2,
        }
        self._assemble(blueprint, model)
        return blueprint

    def build(self, blueprint: Blueprint) -> None:
        from transformers import AutoConfig, AutoModel

        config = AutoConfig.for_model(**json.loads(blueprint["config"]))
        self._assemble(blueprint, AutoModel.from_config(config, **MODEL_OPTIONS))

    def _assemble(self, blueprint: Blueprint, transformer: Any) -> None:
        if hasattr(transformer, "pooler"):
            transformer.pooler = None
        for parent in list(transformer.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Dropout):
                    # PyTorch's slow dropout of attention weights cannot be replaced, so it goes.
                    setattr(parent, name, Dropout(0.0 if hasattr(parent, "query") else child.p))
        transformer.get_input_embeddings().sparse = True
        self.transformer = transformer
        self.split = WordSplitter(**blueprint["splitter"])
        self.prefix, self.suffix = blueprint["prefix"], blueprint["suffix"]
        self.max_pieces = blueprint["max_pieces"]
        hidden_width = transformer.config.hidden_size
        self.shapes = shape_embedding(transformer.get_input_embeddings().embedding_dim)
        self.lstm = BiLSTM(input_width=hidden_width, width=self.lstm_width, depth=self.depth)
        self.width = self.lstm.output_width + (hidden_width if self.depth else 0)

    def forward(self, words: Words) -> Tensor:
        ids, counts, shapes = self.split(words.distinct)
        n_segments, n_words = words.ids.shape
        inside = numpy.arange(n_words) < words.lengths.cpu().numpy()[:, None]
        sizes = counts[words.ids] * inside

        # One entry a piece, in reading order: its word's cell, its id and its place.
        cells = numpy.repeat(numpy.arange(sizes.size), sizes.ravel())
        distinct = words.ids.ravel()[cells]
        piece_ids = ids[(counts.cumsum() - counts)[distinct] + _ranks(sizes.ravel())]
        # A segment with too many pieces continues on another row.
        columns = _ranks(sizes.sum(1)) % self.max_pieces
        rows = (columns == 0).cumsum() - 1
        ends = len(self.prefix) + numpy.bincount(rows)
        columns += len(self.prefix)

        grid = numpy.zeros((len(ends), ends.max() + len(self.suffix)), numpy.int64)
        grid[:, : len(self.prefix)] = self.prefix
        grid[rows, columns] = piece_ids
        suffix_columns = ends[:, None] + numpy.arange(len(self.suffix))
        grid[numpy.arange(len(ends))[:, None], suffix_columns] = self.suffix
        mask = numpy.arange(grid.shape[1]) < ends[:, None] + len(self.suffix)
        places = words.tensor(rows * grid.shape[1] + columns)

        embedded = self.transformer.get_input_embeddings()(words.tensor(grid))
        shape = self.shapes(words.tensor(shapes[distinct])) * SHAPE_SCALE
        embedded = embedded.flatten(0, 1).index_add(0, places, shape).view_as(embedded)
        states = self.transformer(inputs_embeds=embedded, attention_mask=words.tensor(mask))[0]
        pieces = states.flatten(0, 1).index_select(0, places)
        totals = pieces.new_zeros(sizes.size, pieces.shape[1]).index_add(
            0, words.tensor(cells), pieces
        )
        vectors = totals.view(n_segments, n_words, -1) / words.tensor(sizes.clip(1))[..., None]
        states = self.lstm(vectors, words.lengths)
        return torch.cat([self.lstm.dropout(vectors), states], 2) if self.depth else states


def _ranks(sizes: numpy.ndarray) -> numpy.ndarray:
    """0 to size - 1 for each size in turn."""
    return numpy.arange(sizes.sum()) - numpy.repeat(sizes.cumsum() - sizes, sizes)
