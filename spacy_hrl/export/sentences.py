"""The sentence to quote as a relation's evidence."""

from bisect import bisect_left, bisect_right

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ..annotation import Link

# Text without full stops would otherwise be quoted whole for each of its relations.
_MAX_CONTEXT = 500
_SENTENCIZER = Sentencizer()


class Sentences:
    """The Doc's own sentences or, where it has none, those that punctuation gives."""

    def __init__(self, doc: Doc) -> None:
        self.text = doc.text
        if doc.has_annotation("SENT_START"):
            starts = [sentence.start_char for sentence in doc.sents]
        else:
            [guesses] = _SENTENCIZER.predict([doc])
            starts = [token.idx for token, guess in zip(doc, guesses, strict=True) if guess]
        self.bounds = [*starts, len(self.text)]

    def around(self, link: Link) -> str:
        """The sentence or sentences that hold both arguments."""
        first = min(link.source.start, link.target.start)
        last = max(link.source.end, link.target.end)
        start = max(self.bounds[bisect_right(self.bounds, first) - 1], first - _MAX_CONTEXT)
        end = min(self.bounds[bisect_left(self.bounds, last)], last + _MAX_CONTEXT)
        return self.text[start:end].strip()
