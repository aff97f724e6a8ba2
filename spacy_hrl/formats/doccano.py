"""doccano's JSON lines, from a sequence labelling project with relations."""

from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from .record import RawRelation, RawSpan, Record, by_id, has_item_with, look_up


class _Entity(BaseModel, coerce_numbers_to_str=True):
    id: str
    label: str
    start_offset: int
    end_offset: int
    # doccano does not write a span's text, but people add it.
    text: str | None = Field(None, validation_alias=AliasChoices("text", "token"))


class _Relation(BaseModel, coerce_numbers_to_str=True):
    from_id: str
    to_id: str
    type: str


class _Example(BaseModel, extra="allow"):
    text: str = Field(validation_alias=AliasChoices("text", "data"))
    entities: list[_Entity] = []
    relations: list[_Relation] | None = None


def recognises(item: dict[str, Any]) -> bool:
    has_entities = has_item_with(item.get("entities"), "start_offset")
    return has_entities or has_item_with(item.get("relations"), "from_id")


def parse(item: dict[str, Any]) -> Record:
    example = _Example.model_validate(item)
    spans = [
        (e.id, RawSpan(e.start_offset, e.end_offset, e.label, text=e.text))
        for e in example.entities
    ]
    entities = by_id(spans)
    relations = [
        RawRelation(look_up(entities, r.from_id), r.type, look_up(entities, r.to_id))
        for r in example.relations or ()
    ]
    return Record(
        example.text,
        None if example.relations is None else relations,
        [span for _, span in spans],
        fields=example.model_extra or {},
        utf16=True,
    )
