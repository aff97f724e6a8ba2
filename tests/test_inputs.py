"""What `extract` reads from files as people really save them."""

import io
import sys
from pathlib import Path

import pytest

from spacy_hrl.extract.inputs import MAX_TEXT_CHARS, STDIN, BadRecord, Text, find_files, read_texts
from spacy_hrl.formats import streams


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, content, format=None, field="text"):
        path = Path(name)
        content = content.encode() if isinstance(content, str) else content
        if path == STDIN:
            monkeypatch.setattr(
                sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content)))
            )
        else:
            path.write_bytes(content)
        return list(read_texts([path], format, field))

    return read


def texts(records):
    return [record.text if isinstance(record, Text) else BadRecord for record in records]


def test_a_file_is_one_text_and_standard_input_one_a_line(read):
    content = "\ufeffOne\r\n\r\nTwo\r\n"
    assert read("a.txt", content) == [Text("One\n\nTwo\n", {"id": "a.txt"}, "a.txt")]
    assert [(text.text, text.id) for text in read("-", content)] == [
        ("One", "<stdin>:1"),
        ("Two", "<stdin>:3"),
    ]
    assert texts(read("a.txt", content, "lines")) == ["One", "Two"]
    assert texts(read("-", content, "text")) == ["One\n\nTwo\n"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"Id": "1", "text": "Zoë, hi"}\n\n{"Id": "2", "text": "B"}'),
        ("-", '\ufeff{"Id": "1", "text": "Zoë, hi"}\r\n\ufeff{"Id": "2", "text": "B"}\r\n'),
        ("a.json", '[\n{"Id": "1",\n"text": "Zoë, hi"},\n{"Id": "2", "text": "B"}]'),
        ("-", '[{"Id": "1", "text": "Zoë, hi"}, {"Id": "2", "text": "B"}]'),
        ("a.jsonl", '{\n "Id": "1",\n "text": "Zoë, hi"\n}\n{\n "Id": "2",\n "text": "B"\n}'),
        ("a.csv", 'Id,text\n1,"Zoë, hi"\n2,B\n'),
        ("a.CSV", "\ufeffMy export\r\n\r\nId; Text ;\r\n1;Zoë, hi;\r\n;;\r\nId;Text;\r\n2;B;"),
        ("a.csv", 'Id, text\r1, "Zoë, hi"\r2, B\r'),
        ("a.tsv", "text\tId\nZoë, hi\t1\nB\t2\n"),
    ],
)
def test_structured_files_give_the_same_records(read, name, content):
    found = [record[:2] for record in read(name, content)]
    assert found == [("Zoë, hi", {"Id": "1"}), ("B", {"Id": "2"})]


def test_a_lone_column_needs_no_quotes(read):
    assert texts(read("a.csv", 'text\nA, B\n"C\nD"\n')) == ["A, B", "C\nD"]


def test_fields_that_the_output_needs_are_renamed(read):
    [text] = read("a.csv", "Body,text,relations\nA,B,C\n", field="body")
    assert text[:2] == ("A", {"input_text": "B", "input_relations": "C"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "expected an object"),
        (b'{"body": "x"}', "only 'body'"),
        (b'{"text": null}', "null, not a string"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "x", "id": "\\ud83d"}', "not UTF-8"),
        (b'{"text": "%s"}' % (b"x" * (MAX_TEXT_CHARS + 1)), "limit of 1,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_json_line_costs_only_itself(read, line, cause):
    records = read("a.jsonl", b'{"text": "A"}\n%s\n{"text": "B"}\n' % line)
    assert texts(records) == ["A", BadRecord, "B"]
    assert records[1].place == "a.jsonl, line 2" and cause in records[1].cause


@pytest.mark.parametrize("row", [b'2,"unclosed', b"2,a,comma", b"2,caf\xe9", b"2"])
def test_a_bad_row_costs_only_itself(read, row):
    records = read("a.csv", b'id,text\n1,A\n%s\n3,B\n4,"C"\n' % row)
    assert texts(records) == ["A", BadRecord, "B", "C"]
    assert records[1].place == "a.csv, line 3"


def test_an_endless_line_is_skipped_in_pieces(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_CHARS", 20)
    records = read("a.jsonl", '{"text": "%s"}\n{"text": "B"}' % ("x" * 100))
    assert texts(records) == [BadRecord, "B"] and records[1].place == "a.jsonl, line 2"


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl", "a.json", "-"])
def test_utf16_is_named_as_the_cause(read, name):
    records = read(name, "text\nA\n".encode("utf-16"))
    assert records and all("not UTF-8" in record.cause for record in records)


def test_a_missing_column_is_named(read):
    [record] = read("a.csv", "id,body\n1,A\n")
    assert "no header row that names text" in record.cause and "--text-field" in record.cause


def test_folders_are_read_in_order_without_hidden_files(tmp_path):
    for name in ("b.txt", "a/c.jsonl", ".git/d.txt", "e.pdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    expected = [tmp_path / "a/c.jsonl", tmp_path / "b.txt"], [tmp_path / "e.pdf"]
    assert find_files([tmp_path]) == expected
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        find_files([tmp_path / "missing.txt"])
