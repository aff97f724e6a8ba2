"""SpERT's records: entities are token ranges, and relations hold their indices."""

from typing import Any

from pydantic import BaseModel

from .record import RawRelation, Record, Tokens, look_up


class _Entity(BaseModel):
    type: str
    start: int
    end: int


class _Relation(BaseModel):
    type: str
    head: int
    tail: int


class _Sentence(BaseModel, extra="allow"):
    tokens: list[str]
    entities: list[_Entity]
    relations: list[_Relation]


def recognises(item: dict[str, Any]) -> bool:
    return "tokens" in item and "entities" in item and "text" not in item


def parse(item: dict[str, Any]) -> Record:
    sentence = _Sentence.model_validate(item)
    tokens = Tokens(sentence.tokens)
    entities = {i: tokens.span(e.start, e.end, e.type) for i, e in enumerate(sentence.entities)}
    relations = [
        RawRelation(look_up(entities, r.head), r.type, look_up(entities, r.tail))
        for r in sentence.relations
    ]
    return Record(tokens.text, relations, [*entities.values()], fields=sentence.model_extra or {})
