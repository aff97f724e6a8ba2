"""Training speed, and the paper's model against its literal version in the tests."""

import random
from collections.abc import Sequence
from importlib import import_module

import spacy
import torch
from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from spacy_hrl.evaluation import find_extractor
from spacy_hrl.formats import load_docs
from spacy_hrl.gold import survey
from spacy_hrl.model.agent_model import network_of

from .common import Setup, read_out, seconds, show

N_LITERAL = 48


def _examples(setup: Setup, nlp: Language, count: int) -> list[Example]:
    docs, _ = load_docs(setup.data / "nyt10/train.json", nlp)
    return [Example(nlp.make_doc(doc.text), doc) for doc in random.Random(0).sample(docs, count)]


def _training_rate(nlp: Language, examples: Sequence[Example], *, reinforce: bool) -> float:
    training = nlp.config.interpolate()["training"]
    parts = registry.resolve({key: training[key] for key in ("batcher", "optimizer")})
    parts["optimizer"].learn_rate = 1e-5
    find_extractor(nlp).warmup_steps = 0 if reinforce else 10**9

    def run(some: Sequence[Example]) -> None:
        for batch in parts["batcher"](some):
            nlp.update(batch, drop=training["dropout"], sgd=parts["optimizer"])

    run(examples[:64])  # the optimiser's state is made on the first step
    return len(examples) / seconds(lambda: run(examples))


def training(setup: Setup) -> None:
    nlp = spacy.load(setup.model)
    examples = _examples(setup, nlp, 8000)
    supervised = _training_rate(nlp, examples[:4000], reinforce=False)
    reinforced = _training_rate(nlp, examples[4000:], reinforce=True)
    show("supervised training", f"{supervised:,.0f} sentences/s")
    show(
        "RL training, 4 episodes a sentence",
        f"{reinforced:,.0f} sentences/s: {reinforced / supervised:.2f} of that",
    )


def paper(setup: Setup) -> None:
    literal = import_module("tests.literal")
    nlp = spacy.load(setup.paper_model)
    extractor = find_extractor(nlp)
    policy = network_of(extractor.model).policy
    labels = list(extractor.labels)
    examples = _examples(setup, nlp, 1500)
    data = survey(examples[:N_LITERAL], extractor.segmenter, frozenset(), extractor.extension)
    vectors, lstm = _as_one_lstm(nlp, examples[:N_LITERAL])
    sentences = list(zip(vectors, data.gold, strict=True))

    texts = setup.news[:1500]
    batched = len(texts) / seconds(lambda: read_out(nlp, texts))
    slow = len(vectors) / seconds(
        lambda: [literal.predict(lstm, policy, v, labels) for v in vectors]
    )
    show(
        "the paper's model, prediction",
        f"{batched:,.0f}/s: {batched / slow:.0f} × literal ({slow:.0f}/s)",
    )
    batched = _training_rate(nlp, examples, reinforce=False)
    slow = len(sentences) / seconds(
        lambda: [literal.train_step(lstm, policy, v, labels, gold) for v, gold in sentences]
    )
    show(
        "the paper's model, training",
        f"{batched:,.0f}/s: {batched / slow:.0f} × literal ({slow:.1f}/s)",
    )


def _as_one_lstm(
    nlp: Language, examples: Sequence[Example]
) -> tuple[list[torch.Tensor], torch.nn.LSTM]:
    """Each segment's word vectors, and the trained encoder as the literal version takes it."""
    extractor = find_extractor(nlp)
    trained = network_of(extractor.model).encoder.get_submodule("lstm")
    vectors: list[torch.Tensor] = []
    hook = trained.register_forward_pre_hook(lambda _, inputs: vectors.append(inputs[0][0]))
    for example in examples:
        for span in extractor.segmenter(example.predicted):
            nlp(span.as_doc())
    hook.remove()
    ahead, back = (trained.get_submodule(f"{name}.0") for name in ("forwards", "backwards"))
    lstm = torch.nn.LSTM(vectors[0].shape[1], 300, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in back.state_dict().items()}
    lstm.load_state_dict(ahead.state_dict() | reverse)
    return [vector.clone() for vector in vectors], lstm
