"""A labelled sentence, and the edits that keep its offsets right."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_hrl.annotation import Annotation, Link, Mention, write_annotation

from .labels import LABELS, SYMMETRIC

_SPELLINGS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"'}
_CLINGS_LEFT = re.compile(r"[,.;:!?%)\]/”’'-]|\.-|['’](s|re|ve|ll|d|m)|n't")
_CLINGS_RIGHT = re.compile(r"[(\[/$£€#“‘-]|\.-")


class Sentence(NamedTuple):
    """`known` holds the labels for which `links` is complete."""

    text: str
    entities: tuple[Mention, ...] = ()
    links: tuple[Link, ...] = ()
    known: frozenset[str] = frozenset(LABELS)

    def name(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]

    def to_doc(self, nlp: Language) -> Doc:
        doc = nlp.make_doc(self.text)
        # spaCy keeps "1879–1955" as one token, and silence beats giving it as a date of birth.
        ranges = [Mention(t.idx, t.idx + len(t)) for t in doc if re.search(r"\d[–—]\w", t.text)]
        links = tuple(
            link for link in self.links if not any(overlap(link.target, span) for span in ranges)
        )
        known = None if self.known == set(LABELS) else tuple(sorted(self.known))
        write_annotation(doc, Annotation(links, self.entities, known, SYMMETRIC))
        return doc


def make_link(source: Mention, label: str, target: Mention) -> Link:
    """A link in its one direction: "~" is undone, and symmetric links run left to right."""
    if label.startswith("~") or (label in SYMMETRIC and target < source):
        source, target = target, source
    return Link(source, label.removeprefix("~"), target)


def fits(link: Link) -> bool:
    """Whether the arguments have types that the label admits."""
    sources, targets = LABELS[link.label]
    return link.source.label in sources and link.target.label in targets


def with_employers(links: Iterable[Link]) -> set[Link]:
    """Whoever leads an organisation also works for it, as in KnowledgeNet."""
    links = set(links)
    led = (link for link in links if link.label == "leads" and link.target.label == "ORG")
    return links | {link._replace(label="works_for") for link in led}


def overlap(first: Mention, second: Mention) -> bool:
    return first.start < second.end and second.start < first.end


def disjoint(mentions: Iterable[Mention]) -> tuple[Mention, ...]:
    """In text order, the mentions that overlap none given before them."""
    kept: list[Mention] = []
    for mention in mentions:
        if not any(overlap(mention, other) for other in kept):
            kept.append(mention)
    return tuple(sorted(kept))


def rewrite(sentence: Sentence, names: Mapping[Mention, str]) -> Sentence:
    """Give some entities new text. The entities must be disjoint and in order."""
    text, done, moved = "", 0, {}
    for entity in sentence.entities:
        text += sentence.text[done : entity.start]
        name = names.get(entity, sentence.name(entity))
        moved[entity] = Mention(len(text), len(text) + len(name), entity.label)
        text += name
        done = entity.end
    links = (Link(moved[link.source], link.label, moved[link.target]) for link in sentence.links)
    return Sentence(
        text + sentence.text[done:], tuple(moved.values()), tuple(links), sentence.known
    )


def detokenize(tokens: Sequence[str]) -> tuple[str, list[Mention]]:
    """The text as people would type it, and where each token lies in it."""
    text, places, joined, quoting = "", [], True, False
    words = [_SPELLINGS.get(token, token).strip() for token in tokens]
    for word, following in zip(words, [*words[1:], ""], strict=True):
        left, right = bool(_CLINGS_LEFT.fullmatch(word)), bool(_CLINGS_RIGHT.fullmatch(word))
        if word == '"':
            left, right, quoting = quoting, not quoting, not quoting
        elif word == "–" and text[-1:].isdigit() and re.fullmatch(r"\d{4}", following):
            left = right = True
        elif word == "." and re.search(r"\w\.$", text):
            word = ""
        if word and not (joined or left):
            text += " "
        places.append(Mention(len(text), len(text) + len(word)))
        text += word
        joined = right if word else joined
    return text, places
