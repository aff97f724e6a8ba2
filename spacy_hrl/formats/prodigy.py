"""Prodigy's `relations` tasks, as `db-out` writes them."""

from typing import Any, Literal

from pydantic import BaseModel

from .record import RawRelation, RawSpan, Record, has_item_with, look_up


class _Span(BaseModel):
    start: int
    end: int
    label: str | None = None
    text: str | None = None


class _Relation(BaseModel):
    label: str
    head: int | None = None
    child: int | None = None
    head_span: _Span | None = None
    child_span: _Span | None = None


class _Task(BaseModel):
    text: str
    tokens: list[_Span] = []
    spans: list[_Span] | None = None
    relations: list[_Relation] | None = None
    answer: Literal["accept", "reject", "ignore"] = "accept"


def recognises(item: dict[str, Any]) -> bool:
    is_task = "_task_hash" in item and "entities" not in item
    return is_task or any(has_item_with(item.get("relations"), k) for k in ("child", "child_span"))


def parse(item: dict[str, Any]) -> Record:
    task = _Task.model_validate(item)
    entities = [_raw_span(span) for span in task.spans or ()]
    by_offsets = {entity[:2]: entity for entity in entities}
    # `head` and `child` number a token: the last of an entity, or one that stands alone.
    by_end = {entity.end: entity for entity in entities}
    by_token = {i: by_end.get(t.end) or _raw_span(t) for i, t in enumerate(task.tokens)}

    def argument(span: _Span | None, token: int | None) -> RawSpan:
        if span is None:
            return look_up(by_token, token)
        return by_offsets.get((span.start, span.end), _raw_span(span))

    relations = [
        RawRelation(argument(r.head_span, r.head), r.label, argument(r.child_span, r.child))
        for r in task.relations or ()
    ]
    return Record(
        task.text,
        None if task.relations is None else relations,
        None if task.spans is None else entities,
        fields={key: item[key] for key in ("id", "meta") if key in item},
        skip="" if task.answer == "accept" else f"the task's answer is {task.answer}",
    )


def _raw_span(span: _Span) -> RawSpan:
    return RawSpan(span.start, span.end, span.label or "", text=span.text)
