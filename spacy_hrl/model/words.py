"""What the encoders read off a word: its wordpieces and its shape."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy
from tokenizers import Tokenizer

N_SHAPES = 7
MAX_PIECES = 12
MAX_WORD_LENGTH = 100
CACHE_SIZE = 200_000

# Treebank and typographic spellings, so that tokenised corpora and ordinary text look alike.
PLAIN_SPELLINGS = {
    **dict.fromkeys(["``", "''", "“", "”", "„", "«", "»"], '"'),
    **dict.fromkeys(["-lrb-", "-lsb-", "-lcb-"], "("),
    **dict.fromkeys(["-rrb-", "-rsb-", "-rcb-"], ")"),
    **dict.fromkeys(["`", "‘"], "'"),
    "--": "—",
}


def plain_spelling(word: str) -> str:
    return PLAIN_SPELLINGS.get(word.lower()) or word.replace("’", "'")


def shape_of(word: str) -> int:
    """Lower case or caseless, Title, UPPER, miXed, a year, other digits, or no letters."""
    if any(map(str.isdigit, word)):
        return 4 if len(word) == 4 and word.isdigit() else 5
    if not any(map(str.isalpha, word)):
        return 6
    if word == word.lower():
        return 0
    return 1 if word.istitle() else 2 if word.isupper() else 3


def shapes_of(words: Sequence[str]) -> list[int]:
    return [shape_of(plain_spelling(word)) for word in words]


class Pieces(NamedTuple):
    ids: numpy.ndarray  # (pieces,) of all the words in turn
    counts: numpy.ndarray  # (words,)
    shapes: numpy.ndarray  # (words,)


class WordSplitter:
    """Splits words into at least one piece each, and remembers a bounded number of them."""

    def __init__(self, tokenizer_json: str, unknown_id: int) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_PIECES)
        self._unknown_id = unknown_id
        self._cache: dict[str, tuple[tuple[int, ...], int]] = {}

    def __call__(self, words: Sequence[str]) -> Pieces:
        cache = self._cache
        pieces, shapes = zip(*[cache.get(word) or self._split(word) for word in words], strict=True)
        ids = numpy.fromiter(chain.from_iterable(pieces), numpy.int64)
        counts = numpy.fromiter(map(len, pieces), numpy.int64)
        return Pieces(ids, counts, numpy.array(shapes, numpy.int64))

    def _split(self, word: str) -> tuple[tuple[int, ...], int]:
        if len(self._cache) >= CACHE_SIZE:
            self._cache.clear()
        plain = plain_spelling(word[:MAX_WORD_LENGTH])
        # Byte-level vocabularies mark the start of a word with a space.
        ids = self._tokenizer.encode(" " + plain, add_special_tokens=False).ids
        entry = self._cache[word] = (tuple(ids) or (self._unknown_id,), shape_of(plain))
        return entry
