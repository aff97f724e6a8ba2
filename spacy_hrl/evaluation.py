"""Running a pipeline on annotated texts, and breaking its scores down by kind of text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm

from .annotation import Annotation, Link, read_gold
from .calibration import LOWEST_FITTED_SCORE, Calibration, fit_calibration
from .component import RelationExtractor
from .export.sentences import Sentences
from .extractors import extractors_of
from .factory import FACTORY
from .formats import Report
from .relations import covering_span
from .scoring import Comparison, compare, score_comparisons

OVERLAP_KINDS = ("no_overlap", "shared_entity", "shared_pair")
SENTENCE_KINDS = (*(f"per_sentence_{n}" for n in range(5)), "per_sentence_5_or_more")
_GOLD_SPANS_KEY = "spacy_hrl_gold"


def find_extractor(nlp: Language, name: str | None = None) -> RelationExtractor:
    """The pipeline's `hrl_relations` component, whatever its name. Name one if it has several."""
    extractors = extractors_of(nlp)
    if not extractors:
        held = ", ".join(nlp.pipe_names) or "none"
        raise ValueError(f"The pipeline has no {FACTORY} component. Its components: {held}.")
    chosen = [pipe for n, pipe in extractors.items() if name in (None, n)]
    if len(chosen) != 1:
        raise ValueError(f"Choose a relation component with --component: {', '.join(extractors)}.")
    return chosen[0]


def predict(
    nlp: Language,
    extractor: RelationExtractor,
    references: Iterable[Doc],
    *,
    threshold: float,
    gold_entities: bool = False,
) -> list[Example]:
    """Run the whole pipeline on the raw text of each annotated reference.

    gold_entities: The extractor chooses its arguments among the gold entities and arguments.
    """
    annotated = [(doc, gold) for doc in references if (gold := read_gold(doc, extractor.extension))]
    docs = (_input_doc(nlp, doc.text, gold if gold_entities else None) for doc, gold in annotated)
    settings = extractor.threshold, extractor.arguments
    extractor.threshold = threshold
    if gold_entities:
        extractor.arguments = f"spans:{_GOLD_SPANS_KEY}"
    try:
        predicted = tqdm(nlp.pipe(docs), total=len(annotated), leave=False, disable=None)
        return [Example(doc, pair[0]) for doc, pair in zip(predicted, annotated, strict=True)]
    finally:
        extractor.threshold, extractor.arguments = settings


def calibrate(nlp: Language, extractor: RelationExtractor, references: Iterable[Doc]) -> None:
    """Fit the extractor's scores to how often it is right on these held-out texts."""
    extractor.cfg["calibration"] = Calibration()
    examples = predict(nlp, extractor, references, threshold=LOWEST_FITTED_SCORE)
    extractor.cfg["calibration"] = fit_calibration(
        compare(examples, symmetric=extractor.symmetric, extension=extractor.extension)
    )


def score_in_detail(
    examples: Iterable[Example], extractor: RelationExtractor, threshold: float
) -> dict[str, Any]:
    """The scores of the predictions at or above `threshold`: in all, and for each kind of text."""
    texts = []
    groups: dict[str, list[Comparison]] = {kind: [] for kind in OVERLAP_KINDS + SENTENCE_KINDS}
    for example in examples:
        for found in compare(
            [example], symmetric=extractor.symmetric, extension=extractor.extension
        ):
            text = found.above(threshold)
            texts.append(text)
            groups[overlap_kind(text)].append(text)
            for sentence in _sentences(text, example.reference):
                groups[SENTENCE_KINDS[min(len(sentence.gold), 5)]].append(sentence)
    scores = {"threshold": threshold} | _count(texts) | score_comparisons(texts)
    for kind, group in groups.items():
        group_scores = _count(group) | score_comparisons(group)
        del group_scores["rel_per_type"]
        scores |= prefixed(kind, group_scores)
    return scores


def overlap_kind(text: Comparison) -> str:
    """Whether gold gives one ordered pair of strings two labels, or else reuses a string."""
    triples = {(link.label, text.strings(link)) for link in text.gold}
    pairs = Counter(pair for _, pair in triples)
    if len(pairs) < len(triples):
        return "shared_pair"
    uses = Counter(string for pair in pairs for string in set(pair))
    return "shared_entity" if len(uses) < uses.total() else "no_overlap"


def count_unusable(report: Report) -> int:
    """Gold relations that the reader could not place in their text, so that no score sees them."""
    return sum(not dropped.routine for dropped in report.dropped)


def prefixed(prefix: str, scores: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{key}": value for key, value in scores.items()}


def _input_doc(nlp: Language, text: str, gold: Annotation | None) -> Doc:
    doc = nlp.make_doc(text)
    if gold is not None:
        mentions = sorted(set(gold.mentions))
        doc.spans[_GOLD_SPANS_KEY] = [covering_span(doc, mention) for mention in mentions]
    return doc


def _sentences(text: Comparison, reference: Doc) -> Iterator[Comparison]:
    """A link belongs to the sentence in which its first argument starts."""
    starts = Sentences(reference).bounds[:-1]

    def by_sentence(links: Iterable[Link]) -> list[list[Link]]:
        sentences: list[list[Link]] = [[] for _ in starts]
        for link in links:
            sentences[bisect_right(starts, min(link.source, link.target).start) - 1].append(link)
        return sentences

    for gold, predicted in zip(by_sentence(text.gold), by_sentence(text.predicted), strict=True):
        yield replace(text, gold=tuple(gold), predicted=tuple(predicted))


def _count(texts: Sequence[Comparison]) -> dict[str, Any]:
    return {
        "n_texts": len(texts),
        "n_gold": sum(len(text.gold) for text in texts),
        "n_predicted": sum(len(text.predicted) for text in texts),
    }
