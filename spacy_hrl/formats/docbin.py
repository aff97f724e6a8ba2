"""`.spacy` files: our own, and those made for spaCy's rel_component tutorial."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..annotation import Annotation, read_annotation
from ..relations import mention_of
from .files import FormatError, locate
from .record import RawRelation, RawSpan, Record, look_up

# Where spaCy keeps the value of `doc._.rel`, whether or not the extension is registered.
_TUTORIAL_KEY = ("._.", "rel", None, None)
_TUTORIAL_THRESHOLD = 0.5


def read(path: Path, vocab: Vocab) -> Iterator[Record]:
    data = path.read_bytes()
    try:
        docs = list(DocBin(store_user_data=True).from_bytes(data).get_docs(vocab))
    except (ValueError, KeyError, TypeError):
        raise FormatError(path, None, "this is not a DocBin, or it is damaged.") from None
    for number, doc in enumerate(docs, 1):
        record = Record(doc.text, place=locate(path, f"Doc {number}"), doc=doc)
        record.entities = [RawSpan(*mention_of(entity)) for entity in doc.ents]
        if (annotation := read_annotation(doc)) is not None:
            _add_annotation(record, annotation)
        elif isinstance(doc.user_data.get(_TUTORIAL_KEY), dict):
            record.relations = _tutorial_relations(doc)
        yield record


def write(docs: Iterable[Doc], path: Path) -> None:
    DocBin(docs=docs, store_user_data=True).to_disk(path)


def _add_annotation(record: Record, annotation: Annotation) -> None:
    record.relations = [
        RawRelation(RawSpan(*source), label, RawSpan(*target), score, indicator)
        for source, label, target, score, indicator in annotation.links
    ]
    record.entities = [RawSpan(*entity) for entity in annotation.entities] or record.entities
    record.annotated_labels = annotation.annotated_labels
    record.symmetric = annotation.symmetric


def _tutorial_relations(doc: Doc) -> list[RawRelation]:
    """`doc._.rel` maps the first tokens of two entities to a score for each label."""
    entities = {entity.start: RawSpan(*mention_of(entity)) for entity in doc.ents}
    return [
        RawRelation(look_up(entities, source), label, look_up(entities, target))
        for (source, target), scores in doc.user_data[_TUTORIAL_KEY].items()
        for label, score in scores.items()
        if score >= _TUTORIAL_THRESHOLD
    ]
