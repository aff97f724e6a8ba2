"""The Thinc model: runs the network over a batch of segments, in chunks of bounded size."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy
import torch
from thinc.api import Model, torch2xp, xp2torch
from torch import Tensor

from ..agent.entity_types import Extraction
from ..agent.episodes import Bounds, Gold
from ..agent.objective import Objective
from ..agent.rewards import Reward
from ..agent.schema import Schema
from .augment import swap_names
from .encoder import Encoder, Sample, Words
from .network import Network, PolicyFactory
from .segments import Segments
from .shim import NetworkShim

# Padded words a chunk, and the padding that costs as much as starting another chunk.
PREDICTION_CHUNKS = 4096, 256
TRAINING_CHUNKS = 2048, 2048


class Question(NamedTuple):
    """The model's input when predicting. Its output is each segment's extractions."""

    segments: Segments
    threshold: float
    symmetric: frozenset[str]
    given: Mapping[int, Mapping[Bounds, str]] | None  # each segment's allowed arguments


class Lesson(NamedTuple):
    """The model's input in training. Its output is the loss and figures, as means a segment."""

    segments: Segments
    gold: Mapping[int, Gold]
    symmetric: frozenset[str]
    objective: Objective | None
    reward: Reward
    dropout: float


def build_agent(
    encoder: Encoder,
    policy: PolicyFactory,
    learn_rate_scale: float = 1.0,
    mixed_precision: bool = True,
    name_swapping: float = 0.5,
) -> Model:
    shim = NetworkShim(Network(encoder, policy, mixed_precision), learn_rate_scale)
    model: Model = Model("hrl_agent", _forward, layers=encoder.thinc_layers(), shims=[shim])
    # A Thinc layer reads the Docs themselves, where names cannot be swapped.
    model.attrs["name_swapping"] = 0.0 if model.layers else name_swapping
    return model


def network_of(model: Model) -> Network:
    return _shim_of(model).network


def initialize_agent(model: Model, segments: Segments, words: Counter[str], schema: Schema) -> None:
    """Give the model new weights. `segments` is a small sample of the training data."""
    width = 0
    for layer in model.layers:
        layer.initialize(X=list(segments.docs))
        width = max(array.shape[1] for array in layer.predict(list(segments.docs)))
    network_of(model).initialize(Sample(segments.docs[0].vocab, words, width), schema)
    _shim_of(model).restart()


def _shim_of(model: Model) -> NetworkShim:
    return cast(NetworkShim, model.shims[0])


def _forward(model: Model, job: Question | Lesson, is_train: bool) -> tuple[Any, Callable]:
    if isinstance(job, Lesson):
        return _learn(model, job)
    return _answer(model, job), lambda gradient: None


@torch.inference_mode()
def _answer(model: Model, question: Question) -> dict[int, list[Extraction]]:
    segments, threshold, symmetric, given = question
    network = network_of(model)
    if network.training:
        network.eval()
    tok2vec = None
    if model.layers and segments.bounds:
        tok2vec = _join(model, model.layers[0].predict(list(segments.docs)))
        if not tok2vec.any():
            raise ValueError(
                "The relation extractor's tok2vec listener got no vectors. Keep the tok2vec or "
                "transformer component that it listens to enabled, and before it."
            )
    found: dict[int, list[Extraction]] = {}
    for chunk in segments.chunks(range(len(segments.bounds)), *PREDICTION_CHUNKS):
        extractions = network.extract(
            _words(model, segments, chunk, tok2vec),
            threshold=threshold,
            symmetric=symmetric,
            given=None if given is None else [given[i] for i in chunk],
        )
        found.update(zip(chunk, extractions, strict=True))
    return found


def _learn(model: Model, lesson: Lesson) -> tuple[dict[str, float], Callable]:
    """The network's gradients are taken here, chunk by chunk, to keep memory bounded."""
    segments, gold = lesson.segments, lesson.gold
    network = network_of(model)
    if not network.training:
        network.train()
    network.set_dropout(lesson.dropout)
    tok2vec = None
    if model.layers:
        arrays, backprop_tok2vec = model.layers[0].begin_update(list(segments.docs))
        tok2vec = _join(model, arrays).requires_grad_()
    if model.attrs["name_swapping"]:
        swap_names(segments, gold, model.attrs["name_swapping"])
    means: dict[str, float] = {}
    for chunk in segments.chunks(gold, *TRAINING_CHUNKS):
        loss, figures = network.loss(
            _words(model, segments, chunk, tok2vec),
            [gold[i] for i in chunk],
            symmetric=lesson.symmetric,
            objective=lesson.objective,
            reward=lesson.reward,
        )
        (loss / len(gold)).backward()
        for name, figure in {"loss": loss.item() / len(chunk), **figures}.items():
            means[name] = means.get(name, 0.0) + figure * len(chunk) / len(gold)

    def backprop(_: object) -> None:
        # A listener must be called back exactly once, even when nothing was annotated.
        if tok2vec is not None:
            gradient = torch.zeros_like(tok2vec) if tok2vec.grad is None else tok2vec.grad
            parts = gradient.split([len(array) for array in arrays])
            backprop_tok2vec(
                [torch2xp(p).reshape(a.shape) for p, a in zip(parts, arrays, strict=True)]
            )

    return means, backprop


def _join(model: Model, arrays: Sequence[Any]) -> Tensor:
    """One row a token. An empty Doc's array has no width."""
    return xp2torch(model.ops.xp.concatenate([a for a in arrays if len(a)] or arrays))


def _words(model: Model, segments: Segments, chunk: Sequence[int], tok2vec: Tensor | None) -> Words:
    numbers, lengths = segments.pad(chunk)
    orths, index = numpy.unique(segments.orths[numbers], return_inverse=True)
    vocab = segments.docs[0].vocab
    device = _shim_of(model).device
    return Words(
        vocab,
        distinct=list(map(vocab.strings.__getitem__, orths.tolist())),
        ids=index.reshape(numbers.shape),
        lengths=torch.as_tensor(lengths, device=device),
        tok2vec=None if tok2vec is None else tok2vec[torch.as_tensor(segments.tokens[numbers])],
    )
