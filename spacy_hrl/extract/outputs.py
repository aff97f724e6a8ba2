"""The output formats. Workers `encode` each Doc, and the main process writes what they return."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TextIO

from spacy.tokens import Doc

from ..export import annotation_of, graph, graph_files, html, tables
from ..formats import doc_to_dict, set_fields
from .inputs import Text


class Output(NamedTuple):
    suffixes: tuple[str, ...]
    encode: Callable[[Doc, Text], Any]
    write: Callable[[Iterable[Any], TextIO], None]


def _json_line(doc: Doc, text: Text) -> str:
    set_fields(doc, text.fields)
    record = doc_to_dict(doc)
    record["entities"] = text.fields.get("entities") or record["entities"]
    return json.dumps(record, ensure_ascii=False) + "\n"


def _rows(doc: Doc, text: Text) -> list[tables.Row]:
    return tables.find_rows(doc, annotation_of(doc), doc_id=text.id, fields=text.fields)


def _edges(doc: Doc, text: Text) -> list[graph.Edge]:
    return list(graph.find_edges(doc, annotation_of(doc), place=text.place, doc_id=text.id))


def _figure(doc: Doc, text: Text) -> str:
    return html.figure(doc, annotation_of(doc), caption=text.id)


OUTPUTS = {
    "jsonl": Output((".jsonl", ".ndjson"), _json_line, lambda lines, file: file.writelines(lines)),
    "csv": Output((".csv",), _rows, tables.write_csv),
    "graphml": Output((".graphml",), _edges, graph_files.write_graphml),
    "turtle": Output((".ttl",), _edges, graph_files.write_turtle),
    "html": Output(
        (".html", ".htm"), _figure, lambda parts, file: file.writelines(html.page(parts))
    ),
    "table": Output((), _rows, tables.write_table),
}
