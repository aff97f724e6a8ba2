"""The package's own JSON lines, in and out."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from spacy.tokens import Doc

from ..annotation import Mention, read_annotation
from ..relations import Relation, mention_of
from .record import RawRelation, RawSpan, Record, has_item_with

_FIELDS_KEY = "spacy_hrl_fields"
_OWN_KEYS = ("text", "relations", "annotated_labels", "symmetric")


class _Span(BaseModel):
    start: int | None = None
    end: int | None = None
    label: str | None = None
    kb_id: str | None = None
    text: str | None = None


class _Relation(BaseModel):
    source: _Span
    label: str
    target: _Span
    score: float = Field(1.0, ge=0, le=1)


class _Line(BaseModel, extra="allow"):
    text: str
    entities: list[_Span] | None = None
    relations: list[_Relation] | None = None
    annotated_labels: list[str] | None = None
    symmetric: list[str] = []


def recognises(item: dict[str, Any]) -> bool:
    return has_item_with(item.get("relations"), "source")


def parse(item: dict[str, Any]) -> Record:
    line = _Line.model_validate(item)
    entities = None if line.entities is None else [_raw_span(span) for span in line.entities]
    fields = line.model_extra or {}
    if line.relations is None:
        # With no annotation to hold them, these pass through as they are.
        return Record(line.text, None, entities, fields={k: item[k] for k in item if k != "text"})
    known = {span[:2]: span for span in reversed(entities or ()) if span.start is not None}

    def argument(span: _Span) -> RawSpan:
        """An argument given by offsets alone has the type of the entity there."""
        entity = known.get((span.start, span.end))
        if entity is None or span.label is not None:
            return _raw_span(span)
        return _raw_span(span)._replace(label=entity.label, kb_id=span.kb_id or entity.kb_id)

    relations = [
        RawRelation(argument(r.source), r.label, argument(r.target), r.score)
        for r in line.relations
    ]
    return Record(line.text, relations, entities, line.annotated_labels, line.symmetric, fields)


def write(docs: Iterable[Doc], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(doc_to_dict(doc), ensure_ascii=False) + "\n" for doc in docs)


def doc_to_dict(doc: Doc, extension: str | None = None) -> dict[str, Any]:
    """The Doc's record in the JSON lines format, with any keys that passed through."""
    text = doc.text
    fields = get_fields(doc)
    annotation = read_annotation(doc, extension)
    if annotation is None:
        unannotated = fields | {"text": text}
        if doc.ents and "entities" not in fields:
            unannotated["entities"] = [_span_dict(mention_of(span), text) for span in doc.ents]
        return {key: value for key, value in unannotated.items() if key != "relations"}
    record = {key: value for key, value in fields.items() if key not in _OWN_KEYS}
    record["text"] = text
    record["entities"] = [_span_dict(entity, text) for entity in annotation.entities]
    record["relations"] = [Relation.from_link(doc, link).to_dict() for link in annotation.links]
    if annotation.annotated_labels is not None:
        record["annotated_labels"] = list(annotation.annotated_labels)
    if annotation.symmetric:
        record["symmetric"] = list(annotation.symmetric)
    return record


def set_fields(doc: Doc, fields: dict[str, Any]) -> None:
    """Keep keys such as `id` on the Doc. As JSON, since a DocBin turns lists into tuples."""
    doc.user_data[_FIELDS_KEY] = json.dumps(fields)


def get_fields(doc: Doc) -> dict[str, Any]:
    return json.loads(doc.user_data.get(_FIELDS_KEY, "{}"))


def _raw_span(span: _Span) -> RawSpan:
    return RawSpan(span.start, span.end, span.label or "", span.kb_id or "", span.text)


def _span_dict(mention: Mention, text: str) -> dict[str, Any]:
    start, end, label, kb_id = mention
    span = {"start": start, "end": end, "label": label, "text": text[start:end]}
    return span | {"kb_id": kb_id} if kb_id else span
