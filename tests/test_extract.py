"""The `extract` command, end to end."""

import csv
import io
import json
import os
import signal
import sys
from pathlib import Path

import networkx
import pytest
import rdflib
import spacy
from spacy.language import Language

from spacy_hrl import get_relations
from spacy_hrl.cli import main
from spacy_hrl.extract import job
from spacy_hrl.extract.inputs import Text
from spacy_hrl.formats import load_docs

ADA = "Ada Lovelace was born in London ."
TRIPLE = ("Ada Lovelace", "born_in", "London")
# A component for worker processes: it logs each load, and kills its process once.
SABOTEUR = """
import os
from pathlib import Path
from spacy.language import Language

HERE = Path({folder!r})


@Language.factory({name!r})
def make_saboteur(nlp, name):
    with open(HERE / "loads", "a") as log:
        print(os.getpid(), file=log)

    def saboteur(doc):
        if doc.text == "die" and (HERE / "armed").exists():
            (HERE / "armed").unlink()
            os._exit(1)
        return doc

    return saboteur
"""


@pytest.fixture
def extract(trained_path, tmp_path, monkeypatch, capsys):
    """Run the command in this process, and return its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None, model=trained_path):
        if stdin is not None:
            monkeypatch.setattr(
                sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
            )
        monkeypatch.setattr(sys, "argv", ["", "extract", "--model", str(model), *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def with_component(trained_path, name):
    """A copy of the trained pipeline that ends in another component."""
    nlp = spacy.load(trained_path)
    nlp.add_pipe(name)
    nlp.to_disk("model")
    return "model"


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def triples(record):
    return [(r["source"]["text"], r["label"], r["target"]["text"]) for r in record["relations"]]


def test_piped_text_gives_the_pipelines_relations(extract, trained_nlp):
    code, output, messages = extract(stdin=f"{ADA}\n")
    [record] = records(output)
    assert (code, messages, triples(record)) == (0, "", [TRIPLE])
    [expected] = get_relations(trained_nlp(ADA))
    assert record["relations"] == [expected.to_dict() | {"score": pytest.approx(expected.score)}]


def test_a_terminal_gets_a_table(extract, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, row = extract(stdin=ADA)[1].splitlines()
    assert header.split()[:3] == ["SOURCE", "LABEL", "TARGET"]
    assert row.split()[:4] == " ".join(TRIPLE).split()


def test_json_lines_keep_their_fields_and_can_be_trained_on(extract, trained_nlp):
    lines = [{"id": 1, "meta": {"tags": ["a"]}, "body": ADA}, {"id": 2, "body": ""}]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert extract("in.jsonl", "--text-field", "body", "--output", "out.jsonl")[:2] == (0, "")
    first, second = records(Path("out.jsonl").read_text())
    assert (first["id"], first["meta"], second["relations"]) == (1, {"tags": ["a"]}, [])
    docs, _ = load_docs(Path("out.jsonl"), trained_nlp)
    [relation] = get_relations(docs[0])
    assert (relation.source.text, relation.label, relation.target.text) == TRIPLE


def test_the_extension_chooses_the_format(extract):
    Path("texts").mkdir()
    Path("texts/ada.txt").write_text(ADA)
    for suffix in ("csv", "graphml", "ttl", "html"):
        assert extract("texts", "--output", f"out.{suffix}")[0] == 0
    [row] = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (row["source"], row["label"], row["target"], row["id"]) == (*TRIPLE, "texts/ada.txt")
    assert list(networkx.read_graphml("out.graphml").edges) == [TRIPLE[::2]]
    [pair] = rdflib.Graph().parse("out.ttl")[: rdflib.URIRef("urn:spacy-hrl:relation:born_in")]
    assert pair[1].endswith("London")
    assert "<b>born_in</b>" in Path("out.html").read_text(encoding="utf-8")


def test_threshold(extract):
    text = f"{ADA} Born , Oslo was in Grace Hopper and Rome Alan married ."
    low, high = (records(extract("--threshold", value, stdin=text)[1])[0] for value in "01")
    assert set(triples(high)) < set(triples(low))


def test_given_entities_become_the_arguments(extract, trained_path):
    config = {"components.hrl_relations.arguments": "ents"}
    spacy.load(trained_path, config=config).to_disk("model")
    entities = [{"start": 0, "end": 12, "label": "MINE", "kb_id": "Q1"}, {"start": 25, "end": 31}]
    output = extract(stdin=json.dumps({"text": ADA, "entities": entities}), model="model")[1]
    [record] = records(output)
    [relation] = record["relations"]
    assert record["entities"] == entities
    assert relation["source"] == entities[0] | {"text": "Ada Lovelace"}


def test_an_empty_list_of_entities_leaves_them_to_the_pipeline(extract, trained_path):
    nlp = spacy.load(trained_path, config={"components.hrl_relations.arguments": "ents"})
    patterns = [{"label": "NAME", "pattern": name} for name in TRIPLE[::2]]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    nlp.to_disk("model")
    output = extract(stdin=json.dumps({"text": ADA, "entities": []}), model="model")[1]
    assert triples(records(output)[0]) == [TRIPLE]


@Language.component("fragile")
def fragile(doc):
    if doc.text == "fail":
        raise RuntimeError("cannot take this")
    if doc.text == "kill":
        os.kill(os.getpid(), signal.SIGTERM)
    return doc


def test_bad_records_are_reported_and_the_rest_written(extract, trained_path):
    good = json.dumps({"text": ADA})
    stdin = "\n".join([good, "{broken", good, '{"text": "fail"}', good])
    code, output, messages = extract(stdin=stdin, model=with_component(trained_path, "fragile"))
    assert code == 3
    assert list(map(triples, records(output))) == [[TRIPLE]] * 3
    assert "line 2: the line is not valid JSON" in messages
    assert "line 4: RuntimeError: cannot take this" in messages


@pytest.mark.parametrize("stdin", [f"{ADA}\nkill\n", "fail\n"])
def test_a_failed_run_leaves_the_old_output(extract, trained_path, monkeypatch, stdin):
    monkeypatch.setattr(job, "_BATCH_TEXTS", 1)
    model = with_component(trained_path, "fragile")
    Path("out.jsonl").write_text("old")
    assert extract("--output", "out.jsonl", stdin=stdin, model=model)[0] not in (0, 3)
    assert sorted(os.listdir()) == ["model", "out.jsonl"]
    assert Path("out.jsonl").read_text() == "old"


@pytest.mark.parametrize("source", ["in.jsonl", ".", "link.jsonl", "-"])
def test_an_input_is_never_overwritten(extract, monkeypatch, source):
    Path("in.jsonl").write_text('{"text": "x"}')
    Path("link.jsonl").symlink_to("in.jsonl")
    with open("in.jsonl") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        code, _, messages = extract(source, "--output", "in.jsonl")
    assert code == 1 and "also an input" in messages
    assert Path("in.jsonl").read_text() == '{"text": "x"}'


def test_mistakes_are_named(extract, monkeypatch):
    assert "Cannot tell the format" in extract("--output", "out.xlsx", stdin=ADA)[2]
    assert "no hrl_relations component" in extract(stdin=ADA, model="blank:en")[2]
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setitem(sys.modules, "ray.data", None)
    assert 'pip install "ray[data]' in extract("--ray", stdin=ADA)[2]


def test_a_full_vocabulary_stops_growing(trained_path, monkeypatch):
    monkeypatch.setattr(job, "_MAX_KEPT_STRINGS", 0)
    run = job.Job("jsonl", str(trained_path))
    n_strings = len(run.nlp.vocab.strings)
    for word in ("zzyzx", "qwghlm"):
        lines = run([Text(word, {}, ""), Text(ADA, {}, "")])
        assert triples(json.loads(lines[1])) == [TRIPLE]
    assert len(run.nlp.vocab.strings) < n_strings + 20
    assert "zzyzx" not in run.nlp.vocab.strings


@pytest.fixture
def in_workers(extract, trained_path, monkeypatch):
    """The command on seven batches, of which one holds a bad record and one can kill a worker."""
    monkeypatch.setattr(job, "_BATCH_TEXTS", 3)
    name = Path.cwd().name  # a factory's name can be registered only once
    Path("custom.py").write_text(SABOTEUR.format(folder=os.getcwd(), name=name))
    spacy.util.import_file("user_code", Path("custom.py").resolve())
    model = with_component(trained_path, name)
    lines = [json.dumps({"id": n, "text": f"{ADA} " * (1 + n % 3)}) for n in range(21)]
    lines[4], lines[10] = "{broken", '{"text": "die"}'
    Path("in.jsonl").write_text("\n".join(lines))

    def run(*arguments):
        Path("loads").write_text("")
        code, output, messages = extract("in.jsonl", "--code", "custom.py", *arguments, model=model)
        loads = Path("loads").read_text().split()
        assert len(loads) == len(set(loads)), "a worker loaded the model twice"
        return code, output, messages

    return run


def assert_same(run, expected):
    """Equal but for the last digits of scores, which depend on the number of threads."""

    def nearly(number):
        return pytest.approx(float(number), abs=1e-5)

    assert run[0] == expected[0] == 3 and expected[2].splitlines()[0] in run[2]
    lines = expected[1].splitlines()
    assert records(run[1]) == [json.loads(line, parse_float=nearly) for line in lines]


def test_processes_give_the_same_output(in_workers):
    expected = in_workers()
    assert len(records(expected[1])) == 20
    assert_same(in_workers("--n-process", "2"), expected)


def test_a_dead_process_ends_the_run(in_workers):
    Path("armed").touch()
    code, _, messages = in_workers("--n-process", "2", "--output", "out.jsonl")
    assert code == 1 and "worker died" in messages
    assert not Path("out.jsonl").exists()


def test_ray_gives_the_same_output_though_a_worker_dies(in_workers):
    if not spacy.util.is_package("ray"):
        pytest.skip("ray is not installed")
    expected = in_workers()
    Path("armed").touch()
    assert_same(in_workers("--ray", "--n-process", "2"), expected)
    assert not Path("armed").exists()
