"""What a model knows how to say: relation labels, entity types, and which go together."""

from collections.abc import Iterable
from dataclasses import dataclass

from .episodes import Gold

Signature = tuple[str, str, str]  # source type, label, target type


@dataclass(frozen=True)
class Schema:
    """Only ever grows at the end, so that learned weights keep their meaning."""

    labels: tuple[str, ...] = ()
    entity_types: tuple[str, ...] = ()
    signatures: tuple[Signature, ...] = ()

    def with_labels(self, labels: Iterable[str]) -> "Schema":
        return Schema(_extend(self.labels, labels), self.entity_types, self.signatures)

    def with_gold(self, golds: Iterable[Gold], symmetric: frozenset[str]) -> "Schema":
        types: set[str] = set()
        signatures: set[Signature] = set()
        for gold in golds:
            types.update(gold.entities.values())
            for source, label, target in gold.relations:
                signature = (gold.entities[source], label, gold.entities[target])
                signatures.add(signature)
                if label in symmetric:
                    signatures.add(signature[::-1])
        return Schema(
            _extend(self.labels, (label for _, label, _ in signatures)),
            _extend(self.entity_types, types),
            _extend(self.signatures, signatures),
        )


def _extend(known: tuple, seen: Iterable) -> tuple:
    return (*known, *sorted(set(seen).difference(known)))
