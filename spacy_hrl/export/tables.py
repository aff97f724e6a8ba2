"""Relations as rows: a CSV file for spreadsheets, and a table for the terminal."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import chain
from tempfile import TemporaryFile
from typing import Any, TextIO

from spacy.tokens import Doc

from ..annotation import Annotation
from .layout import display_width
from .sentences import Sentences

Row = dict[str, Any]

COLUMNS = (
    "id",
    "source",
    "label",
    "target",
    "score",
    *(
        f"{end}_{part}"
        for end in ("source", "target")
        for part in ("type", "start", "end", "kb_id")
    ),
    "sentence",
)
_TERMINAL_WIDTHS = {"source": 24, "label": 18, "target": 24, "score": 5, "id": 0}
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def find_rows(doc: Doc, annotation: Annotation, *, doc_id: str, fields: Row) -> list[Row]:
    """One row a relation. The text's own `fields` follow, renamed where their name is taken."""
    if not annotation.links:
        return []
    sentences = Sentences(doc)
    passed = {
        f"input_{key}" if key in COLUMNS else key: value
        for key, value in fields.items()
        if key not in ("id", "ID", "entities", "relations", "annotated_labels", "symmetric")
    }
    rows = []
    for link in annotation.links:
        row = {"id": doc_id, "label": link.label, "score": round(link.score, 4)}
        for end, (start, stop, label, kb_id) in (("source", link.source), ("target", link.target)):
            row[end] = sentences.text[start:stop]
            row |= {f"{end}_type": label, f"{end}_kb_id": kb_id}
            row |= {f"{end}_start": start, f"{end}_end": stop}
        rows.append(row | {"sentence": sentences.around(link)} | passed)
    return rows


def write_csv(texts: Iterable[list[Row]], file: TextIO) -> None:
    """Rows wait on disk, because the last text may still add a column to the header."""
    columns = dict.fromkeys(COLUMNS)
    with TemporaryFile("w+", encoding="utf-8") as waiting:
        for row in chain.from_iterable(texts):
            columns |= dict.fromkeys(row)
            waiting.write(json.dumps(row) + "\n")
        waiting.seek(0)
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        for row in map(json.loads, waiting):
            writer.writerow(_cell(row.get(column)) for column in columns)


def write_table(texts: Iterable[list[Row]], file: TextIO) -> None:
    """Columns of fixed width, so that each row can be shown as soon as it is found."""
    is_empty = True
    for row in chain.from_iterable(texts):
        if is_empty:
            file.write(_table_line({column: column.upper() for column in _TERMINAL_WIDTHS}))
            is_empty = False
        file.write(_table_line(row | {"score": f"{row['score']:.2f}"}))
    if is_empty:
        file.write("No relations found.\n")


def _cell(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def _table_line(row: Row) -> str:
    cells = []
    for column, width in _TERMINAL_WIDTHS.items():
        text = _CONTROLS.sub("\ufffd", " ".join(row[column].split()))
        cells.append(text + " " * (width - display_width(text)))
    return "  ".join(cells) + "\n"
