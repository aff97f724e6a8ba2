import csv
import io
import sys

import networkx
import pytest
import rdflib
from annotated import annotated
from rdflib.namespace import RDF, RDFS
from spacy.tokens import Span

from spacy_hrl import to_networkx
from spacy_hrl.extract.inputs import Text
from spacy_hrl.extract.outputs import OUTPUTS

BORN = ("Ada Lovelace|PERSON", "born_in", "London|GPE")
AWKWARD = "=1+1 \"a\" <b>&amp; '''\\ \x1b[2J\x07 é😀"


def triples(graph):
    return sorted((source, label, target) for source, target, label in graph.edges(data="label"))


def test_mentions_merge_and_edges_keep_their_evidence():
    docs = [
        annotated("Hello there. Ada Lovelace was born in London. Bye.", BORN),
        annotated("London saw Ada\nLovelace.", ("Ada\nLovelace", "born_in", "London")),
    ]
    graph = to_networkx(docs)
    assert isinstance(graph, networkx.MultiDiGraph)
    assert graph.nodes["Ada Lovelace"] == {"name": "Ada Lovelace", "type": "PERSON", "kb_id": ""}
    first, second = graph["Ada Lovelace"]["London"].values()
    assert first == {
        "label": "born_in",
        "score": 0.75,
        "symmetric": False,
        "doc": 0,
        "source_start": 13,
        "source_end": 25,
        "target_start": 38,
        "target_end": 44,
        "sentence": "Ada Lovelace was born in London.",
    }
    assert second["doc"] == 1
    assert not docs[0].has_annotation("SENT_START")


@pytest.mark.parametrize(
    ("names", "node"),
    [
        (["Ada Lovelace|PERSON", "Lovelace|PERSON"], "Ada Lovelace"),
        (["Ada Lovelace|PER", "Lovelace"], "Ada Lovelace"),
        (["Ada Lovelace|PERSON|Q7259", "Lovelace|PERSON"], "Q7259"),
        (["Vincent van Gogh|PERSON", "van Gogh|PERSON"], "Vincent van Gogh"),
        (["Marie Curie|PERSON", "Pierre Curie|PERSON", "Curie|PERSON"], "Curie"),
        (["Jack London|PERSON", "London|GPE"], "London"),
        (["New York|GPE", "York|GPE"], "York"),
        (["Ada|PERSON|NIL"], "Ada"),
        (["US|GPE"], "US"),
    ],
)
def test_which_node_the_last_name_joins(names, node):
    text = ", ".join(name.split("|")[0] for name in names) + " z"
    relations = [(name, f"r{len(names) - i}", "z") for i, name in enumerate(names, start=1)]
    assert (node, "r0", "z") in triples(to_networkx(annotated(text, *relations)))


def test_a_surname_joins_only_within_its_document():
    docs = [
        annotated("Ada Lovelace of London", BORN),
        annotated("Lovelace of Ohio", ("Lovelace|PERSON", "born_in", "Ohio")),
    ]
    assert set(to_networkx(docs)) == {"Ada Lovelace", "London", "Lovelace", "Ohio"}


def test_kb_ids_merge_names_and_keep_namesakes_apart():
    linked_later = annotated("NYC in America", ("NYC", "in", "America"))
    linked_later.ents = [Span(linked_later, 0, 1, "GPE", kb_id="Q60")]
    docs = [
        linked_later,
        annotated("New York in America", ("New York|GPE|Q60", "in", "America")),
        annotated("New York in America", ("New York|GPE|Q1384", "in", "America")),
    ]
    graph = to_networkx(docs)
    assert dict(graph.out_degree) == {"Q60": 2, "Q1384": 1, "America": 0}
    assert graph.nodes["Q60"]["name"] == "New York"


@pytest.mark.parametrize(("lang", "pronoun"), [("en", "She"), ("en", "I"), ("ru", "Она")])
def test_pronouns_never_merge(lang, pronoun):
    doc = annotated(f"{pronoun} x", (f"{pronoun}|PERSON", "r", "x"), lang=lang)
    assert sorted(name for _, name in to_networkx([doc, doc]).nodes(data="name")) == sorted(
        [pronoun, pronoun, "x"]
    )


def test_a_key_replaces_the_rules():
    graph = to_networkx(annotated("Ada Lovelace of London", BORN), key=lambda span: span.label_)
    assert triples(graph) == [("PERSON", "born_in", "GPE")]


@pytest.mark.parametrize("relations", [[("A", "wed", "B")], [("A", "wed", "B"), ("B", "wed", "A")]])
def test_symmetric_relations_run_once_each_way(relations):
    graph = to_networkx(annotated("A B", *relations, symmetric=("wed",)), key=str)
    assert triples(graph) == [("A", "wed", "B"), ("B", "wed", "A")]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match='pip install "networkx"'):
        to_networkx([])


def written(format, *fields):
    """Two texts, the first as awkward as can be, in an output format."""
    docs = [
        annotated(f"{AWKWARD} met\nBob", (f"{AWKWARD}|A <type>", "met & saw", "Bob")),
        annotated("Ada Lovelace of London", (*BORN[:2], "London|GPE|http://example.org/a b")),
    ]
    output = OUTPUTS[format]
    texts = [
        Text(doc.text, own, "here")
        for doc, own in zip(docs, fields or [{}, {"id": 7}], strict=True)
    ]
    file = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    output.write(map(output.encode, docs, texts), file)
    file.flush()
    return file.buffer.getvalue().decode()


def test_graphml_reads_back():
    graph = networkx.parse_graphml(written("graphml"), force_multigraph=True)
    name = AWKWARD.replace("\x1b", "␛").replace("\x07", "␇")
    assert triples(graph) == [
        (name, "met & saw", "Bob"),
        ("Ada Lovelace", "born_in", "http://example.org/a b"),
    ]
    edges = [
        (key, data["doc"], data["score"]) for *_, key, data in graph.edges(keys=True, data=True)
    ]
    assert edges == [("e0", "here", 0.75), ("e1", "7", 0.75)]


def test_turtle_reads_back():
    graph = rdflib.Graph().parse(data=written("turtle"), format="turtle")
    hrl = rdflib.Namespace("urn:spacy-hrl:")
    assert set(map(str, graph.objects(None, RDFS.label))) == {
        AWKWARD,
        "Bob",
        "Ada Lovelace",
        "London",
    }
    london = rdflib.URIRef("http://example.org/a%20b")
    assert (hrl["entity:Ada%20Lovelace"], hrl["relation:born_in"], london) in graph
    assert (london, RDF.type, hrl["type:GPE"]) in graph
    statement = graph.value(None, RDF.object, hrl["entity:Bob"])
    evidence = [
        graph.value(statement, hrl[name]).value for name in ("sentence", "score", "source_end")
    ]
    assert evidence == [f"{AWKWARD} met\nBob", 0.75, len(AWKWARD)]


def test_csv_defuses_formulas_and_keeps_every_field():
    fields = {"source": "@feed", "delta": "-3.5"}, {"id": 7, "=late": ["a"]}
    first, second = csv.DictReader(io.StringIO(written("csv", *fields)))
    assert (first["source"], first["sentence"]) == (f"'{AWKWARD}", f"'{AWKWARD} met\nBob")
    assert (first["input_source"], first["delta"], first["'=late"]) == ("'@feed", "-3.5", "")
    assert (second["id"], second["target_start"], second["'=late"]) == ("7", "16", '["a"]')


def test_the_table_holds_no_terminal_codes():
    header, first, second = written("table").splitlines()
    assert first.isprintable()
    assert second.split() == ["Ada", "Lovelace", "born_in", "London", "0.75", "7"]
    assert second.index("born_in") == header.index("LABEL")
