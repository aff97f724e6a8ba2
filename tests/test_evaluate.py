import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
from spacy.training import Example
from typer.testing import CliRunner

from spacy_hrl.annotation import Annotation, Link, Mention, write_annotation
from spacy_hrl.cli import app
from spacy_hrl.evaluation import find_extractor, predict, score_in_detail
from spacy_hrl.formats import load_docs

NYT10_TEST = Path(__file__).parents[2] / "shared" / "data" / "corpora" / "nyt10" / "test.json"
BLANK = spacy.blank("en")
SETTINGS = SimpleNamespace(symmetric=frozenset(), extension="relations")
ADA = "Ada Lovelace was born in London ."


def letters(text, *triples):
    """A Doc whose arguments are single letters: "AxB" is the label x from A to B."""
    doc = BLANK(text)
    at = {letter: Mention(i, i + 1) for i, letter in enumerate(text)}
    links = [Link(at[source], label, at[target]) for source, label, target in triples]
    write_annotation(doc, Annotation(tuple(links)))
    return doc


@pytest.mark.parametrize(
    ("gold", "kind"),
    [
        ([], "no_overlap"),
        (["AxA"], "no_overlap"),
        (["AxB", "CxD"], "no_overlap"),
        (["AxB", "CyA"], "shared_entity"),
        (["AxB", "ByA"], "shared_entity"),
        (["AxB", "AyB"], "shared_pair"),
        (["AxB", "AyB", "AxC"], "shared_pair"),
    ],
)
def test_gold_decides_the_overlap_kind(gold, kind):
    example = Example(letters("A B C D", "CxD", "CyD"), letters("A B C D", *gold))
    assert score_in_detail([example], SETTINGS, 0.5)[f"{kind}_n_texts"] == 1


def test_breakdowns_worked_out_on_paper():
    text = "A met B today. Then C met D here. So E met F there."
    examples = [
        Example(letters(text, "AxB", "CxD", "ExF"), letters(text, "AxB", "AyB", "FxC")),
        Example(letters("A B", "AxB"), letters("A B", "AxB")),
        Example(letters(""), letters("")),
    ]
    scores = score_in_detail(examples, SETTINGS, 0.5)

    def row(kind):
        return [scores[f"{kind}_{key}"] for key in ("n_texts", "n_gold", "n_predicted", "rel_f")]

    assert row("shared_pair") == pytest.approx([1, 3, 3, 1 / 3])
    assert row("shared_entity") == [0, 0, 0, None]
    assert row("no_overlap") == [2, 1, 1, 1]
    assert row("per_sentence_0") == [1, 0, 1, 0]
    assert row("per_sentence_1") == [2, 2, 2, 1 / 2]
    assert row("per_sentence_2") == pytest.approx([1, 2, 1, 2 / 3])
    assert [key for key, value in scores.items() if isinstance(value, dict)] == ["rel_per_type"]


@pytest.mark.skipif(not NYT10_TEST.exists(), reason="needs the public corpora")
def test_the_shared_pair_texts_of_nyt10_are_nyt10_sub():
    docs, _ = load_docs(NYT10_TEST, BLANK)
    scores = score_in_detail([Example(doc, doc) for doc in docs], SETTINGS, 0.5)
    assert (scores["n_texts"], scores["shared_pair_n_texts"]) == (4006, 715)


def relation(label, source=(0, 12), target=(25, 31)):
    def span(offsets):
        return dict(zip(("start", "end", "label"), offsets, strict=False))

    return {"source": span(source), "label": label, "target": span(target)}


@pytest.fixture
def gold(tmp_path):
    records = [
        {"text": ADA, "relations": [relation("born_in"), relation("adores")]},
        {"text": ADA, "relations": [relation("born_in", target=(90, 99))]},
        {"text": "Not annotated ."},
    ]
    path = tmp_path / "gold.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def evaluate(model, data, *options):
    output = data.parent / "new folder" / "scores.json"
    arguments = ["evaluate", model, data, "--output", output, *options]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(output.read_text()), result.output


def test_evaluate_reports_scores_and_all_that_they_leave_out(trained_nlp, trained_path, gold):
    scores, screen = evaluate(trained_path, gold, "--html", gold.with_suffix(".html"))
    counts = [scores[key] for key in ("n_texts", "n_gold", "n_predicted", "n_gold_dropped")]
    assert counts == [2, 2, 2, 1]
    assert (scores["rel_f"], scores["rel_per_type"]["born_in"]["r"]) == (0.5, 1)
    extractor = find_extractor(trained_nlp)
    assert scores["threshold"] == extractor.threshold
    assert scores["train_n_docs"] == extractor.training_summary["n_docs"] > 0
    assert "rel 50.0 50.0 50.0" in " ".join(screen.split())
    assert "dropped as unusable: 1" in screen
    assert "does not know, all missed: adores" in screen
    assert "1 missed" in gold.with_suffix(".html").read_text(encoding="utf-8")


def test_threshold_option(trained_path, gold):
    scores, _ = evaluate(trained_path, gold, "--threshold", 0)
    assert scores["threshold"] == 0
    assert scores["n_predicted"] > 2


def test_gold_entities_are_the_only_arguments_and_keep_their_types(trained_path, gold):
    right = relation("born_in", (0, 12, "POET"), (25, 31, "TOWN"))
    records = [{"text": ADA, "relations": relations} for relations in ([right], [])]
    gold.write_text("\n".join(map(json.dumps, records)))
    plain, _ = evaluate(trained_path, gold)
    given, _ = evaluate(trained_path, gold, "--gold-entities")
    assert (plain["rel_p"], plain["rel_strict_f"], plain["gold_entities"]) == (0.5, 0, False)
    assert (given["rel_p"], given["rel_strict_f"], given["gold_entities"]) == (1, 1, True)


def test_predicting_leaves_the_settings_alone(trained_nlp, gold):
    extractor = find_extractor(trained_nlp)
    before = extractor.threshold, extractor.arguments
    references, _ = load_docs(gold, trained_nlp)
    predict(trained_nlp, extractor, references, threshold=0.01, gold_entities=True)
    assert (extractor.threshold, extractor.arguments) == before


def test_the_component_is_found_by_its_factory(trained_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    with pytest.raises(ValueError, match=r"no hrl_relations component.*sentencizer"):
        find_extractor(nlp)
    first = nlp.add_pipe("hrl_relations", name="links", source=spacy.load(trained_path))
    assert find_extractor(nlp) is first
    second = nlp.add_pipe("hrl_relations", name="more", source=spacy.load(trained_path))
    assert find_extractor(nlp, "more") is second
    with pytest.raises(ValueError, match="--component: links, more"):
        find_extractor(nlp)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "50"], "between 0 and 1"),
        (["--threshold", "nan"], "between 0 and 1"),
        (["--output", "gold.jsonl"], "is the annotated data"),
        (["--output", "a", "--html", "./a"], "same file"),
        (["--html", "."], "is a folder"),
    ],
)
def test_bad_options_are_refused_before_any_work(gold, options, message, monkeypatch):
    monkeypatch.chdir(gold.parent)
    result = CliRunner().invoke(app, ["evaluate", "no_such_model", str(gold), *options])
    assert message in str(result.exception)
