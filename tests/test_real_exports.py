"""Real exports, against relations counted from the raw files without the package's readers."""

import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_hrl.annotation import read_annotation
from spacy_hrl.formats import load_docs

ROOT = Path(__file__).parent.parent
EXPORTS = ROOT.parent / "shared" / "data" / "exports"

# Each yields a text and its relations as (source, label, target). An argument is a pair of
# offsets, or None where the file is at fault.


def raw_prodigy(path):
    for task in map(json.loads, path.read_bytes().splitlines()):
        starts = [token["start"] for token in task["tokens"]]
        ends = [token["end"] for token in task["tokens"]]
        at = {
            s["token_end"]: (starts[s["token_start"]], ends[s["token_end"]]) for s in task["spans"]
        }
        yield task["text"], [(at[r["head"]], r["label"], at[r["child"]]) for r in task["relations"]]


def raw_doccano(path):
    for row in map(json.loads, path.read_bytes().splitlines()):
        inside = [e for e in row["entities"] if e["end_offset"] <= len(row["text"])]
        at = {e["id"]: (e["start_offset"], e["end_offset"]) for e in inside}.get
        yield row["text"], [(at(r["from_id"]), r["type"], at(r["to_id"])) for r in row["relations"]]


def raw_label_studio(path):
    for task in json.loads(path.read_bytes()):
        result = task["annotations"][0]["result"]
        at = {r["id"]: (r["value"]["start"], r["value"]["end"]) for r in result if "value" in r}
        links = [(r, label) for r in result if "from_id" in r for label in r["labels"]]
        yield task["data"]["text"], [(at[r["from_id"]], x, at[r["to_id"]]) for r, x in links]


def raw_rel_component(folder):
    for path in sorted(folder.iterdir()):
        for doc in DocBin().from_disk(path).get_docs(Vocab()):
            table = doc.user_data["._.", "rel", None, None]
            numbers = sorted({first for first, _ in table})
            at = {n: (e.start_char, e.end_char) for n, e in zip(numbers, doc.ents, strict=True)}
            yield doc.text, [(at[a], x, at[b]) for (a, b), y in table.items() for x in y if y[x]]


def raw_brat(folder):
    for path in sorted(folder.glob("*.ann")):
        text = path.with_suffix(".txt").read_bytes().decode()
        rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]
        at, relations = {}, []
        for name, middle, quoted in (row for row in rows if row[0][0] == "T"):
            offsets = list(map(int, re.split("[ ;]", middle)[1:]))
            found = " ".join(text[a:b] for a, b in zip(offsets[::2], offsets[1::2], strict=True))
            at[name] = (offsets[0], offsets[-1]) if found.split() == quoted.split() else None
        at |= {r[0]: at[re.split("[: ]", r[1])[1]] for r in rows if r[0][0] == "E"}
        for name, middle, *_ in rows:
            label, *parts = middle.split()
            if name[0] == "R":
                relations.append((at[parts[0][5:]], label, at[parts[1][5:]]))
            elif name[0] == "E":
                roles = re.findall(r" (\S+?)\d*:(\S+)", middle)
                relations += [(at[name], role, at[argument]) for role, argument in roles]
            elif name == "*":
                pairs = combinations(sorted(at[part] for part in parts), 2)
                relations += [(first, label, second) for first, second in pairs]
        yield text, relations


def argument_texts(text, relations):
    return Counter((text[slice(*s)].strip(), x, text[slice(*t)].strip()) for s, x, t in relations)


@pytest.mark.skipif(not EXPORTS.is_dir(), reason="the sample exports are not here")
@pytest.mark.parametrize(
    ("name", "lang", "read_raw"),
    [
        ("prodigy/annotations.jsonl", "en", raw_prodigy),
        ("doccano/captier.jsonl", "en", raw_doccano),
        ("label_studio/export.json", "en", raw_label_studio),
        ("rel_component", "en", raw_rel_component),
        ("brat/brat_tutorial_news", "en", raw_brat),
        ("brat/wet_lab_protocols", "en", raw_brat),
        ("brat/nerel", "ru", raw_brat),
        ("brat/chinese_literature", "zh", raw_brat),
    ],
)
def test_export_agrees_with_its_raw_file(name, lang, read_raw):
    docs, report = load_docs(EXPORTS / name, spacy.blank(lang))
    raw = list(read_raw(EXPORTS / name))
    assert report.relations_read == sum(len(relations) for _, relations in raw) > 0
    assert report.relations_read == report.relations_kept + len(report.dropped)
    for doc, (text, relations) in zip(docs, raw, strict=True):
        expected = {r for r in relations if all(r) and r[1] not in ("No-rel", "no_relation")}
        found = [(s[:2], label, t[:2]) for s, label, t, *_ in read_annotation(doc).links]
        assert doc.text == text
        assert argument_texts(text, found) == argument_texts(text, expected)


def test_the_tutorial_corpus_is_clean():
    folder, nlp = ROOT / "assets" / "tutorial", spacy.blank("en")
    (train, report), (dev, dev_report) = (
        load_docs(folder / name, nlp) for name in ("train.jsonl", "dev.jsonl")
    )
    assert (len(train), len(dev)) == (150, 40)
    assert not report.dropped + dev_report.dropped
    assert report.inside_token + dev_report.inside_token == 0
    assert not {doc.text for doc in train} & {doc.text for doc in dev}
