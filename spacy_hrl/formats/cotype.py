"""CoType's records: typed entities and arguments, all given only as strings."""

from typing import Any

from pydantic import BaseModel

from .record import RawRelation, RawSpan, Record


class _Entity(BaseModel):
    # Its `start` is the entity's ordinal, not an offset.
    text: str
    label: str


class _Relation(BaseModel):
    em1Text: str
    em2Text: str
    label: str


class _Sentence(BaseModel, extra="allow"):
    sentText: str
    relationMentions: list[_Relation]
    entityMentions: list[_Entity] | None = None


def recognises(item: dict[str, Any]) -> bool:
    return "sentText" in item


def parse(item: dict[str, Any]) -> Record:
    sentence = _Sentence.model_validate(item)
    types = {entity.text: entity.label for entity in reversed(sentence.entityMentions or ())}

    def span(name: str) -> RawSpan:
        return RawSpan(label=types.get(name, ""), text=name)

    relations = [
        RawRelation(span(r.em1Text), r.label, span(r.em2Text)) for r in sentence.relationMentions
    ]
    entities = None if sentence.entityMentions is None else list(map(span, types))
    return Record(sentence.sentText, relations, entities, fields=sentence.model_extra or {})
