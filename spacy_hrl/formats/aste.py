"""ASTE triplets: `tokens####[([aspect tokens], [opinion tokens], 'POS')]`, a sentence a line."""

import re
from ast import literal_eval
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from .record import RawRelation, RawSpan, Record, Tokens
from .streams import FormatError, locate, read_lines

LINE = re.compile(r".*####\s*\[")
_TRIPLETS = TypeAdapter(list[tuple[list[int], list[int], str]])


def read(path: Path) -> Iterator[Record]:
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            text, listing = line.rsplit("####", 1)
            triplets = _TRIPLETS.validate_python(literal_eval(" ".join(listing.split())))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            cause = "expected a sentence, #### and a list such as [([1], [3, 4], 'POS')]."
            raise FormatError(path, number, cause) from None
        tokens = Tokens(text.split())
        relations = [
            RawRelation(_span(tokens, aspect, "ASPECT"), label, _span(tokens, opinion, "OPINION"))
            for aspect, opinion, label in triplets
        ]
        yield Record(tokens.text, relations, place=locate(path, number))


def _span(tokens: Tokens, indices: list[int], label: str) -> RawSpan:
    return tokens.span(min(indices, default=0), max(indices, default=-1) + 1, label)
