"""Texts from files, folders and standard input. A bad record never costs the ones after it."""

import csv
import io
import json
import re
import sys
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..formats.files import (
    MAX_RECORD_CHARS,
    FormatError,
    _column_names,
    _find_header,
    locate,
    read_json,
)

MAX_TEXT_CHARS = 1_000_000  # spaCy's own limit
STDIN = Path("-")
SUFFIXES = {
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
}
_OUTPUT_KEYS = ("text", "entities", "relations", "annotated_labels", "symmetric")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_UTF8 = "this is not UTF-8 text, or holds a NUL character. Save the file as UTF-8."


class Text(NamedTuple):
    text: str
    fields: dict[str, Any]
    place: str

    @property
    def id(self) -> str:
        """What to call this text in a table or a graph."""
        given = self.fields.get("id", self.fields.get("ID"))
        return self.place if given in (None, "") else str(given)


class BadRecord(NamedTuple):
    place: str
    cause: str


Records = Iterator[Text | BadRecord]


def find_files(inputs: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The files to read, with folders expanded, and those skipped there for their extension."""
    files, skipped = [], []
    for path in inputs:
        if path == STDIN or (path.exists() and not path.is_dir()):
            files.append(path)
            continue
        if not path.exists():
            raise FileNotFoundError(
                f"There is no file or folder {str(path)!r}. Text itself goes on standard input."
            )
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        ]
        readable = [file for file in inside if file.suffix.lower() in SUFFIXES]
        if not readable:
            raise ValueError(f"The folder {path} holds no file ending in {', '.join(SUFFIXES)}.")
        files += readable
        skipped += [file for file in inside if file.suffix.lower() not in SUFFIXES]
    return files, skipped


def read_texts(files: Iterable[Path], format: str | None, field: str) -> Records:
    for path in files:
        source = Path("<stdin>") if path == STDIN else path
        name = format or SUFFIXES.get(path.suffix.lower()) or ("text" if path.is_file() else None)
        try:
            stream = sys.stdin.buffer if path == STDIN else path.open("rb")
            # Bad bytes become surrogates, which spoil only their own record.
            with io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape") as file:
                yield from READERS[_refine(name, stream)](file, source, field)
        except (OSError, ValueError) as error:
            cause = str(error).removeprefix(str(source)).lstrip(",: ")
            yield BadRecord(str(source), cause)


def _refine(format: str | None, stream: Any) -> str:
    """JSON comes in two layouts under either extension, and a pipe has no extension at all."""
    if format not in (None, "json", "jsonl"):
        return str(format)
    start = stream.peek().removeprefix(BOM_UTF8).lstrip()
    if re.match(rb'\[\s*\{\s*"|\{\s*\n\s*"', start):
        return "json"
    return "jsonl" if format or re.match(rb'\{\s*"', start) else "lines"


def _read_text(file: TextIO, source: Path, field: str) -> Records:
    yield _checked(file.read(MAX_TEXT_CHARS + 1), {"id": _printable(source)}, str(source))


def _read_lines(file: TextIO, source: Path, field: str) -> Records:
    for number, line in _filled_lines(file):
        yield _from_line(line, source, number)


def _read_jsonl(file: TextIO, source: Path, field: str) -> Records:
    for number, line in _filled_lines(file):
        yield _from_json_line(line, field, locate(source, number))


def _read_json(file: TextIO, source: Path, field: str) -> Records:
    for count, (_, item) in enumerate(read_json(file.buffer), start=1):
        yield _from_item(item, field, locate(source, f"record {count}"))


def _read_csv(file: TextIO, source: Path, field: str) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    unread, taken = deque[tuple[int, str]](), []
    lines = _numbered_lines(file)

    def take() -> Iterator[tuple[int, str]]:
        while line := unread.popleft() if unread else next(lines, None):
            if "\0" in line[1] and line[0] == 1:
                raise ValueError(_NOT_UTF8)
            taken.append(line)
            yield line

    [wanted] = _column_names([field], {})
    try:
        _, delimiter, columns = _find_header(source, take(), [wanted], {})
    except FormatError as error:
        raise ValueError(f"{error} Choose the column with --text-field.") from None
    header = [name.strip() for name in next(csv.reader([taken[-1][1]], delimiter=delimiter))]
    field = header[columns.index(wanted)]
    # A header typed as "id, text" has rows typed the same way.
    spaced = f"{delimiter} " in taken[-1][1]
    while True:
        taken.clear()
        rest = (line for _, line in take())
        rows = csv.reader(rest, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        try:
            cells = next(rows, None)
        except csv.Error as error:
            # An unclosed quotation mark swallows the rows after it, so read those again.
            unread.extendleft(reversed(taken[1:]))
            yield BadRecord(locate(source, taken[0][0]), f"the row is not valid CSV ({error}).")
            continue
        if cells is None:
            return
        place = locate(source, taken[0][0])
        if len(header) == 1:
            cells = [delimiter.join(cells)]
        if any(map(str.strip, cells[len(header) :])):
            cause = f"the row has more cells than the header. Quote cells that hold {delimiter!r}."
            yield BadRecord(place, cause)
        elif any(map(str.strip, cells)) and _column_names(cells, {}) != columns:
            named = zip(header, cells, strict=False)
            yield _from_item({name: cell for name, cell in named if name}, field, place)


READERS: dict[str, Callable[[TextIO, Path, str], Records]] = {
    "text": _read_text,
    "lines": _read_lines,
    "jsonl": _read_jsonl,
    "json": _read_json,
    "csv": _read_csv,
}


def _numbered_lines(file: TextIO) -> Iterator[tuple[int, str]]:
    """Every line. One past the limit is cut there, so that memory stays bounded."""
    pieces = iter(lambda: file.readline(MAX_RECORD_CHARS), "")
    for number, line in enumerate(pieces, start=1):
        piece = line
        while len(piece) == MAX_RECORD_CHARS and not piece.endswith("\n"):
            piece = next(pieces, "")
        yield number, line


def _filled_lines(file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in _numbered_lines(file):
        # Files joined by `cat` keep their byte-order marks.
        line = line.removeprefix("\ufeff").removesuffix("\n")
        if line.strip():
            yield number, line


def _from_line(line: str, source: Path, number: int) -> Text | BadRecord:
    return _checked(line, {"id": f"{_printable(source)}:{number}"}, locate(source, number))


def _from_json_line(line: str, field: str, place: str) -> Text | BadRecord:
    try:
        return _from_item(json.loads(line), field, place)
    except (ValueError, RecursionError) as error:
        if _NOT_TEXT.search(line):
            return BadRecord(place, _NOT_UTF8)
        if len(line) >= MAX_RECORD_CHARS:
            return BadRecord(place, f"the line is over {MAX_RECORD_CHARS:,} characters long.")
        return BadRecord(place, f"the line is not valid JSON ({getattr(error, 'msg', error)}).")


def _from_item(item: Any, field: str, place: str) -> Text | BadRecord:
    if not isinstance(item, dict):
        return BadRecord(place, f'expected an object such as {{"{field}": "..."}}.')
    if field not in item:
        keys = ", ".join(map(repr, item)) or "nothing"
        return BadRecord(place, f"it has no {field!r}, only {keys}. Choose with --text-field.")
    if not isinstance(item[field], str):
        return BadRecord(place, f"its {field!r} is {json.dumps(item[field])[:40]}, not a string.")
    fields = {
        f"input_{key}" if key in _OUTPUT_KEYS and not _is_annotation(key, value) else key: value
        for key, value in item.items()
        if key != field
    }
    if fields and _SURROGATE.search(json.dumps(fields, ensure_ascii=False)):
        return BadRecord(place, _NOT_UTF8)
    return _checked(item[field], fields, place)


def _is_annotation(key: str, value: Any) -> bool:
    """Whether a field is part of an earlier annotation, not just a namesake of one."""
    if key == "entities" and isinstance(value, list):
        return all(isinstance(span, dict) and {"start", "end"} <= set(span) for span in value)
    return isinstance(value, list)


def _checked(text: str, fields: dict[str, Any], place: str) -> Text | BadRecord:
    if _NOT_TEXT.search(text):
        return BadRecord(place, _NOT_UTF8)
    if len(text) > MAX_TEXT_CHARS:
        return BadRecord(
            place,
            f"the text is over the limit of {MAX_TEXT_CHARS:,} characters. Split it, or read "
            "one text from each line with --input-format lines.",
        )
    return Text(text, fields, _printable(place))


def _printable(name: Path | str) -> str:
    """File names need not be UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()
