"""Where the parts of a picture go: which line, and how high above the text.

Widths are only estimated here. The browser measures the real ones, in a grid with one column for
each piece of text and one for each gap between pieces.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

from ..annotation import Link, Mention

LINE_WIDTH = 100
_SHORTEST_LINE = 30
_NEWLINES = "\n\r\u2028\u2029"
# Lines may end after spaces, and after any CJK character that no punctuation follows.
_BREAKS = re.compile(r"\s+|[\u2e80-\u9fff\uff00-\uffef](?=\w)|\S{40}(?=\w)")
_SENTENCE_END = re.compile(r"[.!?。！？]\W*$")


@dataclass
class Box:
    """An entity. It is taller than every entity that it contains."""

    start: int
    end: int
    labels: list[str] = field(default_factory=list)
    height: int = 0


@dataclass
class Arc:
    """A link on one line. An end is None when it lies on another line."""

    link: Link
    left: Box | None
    right: Box | None
    points_right: bool
    height: int = 0

    @property
    def encloses(self) -> bool:
        """Boxes that overlap have no gap between them, so their arc joins their outer edges."""
        return bool(self.left and self.right and self.right.start < self.left.end)


@dataclass
class Line:
    start: int
    end: int
    boxes: list[Box] = field(default_factory=list)
    arcs: list[Arc] = field(default_factory=list)
    indicators: list[Mention] = field(default_factory=list)


def display_width(text: str) -> int:
    """The width in Latin letters: CJK characters count twice."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def lay_out(
    text: str, links: Sequence[Link], entities: Iterable[Mention], indicators: Iterable[Mention]
) -> list[Line]:
    boxes: dict[tuple[int, int], Box] = {}
    for mention in (*entities, *(end for link in links for end in (link.source, link.target))):
        box = boxes.setdefault(mention[:2], Box(mention.start, mention.end))
        if mention.label and mention.label not in box.labels:
            box.labels.append(mention.label)

    starts = list(_line_starts(text, links, boxes.values()))
    lines = [Line(start, end) for start, end in pairwise([*starts, len(text)])]

    def line_of(part: Box | Mention) -> Line:
        return lines[bisect_right(starts, part.start) - 1]

    for box in boxes.values():
        line_of(box).boxes.append(box)
    for indicator in indicators:
        line_of(indicator).indicators.append(indicator)
    for link in links:
        points_right = link.source[:2] <= link.target[:2]
        left, right = (boxes[span] for span in sorted([link.source[:2], link.target[:2]]))
        if line_of(left) is line_of(right):
            line_of(left).arcs.append(Arc(link, left, right, points_right))
        else:
            line_of(left).arcs.append(Arc(link, left, None, points_right))
            line_of(right).arcs.append(Arc(link, None, right, points_right))
    for line in lines:
        _stack([(box.start, box.end - 1, box) for box in line.boxes])
        _stack([(*_reach(arc, line), arc) for arc in line.arcs])
    return lines


def _line_starts(text: str, links: Sequence[Link], boxes: Iterable[Box]) -> Iterator[int]:
    """Break at newlines, and otherwise where it cuts the fewest arcs. Never cut an entity."""
    in_boxes = _coverage(len(text), ((box.start, box.end) for box in boxes))
    ends = ((*link.source[:2], *link.target[:2]) for link in links)
    in_arcs = _coverage(len(text), ((min(offsets), max(offsets)) for offsets in ends))

    def cost(offset: int) -> tuple[int, bool, int]:
        return in_arcs[offset], not _SENTENCE_END.search(text, offset - 4, offset), -offset

    start = 0
    choices: list[int] = []
    yield start
    for match in _BREAKS.finditer(text + "\n"):
        offset = min(match.end(), len(text))
        if in_boxes[offset]:
            continue
        width = display_width(text[start:offset])
        if width > LINE_WIDTH and choices:
            start = min(choices, key=cost)
            choices = [choice for choice in choices if choice > start + _SHORTEST_LINE]
            width = display_width(text[start:offset])
            yield start
        if offset < len(text) and any(newline in match[0] for newline in _NEWLINES):
            start, choices = offset, []
            yield start
        elif width >= _SHORTEST_LINE:
            choices.append(offset)


def _coverage(length: int, ranges: Iterable[tuple[int, int]]) -> list[int]:
    """For each offset, how many of the ranges have it strictly inside them."""
    changes = [0] * (length + 2)
    for start, end in ranges:
        changes[start + 1] += 1
        changes[end] -= 1
    return list(accumulate(changes))


def _reach(arc: Arc, line: Line) -> tuple[int, int]:
    """The first and last offset above which an arc needs room."""
    if arc.left and arc.right and arc.encloses:
        return arc.left.start, max(arc.left.end, arc.right.end)
    return arc.left.end if arc.left else line.start, arc.right.start if arc.right else line.end


def _stack(parts: Sequence[tuple[int, int, Box | Arc]]) -> None:
    """Lift each part above the narrower ones that it meets."""
    skyline: dict[int, int] = defaultdict(int)
    for first, last, part in sorted(parts, key=lambda part: part[1] - part[0]):
        offsets = range(first, last + 1)
        part.height = 1 + max(skyline[offset] for offset in offsets)
        skyline.update(dict.fromkeys(offsets, part.height))
