"""A CSV table with one relation a row. Rows with the same text make one record."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .files import FormatError, locate, read_table
from .record import RawRelation, RawSpan, Record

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


def read(path: Path) -> Iterator[Record]:
    records: dict[str, Record] = {}
    relations = defaultdict(list)
    for number, row in read_table(path, _REQUIRED, _ALIASES):
        try:
            source, target = _argument(row, "source"), _argument(row, "target")
        except ValueError as error:
            raise FormatError(path, number, str(error)) from None
        # Offsets count the cell's edge spaces; without offsets they mean nothing.
        has_offsets = source.start is not None or target.start is not None
        text = row["text"] if has_offsets else row["text"].strip()
        if not text:
            raise FormatError(path, number, "the row has no text. Repeat it on each of its rows.")
        place = locate(path, number)
        fields = {"id": row["id"].strip()} if "id" in row else {}
        records.setdefault(text, Record(text, relations[text], fields=fields, place=place))
        if any(row[column].strip() for column in ("source", "label", "target")) or has_offsets:
            relations[text].append(RawRelation(source, row["label"], target, place=place))
    yield from records.values()


def _argument(row: dict[str, str], role: str) -> RawSpan:
    start, end = _offset(row, f"{role}_start"), _offset(row, f"{role}_end")
    name = row[role].strip()
    if start is None and end is None and not name:
        return RawSpan(problem=f"its {role} is empty")
    if start is not None and end is None and name:
        end = start + len(name)
    return RawSpan(start, end, row.get(f"{role}_label", "").strip(), text=name or None)


def _offset(row: dict[str, str], column: str) -> int | None:
    cell = row.get(column, "").strip()
    if not cell:
        return None
    if (match := _OFFSET.fullmatch(cell)) is None:
        raise ValueError(f"{column} must be a whole number without separators, not {cell!r}.")
    return int(match[1])
