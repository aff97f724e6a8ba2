"""`Relation` and `doc._.relations`: the view that users have of a Doc's annotation."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

from spacy.tokens import Doc, Span, Token

from .annotation import (
    DEFAULT_EXTENSION,
    Annotation,
    Key,
    Link,
    Mention,
    read_annotation,
    write_annotation,
)


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    """A labelled, directed link between two spans of one Doc. Compares and hashes by `key`."""

    source: Span
    label: str
    target: Span
    _: KW_ONLY
    score: float = 1.0
    indicator: Token | None = None

    def __post_init__(self) -> None:
        for role, span in (("source", self.source), ("target", self.target)):
            if not isinstance(span, Span):
                raise TypeError(f"A relation's {role} must be a Span, not {type(span).__name__}.")
            if not len(span):
                raise ValueError(f"A relation's {role} must hold at least one token.")
        if self.source.doc is not self.target.doc:
            raise ValueError("A relation's source and target must be spans of the same Doc.")
        if not isinstance(self.label, str) or not self.label:
            raise ValueError(f"A relation's label must be a non-empty string, not {self.label!r}.")

    @classmethod
    def from_link(cls, doc: Doc, link: Link) -> "Relation":
        """The spans cover whole tokens, while `key` keeps the link's exact offsets."""
        at = link.indicator
        relation = cls(
            covering_span(doc, link.source),
            link.label,
            covering_span(doc, link.target),
            score=link.score,
            indicator=None if at is None else covering_span(doc, Mention(at, at + 1))[0],
        )
        vars(relation)["link"] = link
        return relation

    @cached_property
    def link(self) -> Link:
        """This relation as character offsets."""
        indicator = None if self.indicator is None else self.indicator.idx
        source, target = mention_of(self.source), mention_of(self.target)
        return Link(source, self.label, target, float(self.score), indicator)

    @property
    def key(self) -> Key:
        """Source start and end, target start and end (in characters), and the label."""
        return self.link.key

    def to_dict(self) -> dict[str, Any]:
        """This relation as it stands in the JSON lines format."""
        return {
            "source": _span_dict(self.source, self.link.source),
            "label": self.label,
            "target": _span_dict(self.target, self.link.target),
            "score": self.link.score,
        }

    def __eq__(self, other: object) -> bool:
        return self.key == other.key if isinstance(other, Relation) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        source, target = self.source.text, self.target.text
        return f"Relation({source!r}, {self.label!r}, {target!r}, score={self.score:.2f})"


def get_relations(doc: Doc, *, extension: str | None = None) -> tuple[Relation, ...] | None:
    """The Doc's relations sorted by `key`, or None if it was never annotated."""
    annotation = read_annotation(doc, extension)
    if annotation is None:
        return None
    return tuple(Relation.from_link(doc, link) for link in annotation.links)


def set_relations(
    doc: Doc,
    relations: Iterable[Relation] | None,
    *,
    annotated_labels: Iterable[str] | None = None,
    extension: str = DEFAULT_EXTENSION,
) -> None:
    """Replace the Doc's relations. None makes the Doc unannotated.

    annotated_labels: Only these labels were looked for; training and scoring ignore the others.
    """
    if relations is None:
        write_annotation(doc, None, extension)
        return
    relations = list(relations)
    for relation in relations:
        if not isinstance(relation, Relation):
            raise TypeError(f"Expected Relation objects, not {type(relation).__name__}.")
    other_docs = {relation.source.doc for relation in relations} - {doc}
    if any(other.text != doc.text for other in other_docs):
        raise ValueError("A relation's spans belong to a Doc with a different text.")
    if isinstance(annotated_labels, str):
        raise TypeError("annotated_labels must be a list of labels, not one string.")
    annotation = (read_annotation(doc, extension) or Annotation())._replace(
        links=tuple(relation.link for relation in relations),
        annotated_labels=None if annotated_labels is None else tuple(sorted(annotated_labels)),
    )
    write_annotation(doc, annotation, extension)


def register_extension(name: str) -> None:
    """Make `doc._.<name>` a view of the relations stored under that name."""
    if not Doc.has_extension(name):
        getter = partial(get_relations, extension=name)
        Doc.set_extension(name, getter=getter, setter=partial(set_relations, extension=name))
    elif getattr(Doc.get_extension(name)[2], "func", None) is not get_relations:
        raise ValueError(
            f"Other code has already registered doc._.{name}. Choose a free name: "
            'nlp.add_pipe("hrl_relations", config={"extension": "hrl"}).'
        )


def mention_of(span: Span) -> Mention:
    return Mention(span.start_char, span.end_char, span.label_, span.kb_id_)


def covering_span(doc: Doc, mention: Mention) -> Span:
    """The tokens that a mention touches."""
    span = doc.char_span(
        mention.start, mention.end, mention.label, mention.kb_id, alignment_mode="expand"
    )
    if span is None or not len(span):
        raise ValueError(f"Characters {mention.start} to {mention.end} hold no token of the Doc.")
    return span


def _span_dict(span: Span, mention: Mention) -> dict[str, Any]:
    text = span.text[mention.start - span.start_char : mention.end - span.start_char]
    fields = {"start": mention.start, "end": mention.end, "label": mention.label, "text": text}
    return fields | {"kb_id": mention.kb_id} if mention.kb_id else fields
