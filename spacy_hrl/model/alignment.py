"""Annotations to the agent's terms (words within a segment), and extractions back."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ..agent.entity_types import Extraction
from ..agent.episodes import Bounds, Gold, Triple
from ..annotation import Annotation, Link, Mention
from .segments import Segments


def place_mentions(
    segments: Segments, doc: int, mentions: Iterable[Mention]
) -> dict[int, dict[Bounds, Mention]]:
    """For each segment of a Doc, the mentions that it holds whole. The first with a type wins."""
    placed: dict[int, dict[Bounds, Mention]] = {i: {} for i in segments.of_doc(doc)}
    for mention in mentions:
        words = segments.words(doc, mention)
        for i in segments.holding(*words) if words[0] < words[1] else ():
            bounds = _within(segments, i, words)
            if bounds not in placed[i] or not placed[i][bounds].label:
                placed[i][bounds] = mention
    return placed


def place_link(
    segments: Segments, doc: int, link: Link, symmetric: frozenset[str]
) -> dict[int, Triple]:
    """A link as a triple in each segment that holds it."""
    source, target = segments.words(doc, link.source), segments.words(doc, link.target)
    if source[0] >= source[1] or target[0] >= target[1]:
        return {}
    return {
        i: Triple(_within(segments, i, source), link.label, _within(segments, i, target)).canonical(
            symmetric
        )
        for i in segments.holding(*extent(source, target))
    }


def place_gold(
    segments: Segments, annotations: Sequence[Annotation | None], symmetric: frozenset[str]
) -> dict[int, Gold]:
    """The gold of every segment of the annotated Docs."""
    golds = {}
    for doc, annotation in enumerate(annotations):
        if annotation is None:
            continue
        labels = annotation.annotated_labels
        covered = None if labels is None else frozenset(labels)
        entities = place_mentions(segments, doc, annotation.mentions)
        triples: dict[int, set[Triple]] = {i: set() for i in entities}
        for link in annotation.links:
            if covered is None or link.label in covered:
                for i, triple in place_link(segments, doc, link, symmetric).items():
                    triples[i].add(triple)
        for i, mentions in entities.items():
            types = {bounds: mention.label for bounds, mention in mentions.items()}
            golds[i] = Gold(tuple(sorted(triples[i])), types, covered)
    return golds


def to_links(
    segments: Segments,
    i: int,
    extractions: Iterable[Extraction],
    given: Mapping[Bounds, Mention] | None,
    calibrate: Callable[[float], float],
) -> list[Link]:
    """Segment i's extractions as links. Where windows overlap, only one speaks for a relation."""
    offset = segments.bounds[i][0]

    def mention(bounds: Bounds, entity_type: str) -> Mention:
        if given is not None:
            return given[bounds]
        first, last = offset + bounds[0], offset + bounds[1] - 1
        return Mention(segments.starts[first], segments.ends[last], entity_type)

    links = []
    for (source, label, target), score, indicator, source_type, target_type in extractions:
        start, end = extent(source, target)
        if segments.owner(offset + start, offset + end) == i:
            ends = mention(source, source_type), mention(target, target_type)
            at = segments.starts[offset + indicator]
            links.append(Link(ends[0], label, ends[1], calibrate(score), at))
    return links


def extent(one: Bounds, other: Bounds) -> Bounds:
    return min(one[0], other[0]), max(one[1], other[1])


def _within(segments: Segments, i: int, words: Bounds) -> Bounds:
    offset = segments.bounds[i][0]
    return words[0] - offset, words[1] - offset
