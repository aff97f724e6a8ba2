"""A CSV table with one relation a row. Rows with the same text make one record."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from .record import RawRelation, RawSpan, Record
from .rows import read_table
from .streams import FormatError, locate

_REQUIRED = ("text", "source", "label", "target")
_ROLES = {"head": "source", "subject": "source", "tail": "target", "object": "target"}
_ALIASES = {"sentence": "text", "relation": "label", "predicate": "label"} | {
    name + given: role + meant
    for name, role in (_ROLES | {"source": "source", "target": "target"}).items()
    for given, meant in {
        "": "",
        "_text": "",
        "_start": "_start",
        "_end": "_end",
        "_label": "_label",
        "_type": "_label",
    }.items()
}
# Data frames write whole numbers as 12.0 once a column has a gap.
_OFFSET = re.compile(r"(-?[0-9]{1,12})(?:[.,]00?)?")
_EMPTY = ("", "na", "n/a", "nan", "null", "none")


def read(path: Path) -> Iterator[Record]:
    rows = [_read_row(path, number, row) for number, row in read_table(path, _REQUIRED, _ALIASES)]
    # Texts that differ only in spacing are one text, unless offsets tie a row to its own.
    spellings = {_plain(row.text): row.text.strip() for row in reversed(rows)}
    spellings |= {_plain(row.text): row.text for row in reversed(rows) if _has_offsets(row)}
    groups = defaultdict(list)
    for row in rows:
        groups[row.text if _has_offsets(row) else spellings[_plain(row.text)]].append(row)
    for text, group in groups.items():
        relations = [relation for row in group for relation in row.relations or ()]
        yield replace(group[0], text=text, relations=relations)


def _read_row(path: Path, number: int, row: dict[str, str]) -> Record:
    if not row["text"].strip():
        raise FormatError(path, number, "the row has no text. Repeat it on each of its rows.")
    try:
        source, target = _argument(row, "source"), _argument(row, "target")
    except ValueError as error:
        raise FormatError(path, number, str(error)) from None
    place = locate(path, number)
    is_empty = source.problem and target.problem and not row["label"].strip()
    relations = [] if is_empty else [RawRelation(source, row["label"], target, place=place)]
    fields = {"id": row["id"].strip()} if "id" in row else {}
    return Record(row["text"], relations, fields=fields, place=place)


def _plain(text: str) -> str:
    return normalize("NFC", " ".join(text.split()))


def _has_offsets(row: Record) -> bool:
    return any(span.start is not None for span in row.spans)


def _argument(row: dict[str, str], role: str) -> RawSpan:
    start, end = _offset(row, f"{role}_start"), _offset(row, f"{role}_end")
    name = row[role].strip()
    if not name and (start is None or end is None):
        return RawSpan(problem=f"its {role} is empty")
    if start is None and end is not None:
        start = end - len(name)
    if end is None and start is not None:
        end = start + len(name)
    return RawSpan(start, end, row.get(f"{role}_label", "").strip(), text=name or None)


def _offset(row: dict[str, str], column: str) -> int | None:
    cell = row.get(column, "").strip()
    if cell.lower() in _EMPTY:
        return None
    if (match := _OFFSET.fullmatch(cell)) is None:
        raise ValueError(f"{column} must be a whole number without separators, not {cell!r}.")
    return int(match[1])
