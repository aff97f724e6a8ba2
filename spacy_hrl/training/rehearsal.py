"""Keeping a trained extractor's labels when new data does not use them.

Left alone, their absence would teach the model to forget them.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import Annotation, Link, read_annotation, write_annotation
from ..component import RelationExtractor
from ..evaluation import predict
from ..formats import load_docs
from .data import annotation_of

MIN_EARLIER_DOCS = 2000


def recall_labels(
    docs: Sequence[Doc], kept: set[str], nlp: Language, extractor: RelationExtractor
) -> None:
    """Annotate the new Docs for the kept labels with the extractor's own predictions."""
    for example in predict(nlp, extractor, docs, threshold=extractor.threshold):
        gold = annotation_of(example.reference)
        found = read_annotation(example.predicted, extractor.extension) or Annotation()
        labels = gold.annotated_labels
        recalled = kept.difference(labels or ())
        # On a pair that the user labelled, the base has probably mistaken the new label.
        labelled = {_pair(link) for link in gold.links}
        added = [x for x in found.links if x.label in recalled and _pair(x) not in labelled]
        gold = gold._replace(
            links=(*gold.links, *added),
            annotated_labels=None if labels is None else tuple(sorted(kept.union(labels))),
        )
        write_annotation(example.reference, gold)


def earlier_docs(path: Path, kept: set[str], nlp: Language, new: Sequence[Doc]) -> list[Doc]:
    """A sample of the texts that the base was trained on, annotated for the kept labels only."""
    if not path.exists():
        print(f"There is no {path} to rehearse, so they last only if your texts show them.")
        return []
    print(f"Rehearsing them on texts from {path}.")
    texts = {doc.text for doc in new}
    docs = [doc for doc in load_docs(path, nlp)[0] if doc.text not in texts]
    docs = random.Random(0).sample(docs, min(len(docs), max(len(new), MIN_EARLIER_DOCS)))
    score_only(docs, kept)
    return docs


def score_only(docs: Iterable[Doc], labels: Collection[str]) -> None:
    """Have training and scoring ignore every other label in these Docs."""
    for doc in docs:
        gold = annotation_of(doc)
        covered = labels if gold.annotated_labels is None else gold.annotated_labels
        gold = gold._replace(
            links=tuple(link for link in gold.links if link.label in labels),
            annotated_labels=tuple(sorted(set(labels).intersection(covered))),
        )
        write_annotation(doc, gold)


def _pair(link: Link) -> frozenset[tuple[int, int]]:
    return frozenset((link.source[:2], link.target[:2]))
