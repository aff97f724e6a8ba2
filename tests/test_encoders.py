"""The agent on each encoder that a spaCy user has, alone and in a larger pipeline."""

import numpy
import pytest
import spacy
import toy
from toy import TEXTS, triples_of

CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "pretrained_vectors": None,
    "width": 32,
    "depth": 1,
    "embed_size": 300,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
}
POOLING = {"pooling": {"@layers": "reduce_mean.v1"}, "grad_factor": 1.0}


def on_layer(layer):
    return {"@architectures": "spacy_hrl.Tok2VecEncoder.v1", "tok2vec": layer, "lstm_width": 32}


def transformer_settings():
    spans = {"@span_getters": "spacy-transformers.strided_spans.v1", "window": 16, "stride": 12}
    return {"name": toy.tiny_transformer(), "get_spans": spans, "tokenizer_config": {}}


def build(kind):
    nlp = spacy.blank("en")
    if kind == "transformer":
        encoder = {"@architectures": "spacy_hrl.TransformerEncoder.v1", "lstm_width": 32}
        encoder |= {"name": toy.tiny_transformer(), "learn_rate_scale": 0.02}
    elif kind == "vectors":
        for i, word in enumerate(["London", "Warsaw", "born"]):
            nlp.vocab.set_vector(word, numpy.eye(16, dtype="float32")[i])
        encoder = {"@architectures": "spacy_hrl.WordEncoder.v1", "lstm_width": 32}
    elif kind == "inline tok2vec":
        encoder = on_layer(CNN)
    elif kind == "shared tok2vec":
        nlp.add_pipe("tok2vec", config={"model": CNN})
        encoder = on_layer({"@architectures": "spacy.Tok2VecListener.v1", "width": 32})
    elif kind == "inline spacy-transformers":
        name = "spacy-transformers.Tok2VecTransformer.v3"
        encoder = on_layer({"@architectures": name, **transformer_settings(), **POOLING})
    else:
        nlp.add_pipe("transformer", config={"model": transformer_settings()})
        name = "spacy-transformers.TransformerListener.v1"
        encoder = on_layer({"@architectures": name, **POOLING})
    config = {"pretrained": None, "symmetric": toy.SYMMETRIC, "model": toy.small_model(encoder)}
    nlp.add_pipe("hrl_relations", config=config)
    return nlp


@pytest.mark.parametrize(
    "kind",
    [
        "transformer",
        "vectors",
        "inline tok2vec",
        "shared tok2vec",
        "inline spacy-transformers",
        "shared spacy-transformers",
    ],
)
def test_learns_reloads_and_takes_any_length(kind, tmp_path):
    nlp = build(kind)
    examples = toy.make_examples(nlp, [*toy.CORPUS[:5], ("", []), (" ", [])])
    toy.fit(nlp, examples, steps=70).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.evaluate(examples)["rel_f"] == 1.0
    assert nlp("")._.relations == ()
    # Far more pieces than the transformer has positions, and then a sentence that it knows.
    doc = nlp("zyx " * 300 + ". " + " ".join(TEXTS[:3]))
    assert any(relation.label == "born_in" for relation in doc._.relations)


def test_trains_beside_ner_on_a_shared_encoder_and_can_leave_it():
    nlp = build("shared tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
    nlp.add_pipe("ner", config={"model": {"tok2vec": listener}}, before="hrl_relations")
    examples = toy.make_examples(nlp, toy.CORPUS[:4])
    for example in examples:
        spans = [span for r in example.reference._.relations for span in (r.source, r.target)]
        example.reference.ents = spacy.util.filter_spans(spans)
    scores = toy.fit(nlp, examples, steps=70).evaluate(examples)
    assert scores["ents_f"] == scores["rel_f"] == 1.0

    with nlp.select_pipes(enable="hrl_relations"), pytest.raises(ValueError, match="listener"):
        nlp(TEXTS[0])
    nlp.replace_listeners("tok2vec", "hrl_relations", ["model.encoder.tok2vec"])
    with nlp.select_pipes(enable="hrl_relations"):
        assert triples_of(nlp(TEXTS[0])) == set(toy.CORPUS[0][1])


def test_sourcing_into_a_stock_pipeline_changes_neither(trained_nlp):
    nlp = pytest.importorskip("en_core_web_sm").load()
    text = " ".join(TEXTS)
    before = nlp(text).to_json()
    nlp.add_pipe("hrl_relations", source=trained_nlp)
    doc = nlp(text)
    assert doc.to_json() == before
    assert doc._.relations == trained_nlp(text)._.relations


def test_stays_as_it_is_when_frozen(trained_path):
    nlp = spacy.load(trained_path)
    before = nlp.get_pipe("hrl_relations").to_bytes()
    toy.fit(nlp, steps=2, initialize=False, exclude=["hrl_relations"])
    assert nlp.get_pipe("hrl_relations").to_bytes() == before


def test_a_missing_encoder_is_named(tmp_path):
    encoder = {"@architectures": "spacy_hrl.FastEncoder.v1", "name": str(tmp_path)}
    with pytest.raises(OSError, match="Cannot load the encoder"):
        toy.fit(toy.make_nlp(model=toy.small_model(encoder)), steps=0)
