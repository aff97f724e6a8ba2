"""Cutting a Doc into the spans within which relations are found.

These look only at the words, never at `doc.sents`, so that they cut the same way in training
and in any pipeline.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spacy.attrs import IS_SPACE, ORTH, PREFIX
from spacy.pipeline import Sentencizer
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span

_STOPS = frozenset(map(get_string_id, Sentencizer.default_punct_chars))
_QUOTES = frozenset(map(get_string_id, ["``", "''", *"\"'`“”‘’„«»「」『』"]))
_CLOSERS = _STOPS | _QUOTES | frozenset(map(get_string_id, [*")]）", "-RRB-", "-rrb-"]))
# Initials, and titles that tokenizers do not all keep together with their full stop.
_ABBREVIATION = re.compile(
    r"[A-ZА-Я]|[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,3}"
    r"|Adm|Amb|Ave|Brig|Capt|Col|Gen|Gov|Hon|Inc|Maj|No|Pres|Prof|Rep|Reps|Rev|Sen|Sens|Ste|Univ"
)
_BLANK_LINE = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class SentenceSegmenter:
    """Sentences and paragraphs. One of over `max_length` tokens is cut into windows.

    Those overlap by only a fifth, since a model trained on sentences links nearby words.
    """

    max_length: int = 160

    def __call__(self, doc: Doc) -> Iterator[Span]:
        table: Any = doc.to_array([ORTH, PREFIX, IS_SPACE])
        orths, initials, spaces = table.reshape(-1, 3).T.tolist()
        start = 0
        for end in _sentence_ends(doc, orths, initials, spaces):
            first, last = start, end
            start = end
            # A quotation mark between two sentences could belong to either, so neither has it.
            while first < last and (spaces[first] or orths[first] in _CLOSERS):
                first += 1
            while first < last and spaces[last - 1]:
                last -= 1
            yield from _windows(doc, first, last, self.max_length, self.max_length // 5)


@dataclass(frozen=True)
class WindowSegmenter:
    """Windows that overlap by half: any relation of up to `length / 2` tokens fits in one."""

    length: int = 128

    def __call__(self, doc: Doc) -> Iterator[Span]:
        return _windows(doc, 0, len(doc), self.length, self.length - self.length // 2)


def _windows(doc: Doc, start: int, end: int, length: int, overlap: int) -> Iterator[Span]:
    if length < 2:
        raise ValueError(f"A segment must be allowed at least 2 tokens, not {length}.")
    for first in range(start, end - length, length - overlap):
        yield doc[first : first + length]
    if start < end:
        yield doc[max(start, end - length) : end]


def _sentence_ends(
    doc: Doc, orths: list[int], initials: list[int], spaces: list[int]
) -> Iterator[int]:
    for i in [i for i, initial in enumerate(initials) if initial in _STOPS or spaces[i]]:
        if spaces[i]:
            if _BLANK_LINE.search(doc[i].text):
                yield i
            continue
        following = i + 1
        while following < len(orths) and (spaces[following] or orths[following] in _CLOSERS):
            following += 1
            if orths[following - 1] in _STOPS:
                break  # the last stop of a run decides
        else:
            if following == len(orths) or _ends_sentence(doc, i, following):
                yield i + 1
    yield len(orths)


def _ends_sentence(doc: Doc, stop: int, following: int) -> bool:
    initial = doc[following].text[0]
    if initial in ",;:":
        return False
    if len(doc[stop]) > 1:  # an ellipsis, or a stop with debris stuck to it; but not ".com"
        return initial.isupper() and not doc[stop].text[1].isalnum()
    if stop == 0 or doc[stop - 1].whitespace_:
        return True  # tokenised text, where an abbreviation would have kept its stop
    word = doc[stop - 1].text
    if doc[stop].text != ".":
        return not initial.islower()  # "Why?" she asked.
    may_be_short_form = len(word) <= 4 and (initial.islower() or initial.isdigit())
    return not may_be_short_form and not _ABBREVIATION.fullmatch(word)
