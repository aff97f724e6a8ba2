"""Checking offsets against a text, and working out what unit they count."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from unicodedata import combining, is_normalized, normalize

from .names import Offsets, is_word_edge
from .record import RawSpan, Record
from .report import excerpt

# From an offset in the file to one in the text. An offset that it lacks is not in the text.
Scale = Mapping[int, int] | range


class Unusable(Exception):
    """Why a span or a relation cannot be kept."""


def choose_scale(record: Record) -> Scale:
    """The way of counting under which most spans fit the text; the tool's usual way on a tie.

    JavaScript counts an emoji as two, and line endings or accents may have been recoded since.
    Unless the tool is known to do the first, only spans that give their text are evidence.
    """
    text, spans = record.text, record.spans
    scales: list[Scale] = [range(len(text) + 1)]
    doubted = any(span.text and span.start is not None for span in spans) and (
        _fit(spans, text, scales[0])[0] < len(spans)
    )
    if (record.utf16 or doubted) and max(text, default="") > "\uffff":
        utf16 = _scale(text, lambda i: 1 + (text[i] > "\uffff"))
        scales.insert(0 if record.utf16 else 1, utf16)
    if doubted and "\r\n" in text:
        scales.append(_scale(text, lambda i: not text.startswith("\r\n", i)))
    elif doubted and "\n" in text:
        scales.append(_scale(text, lambda i: 1 + (text[i] == "\n")))
    if doubted and not is_normalized("NFC", text):
        scales.append(_scale(text, lambda i: not combining(text[i])))
    if doubted and record.after_bom:
        scales += [{offset + 1: scale[offset] for offset in scale} for scale in scales]
    if len(scales) == 1:
        return scales[0]
    return max(scales, key=lambda scale: _fit(spans, text, scale))


def check_offsets(span: RawSpan, text: str, scale: Scale) -> Offsets:
    """The span's characters without edge spaces."""
    given = f"offsets {span.start}-{span.end}"
    if span.start is None or span.end is None or span.start > span.end:
        raise Unusable(f"{given} are not a span")
    fragments = span.fragments or [(span.start, span.end)]
    if not all(offset in scale for fragment in fragments for offset in fragment):
        raise Unusable(f"{given} are outside the text ({len(text)} characters)")
    start, end = scale[span.start], scale[span.end]
    found = text[start:end]
    pieces = "".join(text[scale[first] : scale[last]] for first, last in fragments)
    if span.text is not None and _letters(span.text) != _letters(pieces):
        raise Unusable(f"{given} hold {excerpt(found)}, not {excerpt(span.text)}")
    if not found.strip():
        raise Unusable(f"{given} hold no text")
    return end - len(found.lstrip()), start + len(found.rstrip())


def _letters(text: str) -> str:
    # Tools write line breaks in a span's text as spaces, or escaped.
    return normalize("NFC", "".join(text.replace("\\n", " ").split()))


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
