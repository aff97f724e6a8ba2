"""Docs cut into segments, as flat arrays, and the way between tokens and character offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy
from spacy.attrs import IDX, IS_SPACE, LENGTH, ORTH
from spacy.tokens import Doc, Span

from ..agent.episodes import Bounds
from ..annotation import Mention

Segmenter = Callable[[Doc], Iterable[Span]]

MAX_SEGMENT_LENGTH = 1024


class Segments:
    """The words of a batch of Docs, numbered through, and the segments that cover them.

    Whitespace tokens are not words, so that the layout of a text does not change its relations.
    """

    def __init__(self, docs: Sequence[Doc], segmenter: Segmenter) -> None:
        self.docs = docs
        attributes = [ORTH, IDX, LENGTH, IS_SPACE]
        arrays = [doc.to_array(attributes).reshape(-1, len(attributes)) for doc in docs]
        table = numpy.concatenate(arrays)
        self.tokens = numpy.flatnonzero(table[:, 3] == 0)  # each word's row among all tokens
        words = table[self.tokens]
        self.orths = words[:, 0]
        self.starts: list[int] = words[:, 1].tolist()
        self.ends: list[int] = (words[:, 1] + words[:, 2]).tolist()

        offsets = numpy.cumsum([0, *map(len, docs)]).tolist()
        spans = [
            (offset + span.start, offset + span.end)
            for doc, offset in zip(docs, offsets, strict=False)
            for span in segmenter(doc)
        ]
        cuts = self.tokens.searchsorted(spans).tolist()
        self.bounds: list[Bounds] = sorted({(start, end) for start, end in cuts if start < end})
        self.longest = max((end - start for start, end in self.bounds), default=0)
        if self.longest > MAX_SEGMENT_LENGTH:
            raise ValueError(
                f"The segmenter gave a span of {self.longest} tokens; the limit is "
                f"{MAX_SEGMENT_LENGTH}. Cut long spans into overlapping windows."
            )
        self._first_words = [start for start, _ in self.bounds]
        self._doc_words: list[int] = self.tokens.searchsorted(offsets).tolist()
        self._doc_segments = [bisect_left(self._first_words, word) for word in self._doc_words]

    def of_doc(self, doc: int) -> range:
        return range(self._doc_segments[doc], self._doc_segments[doc + 1])

    def words(self, doc: int, mention: Mention) -> Bounds:
        """The words that a mention touches; none if it is all whitespace."""
        low, high = self._doc_words[doc : doc + 2]
        start = bisect_right(self.ends, mention.start, low, high)
        return start, bisect_left(self.starts, mention.end, low, high)

    def holding(self, start: int, end: int) -> list[int]:
        """The segments that hold all of these words."""
        low = bisect_left(self._first_words, end - self.longest)
        high = bisect_right(self._first_words, start)
        return [i for i in range(low, high) if self.bounds[i][1] >= end]

    def owner(self, start: int, end: int) -> int | None:
        """Of the segments that hold these words, the one in which they are most central."""
        holding = self.holding(start, end)
        return min(holding, key=lambda i: abs(sum(self.bounds[i]) - start - end), default=None)

    def chunks(self, segments: Iterable[int], size: int, max_padding: int) -> Iterator[list[int]]:
        """Groups of segments of like length, each of at most `size` words once padded."""
        lengths = {i: self.bounds[i][1] - self.bounds[i][0] for i in segments}
        chunk: list[int] = []
        n_words = 0
        for i in sorted(lengths, key=lengths.__getitem__):
            padded = len(chunk) * lengths[i]
            if chunk and (padded + lengths[i] > size or padded - n_words > max_padding):
                yield chunk
                chunk, n_words = [], 0
            chunk.append(i)
            n_words += lengths[i]
        if chunk:
            yield chunk

    def pad(self, chunk: Sequence[int]) -> tuple[numpy.ndarray, numpy.ndarray]:
        """Word numbers (segments, longest), padded with each segment's last, and the lengths."""
        starts, ends = numpy.array([self.bounds[i] for i in chunk]).T
        lengths = ends - starts
        words = starts[:, None] + numpy.arange(lengths.max())
        return numpy.minimum(words, ends[:, None] - 1), lengths
