"""How relations are stored on a Doc: plain rows of character offsets.

Spans would not survive `to_bytes`, pickling or retokenising, and offsets do.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from spacy.tokens import Doc

FORMAT_VERSION = 1
DEFAULT_EXTENSION = "relations"
_STORAGE_KEY = "spacy_hrl"

Key = tuple[int, int, int, int, str]


class Mention(NamedTuple):
    """Characters `start` to `end` (exclusive) of a text, with their entity type."""

    start: int
    end: int
    label: str = ""
    kb_id: str = ""


class Link(NamedTuple):
    """A relation with no reference to a Doc. `indicator` is a character offset."""

    source: Mention
    label: str
    target: Mention
    score: float = 1.0
    indicator: int | None = None

    @property
    def key(self) -> Key:
        return (self.source.start, self.source.end, self.target.start, self.target.end, self.label)


class Annotation(NamedTuple):
    """Everything known about the relations of one text.

    entities: Known entities, whether or not they are arguments. They may overlap.
    annotated_labels: The labels that were looked for, or None for all.
    symmetric: The labels whose direction means nothing.
    """

    links: tuple[Link, ...] = ()
    entities: tuple[Mention, ...] = ()
    annotated_labels: tuple[str, ...] | None = None
    symmetric: tuple[str, ...] = ()

    @property
    def mentions(self) -> list[Mention]:
        """Every link's arguments and then the entities, with repeats."""
        arguments = [end for link in self.links for end in (link.source, link.target)]
        return [*arguments, *self.entities]


def text_length(doc: Doc) -> int:
    """`len(doc.text)`, without building the text."""
    if not len(doc):
        return 0
    last = doc[-1]
    return last.idx + len(last.text_with_ws)


def merge_links(links: Iterable[Link]) -> tuple[Link, ...]:
    """Sort by key, keeping the highest-scoring link of each key."""
    best: dict[Key, Link] = {}
    for link in links:
        if link.score > best.setdefault(link.key, link).score:
            best[link.key] = link
    return tuple(best[key] for key in sorted(best))


def write_annotation(
    doc: Doc, annotation: Annotation | None, extension: str = DEFAULT_EXTENSION
) -> None:
    """Store an annotation on the Doc. None makes the Doc unannotated."""
    layers = {name: layer for name, layer in _layers(doc).items() if name != extension}
    if annotation is not None:
        layers[extension] = {
            "links": [
                (tuple(link.source), link.label, tuple(link.target), link.score, link.indicator)
                for link in merge_links(annotation.links)
            ],
            "entities": [tuple(entity) for entity in annotation.entities],
            "annotated_labels": annotation.annotated_labels,
            "symmetric": annotation.symmetric,
        }
    doc.user_data[_STORAGE_KEY] = {
        "format_version": FORMAT_VERSION,
        "text_length": text_length(doc),
        "layers": layers,
    }


def read_annotation(doc: Doc, extension: str | None = None) -> Annotation | None:
    """The annotation stored under `extension`, or None if there is none.

    With no name given, this is the one under "relations", or else the Doc's only one.
    """
    layers = _layers(doc)
    if extension is None:
        extension = next(iter(layers)) if len(layers) == 1 else DEFAULT_EXTENSION
    if extension not in layers:
        return None
    layer = layers[extension]
    labels = layer["annotated_labels"]
    return Annotation(
        links=tuple(
            Link(Mention(*source), label, Mention(*target), score, indicator)
            for source, label, target, score, indicator in layer["links"]
        ),
        entities=tuple(Mention(*entity) for entity in layer["entities"]),
        annotated_labels=None if labels is None else tuple(labels),
        symmetric=tuple(layer["symmetric"]),
    )


def read_gold(doc: Doc, extension: str = DEFAULT_EXTENSION) -> Annotation | None:
    """The gold for a component: under its own extension, or else where converters put it."""
    return read_annotation(doc, extension) or read_annotation(doc, DEFAULT_EXTENSION)


def _layers(doc: Doc) -> dict[str, Any]:
    stored = doc.user_data.get(_STORAGE_KEY)
    if stored is None:
        return {}
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"This Doc's relations are in format {stored['format_version']}, and this release "
            f"of spacy_hrl reads up to format {FORMAT_VERSION}. Upgrade spacy_hrl."
        )
    # Span.as_doc(copy_user_data=True) hands on offsets that belong to another text.
    return stored["layers"] if stored["text_length"] == text_length(doc) else {}
