"""Writing edges as GraphML and as Turtle."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any, TextIO
from urllib.parse import quote

from . import require
from .graph import Edge, Node, build_graph

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BASE = "urn:spacy-hrl:"
_PREFIXES = f"""\
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix hrl: <{_BASE}> .
"""


def write_graphml(texts: Iterable[list[Edge]], file: TextIO) -> None:
    networkx = require("networkx")
    graph = build_graph(
        Edge(
            Node(*map(_xml_safe, source)),
            Node(*map(_xml_safe, target)),
            # `key` becomes the edge's id, which other programs need to be unique in the file.
            {name: _xml_safe(value) for name, value in attributes.items()} | {"key": f"e{number}"},
        )
        for number, (source, target, attributes) in enumerate(chain.from_iterable(texts))
    )
    file.flush()
    networkx.write_graphml_xml(graph, file.buffer)


def write_turtle(texts: Iterable[list[Edge]], file: TextIO) -> None:
    """Each relation as a triple, and its evidence on an `rdf:Statement` about that triple."""
    file.write(_PREFIXES)
    for edges in texts:
        for node in dict.fromkeys(node for edge in edges for node in edge[:2]):
            kind = f" ; a {_iri('type', node.type)}" if node.type else ""
            file.write(f"\n{_node_iri(node)} rdfs:label {_literal(node.name)}{kind} .")
        for source, target, attributes in edges:
            triple = _node_iri(source), _iri("relation", attributes["label"]), _node_iri(target)
            properties = [
                *map(
                    " ".join,
                    zip(("rdf:subject", "rdf:predicate", "rdf:object"), triple, strict=True),
                ),
                *(f"hrl:{name} {_literal(value)}" for name, value in attributes.items()),
            ]
            file.write(f"\n{' '.join(triple)} .\n[] a rdf:Statement")
            file.writelines(f" ;\n    {line}" for line in properties)
            file.write(" .\n")


def _xml_safe(value: Any) -> Any:
    """XML cannot hold most control characters in any form: write their pictures, such as ␛."""
    if not isinstance(value, str):
        return value
    return _NOT_XML.sub(lambda match: chr(min(0x2400 + ord(match[0]), 0xFFFD)), value)


def _node_iri(node: Node) -> str:
    if node.kb_id.startswith(("http://", "https://")):
        return f"<{quote(node.kb_id, safe=':/?#@!$&()*+,;=%')}>"
    return _iri("entity", str(node.id))


def _iri(kind: str, name: str) -> str:
    return f"<{_BASE}{kind}:{quote(name, safe='')}>"


def _literal(value: str | float | bool) -> str:
    """JSON's strings, numbers and booleans are all valid Turtle."""
    return f"{value:.6e}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
