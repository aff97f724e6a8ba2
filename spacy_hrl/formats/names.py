"""Finding the arguments that a file gives only as strings."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

Offsets = tuple[int, int]

_PLAIN = str.maketrans("‘’“”‐‑–—", "''\"\"----")


class Names:
    """Where each of a record's names occurs in its text."""

    def __init__(self, text: str, token_edges: set[int], names: Iterable[str]) -> None:
        self._text = text
        self._token_edges = token_edges
        self._all = {name: self._search(name.strip()) for name in set(names)}
        self._nested = _nested({place for places in self._all.values() for place in places})

    def find(self, name: str, *, at_least: int = 1) -> list[Offsets]:
        """Its occurrences in order, without those inside a longer name if enough remain."""
        free = [place for place in self._all[name] if place not in self._nested]
        return free if len(free) >= at_least else self._all[name]

    def _search(self, name: str) -> list[Offsets]:
        """The best kind of match that there is: exact before folded, token edges before words."""
        for search in (self._exact, self._folded):
            found = list(search(name))
            for is_edge in (self._token_edges.__contains__, self._is_word_edge):
                if on_edges := [place for place in found if all(map(is_edge, place))]:
                    return on_edges
        return []

    def _exact(self, name: str) -> Iterator[Offsets]:
        return _occurrences(name, self._text)

    def _folded(self, name: str) -> Iterator[Offsets]:
        folded, origins = self._folded_text
        for start, end in _occurrences("".join(map(_fold, name)), folded):
            yield origins[start], self._after_accents(origins[end - 1] + 1)

    @cached_property
    def _folded_text(self) -> tuple[str, list[int]]:
        pieces = list(map(_fold, self._text))
        return "".join(pieces), [i for i, piece in enumerate(pieces) for _ in piece]

    def _after_accents(self, offset: int) -> int:
        while offset < len(self._text) and unicodedata.combining(self._text[offset]):
            offset += 1
        return offset

    def _is_word_edge(self, offset: int) -> bool:
        return is_word_edge(self._text, offset)


def is_word_edge(text: str, offset: int) -> bool:
    around = text[max(offset - 1, 0) : offset + 1]
    return len(around) < 2 or not all(unicodedata.category(char)[0] in "LMN" for char in around)


def closest_pair(sources: Sequence[Offsets], targets: Sequence[Offsets]) -> tuple[Offsets, Offsets]:
    """The closest two that differ, and the earliest on a tie. Both lists are in order."""

    def rank(pair: tuple[Offsets, Offsets]) -> tuple[bool, int, Offsets]:
        first, second = sorted(pair)
        return first == second, second[0] - first[1], first

    def neighbours(source: Offsets) -> Sequence[Offsets]:
        at = bisect_left(targets, source)
        return targets[max(at - 1, 0) : at + 2]

    return min(((source, target) for source in sources for target in neighbours(source)), key=rank)


def _occurrences(name: str, text: str) -> Iterator[Offsets]:
    start = text.find(name) if name else -1
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + 1)


@cache
def _fold(char: str) -> str:
    """A character without case or accents, with plain quotes and dashes. Spaces vanish."""
    parts = unicodedata.normalize("NFKD", char.translate(_PLAIN).casefold())
    return "".join(part for part in parts if not unicodedata.combining(part) and not part.isspace())


def _nested(places: set[Offsets]) -> set[Offsets]:
    nested, furthest = set(), 0
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if end <= furthest:
            nested.add((start, end))
        furthest = max(furthest, end)
    return nested
