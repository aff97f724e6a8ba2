"""`.spacy` files: our own, and those made for spaCy's rel_component tutorial."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..annotation import Annotation, read_annotation
from ..relations import mention_of
from .record import RawRelation, RawSpan, Record
from .streams import FormatError, locate

# Where spaCy keeps the value of `doc._.rel`, whether or not the extension is registered.
_TUTORIAL_KEY: Any = ("._.", "rel", None, None)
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
            _add_tutorial_relations(record, doc)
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


def _add_tutorial_relations(record: Record, doc: Doc) -> None:
    """`doc._.rel` maps the first tokens of every two entities to a score for each label."""
    table = doc.user_data[_TUTORIAL_KEY]
    entities = {entity.start: RawSpan(*mention_of(entity)) for entity in doc.ents}
    numbers = sorted({number for pair in table for number in pair})
    # Numbers that came from another tokenizer drift, and then may hit the wrong entity.
    if strays := [number for number in numbers if number not in entities]:
        if len(numbers) == len(entities):
            entities = dict(zip(numbers, entities.values(), strict=True))
            record.note = "its token numbers do not fit its entities, so they are paired in order"
        else:
            problem = f"no entity starts at token {strays[0]}, so numbers from there on are unsure"
            entities |= {n: RawSpan(problem=problem) for n in numbers if n >= strays[0]}
    record.relations = [
        RawRelation(entities[source], label, entities[target])
        for (source, target), scores in table.items()
        for label, score in scores.items()
        if score >= _TUTORIAL_THRESHOLD
    ]
