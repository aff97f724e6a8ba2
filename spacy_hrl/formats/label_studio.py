"""Label Studio's full JSON export. The shorter JSON-MIN and CSV exports leave relations out."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from .record import RawRelation, RawSpan, Record, by_id, look_up


class _Value(BaseModel):
    # In HTML and audio projects these are paths and seconds.
    start: int | float | str | None = Field(default=None, union_mode="left_to_right")
    end: int | float | str | None = Field(default=None, union_mode="left_to_right")
    text: str | list[str] | None = None
    labels: list[str] = []


class _Result(BaseModel, coerce_numbers_to_str=True):
    """A region or a relation."""

    type: str
    id: str = ""
    to_name: str = ""
    value: _Value = _Value()
    from_id: str = ""
    to_id: str = ""
    direction: Literal["right", "left", "bi"] = "right"
    labels: list[str] | None = None


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def recognises(item: dict[str, Any]) -> bool:
    return isinstance(item.get("data"), dict) and "annotations" in item and "text" not in item


def parse(item: dict[str, Any]) -> Record:
    task = _Task.model_validate(item)
    # Annotators disagree, so one annotation is used: the ground truth, or else the latest.
    ranked = sorted(
        task.annotations, key=lambda a: (not a.was_cancelled, a.ground_truth, a.updated_at or "")
    )
    regions = _regions(ranked[-1]) if ranked else []
    text_key = _text_key(task, [span for _, span in regions])
    fields = {key: value for key, value in task.data.items() if key != text_key}
    fields = {key: item[key] for key in ("id",) if key in item} | fields
    record = Record(task.data[text_key], fields=fields)
    if ranked:
        *others, chosen = ranked
        record.entities = [span for _, span in regions]
        record.relations = [*_relations(chosen)] + [
            relation._replace(skip="another annotation of the task is used")
            for other in others
            for relation in _relations(other)
        ]
        record.skip = "the annotator skipped the task" if chosen.was_cancelled else ""
    return record


def _regions(annotation: _Annotation) -> list[tuple[str, RawSpan]]:
    regions = [r for r in annotation.result if r.type.endswith("labels")]
    return [(region.id, _raw_span(region)) for region in regions]


def _raw_span(region: _Result) -> RawSpan:
    value = region.value
    text = value.text if isinstance(value.text, str) else None
    if (
        region.type != "labels"
        or not isinstance(value.start, int)
        or not isinstance(value.end, int)
    ):
        return RawSpan(text=text, problem="the region is not on plain text")
    return RawSpan(value.start, value.end, next(iter(value.labels), ""), text=text)


def _relations(annotation: _Annotation) -> Iterator[RawRelation]:
    regions = by_id(_regions(annotation))
    for result in annotation.result:
        if result.type != "relation":
            continue
        start, end = look_up(regions, result.from_id), look_up(regions, result.to_id)
        for label in result.labels or [""]:
            if result.direction != "left":
                yield RawRelation(start, label, end)
            if result.direction != "right":
                yield RawRelation(end, label, start)


def _text_key(task: _Task, spans: list[RawSpan]) -> str:
    """The export does not say which field was shown: take the one that the regions fit best."""
    texts = {key: value for key, value in task.data.items() if isinstance(value, str)}
    if not texts:
        raise ValueError("the task's data holds no text.")
    tags = {result.to_name for annotation in task.annotations for result in annotation.result}

    def rank(key: str) -> tuple[int, int, bool, bool, int]:
        text = texts[key]
        in_place = sum(text[span.start : span.end] == span.text for span in spans)
        anywhere = sum(span.text in text for span in spans if span.text)
        return in_place, anywhere, key in tags, key == "text", len(text)

    return max(texts, key=rank)
