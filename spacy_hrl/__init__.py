"""Relation extraction for spaCy by hierarchical reinforcement learning."""

from .export.graph import to_networkx
from .export.html import render
from .relations import Relation, get_relations, set_relations

__all__ = ["Relation", "get_relations", "render", "set_relations", "to_networkx"]
