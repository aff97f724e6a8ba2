"""What every reader gives: a text and what its file says about it, not yet checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from spacy.tokens import Doc


class RawSpan(NamedTuple):
    """An entity or argument, given by offsets, by its text, or by both.

    problem: Why the reader already knows that it is unusable.
    fragments: The pieces that `text` consists of, where the span has gaps.
    """

    start: int | None = None
    end: int | None = None
    label: str = ""
    kb_id: str = ""
    text: str | None = None
    problem: str = ""
    fragments: tuple[tuple[int, int], ...] = ()


class RawRelation(NamedTuple):
    """A relation as its file gives it.

    place: Where it stands, if that says more than its record's place.
    skip: Why it is to be left out.
    """

    source: RawSpan
    label: str
    target: RawSpan
    score: float = 1.0
    indicator: int | None = None
    place: str = ""
    skip: str = ""


@dataclass
class Record:
    """One text of a file.

    relations, entities: None where the file does not annotate them.
    fields: Other keys, such as an id, that pass through to the output.
    skip: Why the whole record is to be left out.
    note: Anything that the reader had to infer.
    utf16: The tool usually counts offsets in UTF-16 units.
    after_bom: The text followed a byte-order mark, which the tool may have counted.
    doc: The Doc to annotate, where the file already holds one.
    """

    text: str
    relations: Sequence[RawRelation] | None = None
    entities: Sequence[RawSpan] | None = None
    annotated_labels: Sequence[str] | None = None
    symmetric: Sequence[str] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    place: str = ""
    skip: str = ""
    note: str = ""
    utf16: bool = False
    after_bom: bool = False
    doc: Doc | None = None

    @property
    def spans(self) -> list[RawSpan]:
        """Its entities and arguments, each once."""
        arguments = [span for r in self.relations or () for span in (r.source, r.target)]
        return list(dict.fromkeys([*(self.entities or ()), *arguments]))


class Tokens:
    """A text that a file gives as tokens, joined by spaces."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.text = " ".join(tokens)
        self._starts = list(accumulate((len(token) + 1 for token in tokens), initial=0))

    def span(self, start: int, end: int, label: str = "") -> RawSpan:
        """Tokens `start` to `end` (exclusive)."""
        if not 0 <= start < end < len(self._starts):
            return RawSpan(problem=f"tokens {start} to {end} are not in the text")
        return RawSpan(self._starts[start], self._starts[end] - 1, label)


def by_id(spans: Iterable[tuple[str, RawSpan]]) -> dict[str, RawSpan]:
    """An id that stands for two places in the text stands for neither."""
    found: dict[str, RawSpan] = {}
    for name, span in spans:
        if found.setdefault(name, span)[:2] != span[:2]:
            found[name] = RawSpan(problem=f"two entities have the id {name!r}")
    return found


def look_up(entities: Mapping[Any, RawSpan], reference: object) -> RawSpan:
    return entities.get(reference, RawSpan(problem=f"there is no entity {reference!r}"))


def has_item_with(items: object, key: str) -> bool:
    """Whether this is a list in which some object has the key. Formats are known by such keys."""
    return isinstance(items, list) and any(isinstance(item, dict) and key in item for item in items)
