"""`triple_list` records, in which NYT and WebNLG are shared: arguments are only strings."""

from typing import Any

from pydantic import BaseModel

from .record import RawRelation, RawSpan, Record


class _Sentence(BaseModel, extra="allow"):
    text: str
    triple_list: list[tuple[str, str, str]]


def recognises(item: dict[str, Any]) -> bool:
    return "triple_list" in item


def parse(item: dict[str, Any]) -> Record:
    sentence = _Sentence.model_validate(item)
    relations = [
        RawRelation(RawSpan(text=source), label, RawSpan(text=target))
        for source, label, target in sentence.triple_list
    ]
    return Record(sentence.text, relations, fields=sentence.model_extra or {})
