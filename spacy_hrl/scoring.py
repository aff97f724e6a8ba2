"""Scoring predicted relations against gold, by five rules, on character offsets."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from wasabi import table

from .annotation import (
    DEFAULT_EXTENSION,
    Annotation,
    Link,
    Mention,
    merge_links,
    read_annotation,
    read_gold,
)

THRESHOLD_GRID = tuple(step / 20 for step in range(1, 20))
LOWEST_THRESHOLD = THRESHOLD_GRID[0]


@dataclass(frozen=True)
class Comparison:
    """The gold and the predicted links of one text. Symmetric links point left to right."""

    text: str
    token_starts: Sequence[int]
    symmetric: frozenset[str]
    gold: tuple[Link, ...]
    predicted: tuple[Link, ...]

    def above(self, threshold: float) -> "Comparison":
        kept = tuple(link for link in self.predicted if link.score >= threshold)
        return replace(self, predicted=kept)

    def strings(self, link: Link) -> tuple[str, ...]:
        pair = [self.text[mention.start : mention.end] for mention in (link.source, link.target)]
        return tuple(sorted(pair) if link.label in self.symmetric else pair)

    def first_token(self, mention: Mention) -> int:
        return bisect_right(self.token_starts, mention.start) - 1


# What each rule sees of a text's links. A list counts repeats, and a set merges them.
RULES: dict[str, Callable[[Comparison, Iterable[Link]], Iterable[Hashable]]] = {
    "rel": lambda _, links: [link.key for link in links],
    "rel_strict": lambda _, links: [
        (link.key, link.source.label, link.target.label) for link in links
    ],
    "rel_text": lambda text, links: {(link.label, text.strings(link)) for link in links},
    "rel_first_token": lambda text, links: [
        (link.label, text.first_token(link.source), text.first_token(link.target)) for link in links
    ],
    "rel_label": lambda _, links: [link.label for link in links],
}


def score_relations(
    examples: Iterable[Example],
    *,
    symmetric: Iterable[str] = (),
    extension: str = DEFAULT_EXTENSION,
    **kwargs: Any,
) -> dict[str, Any]:
    """Micro-averaged `_p`, `_r` and `_f` by each rule, and `rel_per_type`.

    Unannotated references are skipped. If all are unannotated, every score is None.
    """
    return score_comparisons(compare(examples, symmetric=symmetric, extension=extension))


def compare(
    examples: Iterable[Example],
    *,
    symmetric: Iterable[str] = (),
    extension: str = DEFAULT_EXTENSION,
) -> list[Comparison]:
    """One Comparison for each annotated reference, holding only the labels looked for in it."""
    always_symmetric = frozenset(symmetric)
    comparisons = []
    for example in examples:
        gold = read_gold(example.reference, extension)
        if gold is None:
            continue
        text = example.reference.text
        if example.predicted.text.rstrip() != text.rstrip():
            raise ValueError(
                "Relations are scored by character offsets, so the predicted Doc must have the "
                f"reference's text, but {text[:60]!r} became {example.predicted.text[:60]!r}."
            )
        predicted = read_annotation(example.predicted, extension) or Annotation()
        undirected = always_symmetric.union(gold.symmetric, predicted.symmetric)
        comparisons.append(
            Comparison(
                text=text,
                token_starts=example.reference.to_array("IDX").tolist(),
                symmetric=undirected,
                gold=_normalise(gold.links, gold.annotated_labels, undirected),
                predicted=_normalise(predicted.links, gold.annotated_labels, undirected),
            )
        )
    return comparisons


def score_comparisons(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for rule in RULES:
        for name, value in count_matches(comparisons, rule).to_dict().items():
            scores[f"{rule}_{name}"] = value
    scores["rel_per_type"] = _score_labels(comparisons)
    return scores if comparisons else dict.fromkeys(scores)


def count_matches(comparisons: Iterable[Comparison], rule: str) -> PRFScore:
    view = RULES[rule]
    counts = PRFScore()
    for comparison in comparisons:
        gold = Counter(view(comparison, comparison.gold))
        predicted = Counter(view(comparison, comparison.predicted))
        right = (gold & predicted).total()
        counts += PRFScore(tp=right, fp=predicted.total() - right, fn=gold.total() - right)
    return counts


def choose_threshold(
    examples: Iterable[Example],
    *,
    symmetric: Iterable[str] = (),
    extension: str = DEFAULT_EXTENSION,
    rule: str = "rel",
) -> float:
    """The best threshold for F1, from predictions that were made at `LOWEST_THRESHOLD`."""
    return best_threshold(compare(examples, symmetric=symmetric, extension=extension), rule)


def best_threshold(comparisons: Sequence[Comparison], rule: str = "rel") -> float:
    """Search 0.05 to 0.95 in steps of 0.05. Ties go to the threshold nearest 0.5.

    A threshold's F1 is averaged with its two neighbours' (its own counts twice), so that a
    plateau beats a spike that a small dev set produced by chance.
    """
    if not comparisons:
        raise ValueError("Choosing a threshold needs at least one text with annotated relations.")
    f1 = [
        count_matches((comparison.above(threshold) for comparison in comparisons), rule).fscore
        for threshold in THRESHOLD_GRID
    ]
    padded = [f1[0], *f1, f1[-1]]
    smoothed = {
        threshold: round(mean([*padded[i : i + 3], f1[i]]), 9)
        for i, threshold in enumerate(THRESHOLD_GRID)
    }
    return max(smoothed, key=lambda threshold: (smoothed[threshold], -abs(threshold - 0.5)))


def print_label_table(scores: Mapping[str, Any]) -> None:
    """Print the `rel_per_type` of some scores, the commonest label first."""
    per_type = sorted((scores["rel_per_type"] or {}).items(), key=lambda item: -item[1]["n_gold"])
    rows = [
        (label, row["n_gold"], row["n_predicted"], *(percent(row[name]) for name in "prf"))
        for label, row in per_type
    ]
    print_table(("Label", "Gold", "Predicted", "P", "R", "F"), rows)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        aligns: Any = ["l", *"r" * (len(header) - 1)]
        print(table(rows, header=header, divider=True, aligns=aligns, max_col=80), end="")


def percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.1f}"


def _normalise(
    links: Iterable[Link], labels: Sequence[str] | None, symmetric: frozenset[str]
) -> tuple[Link, ...]:
    return merge_links(
        link._replace(source=link.target, target=link.source)
        if link.label in symmetric and link.target < link.source
        else link
        for link in links
        if labels is None or link.label in labels
    )


def _score_labels(comparisons: Iterable[Comparison]) -> dict[str, dict[str, float]]:
    gold: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for comparison in comparisons:
        keys = {link.key for link in comparison.gold}
        gold.update(link.label for link in comparison.gold)
        predicted.update(link.label for link in comparison.predicted)
        right.update(link.label for link in comparison.predicted if link.key in keys)
    per_type = {}
    for label in sorted(gold | predicted):
        tp = right[label]
        counts = PRFScore(tp=tp, fp=predicted[label] - tp, fn=gold[label] - tp)
        per_type[label] = counts.to_dict() | {
            "n_gold": gold[label],
            "n_predicted": predicted[label],
        }
    return per_type
