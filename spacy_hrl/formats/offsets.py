"""Checking offsets against a text, and working out what unit they count."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from .names import Offsets, is_word_edge
from .record import RawSpan, Record

# From an offset in the file to one in the text. An offset that it lacks is not in the text.
Scale = Mapping[int, int] | range


class Unusable(Exception):
    """Why a span or a relation cannot be kept."""


def choose_scale(record: Record) -> Scale:
    """The way of counting under which most spans fit the text; the tool's usual way on a tie.

    JavaScript counts an emoji as two, and line endings may have become CRLF since annotation.
    """
    text = record.text
    scales: list[Scale] = [range(len(text) + 1)]
    stated = [span for span in record.spans if span.text is not None]
    if (record.utf16 or stated) and max(text, default="") > "\uffff":
        utf16 = _scale(text, lambda i: 1 + (text[i] > "\uffff"))
        scales.insert(0 if record.utf16 else 1, utf16)
    if stated and "\r\n" in text:
        scales.append(_scale(text, lambda i: not text.startswith("\r\n", i)))
    if len(scales) == 1:
        return scales[0]
    return max(scales, key=lambda scale: _fit(record.spans, text, scale))


def check_offsets(span: RawSpan, text: str, scale: Scale) -> Offsets:
    """The span's characters without edge spaces."""
    given = f"offsets {span.start}-{span.end}"
    if span.start is None or span.end is None or span.start > span.end:
        raise Unusable(f"{given} are not a span")
    if span.start not in scale or span.end not in scale:
        raise Unusable(f"{given} are outside the text ({len(text)} characters)")
    start, end = scale[span.start], scale[span.end]
    found = text[start:end]
    if span.text is not None and _letters(span.text) != _letters(found):
        raise Unusable(f"{given} hold {found!r}, not {span.text!r}")
    if not found.strip():
        raise Unusable(f"{given} hold no text")
    return end - len(found.lstrip()), start + len(found.rstrip())


def _letters(text: str) -> str:
    # Tools write line breaks in a span's text as spaces, or escaped.
    return "".join(text.replace("\\n", " ").split())


def _scale(text: str, width: Callable[[int], int]) -> Scale:
    counted = accumulate(map(width, range(len(text))), initial=0)
    return {offset: i for i, offset in enumerate(counted)}


def _fit(spans: Sequence[RawSpan], text: str, scale: Scale) -> tuple[int, int]:
    """How many spans are usable, and how many of their ends are where annotators stop."""
    n_usable = n_clean_ends = 0
    for span in spans:
        try:
            ends = check_offsets(span, text, scale)
        except Unusable:
            continue
        n_usable += 1
        for given, end in zip((span.start or 0, span.end or 0), ends, strict=True):
            n_clean_ends += is_word_edge(text, end) + (scale[given] == end)
    return n_usable, n_clean_ends
