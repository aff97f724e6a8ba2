"""Score an English model on labels that people made. docs/english.md states the protocol."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language

from spacy_hrl.annotation import Annotation, Link, Mention, merge_links, read_annotation
from spacy_hrl.evaluation import find_extractor
from spacy_hrl.formats import load_docs
from spacy_hrl.scoring import Comparison, count_matches, score_comparisons

from .. import run
from ..markdown import markdown_table
from . import corpora
from .labels import CONLL04, LABELS, LOCATING, NYT, SYMMETRIC
from .sentences import Sentence, fits, make_link, with_employers

DEV_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
N_CALIBRATION_BINS = 10
KNOWLEDGENET = "KnowledgeNet"
REDOCRED = "Re-DocRED"
REDOCRED_ANY_TYPE = "Re-DocRED, arguments of any type"
NYT11 = "NYT11"

Predictor = Callable[[Iterable[str]], list[tuple[Link, ...]]]


class Split(StrEnum):
    dev = "dev"
    test = "test"


def evaluate(
    model: str, data: Path, split: Split = Split.test, output: Path = Path("metrics")
) -> None:
    """Write OUTPUT/english-SPLIT.json and .md. MODEL is a pipeline, or "bundled"."""
    corpora.check_folder(data)
    nlp = load_model(model)
    extractor = find_extractor(nlp)
    default = extractor.threshold
    thresholds = sorted({default, *DEV_THRESHOLDS}) if split == Split.dev else [default]
    extractor.threshold = thresholds[0]
    predict = partial(predict_links, nlp)
    name: corpora.Split = "dev" if split == Split.dev else "test"
    sets = compare_all(predict, data, name)
    off_topic = {
        corpus: predict(sentence.text for sentence in sentences)
        for corpus, sentences in corpora.read_off_topic(data, name).items()
    }
    results = {
        "split": name,
        "default_threshold": default,
        "thresholds": {str(value): summarise(sets, off_topic, value) for value in thresholds},
    }
    output.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output / f"english-{name}.json", results)
    report = to_markdown(results)
    (output / f"english-{name}.md").write_text(report, encoding="utf-8")
    print(report)


def predict_links(nlp: Language, texts: Iterable[str]) -> list[tuple[Link, ...]]:
    return [(read_annotation(doc) or Annotation()).links for doc in nlp.pipe(texts)]


def load_model(model: str) -> Language:
    if model != "bundled":
        return spacy.load(model)
    nlp = spacy.blank("en")
    nlp.add_pipe("hrl_relations")
    return nlp


def compare_all(
    predict: Predictor, data: Path, split: corpora.Split
) -> dict[str, list[Comparison]]:
    pages = corpora.read_knowledgenet(data / "knowledgenet" / "sentences.jsonl", split)
    named = [corpora.without_pronouns(sentence) for sentence in pages]
    wikipedia = list(corpora.read_redocred(data / "redocred" / f"{split}.json"))
    found = list(zip(wikipedia, predict(s.text for s, _ in wikipedia), strict=True))
    sets = {
        KNOWLEDGENET: list(map(compare_knowledgenet, named, predict(s.text for s in named))),
        REDOCRED: [
            compare_redocred(s._replace(links=tuple(filter(fits, s.links))), first, links)
            for (s, first), links in found
        ],
        REDOCRED_ANY_TYPE: [compare_redocred(s, first, links) for (s, first), links in found],
        "CoNLL04": compare_shared(predict, data / "conll04" / f"{split}.json", CONLL04),
    }
    # NYT11's dev set has distant labels, and shares sentences with the training data.
    if split == "test":
        sets[NYT11] = compare_shared(predict, data / "nyt11" / "test.json", NYT)
    return sets


def compare_knowledgenet(gold: Sentence, predicted: Iterable[Link]) -> Comparison:
    """The corpus has one property for an employee or a member."""
    merged = (x._replace(label="works_for") if x.label == "member_of" else x for x in predicted)
    return _comparison(gold, merged)


def compare_redocred(
    gold: Sentence, first: Mapping[Mention, Mention], predicted: Iterable[Link]
) -> Comparison:
    """Facts join entities, so any of an entity's mentions will do, and a fact counts once."""
    entity = {mention[:2]: leader for mention, leader in first.items()}

    def facts(links: Iterable[Link]) -> list[Link]:
        return [
            link._replace(
                source=entity.get(link.source[:2], link.source),
                target=entity.get(link.target[:2], link.target),
            )
            for link in _with_locations(with_employers(links), LOCATING)
        ]

    return _comparison(gold._replace(links=tuple(facts(gold.links))), facts(predicted))


def compare_shared(predict: Predictor, path: Path, names: Mapping[str, str]) -> list[Comparison]:
    """Compare on those of the corpus's labels that `names` translates."""
    docs, _ = load_docs(path, spacy.blank("en"))
    gold = [
        [
            make_link(link.source, names[link.label], link.target)
            for link in (read_annotation(doc) or Annotation()).links
            if link.label in names
        ]
        for doc in docs
    ]
    shared = frozenset(link.label for links in gold for link in links)
    return [
        _comparison(
            Sentence(doc.text, links=tuple(_with_locations(links, ["capital_of"])), known=shared),
            _with_locations(predicted, ["capital_of"]),
        )
        for doc, links, predicted in zip(docs, gold, predict(d.text for d in docs), strict=True)
    ]


def calibration_error(comparisons: Iterable[Comparison]) -> float | None:
    """The mean gap between score and precision, over equal bins of the returned relations."""
    gaps: dict[int, list[float]] = defaultdict(list)
    for comparison in comparisons:
        gold = {link.key for link in comparison.gold}
        for link in comparison.predicted:
            number = min(int(link.score * N_CALIBRATION_BINS), N_CALIBRATION_BINS - 1)
            gaps[number].append(link.score - (link.key in gold))
    total = sum(map(len, gaps.values()))
    return sum(abs(sum(gap)) for gap in gaps.values()) / total if total else None


def summarise(
    sets: Mapping[str, Sequence[Comparison]],
    off_topic: Mapping[str, Sequence[Sequence[Link]]],
    threshold: float,
) -> dict[str, Any]:
    scores = {}
    for name, comparisons in sets.items():
        kept = [comparison.above(threshold) for comparison in comparisons]
        # NYT11 gives strings, not places in the text.
        counts = count_matches(kept, "rel_text" if name == NYT11 else "rel")
        scores[name] = counts.to_dict() | {
            "n_sentences": len(kept),
            "n_gold": counts.tp + counts.fn,
            "calibration_error": None if name == NYT11 else calibration_error(kept),
            "per_label": None if name == NYT11 else score_comparisons(kept)["rel_per_type"],
        }
    shares = {
        name: sum(any(link.score >= threshold for link in links) for links in found) / len(found)
        for name, found in off_topic.items()
    }
    return {"sets": scores, "share_with_output": shares}


def to_markdown(results: Mapping[str, Any]) -> str:
    overall, silence, labels = [], [], []
    for threshold, summary in results["thresholds"].items():
        for name, row in summary["sets"].items():
            figures = (row[key] for key in ("n_gold", "p", "r", "f", "calibration_error"))
            overall.append([name, threshold, *figures])
        for name, share in summary["share_with_output"].items():
            silence.append([name, threshold, f"{share:.2%}"])
    sets = results["thresholds"][str(results["default_threshold"])]["sets"]
    for label in LABELS:
        rows = (sets[name]["per_label"].get(label, {}) for name in (KNOWLEDGENET, REDOCRED))
        labels.append([f"`{label}`", *(r.get(key) for r in rows for key in ("n_gold", *"prf"))])
    tables = [
        _table(["Set", "Threshold", "Gold", "P", "R", "F1", "Calibration error"], sorted(overall)),
        _table(["Off-topic set", "Threshold", "Sentences with output"], sorted(silence)),
        _table(["Label", KNOWLEDGENET, "P", "R", "F1", REDOCRED, "P", "R", "F1"], labels),
    ]
    return "\n".join(tables)


def _comparison(gold: Sentence, predicted: Iterable[Link]) -> Comparison:
    def known(links: Iterable[Link]) -> tuple[Link, ...]:
        return merge_links(
            make_link(link.source, link.label, link.target)._replace(score=link.score)
            for link in links
            if link.label in gold.known
        )

    return Comparison(gold.text, (), frozenset(SYMMETRIC), known(gold.links), known(predicted))


def _with_locations(links: Iterable[Link], labels: Sequence[str]) -> list[Link]:
    links = list(links)
    return links + [link._replace(label="located_in") for link in links if link.label in labels]


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        return "–" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    return markdown_table(header, ([cell(value) for value in row] for row in rows)) + "\n"


if __name__ == "__main__":
    run(evaluate)
