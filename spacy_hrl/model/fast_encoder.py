"""The default encoder: wordpiece vectors and shape into a BiLSTM."""

import torch
from torch import Tensor, nn

from .encoder import BiLSTM, Blueprint, Encoder, Sample, Words, shape_embedding
from .hub import SMALL_ENGLISH_MODEL, fetch_model
from .words import WordSplitter


class FastEncoder(Encoder):
    """h = BiLSTM(mean of the word's piece vectors + shape)

    The piece vectors start as the main components of a Hugging Face model's input table.
    """

    def __init__(
        self,
        *,
        name: str = SMALL_ENGLISH_MODEL,
        piece_width: int = 128,
        lstm_width: int = 128,
        depth: int = 2,
        word_dropout: float = 0.1,
        learn_rate_scale: float = 1.0,
    ) -> None:
        super().__init__()
        self.name = name
        self.piece_width = piece_width
        self.lstm_width = lstm_width
        self.depth = depth
        self.word_dropout = word_dropout
        self.learn_rate_scale = learn_rate_scale

    def learn_rate_scales(self) -> dict[nn.Parameter, float]:
        return dict.fromkeys(self.pieces.parameters(), self.learn_rate_scale)

    def initialize(self, sample: Sample) -> Blueprint:
        model, _, splitter = fetch_model(self.name)
        table = _main_components(model.get_input_embeddings().weight.detach(), self.piece_width)
        blueprint = {"splitter": splitter, "table_shape": list(table.shape)}
        self.build(blueprint)
        self.pieces.weight.data.copy_(table)
        return blueprint

    def build(self, blueprint: Blueprint) -> None:
        n_pieces, width = blueprint["table_shape"]
        self.split = WordSplitter(**blueprint["splitter"])
        self.pieces = nn.EmbeddingBag.from_pretrained(
            torch.zeros(n_pieces, width), freeze=False, sparse=True
        )
        self.shapes = shape_embedding(width)
        self.lstm = BiLSTM(input_width=width, width=self.lstm_width, depth=self.depth)
        self.width = self.lstm.output_width

    def forward(self, words: Words) -> Tensor:
        ids, counts, shapes = map(words.tensor, self.split(words.distinct))
        index = words.tensor(words.ids)
        vectors = nn.functional.embedding(index, self.pieces(ids, counts.cumsum(0) - counts))
        if self.training:
            # Hiding whole words makes the model read the context, not only remember names.
            vectors = vectors * (torch.rand_like(vectors[..., :1]) >= self.word_dropout)
        return self.lstm(vectors + self.shapes(shapes[index]), words.lengths)


def _main_components(table: Tensor, width: int) -> Tensor:
    """The table in its `width` directions of greatest variance, at unit scale."""
    centred = table - table.mean(0)
    _, directions = torch.linalg.eigh(centred.T @ centred)
    reduced = centred @ directions[:, -width:]
    return reduced / reduced.std()
