"""Encoders on what a spaCy pipeline already has: a tok2vec layer, or word vectors."""

import numpy
import torch
from thinc.api import Model, to_numpy
from torch import Tensor, nn

from .encoder import BiLSTM, Blueprint, Encoder, Sample, Words, shape_embedding
from .words import shapes_of


class Tok2VecEncoder(Encoder):
    """h = BiLSTM(any Thinc layer from Docs to token vectors + shape)"""

    def __init__(self, *, tok2vec: Model, lstm_width: int = 128, depth: int = 1) -> None:
        super().__init__()
        self._layers = [tok2vec]
        self.lstm_width = lstm_width
        self.depth = depth

    def thinc_layers(self) -> list[Model]:
        # Handed over for good, because spaCy may replace a listener in the Thinc tree.
        layers, self._layers = self._layers, []
        return layers

    def initialize(self, sample: Sample) -> Blueprint:
        blueprint = {"input_width": sample.tok2vec_width}
        self.build(blueprint)
        return blueprint

    def build(self, blueprint: Blueprint) -> None:
        width = blueprint["input_width"]
        self.shapes = shape_embedding(width)
        self.lstm = BiLSTM(input_width=width, width=self.lstm_width, depth=self.depth)
        self.width = self.lstm.output_width

    def forward(self, words: Words) -> Tensor:
        shapes = words.tensor(shapes_of(words.distinct))[words.tensor(words.ids)]
        return self.lstm(words.tok2vec + self.shapes(shapes), words.lengths)


class WordEncoder(Encoder):
    """The papers' encoder: h = BiLSTM(word vector), with the vectors updated in training.

    The pipeline's own vectors stay as they are: each word seen more than once in training
    learns a correction, which is all there is to a word that has no vector.
    """

    def __init__(self, *, lstm_width: int = 300, vector_width: int = 300) -> None:
        super().__init__()
        self.lstm_width = lstm_width
        self.vector_width = vector_width

    def initialize(self, sample: Sample) -> Blueprint:
        vectors = sample.vocab.vectors
        blueprint = {
            "words": sorted(word for word, count in sample.word_counts.items() if count > 1),
            "vector_width": vectors.shape[1] or self.vector_width,
            # spaCy's own vectors are many times longer than GloVe's.
            "scale": 0.4 / float(to_numpy(vectors.data).std()) if vectors.size else 0.0,
        }
        self.build(blueprint)
        return blueprint

    def build(self, blueprint: Blueprint) -> None:
        width = blueprint["vector_width"]
        self.scale = blueprint["scale"]
        self.rows = {word: row for row, word in enumerate(blueprint["words"], 1)}
        self.corrections = nn.Embedding.from_pretrained(
            torch.zeros(len(self.rows) + 1, width), freeze=False, sparse=True
        )
        self.lstm = BiLSTM(input_width=width, width=self.lstm_width, depth=1)
        self.width = self.lstm.output_width

    def forward(self, words: Words) -> Tensor:
        vectors = self.corrections(words.tensor([self.rows.get(w, 0) for w in words.distinct]))
        if self.scale:
            if words.vocab.vectors.shape[1] != vectors.shape[1]:
                raise ValueError("This model needs the word vectors that it was trained with.")
            static = to_numpy(words.vocab.vectors.get_batch(words.distinct))
            known = numpy.array([words.vocab.has_vector(word) for word in words.distinct])
            vectors = vectors + words.tensor(static * known[:, None]) * self.scale
        return self.lstm(nn.functional.embedding(words.tensor(words.ids), vectors), words.lengths)
