"""Each reader, and the aligner's rules, on small files with known answers."""

import json

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span

from spacy_hrl import Relation, get_relations, set_relations
from spacy_hrl.annotation import read_annotation
from spacy_hrl.cli import main
from spacy_hrl.formats import doc_to_dict, load_docs, save_docs

NLP = spacy.blank("en")
TEXT = "Zoë Ray works at Acme ."
WORKS_AT = ("Zoë Ray", "works_at", "Acme")


def span(start, end, **more):
    return {"start": start, "end": end, **more}


def own(text, *relations, **more):
    relations = [{"source": s, "label": label, "target": t} for s, label, t in relations]
    return {"text": text, "relations": relations, **more}


def prodigy(**more):
    relation = {"head_span": span(0, 7), "child_span": span(17, 21), "label": "works_at"}
    spans = [span(0, 7, label="PER"), span(17, 21, label="ORG")]
    return {"text": TEXT, "spans": spans, "relations": [relation], **more}


def doccano(text, source, target):
    entities = [
        {"id": i, "label": "E", "start_offset": start, "end_offset": end}
        for i, (start, end) in enumerate([source, target])
    ]
    relations = [{"from_id": 0, "to_id": 1, "type": "works_at"}]
    return {"text": text, "entities": entities, "relations": relations}


def studio_annotation(labels=("works_at",), direction="right", **more):
    result = [
        {"id": name, "type": "labels", "value": span(*at, text=TEXT[slice(*at)], labels=["E"])}
        for name, at in {"a": (0, 7), "b": (17, 21)}.items()
    ]
    relation = {"type": "relation", "from_id": "a", "to_id": "b", "direction": direction}
    return {"result": [*result, relation | {"labels": list(labels)}], **more}


def studio(*annotations):
    return {"data": {"url": "x" * 99, "body": TEXT}, "annotations": list(annotations)}


JSON_RECORDS = {
    "jsonl": own(TEXT, (span(0, 7), "works_at", span(17, 21))),
    "prodigy": prodigy(),
    "doccano": doccano(TEXT, (0, 7), (17, 21)),
    "label_studio": studio(studio_annotation()),
    "triples": {"text": TEXT, "triple_list": [WORKS_AT]},
    "spert": {
        "tokens": TEXT.split(),
        "entities": [span(4, 5, type="ORG"), span(0, 2, type="PER")],
        "relations": [{"type": "works_at", "head": 1, "tail": 0}],
    },
    "cotype": {
        "sentText": TEXT,
        "relationMentions": [{"em1Text": "Zoe Ray", "em2Text": "Acme", "label": "works_at"}],
        "entityMentions": [{"start": 0, "label": "PER", "text": "Zoe Ray"}],
    },
    "hrl": {
        "sentext": TEXT,
        "relations": [
            {"rtext": "works_at", "em1": "Zoë Ray", "em2": "Acme", "tags": [4, 1, 0, 0, 5, 0]}
        ],
    },
}
TABLE = f"text,source,label,target\n{TEXT},Zoë Ray,works_at,Acme\n"


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture
def load(tmp_path):
    """Load records or file contents, and check that the report's counts add up."""

    def load(content, name="data.jsonl", nlp=NLP, **options):
        content = lines(*content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        docs, report = load_docs(tmp_path / name, nlp, **options)
        assert report.relations_kept == sum(len(get_relations(doc) or ()) for doc in docs)
        assert report.relations_read == report.relations_kept + len(report.dropped)
        assert report.records_read == len(docs) + len(report.skipped)
        return docs, report

    return load


@pytest.fixture
def load_brat(load, tmp_path):
    def load_brat(text, annotations):
        (tmp_path / "a.txt").write_bytes(text.encode())
        return load(annotations, "a.ann")

    return load_brat


def triples(docs):
    records = map(doc_to_dict, docs)
    relations = [relation for record in records for relation in record.get("relations", ())]
    return [(r["source"]["text"], r["label"], r["target"]["text"]) for r in relations]


def keys(doc):
    return [relation.key for relation in get_relations(doc)]


@pytest.mark.parametrize("name", JSON_RECORDS)
@pytest.mark.parametrize(
    "save",
    [
        lines,
        lambda *records: "\ufeff\r\n" + lines(*records).replace("\n", "\r\n\r\n"),
        lambda *records: json.dumps(records),
        lambda *records: json.dumps(records, indent=2),
        lambda *records: "\n".join(json.dumps(record, indent=2) for record in records),
    ],
)
def test_json_formats_are_recognised_however_saved(load, name, save):
    docs, report = load(save(JSON_RECORDS[name], JSON_RECORDS[name]), "export")
    assert report.format == name
    assert triples(docs) == [WORKS_AT, WORKS_AT]


def test_format_is_recognised_past_records_without_annotations(load):
    empty = {"text": "Hello", "entities": [], "relations": []}
    docs, report = load([empty, JSON_RECORDS["doccano"]])
    assert (report.format, get_relations(docs[0])) == ("doccano", ())


def test_format_option_overrides(load):
    assert triples(load(TABLE, "table.json", format="csv")[0]) == [WORKS_AT]
    with pytest.raises(ValueError, match="Unknown format 'xml'"):
        load(TABLE, format="xml")


@pytest.mark.parametrize(
    ("text", "source", "target", "offsets"),
    [
        ("Haitian aid left Cuba for Haiti", "Haiti", "Cuba", (26, 31, 17, 21)),
        ("Oslo , far away , and Oslo in Norway", "Oslo", "Norway", (22, 26, 30, 36)),
        ("Oslo x Norway x Oslo", "Oslo", "Norway", (0, 4, 7, 13)),
        ("New York City is in New York", "New York City", "New York", (0, 13, 20, 28)),
        ("Bank of Japan", "Bank of Japan", "Japan", (0, 13, 8, 13)),
        ("Monaco rules Monaco", "Monaco", "Monaco", (0, 6, 13, 19)),
        ("Zoe\u0308 left SÃO  PAULO", "Zoë", "Sao Paulo", (0, 4, 10, 20)),
        ("IL-2/IL-4 binds", "IL-2", "IL-4", (0, 4, 5, 9)),
    ],
)
def test_names_are_placed_by_the_stated_rule(load, text, source, target, offsets):
    (doc,), _ = load([{"text": text, "triple_list": [[source, "r", target]]}])
    assert keys(doc) == [(*offsets, "r")]
    assert not doc.has_annotation("ENT_IOB")


def test_a_name_inside_a_word_is_not_found(load):
    record = {"text": "Haitian aid", "triple_list": [["Haiti", "r", "aid"], ["aid", "r", "aid"]]}
    _, report = load([record])
    assert [entry.reason for entry in report.dropped] == ["'Haiti' is not in the text"]


def test_hrl_tags_choose_the_occurrence(load):
    relation = {"rtext": "r", "em1": "a", "em2": "b", "tags": [4, 6, 3, 0, 5]}
    (doc,), _ = load([{"sentext": "a x y a b", "relations": [relation]}])
    assert keys(doc) == [(0, 1, 8, 9, "r")]
    assert (2, 5, "", "") in read_annotation(doc).entities


def test_aste(load):
    (doc,), _ = load("Bad wine list####[([1, 2], [0], 'NEG')]\r\n\r\n", "train.txt")
    assert triples([doc]) == [("wine list", "NEG", "Bad")]


def test_everything_dropped_is_listed_with_its_place(load):
    acme = span(17, 21)
    record = own(
        TEXT,
        (span(0, 8), "works_at", span(16, 21, text="Acme")),
        (span(0, 7), "works_at", acme),
        (span(0, 2), "in_token", acme),
        (span(0, 7, text="Bob Ray"), "r", acme),
        (span(17, 99), "r", acme),
        (span(-4, 3), "r", acme),
        (span(7, 8), "r", acme),
        (span(0, 7), " ", acme),
        *[(span(0, 7), label, acme) for label in ("No-rel", "no_relation", "None", "NA")],
    )
    docs, report = load([own("First"), record])
    assert triples(docs) == [("Zo", "in_token", "Acme"), WORKS_AT]
    assert report.inside_token == 1
    assert [entry.reason for entry in report.dropped] == [
        "duplicate",
        "offsets 0-7 hold 'Zoë Ray', not 'Bob Ray'",
        "offsets 17-99 are outside the text (23 characters)",
        "offsets -4-3 are outside the text (23 characters)",
        "offsets 7-8 hold no text",
        "it has no label",
        *["the label means no relation"] * 4,
    ]
    assert "12 read, 2 kept, 10 dropped" in str(report)
    assert report.describe(verbose=True).count("data.jsonl, line 2: ") == 10


def test_entities_are_all_kept_and_the_longest_are_ents(load):
    entities = [span(0, 3, label="FIRST"), span(0, 7, label="PER"), span(17, 21, label="ORG")]
    (doc, bare), _ = load([JSON_RECORDS["jsonl"] | {"entities": entities}, {"text": "Hi"}])
    assert [e.label for e in read_annotation(doc).entities] == ["FIRST", "PER", "ORG"]
    assert [entity.label_ for entity in doc.ents] == ["PER", "ORG"]
    assert get_relations(doc)[0].source.label_ == "PER"
    assert get_relations(bare) is None


def test_prodigy_leaves_out_rejected_and_ignored_tasks(load):
    docs, report = load([prodigy(answer=answer) for answer in ("reject", "accept", "ignore")])
    assert (len(docs), len(report.dropped)) == (1, 2)


def test_prodigy_token_numbers_stand_for_their_entity(load):
    tokens = [span(token.idx, token.idx + len(token)) for token in NLP(TEXT)]
    docs, _ = load([prodigy(tokens=tokens, relations=[{"head": 2, "child": 1, "label": "subj"}])])
    assert triples(docs) == [("works", "subj", "Zoë Ray")]


@pytest.mark.parametrize("shift", [2, 0], ids=["utf16", "imported"])
def test_doccano_offsets_after_emoji(load, shift):
    record = doccano("😀😀 " + TEXT, (3 + shift, 10 + shift), (20 + shift, 24 + shift))
    assert triples(load([record])[0]) == [WORKS_AT]


def test_doccano_without_spaces_counts_utf16(load):
    docs, _ = load([doccano("😀张三在北京工作", (2, 4), (5, 7))], nlp=spacy.blank("zh"))
    assert triples(docs) == [("张三", "works_at", "北京")]


@pytest.mark.parametrize(
    ("direction", "expected"),
    [("left", [WORKS_AT[::-1]]), ("bi", [WORKS_AT, WORKS_AT[::-1]])],
)
def test_label_studio_directions(load, direction, expected):
    assert triples(load([studio(studio_annotation(direction=direction))])[0]) == expected


def test_label_studio_uses_one_annotation_of_a_task(load):
    old = studio_annotation(["old"], updated_at="2024-01-01")
    new = studio_annotation(["a", "b"], updated_at="2024-02-01")
    cancelled = studio_annotation(["cancelled"], was_cancelled=True, updated_at="2024-03-01")
    truth = studio_annotation(["truth"], ground_truth=True)
    tasks = [studio(new, old, cancelled), studio(truth, new), studio(), studio(cancelled)]
    docs, report = load(tasks)
    assert [label for _, label, _ in triples(docs)] == ["a", "b", "truth"]
    assert (report.unannotated, len(report.skipped)) == (1, 1)


def test_brat_events_equivalences_and_gaps(load_brat, tmp_path):
    (tmp_path / "annotation.conf").write_text("With Arg1:X, Arg2:X, <REL-TYPE>:symmetric\n")
    annotations = (
        "E1\tMix:T1 Acts-on:T2 Acts-on2:T3 \nT1\tMix 0 3\tMix\nT2\tX 4 8;17 21\tsalt acid\n"
        "T3\tX 13 16\tdry\nR1\tWith Arg2:E1 Arg1:T3\t\nR2\tWith Arg1:T3 Arg2:T9\n"
        "*\tSame T3 T1 T2\nA1\tNegated E1\n#1\tAnnotatorNotes T1\tnote\n"
    )
    docs, report = load_brat("Mix salt and dry acid", annotations)
    gapped = "salt and dry acid"
    assert set(triples(docs)) == {
        ("Mix", "Acts-on", gapped),
        ("Mix", "Acts-on", "dry"),
        ("dry", "With", "Mix"),
        ("Mix", "Same", gapped),
        ("Mix", "Same", "dry"),
        (gapped, "Same", "dry"),
    }
    assert report.symmetric == {"Same", "With"}
    assert "a.ann, line 6: 'dry' -With-> ?: there is no entity 'T9'" in str(report)


@pytest.mark.parametrize("saved", ["A\nB\n", "A\r\nB\r\n", "\ufeffA\nB\n", "\ufeffA\r\nB\r\n"])
@pytest.mark.parametrize("start", [4, 6], ids=["counted LF", "counted CRLF"])
def test_brat_survives_converted_line_endings(load_brat, saved, start):
    # The mark counts as a character in one of the two.
    start += saved.startswith("\ufeff") and start == 6
    annotations = (
        f"T1\tP {start} {start + 7}\tZoë Ray\r\nT2\tO {start + 17} {start + 21}\tAcme\r\n"
        "R1\tworks_at Arg1:T1 Arg2:T2\r\n"
    )
    assert triples(load_brat(saved + TEXT, annotations)[0]) == [WORKS_AT]


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        "sep=;\nMy relations; 2024\n;;;\n" + TABLE.replace(",", ";") + ";;;\n",
        TABLE.replace(",", "\t").replace("text", " TEXT "),
        TABLE.replace(",", " , ") + TABLE,
        TABLE.replace("text,source,label,target", "Sentence,Subject,Relation,Object"),
        TABLE + TEXT.replace(" ", "\xa0") + ",Zoë Ray,works_at,Acme\n",
        f"text,source,label,target,Source Start,source_end\n{TEXT},,works_at,Acme,0.0,7.0\n",
        f"text,source,label,target,target_start\n{TEXT},Zoë Ray,works_at,Acme,NA\n",
    ],
)
def test_tables_as_people_save_them(load, table):
    docs, _ = load(table, "table.csv")
    assert [doc.text for doc in docs] == [TEXT]
    assert triples(docs) == [WORKS_AT]


def test_table_rows_merge_by_text_and_offsets_choose(load):
    table = (
        "text,source,label,target,source_start,source_type\n"
        '"a, a\nb",a,r,b,0,X\nNothing here,,,\n"a, a\nb",a,s,b,,\n'
    )
    (doc, empty), _ = load(table, "table.csv")
    assert keys(doc) == [(0, 1, 5, 6, "r"), (3, 4, 5, 6, "s")]
    assert (get_relations(doc)[0].source.label_, get_relations(empty)) == ("X", ())


def docbin(*docs, store_user_data=True):
    return DocBin(docs=docs, store_user_data=store_user_data).to_bytes()


def test_a_users_docbin_keeps_its_other_annotation(load):
    doc = NLP(TEXT)
    doc.ents, doc.cats, doc[2].tag_ = [Span(doc, 0, 2, "PER")], {"news": 1.0}, "VBZ"
    set_relations(doc, [Relation(doc[:2], "works_at", doc[4:5])], annotated_labels=["works_at"])
    (loaded,), _ = load(docbin(doc), "train.spacy")
    assert triples([loaded]) == [WORKS_AT]
    assert (loaded.ents[0].label_, loaded.cats, loaded[2].tag_) == ("PER", doc.cats, "VBZ")
    assert read_annotation(loaded).entities[0].label == "PER"
    assert read_annotation(loaded).annotated_labels == ("works_at",)
    with pytest.raises(ValueError, match="store_user_data=True"):
        load(docbin(doc, store_user_data=False), "train.spacy")


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((0, 2, 4, 6), [("a", "r", "c"), ("c", "r", "e"), ("e", "r", "g")]),
        ((0, 4, 6, 8), [("a", "r", "c"), ("c", "r", "e"), ("e", "r", "g")]),
        ((0, 2, 3, 4, 6), [("a", "r", "c")]),
    ],
    ids=["fitting", "drifted", "unsure"],
)
def test_rel_component_token_numbers(load, numbers, expected):
    doc = NLP("a b c d e f g")
    doc.ents = [Span(doc, i, i + 1, "E") for i in (0, 2, 4, 6)]
    doc.user_data["._.", "rel", None, None] = {
        (source, target): {"r": float(j == i + 1), "other": 0.0}
        for i, source in enumerate(numbers)
        for j, target in enumerate(numbers)
    }
    assert triples(load(docbin(doc), "train.spacy")[0]) == expected


@st.composite
def records(draw):
    text = draw(st.text('ab é😀.\n\r\t-"\u2028中', max_size=20)) + "z"
    solid = st.sampled_from([i for i, char in enumerate(text) if not char.isspace()])
    names = st.sampled_from(["", "PER", "Ört"])
    entities = []
    for first, last in sorted(draw(st.sets(st.tuples(solid, solid).map(sorted).map(tuple)))):
        entity = span(first, last + 1, label=draw(names), text=text[first : last + 1])
        entities.append(entity | ({"kb_id": "Q1"} if draw(st.booleans()) else {}))
    index = st.integers(0, max(len(entities) - 1, 0))
    links = draw(st.sets(st.tuples(index, index, st.sampled_from("rs")), max_size=5))
    relations = [
        {"source": entities[i], "label": label, "target": entities[j], "score": score}
        for i, j, label in (sorted(links) if entities else ())
        for score in [draw(st.floats(0, 1))]
    ]
    optional = {
        "id": st.integers() | st.text(),
        "meta": st.dictionaries(st.text(), st.lists(st.none() | st.booleans(), max_size=2)),
        "annotated_labels": st.just(["r", "s"]),
        "symmetric": st.just(["s"]),
    }
    record = {"text": text, "entities": entities, "relations": relations}
    return record | draw(st.fixed_dictionaries({}, optional=optional))


@given(records())
@settings(derandomize=True, deadline=None, max_examples=100, database=None)
def test_round_trips_are_lossless(tmp_path_factory, record):
    unannotated = {key: record[key] for key in record if key != "relations"}
    path = tmp_path_factory.mktemp("round_trip") / "first.jsonl"
    path.write_text(lines(record, unannotated), encoding="utf-8")
    for name in ("second.spacy", "third.jsonl"):
        docs, _ = load_docs(path, NLP)
        save_docs(docs, path := path.with_name(name))
    assert list(map(json.loads, path.read_bytes().splitlines())) == [record, unannotated]


GOOD = lines(JSON_RECORDS["jsonl"])


@pytest.fixture
def convert(monkeypatch, capsys, tmp_path):
    def convert(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["spacy-hrl", "convert", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, " ".join("".join(capsys.readouterr()).split())

    return convert


def test_convert_prints_counts_and_writes(convert, tmp_path):
    (tmp_path / "in.csv").write_text(TABLE + f"{TEXT},Bob,r,Acme\n", encoding="utf-8")
    code, output = convert("in.csv", "new/out.spacy")
    assert code == 0
    assert "2 read, 1 kept, 1 dropped" in output
    assert "in.csv, line 3" in output
    assert triples(load_docs(tmp_path / "new", NLP)[0]) == [WORKS_AT]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD + '{"text": "x"\n' + GOOD, "line 2: the record is not valid JSON"),
        ("a.json", "[" + GOOD + ",", "ends before its JSON array does"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", GOOD + "[1]", "expected a JSON object"),
        ("a.jsonl", GOOD + '{"text": 3}', "line 2: not a valid jsonl record (text: Input"),
        ("a.jsonl", GOOD + '{"text": "\\ud83d"}', "line 2: the text holds half of a surrogate"),
        ("a.jsonl", GOOD + lines(own("x" * 1_000_001)), "limit of 1,000,000 characters"),
        ("a.jsonl", '{"text": "x", "links": []}', "no record is annotated"),
        ("a.jsonl", lines(own("x", (span(0, 9), "r", span(0, 1)))), "outside the text"),
        ("a.jsonl", "\n", "holds no records"),
        ("a.csv", TABLE.encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.csv", TABLE.encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.csv", TABLE + "a, b,a,r,b\n", "line 3: the row has more cells"),
        ("a.csv", TABLE + '"a,a,r,b\n', "line 3: the row is not valid CSV"),
        ("a.csv", TABLE + ",a,r,b\n", "line 3: the row has no text"),
        ("a.csv", "text,source,target\n", "no header row"),
        ("a.csv", "text,source,label,target,source_end\na,a,r,a,1.234", "line 2: source_end"),
        ("a.txt", "a####[]\nb####[(", "line 2: expected a sentence"),
        ("a.ann", "", "a.txt, is not beside it"),
        ("a.spacy", "junk", "not a DocBin"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_broken_file_is_named_and_nothing_is_written(convert, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (tmp_path / "out.jsonl").write_text("earlier")
    code, output = convert(name, "out.jsonl")
    assert code == 1
    assert name in output
    assert message in output
    assert {file.name for file in tmp_path.iterdir()} == {name, "out.jsonl"}
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


def test_convert_never_overwrites_its_input(convert, tmp_path):
    (tmp_path / "a.jsonl").write_text(GOOD, encoding="utf-8")
    (tmp_path / "link.jsonl").symlink_to("a.jsonl")
    assert convert("a.jsonl", "a.spacy")[0] == 0
    for source, output in [("a.jsonl", "link.jsonl"), (".", "a.spacy")]:
        assert "is also the input" in convert(source, output)[1]
    assert (tmp_path / "a.jsonl").read_text(encoding="utf-8") == GOOD
