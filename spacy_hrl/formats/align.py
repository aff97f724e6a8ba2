"""From a record to an annotated Doc, accounting for everything that is not kept."""

import re

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

from ..annotation import Annotation, Key, Link, Mention, write_annotation
from ..relations import covering_span
from .jsonl import set_fields
from .names import Names, Offsets, closest_pair
from .offsets import Unusable, check_offsets, choose_scale
from .record import RawRelation, RawSpan, Record
from .report import Dropped, Report, excerpt

_MEANS_NONE = re.compile(r"no[-_ ]?rel(ation)?|none|n/?a", re.IGNORECASE)


def make_doc(record: Record, nlp: Language, report: Report) -> Doc | None:
    """The record as a Doc, or None if it is skipped."""
    relations = record.relations or ()
    report.records_read += 1
    report.relations_read += len(relations)
    if record.skip:
        report.skipped.append(Dropped(record.place, excerpt(record.text), record.skip, True))
        report.dropped += [_dropped(record, relation, record.skip, True) for relation in relations]
        return None
    report.records_kept += 1
    if record.note:
        report.notes.append(f"{record.place}: {record.note}")
    doc = _tokenize(record, nlp) if record.doc is None else record.doc
    aligner = _Aligner(record, doc, report)
    entities, links = aligner.entities(), aligner.links()
    if record.doc is None and record.entities is not None:
        _set_ents(doc, entities)
    if record.fields:
        set_fields(doc, record.fields)
    if record.relations is None:
        report.unannotated += 1
        return doc
    report.without_relations += not links
    listed = {entity[:2] for entity in entities}
    arguments = {mention for link in links for mention in (link.source, link.target)}
    entities += [argument for argument in arguments if argument[:2] not in listed]
    labels = None if record.annotated_labels is None else tuple(record.annotated_labels)
    symmetric = tuple(sorted(set(record.symmetric)))
    write_annotation(doc, Annotation(links, tuple(sorted(set(entities))), labels, symmetric))
    report.symmetric.update(symmetric)
    return doc


class _Aligner:
    def __init__(self, record: Record, doc: Doc, report: Report) -> None:
        self._record = record
        self._report = report
        self._edges = {edge for token in doc for edge in (token.idx, token.idx + len(token))}
        self._scale = choose_scale(record)
        names = [span.text for span in record.spans if span.text is not None and _is_name(span)]
        self._names = Names(record.text, self._edges, names)

    def entities(self) -> list[Mention]:
        entities = []
        for span in dict.fromkeys(self._record.entities or ()):
            try:
                entities += [Mention(*at, span.label, span.kb_id) for at in self._places(span)]
            except Unusable as reason:
                item = f"{span.label} {_describe(span, self._record)}".strip()
                self._report.dropped_entities.append(Dropped(self._record.place, item, str(reason)))
        return entities

    def links(self) -> tuple[Link, ...]:
        links: dict[Key, Link] = {}
        dropped = self._report.dropped
        for relation in self._record.relations or ():
            if relation.skip or _MEANS_NONE.fullmatch(relation.label.strip()):
                why = relation.skip or "the label means no relation"
                dropped.append(_dropped(self._record, relation, why, True))
                continue
            try:
                link = self._link(relation)
            except Unusable as reason:
                dropped.append(_dropped(self._record, relation, str(reason), False))
                continue
            if link.key in links:
                dropped.append(_dropped(self._record, relation, "duplicate", True))
                continue
            links[link.key] = link
            self._report.labels[link.label] += 1
            self._report.inside_token += not self._edges.issuperset(link.key[:4])
        return tuple(links.values())

    def _link(self, relation: RawRelation) -> Link:
        source, label, target = relation.source, relation.label.strip(), relation.target
        needed = 2 if source.text == target.text else 1
        at_source, at_target = closest_pair(*(self._places(s, needed) for s in (source, target)))
        if not label:
            raise Unusable("it has no label")
        return Link(
            Mention(*at_source, source.label, source.kb_id),
            label,
            Mention(*at_target, target.label, target.kb_id),
            relation.score,
            relation.indicator,
        )

    def _places(self, span: RawSpan, at_least: int = 1) -> list[Offsets]:
        if span.problem:
            raise Unusable(span.problem)
        if span.text is None or not _is_name(span):
            return [check_offsets(span, self._record.text, self._scale)]
        if places := self._names.find(span.text, at_least=at_least):
            return places
        raise Unusable(f"{excerpt(span.text)} is not in the text")


def _is_name(span: RawSpan) -> bool:
    return span.start is None and span.end is None


def _tokenize(record: Record, nlp: Language) -> Doc:
    if len(record.text) > nlp.max_length:
        cause = f"the text is over the limit of {nlp.max_length:,} characters. Split it."
        raise ValueError(f"{record.place}: {cause}")
    try:
        doc = nlp.make_doc(record.text)
    except UnicodeEncodeError:
        cause = "the text holds half of a surrogate pair, such as an emoji that was cut in two."
        raise ValueError(f"{record.place}: {cause}") from None
    if doc.text != record.text:
        raise ValueError(f"{record.place}: the tokenizer changes the text, so offsets would shift.")
    return doc


def _set_ents(doc: Doc, entities: list[Mention]) -> None:
    """Gold for an entity recognizer. Untyped entities would teach it that they are none."""
    if all(entity.label for entity in entities):
        doc.set_ents(filter_spans(covering_span(doc, entity) for entity in entities))


def _dropped(record: Record, relation: RawRelation, reason: str, routine: bool) -> Dropped:
    source, target = (_describe(span, record) for span in (relation.source, relation.target))
    item = f"{source} -{relation.label}-> {target}"
    return Dropped(relation.place or record.place, item, reason, routine)


def _describe(span: RawSpan, record: Record) -> str:
    if span.text is not None:
        return excerpt(span.text)
    return "?" if _is_name(span) else excerpt(record.text[span.start : span.end])
