"""`spacy-hrl train`, and spaCy's own commands on the component."""

import shutil
from pathlib import Path

import pytest
import spacy
import srsly
import toy
from spacy.cli import app as spacy_app
from spacy.training import Example
from toy import CORPUS, TEXTS, triples_of
from typer.testing import CliRunner

from spacy_hrl import get_relations
from spacy_hrl.agent.lookahead import LookAheadPolicy
from spacy_hrl.cli import app
from spacy_hrl.formats import load_docs, save_docs
from spacy_hrl.gold import count_reachable
from spacy_hrl.model.hub import MULTILINGUAL_MODEL
from spacy_hrl.training import data, plan

EXPORTS = Path(__file__).parents[2] / "shared" / "data" / "exports"
nlp = spacy.blank("en")


def docs_of(corpus):
    return [toy.annotate(nlp, text, triples) for text, triples in corpus]


def run(*arguments, command=app):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ("toy.jsonl", "toy.spacy"):
        save_docs(docs_of(CORPUS), folder / name)
    config = plan.starting_config(None, None, None)
    config["components"]["hrl_relations"]["model"] = toy.small_model()
    config["budget"]["small_corpus"]["dropout"] = 0.0
    config["training"]["optimizer"]["learn_rate"] |= {"initial_rate": 0.02, "warmup_steps": 5}
    config.to_disk(folder / "small.cfg", interpolate=False)
    return folder


def train(files, output, *options, source=None):
    source = source or files / "toy.jsonl"
    config = files / "small.cfg"
    return run("train", source, "--dev", source, "--config", config, "--output", output, *options)


@pytest.fixture(scope="module")
def first_run(files):
    return train(files, files / "first", "--steps", 100, "--symmetric", "spouse_of")


def test_train_reports_learns_and_chooses_a_threshold(files, first_run):
    for expected in (
        "11 in both train and dev",
        "Out of the model's reach: 0 of 12",
        "model-best is from step",
        "F1 1.000",
    ):
        assert expected in first_run.stdout
    log = list(srsly.read_jsonl(files / "first" / "log.jsonl"))
    assert [record["phase"] for record in log] == ["supervised"] * 9 + ["RL"] * 2
    assert log[-1]["reward"] > 0.8
    assert log[-1]["entropy"] > 0
    trained = spacy.load(files / "first" / "model-best")
    extractor = trained.get_pipe("hrl_relations")
    assert f"at threshold {extractor.threshold:g}." in first_run.stdout
    assert extractor.symmetric == {"spouse_of"}
    assert triples_of(trained(TEXTS[2])) == set(CORPUS[2][1])


def test_spacy_train_repeats_the_run_from_the_written_config(files, first_run, tmp_path):
    run("train", files / "first" / "config.cfg", "--output", tmp_path, command=spacy_app)
    weights = [p / "model-last" / "hrl_relations" / "model" for p in (files / "first", tmp_path)]
    assert weights[0].read_bytes() == weights[1].read_bytes()


def test_spacys_commands_know_the_component(files, first_run, tmp_path):
    def spacy_run(*arguments):
        assert run(*arguments, command=spacy_app).exit_code == 0

    best, scores = files / "first" / "model-best", tmp_path / "scores.json"
    spacy_run("benchmark", "accuracy", best, files / "toy.spacy", "--output", scores)
    assert srsly.read_json(scores)["rel_f"] == 1.0
    spacy_run("init", "labels", files / "first" / "config.cfg", tmp_path)
    labels = {label for _, triples in CORPUS for _, label, _ in triples}
    assert srsly.read_json(tmp_path / "hrl_relations.json") == sorted(labels)
    spacy_run("package", best, tmp_path, "--build", "none")
    (meta,) = tmp_path.glob("en_pipeline-*/meta.json")
    assert "spacy_hrl" in str(srsly.read_json(meta)["requirements"]).replace("-", "_")

    spacy_run("init", "config", tmp_path / "new.cfg", "--pipeline", "hrl_relations")
    paths = ["--paths.train", files / "toy.spacy", "--paths.dev", files / "toy.spacy"]
    name = ["--components.hrl_relations.model.encoder.name", toy.tiny_transformer()]
    spacy_run(
        "train", tmp_path / "new.cfg", "-o", tmp_path, "--training.max_steps", 1, *paths, *name
    )
    assert set(spacy.load(tmp_path / "model-last").get_pipe("hrl_relations").labels) == labels


def test_an_earlier_model_is_not_replaced_unasked(files, first_run):
    with pytest.raises(FileExistsError, match="--overwrite"):
        train(files, files / "first")
    assert spacy.load(files / "first" / "model-best")(TEXTS[0])._.relations


def test_a_run_never_replaces_its_own_input(files, first_run):
    output = files / "first"
    with pytest.raises(ValueError, match="its own input"):
        train(files, output, "--overwrite", source=output / "training-data" / "train.spacy")
    with pytest.raises(ValueError, match="its own input"):
        train(files, output, "--overwrite", "--base", output / "model-best")


def test_a_run_that_cannot_start_writes_nothing(files, tmp_path):
    with pytest.raises(OSError, match="Cannot load the encoder"):
        train(files, tmp_path / "out", "--encoder", tmp_path)
    with pytest.raises(ValueError, match="nothing has set those spans"):
        train(files, tmp_path / "out", "--arguments", "ents")
    assert not (tmp_path / "out").exists()


def test_a_stock_base_gives_the_same_output_as_before(files, tmp_path):
    base = pytest.importorskip("en_core_web_sm").load()
    train(files, tmp_path, "--base", "en_core_web_sm", "--steps", 2)
    text = "I realise that my neighbours travelled to Paris."
    before, after = base(text), spacy.load(tmp_path / "model-best")(text)
    assert after.to_json() == before.to_json()
    assert [token.norm_ for token in after] == [token.norm_ for token in before]


def test_an_interrupt_while_saving_leaves_a_usable_model(files, tmp_path, monkeypatch):
    def interrupted(source, target, **options):
        monkeypatch.undo()
        Path(target).mkdir()
        raise KeyboardInterrupt

    monkeypatch.setattr(shutil, "copytree", interrupted)
    assert train(files, tmp_path, "--steps", 10).exit_code == 130
    assert spacy.load(tmp_path / "model-best")(TEXTS[0])._.relations is not None


def test_base_keeps_its_tokenizer_and_components_and_gives_the_arguments(files, tmp_path):
    base = spacy.blank("en")
    base.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    names = {name.partition("#")[0] for _, some in CORPUS for t in some for name in t[::2]}
    patterns = [{"label": toy.TYPES.get(n, "PERSON"), "pattern": n, "id": n} for n in names]
    base.add_pipe("span_ruler").add_patterns(patterns)
    base.to_disk(tmp_path / "base")
    options = ["--base", tmp_path / "base", "--arguments", "spans:ruler", "--steps", 60]
    train(files, tmp_path / "out", *options)
    trained = spacy.load(tmp_path / "out" / "model-best")
    assert trained.pipe_names == ["span_ruler", "hrl_relations"]
    assert len(trained("gimme")) == 2
    assert triples_of(trained(TEXTS[0])) == set(CORPUS[0][1])


def test_training_further_adds_labels_and_keeps_the_old(files, first_run, tmp_path):
    new = [
        ("Alan Turing visited Poland .", [("Alan Turing", "visited", "Poland")]),
        (
            "Marie Curie was born in Warsaw and visited London .",
            [("Marie Curie", "visited", "London")],
        ),
    ]
    save_docs(docs_of(new), tmp_path / "new.jsonl")
    options = ["--base", files / "first" / "model-best", "--steps", 60]
    train(files, tmp_path / "out", *options, source=tmp_path / "new.jsonl")
    trained = spacy.load(tmp_path / "out" / "model-best")
    assert triples_of(trained(new[0][0])) == set(new[0][1])
    assert trained.evaluate(toy.make_examples(trained))["rel_r"] > 0.9


def test_holding_out_keeps_a_text_on_one_side_and_relations_on_both():
    docs = docs_of([*CORPUS[:2], *CORPUS[-2:]] * 3)
    for seed in range(5):
        train_docs, dev_docs = data.hold_out(docs, seed)
        assert len(train_docs) + len(dev_docs) == len(docs)
        assert not {doc.text for doc in train_docs} & {doc.text for doc in dev_docs}
        assert all(any(map(get_relations, side)) for side in (train_docs, dev_docs))
    with pytest.raises(ValueError, match="--dev"):
        data.hold_out(docs_of(CORPUS[:1]), 0)


def test_cutting_a_long_doc_keeps_every_relation():
    sentence = "Ada Lovelace wrote . London was home . "
    triples = [(f"Ada Lovelace#{i}", "lived_in", f"London#{i}") for i in range(1, 201)]
    parts = list(data.cut_long_docs(docs_of([(sentence * 200, triples)])))
    assert len(parts) == 4
    assert "".join(part.text for part in parts) == sentence * 200
    found = [(r.source.text, r.target.text) for part in parts for r in get_relations(part)]
    assert found == [("Ada Lovelace", "London")] * 200


@pytest.mark.parametrize(("n_words", "expected"), [(30_000, (0.4, 1.0)), (800_000, (0.25, 3.0))])
def test_a_small_corpus_is_regularised_more(n_words, expected):
    config = plan.starting_config(None, None, None)
    plan.regularise_if_small(config, "hrl_relations", n_words)
    encoder = config["components"]["hrl_relations"]["model"]["encoder"]
    assert (config["training"]["dropout"], encoder["learn_rate_scale"]) == expected


def test_the_encoder_follows_the_options():
    def encoder(*options):
        return plan.starting_config(None, *options)["components"]["hrl_relations"]["model"][
            "encoder"
        ]

    assert encoder(None, "ru")["name"] == encoder("fast", "zh")["name"] == MULTILINGUAL_MODEL
    assert encoder("roberta-base", None)["name"] == "roberta-base"
    assert "Transformer" in encoder("roberta-base", None)["@architectures"]


@pytest.mark.skipif(not EXPORTS.exists(), reason="needs the public annotation exports")
@pytest.mark.parametrize(("name", "lang"), [("nerel", "ru"), ("wet_lab_protocols", "en")])
def test_real_documents_are_within_reach(name, lang):
    blank = spacy.blank(lang)
    docs, _ = load_docs(EXPORTS / "brat" / name, blank)
    examples = [Example(blank.make_doc(doc.text), doc) for doc in docs]
    _, found = plan.choose_segmenter(examples, frozenset(), "relations")
    reached = count_reachable(found, LookAheadPolicy(input_width=1, n_labels=1))
    assert reached / found.n_relations >= 0.97
