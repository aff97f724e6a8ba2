"""Relation extraction for spaCy by hierarchical reinforcement learning."""

from .relations import Relation, get_relations, set_relations

__all__ = ["Relation", "get_relations", "set_relations"]
