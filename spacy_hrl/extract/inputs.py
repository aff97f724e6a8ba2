"""Texts from files, folders and standard input. A bad record never costs the ones after it."""

import json
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..formats.files import visible_paths
from ..formats.rows import Table, column_names
from ..formats.streams import (
    NOT_TEXT,
    NOT_UTF8,
    FormatError,
    Lines,
    line_fault,
    locate,
    open_text,
    read_json,
    unchecked_lines,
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
_SURROGATE = re.compile("[\ud800-\udfff]")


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
        inside = [file for file in visible_paths(path, "*") if file.is_file()]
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
            with open_text(sys.stdin.buffer if path == STDIN else path, newline=None) as file:
                yield from READERS[_refine(name, file.buffer)](file, source, field)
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
        yield _checked(line, {"id": f"{_printable(source)}:{number}"}, locate(source, number))


def _read_jsonl(file: TextIO, source: Path, field: str) -> Records:
    for number, line in _filled_lines(file):
        yield _from_json_line(line, field, locate(source, number))


def _read_json(file: TextIO, source: Path, field: str) -> Records:
    for count, (_, item) in enumerate(read_json(file.buffer), start=1):
        yield _from_item(item, field, locate(source, f"record {count}"))


def _read_csv(file: TextIO, source: Path, field: str) -> Records:
    [wanted] = column_names([field])
    try:
        table = Table(source, unchecked_lines(file), [wanted], {})
    except FormatError as error:
        advice = "" if error.cause == NOT_UTF8 else " Choose the column with --text-field."
        raise ValueError(f"{error}{advice}") from None
    header = [name.strip() for name in table.header]
    field = header[table.columns.index(wanted)]
    # A header typed as "id, text" has rows typed the same way.
    for number, cells in table.rows(skip_spaces=table.is_spaced):
        place = locate(source, number)
        if isinstance(cells, str):
            yield BadRecord(place, cells)
        else:
            named = zip(header, cells, strict=False)
            yield _from_item({name: cell for name, cell in named if name}, field, place)


READERS: dict[str, Callable[[TextIO, Path, str], Records]] = {
    "text": _read_text,
    "lines": _read_lines,
    "jsonl": _read_jsonl,
    "json": _read_json,
    "csv": _read_csv,
}


def _filled_lines(file: TextIO) -> Lines:
    for number, line in unchecked_lines(file):
        # Files joined by `cat` keep their byte-order marks.
        line = line.removeprefix("\ufeff").removesuffix("\n")
        if line.strip():
            yield number, line


def _from_json_line(line: str, field: str, place: str) -> Text | BadRecord:
    try:
        return _from_item(json.loads(line), field, place)
    except (ValueError, RecursionError) as error:
        invalid = f"the line is not valid JSON ({getattr(error, 'msg', error)})."
        return BadRecord(place, line_fault(line) or invalid)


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
        return BadRecord(place, NOT_UTF8)
    return _checked(item[field], fields, place)


def _is_annotation(key: str, value: Any) -> bool:
    """Whether a field is part of an earlier annotation, not just a namesake of one."""
    if key == "entities" and isinstance(value, list):
        return all(isinstance(span, dict) and {"start", "end"} <= set(span) for span in value)
    return isinstance(value, list)


def _checked(text: str, fields: dict[str, Any], place: str) -> Text | BadRecord:
    if NOT_TEXT.search(text):
        return BadRecord(place, NOT_UTF8)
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
