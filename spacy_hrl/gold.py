"""Training data as the model will see it: what it holds, and how much of it is within reach."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy
from spacy.training import Example
from spacy.util import minibatch

from .agent.episodes import Gold, Triple
from .agent.policy import Policy
from .annotation import Annotation, read_gold, text_length
from .model.alignment import place_gold, place_link
from .model.segments import Segmenter, Segments
from .relations import mention_of


def gold_of(example: Example, extension: str) -> Annotation | None:
    """The reference's annotation. Where it lists no entities, `doc.ents` are the entities."""
    reference, predicted = example.reference, example.predicted
    annotation = read_gold(reference, extension)
    if annotation is None:
        return None
    if text_length(reference) != text_length(predicted) and (
        reference.text.rstrip() != predicted.text.rstrip()
    ):
        raise ValueError(
            "Relations are aligned by character offsets, so an Example's two Docs must have the "
            f"same text: {reference.text[:60]!r} and {predicted.text[:60]!r} differ."
        )
    if annotation.entities:
        return annotation
    return annotation._replace(entities=tuple(map(mention_of, reference.ents)))


@dataclass
class Survey:
    """gold, lengths: One for each segment of the annotated Docs.

    placements: For each relation, its triple in each segment that holds it.
    """

    n_docs: int = 0
    words: Counter[str] = field(default_factory=Counter)
    gold: list[Gold] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    placements: list[dict[int, Triple]] = field(default_factory=list)

    @property
    def n_relations(self) -> int:
        return len(self.placements)

    def require_relations(self) -> None:
        if not self.n_docs:
            raise ValueError(
                "No Doc in the training data is annotated with relations. Set them with "
                "spacy_hrl.set_relations and save with DocBin(store_user_data=True), or use "
                "`spacy-hrl convert`. The corpus settings max_length, gold_preproc and "
                "augmenter drop relations."
            )
        if not self.n_relations:
            raise ValueError("The training data is annotated, but holds no relation to learn.")
        if not any(self.placements):
            raise ValueError(
                "Every training relation crosses segments. Set the component's segmenter to "
                "spacy_hrl.windows.v1."
            )


def survey(
    examples: Iterable[Example], segmenter: Segmenter, symmetric: frozenset[str], extension: str
) -> Survey:
    result = Survey()
    for batch in minibatch(examples, 1000):
        annotations = [gold_of(example, extension) for example in batch]
        segments = Segments([example.predicted for example in batch], segmenter)
        strings = batch[0].predicted.vocab.strings
        orths, counts = numpy.unique(segments.orths, return_counts=True)
        result.words.update(
            dict(zip(map(strings.__getitem__, orths), counts.tolist(), strict=True))
        )
        numbers = {}
        for i, gold in place_gold(segments, annotations, symmetric).items():
            numbers[i] = len(result.gold)
            result.gold.append(gold)
            result.lengths.append(segments.bounds[i][1] - segments.bounds[i][0])
        for doc, annotation in enumerate(annotations):
            if annotation is None:
                continue
            result.n_docs += 1
            for link in annotation.links:
                if annotation.annotated_labels is None or link.label in annotation.annotated_labels:
                    placed = place_link(segments, doc, link, symmetric)
                    result.placements.append({numbers[i]: t for i, t in placed.items()})
    return result


def count_reachable(data: Survey, policy: Policy) -> int:
    """How many relations the policy's oracle can produce, in some segment."""
    reached = [
        set(policy.reachable(gold.relations, length))
        for gold, length in zip(data.gold, data.lengths, strict=True)
    ]
    return sum(any(t in reached[i] for i, t in placed.items()) for placed in data.placements)
