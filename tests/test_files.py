"""The streaming readers and atomic output that every command shares."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_hrl.formats import files, rows, streams

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=4),
    st.sampled_from([None, 2]),
    st.integers(1, 9),
)
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
def test_json_is_the_same_wherever_the_buffer_ends(records, indent, piece_chars):
    stream = io.BytesIO(json.dumps(records, indent=indent).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_PIECE_CHARS", piece_chars)
        assert [record for _, record in streams.read_json(stream)] == records


def test_line_numbers_are_where_records_start():
    stream = io.BytesIO(b'\n{"a": 1}\r\n\n{\n"a": 2}\n{"a": 3}')
    assert [line for line, _ in streams.read_json(stream)] == [2, 4, 6]
    table = io.BytesIO(b'Title\nText\n"a\nb"\n\nc\n')
    assert list(rows.read_table(table, ["text"])) == [(3, {"text": "a\nb"}), (6, {"text": "c"})]


@pytest.mark.parametrize("read", [streams.read_json, streams.read_lines, streams.read_text])
def test_a_long_record_is_refused_before_it_is_all_read(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_CHARS", 100_000)
    stream = io.BytesIO(b'{"text": "' + b"x" * 5_000_000 + b'"}')
    with pytest.raises(streams.FormatError, match="over the limit"):
        list(read(stream))
    assert stream.tell() < 500_000


def test_output_replaces_the_old_file_only_on_success(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), files.atomic_output(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    with files.atomic_output(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]
