"""Preparing annotated Docs for spaCy's training loop."""

import random
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy
from spacy.tokens import Doc

from ..annotation import Annotation, Link, Mention, read_gold, text_length, write_annotation
from ..segmenters import SentenceSegmenter

DEV_SHARE = 0.2
MAX_DEV_TEXTS = 2000
PART_LENGTH = 500


def annotation_of(doc: Doc) -> Annotation:
    return read_gold(doc) or Annotation()


def hold_out(docs: Sequence[Doc], seed: int) -> tuple[list[Doc], list[Doc]]:
    """Split by text, so that no text is on both sides and each side has relations."""
    has_relations: dict[str, bool] = {}
    texts = [doc.text for doc in docs]
    for text, doc in zip(texts, docs, strict=True):
        has_relations[text] = has_relations.get(text, False) or bool(annotation_of(doc).links)
    positives = [text for text, has in has_relations.items() if has]
    negatives = [text for text, has in has_relations.items() if not has]
    if len(positives) < 2:
        raise ValueError(
            "Holding out a dev set needs at least two texts with relations. Annotate more, or "
            "name a dev file with --dev."
        )
    share = min(DEV_SHARE, MAX_DEV_TEXTS / len(has_relations))
    choose = random.Random(seed).sample
    held = {
        *choose(positives, max(1, round(share * len(positives)))),
        *choose(negatives, round(share * len(negatives))),
    }
    return (
        [doc for doc, text in zip(docs, texts, strict=True) if text not in held],
        [doc for doc, text in zip(docs, texts, strict=True) if text in held],
    )


def cut_long_docs(docs: Iterable[Doc]) -> Iterator[Doc]:
    """Cut very long Docs between sentences, where nothing annotated crosses.

    spaCy updates the model once a Doc at most, which for a whole book is too seldom.
    """
    for doc in docs:
        if len(doc) > 2 * PART_LENGTH:
            yield from _parts(doc, annotation_of(doc))
        else:
            yield doc


def _parts(doc: Doc, gold: Annotation) -> Iterator[Doc]:
    crossed = numpy.zeros(text_length(doc) + 1, bool)
    for mentions in [*([e] for e in gold.entities), *([x.source, x.target] for x in gold.links)]:
        crossed[min(m.start for m in mentions) + 1 : max(m.end for m in mentions)] = True
    cuts = [0]
    for sentence in SentenceSegmenter(max_length=len(doc))(doc):
        if sentence.start - cuts[-1] >= PART_LENGTH and not crossed[sentence.start_char]:
            cuts.append(sentence.start)
    offsets = [doc[cut].idx for cut in cuts]

    def shift(mention: Mention) -> tuple[int, Mention]:
        part = bisect_right(offsets, mention.start) - 1
        offset = offsets[part]
        return part, mention._replace(start=mention.start - offset, end=mention.end - offset)

    links: list[list[Link]] = [[] for _ in cuts]
    entities: list[list[Mention]] = [[] for _ in cuts]
    for link in gold.links:
        part, source = shift(link.source)
        links[part].append(Link(source, link.label, shift(link.target)[1]))
    for part, entity in map(shift, gold.entities):
        entities[part].append(entity)
    attributes: Any = doc._get_array_attrs()
    table = doc.to_array(attributes)
    for part, (start, end) in enumerate(pairwise([*cuts, len(doc)])):
        piece = doc[start:end].as_doc(array_head=attributes, array=table)  # type: ignore[call-arg]
        write_annotation(
            piece, gold._replace(links=tuple(links[part]), entities=tuple(entities[part]))
        )
        yield piece
