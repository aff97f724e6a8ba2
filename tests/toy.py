"""A small model-labelled corpus with every kind of overlap, and a pipeline that learns it."""

import random
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam

from spacy_hrl import Relation, set_relations

# Text, then (source, label, target). "#2" marks a name's second occurrence.
CORPUS = [
    ("Ada Lovelace was born in London .", [("Ada Lovelace", "born_in", "London")]),
    ("Marie Curie was born in Warsaw .", [("Marie Curie", "born_in", "Warsaw")]),
    (
        "Charles Babbage was born and died in London .",
        [("Charles Babbage", "born_in", "London"), ("Charles Babbage", "died_in", "London")],
    ),
    (
        "Alan Turing , born in London , died in Wilmslow .",
        [("Alan Turing", "born_in", "London"), ("Alan Turing", "died_in", "Wilmslow")],
    ),
    (
        "Warsaw lies within Poland .",
        [("Warsaw", "located_in", "Poland"), ("Poland", "contains", "Warsaw")],
    ),
    ("Pierre Curie married Marie Curie .", [("Marie Curie", "spouse_of", "Pierre Curie")]),
    (
        "They toured the University of London .",
        [("University of London", "located_in", "London")],
    ),
    ("Warsaw University opened early .", [("Warsaw University", "located_in", "Warsaw")]),
    (
        "London is large , and Alan Turing was born in London .",
        [("Alan Turing", "born_in", "London#2")],
    ),
    ("Ada Lovelace never saw Warsaw .", []),
    ("It rained all day .", []),
]
SYMMETRIC = ["spouse_of"]
TYPES = {
    **dict.fromkeys(["London", "Warsaw", "Poland", "Wilmslow"], "GPE"),
    **dict.fromkeys(["University of London", "Warsaw University"], "ORG"),
}
TEXTS = [text for text, _ in CORPUS]
_FOLDER = TemporaryDirectory()


@cache
def tiny_transformer():
    """The folder of a Hugging Face encoder with random weights, so that tests need no network."""
    from transformers import BertConfig, BertModel, BertTokenizer

    fix_random_seed(0)
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    words = {word for text in TEXTS for word in text.lower().split()}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | set(letters))]
    pieces += [f"##{letter}" for letter in letters]
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=64,
    )
    folder = Path(_FOLDER.name)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    return str(folder)


def find(doc, name):
    name, _, number = name.partition("#")
    match = list(re.finditer(re.escape(name), doc.text))[int(number or 1) - 1]
    return doc.char_span(*match.span(), label=TYPES.get(name, "PERSON"))


def annotate(nlp, text, triples, **settings):
    doc = nlp.make_doc(text)
    relations = [Relation(find(doc, s), label, find(doc, t)) for s, label, t in triples]
    set_relations(doc, relations, **settings)
    return doc


def make_examples(nlp, corpus=CORPUS, **settings):
    return [Example(nlp.make_doc(t), annotate(nlp, t, some, **settings)) for t, some in corpus]


def small_model(encoder=None):
    fast = {"@architectures": "spacy_hrl.FastEncoder.v1", "name": tiny_transformer()}
    return {
        "@architectures": "spacy_hrl.Agent.v1",
        "encoder": encoder or fast | {"lstm_width": 32, "depth": 1, "word_dropout": 0.0},
        "policy": {"@architectures": "spacy_hrl.LookAheadPolicy.v1", "hidden_width": 64},
        "mixed_precision": False,
        "name_swapping": 0.0,
    }


def make_nlp(**settings):
    nlp = spacy.blank("en")
    config = {"pretrained": None, "symmetric": SYMMETRIC, "model": small_model()}
    nlp.add_pipe("hrl_relations", config=config | settings)
    return nlp


def fit(nlp, examples=None, *, steps=150, seed=0, initialize=True, **update):
    examples = make_examples(nlp) if examples is None else list(examples)
    fix_random_seed(seed)
    if initialize:
        nlp.initialize(lambda: examples)
    optimizer = Adam(0.01, use_averages=False)
    for _ in range(steps):
        random.shuffle(examples)
        nlp.update(examples, sgd=optimizer, **update)
    return nlp


def triples_of(doc):
    return {(r.source.text, r.label, r.target.text) for r in doc._.relations}
