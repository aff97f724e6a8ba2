"""Relations as a graph: mentions merge into nodes, and each edge keeps its evidence."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy.tokens import Doc, Span

from ..annotation import Annotation, Link, Mention
from ..relations import covering_span, mention_of
from . import annotated_docs, require
from .sentences import Sentences

if TYPE_CHECKING:
    import networkx

_PERSON_TYPES = {"person", "per", "peop", "people"}
_ENGLISH_PRONOUNS = frozenset(
    """i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves who whom whose
    which that this these those here there""".split()  # noqa: SIM905
)


class Node(NamedTuple):
    id: Hashable
    name: str
    type: str
    kb_id: str


class Edge(NamedTuple):
    source: Node
    target: Node
    attributes: dict[str, Any]


def to_networkx(
    docs: Doc | Iterable[Doc],
    *,
    key: Callable[[Span], Hashable] | None = None,
    extension: str | None = None,
) -> "networkx.MultiDiGraph":
    """A graph with one node an entity and one edge a relation (two if it is symmetric).

    key: Gives a mention's node, in place of the built-in rules.
    """
    return build_graph(
        edge
        for number, (doc, annotation) in enumerate(annotated_docs(docs, extension))
        for edge in find_edges(doc, annotation, place=number, doc_id=number, key=key)
    )


def build_graph(edges: Iterable[Edge]) -> "networkx.MultiDiGraph":
    graph = require("networkx").MultiDiGraph()
    for source, target, attributes in edges:
        for node in (source, target):
            graph.add_node(node.id)
            known = graph.nodes[node.id]
            known["name"] = max(known.get("name", ""), node.name, key=len)
            known["type"] = known.get("type") or node.type
            known["kb_id"] = known.get("kb_id") or node.kb_id
        graph.add_edge(source.id, target.id, **attributes)
    return graph


def find_edges(
    doc: Doc,
    annotation: Annotation,
    *,
    place: int | str,
    doc_id: int | str,
    key: Callable[[Span], Hashable] | None = None,
) -> Iterator[Edge]:
    """The edges of one Doc. Unlike `doc_id`, `place` must be unique: it keeps pronouns apart."""
    if not annotation.links:
        return
    sentences = Sentences(doc)
    nodes = _find_nodes(doc, sentences.text, annotation, place)
    if key is not None:
        nodes = {at: node._replace(id=key(covering_span(doc, at))) for at, node in nodes.items()}
    for link in _both_ways(annotation):
        attributes = {
            "label": link.label,
            "score": link.score,
            "symmetric": link.label in annotation.symmetric,
            "doc": doc_id,
            "source_start": link.source.start,
            "source_end": link.source.end,
            "target_start": link.target.start,
            "target_end": link.target.end,
            "sentence": sentences.around(link),
        }
        yield Edge(nodes[link.source], nodes[link.target], attributes)


def _both_ways(annotation: Annotation) -> Iterable[Link]:
    links = {link.key: link for link in annotation.links}
    for link in annotation.links:
        if link.label in annotation.symmetric:
            reverse = link._replace(source=link.target, target=link.source)
            links.setdefault(reverse.key, reverse)
    return links.values()


def _find_nodes(
    doc: Doc, text: str, annotation: Annotation, place: int | str
) -> dict[Mention, Node]:
    ents = {(ent.start_char, ent.end_char): mention_of(ent) for ent in doc.ents}
    named, pronouns = {}, {}
    for mention in dict.fromkeys([*annotation.mentions, *ents.values()]):
        name = unicodedata.normalize("NFC", " ".join(text[mention.start : mention.end].split()))
        ent = ents.get(mention[:2], mention)
        # spaCy's entity linker writes NIL on everything that it cannot identify.
        kb_id = next((id_ for id_ in (mention.kb_id, ent.kb_id) if id_ not in ("", "NIL")), "")
        node = Node(kb_id or name, name, mention.label or ent.label, kb_id)
        if not kb_id and _is_pronoun(covering_span(doc, mention)):
            pronouns[mention] = node._replace(id=f"{name}@{place}:{mention.start}")
        else:
            named[mention] = node

    linked: dict[str, dict[Hashable, Node]] = defaultdict(dict)
    for node in named.values():
        if node.kb_id:
            linked[node.name][node.id] = node
    named = {mention: _join(node, linked[node.name]) for mention, node in named.items()}

    people = [node for node in named.values() if node.type.lower() in _PERSON_TYPES]
    surnames = {ending for person in people for ending in _endings(person.name)}
    bearers: dict[str, dict[Hashable, Node]] = defaultdict(dict)
    for person in people:
        if person.name not in surnames:
            for ending in _endings(person.name):
                bearers[ending][person.id] = person
    for mention, node in named.items():
        if not node.type or node.type.lower() in _PERSON_TYPES:
            named[mention] = _join(node, bearers[node.name])
    return named | pronouns


def _join(node: Node, candidates: dict[Hashable, Node]) -> Node:
    """The one entity that a name can stand for, or the node itself if that is in doubt."""
    return next(iter(candidates.values())) if len(candidates) == 1 and not node.kb_id else node


def _endings(name: str) -> list[str]:
    words = name.split()
    return [" ".join(words[start:]) for start in range(1, len(words))]


def _is_pronoun(span: Span) -> bool:
    token = span[0]
    if len(span) > 1 or (token.is_upper and len(token) > 1):  # US, WHO
        return False
    # spaCy lists no pronouns by language, but every language's stop words hold them.
    listed = token.lower_ in _ENGLISH_PRONOUNS if span.doc.lang_ == "en" else token.is_stop
    return listed or token.pos_ == "PRON"
