"""`spacy-hrl evaluate`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import spacy
from spacy.cli._util import import_code, setup_gpu
from typer import Argument, Option

from ..evaluation import (
    OVERLAP_KINDS,
    SENTENCE_KINDS,
    count_unusable,
    find_extractor,
    predict,
    prefixed,
    score_in_detail,
)
from ..export.html import render_errors
from ..formats import load_docs
from ..formats.files import atomic_output, refuse_folder
from ..formats.load import input_files
from ..scoring import RULES, percent, print_label_table, print_table


def evaluate(
    model: Annotated[str, Argument(help="A pipeline's folder or package name.")],
    data: Annotated[Path, Argument(help="Annotations in any supported format.")],
    output: Annotated[Path | None, Option(help="A JSON file for the scores.")] = None,
    gold_entities: Annotated[
        bool, Option("--gold-entities", help="Choose arguments among the gold entities.")
    ] = False,
    format: Annotated[str | None, Option(help="The data's format, as in convert.")] = None,
    threshold: Annotated[
        float | None, Option(help="The lowest score kept. By default, the model's own.")
    ] = None,
    html: Annotated[Path | None, Option(help="A page of missed and spurious relations.")] = None,
    component: Annotated[
        str | None, Option(help="Which relation component to score, if there are several.")
    ] = None,
    gpu_id: Annotated[int, Option(help="The GPU to use, or -1 for the CPU.")] = -1,
    code: Annotated[Path | None, Option(help="A Python file with registered functions.")] = None,
) -> None:
    """Score a pipeline on annotated texts, starting from their raw text."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"--threshold must be between 0 and 1, not {threshold}.")
    _check_outputs([path for path in (output, html) if path], data)
    import_code(code)
    setup_gpu(gpu_id, silent=gpu_id < 0)
    nlp = spacy.load(model)
    extractor = find_extractor(nlp, component)
    references, report = load_docs(data, nlp, format=format)
    report.print()

    threshold = extractor.threshold if threshold is None else threshold
    examples = predict(nlp, extractor, references, threshold=threshold, gold_entities=gold_entities)
    scores = score_in_detail(examples, extractor, threshold)
    scores |= {"n_gold_dropped": count_unusable(report), "gold_entities": gold_entities}
    scores |= prefixed("train", extractor.training_summary)
    print_scores(scores)
    if unknown := sorted(report.labels.keys() - set(extractor.labels)):
        print(f"Gold labels that the model does not know, all missed: {', '.join(unknown)}")

    if output:
        save_scores(scores, output)
    if html:
        page = render_errors(examples, symmetric=extractor.symmetric, extension=extractor.extension)
        _save_text(page, html)


def print_scores(scores: Mapping[str, Any]) -> None:
    print_label_table(scores)
    _print_breakdown(scores, "Overlap", "Texts", OVERLAP_KINDS)
    _print_breakdown(scores, "Relations per sentence", "Sentences", SENTENCE_KINDS)
    rows = [(rule, *(percent(scores[f"{rule}_{name}"]) for name in "prf")) for rule in RULES]
    print_table(("Rule", "P", "R", "F"), rows)
    print(
        f"\nTexts: {scores['n_texts']}. Gold relations: {scores['n_gold']}. "
        f"Predicted at threshold {scores['threshold']:g}: {scores['n_predicted']}."
    )
    if scores["n_gold_dropped"]:
        print(
            f"Gold relations dropped as unusable: {scores['n_gold_dropped']}. "
            "They are in no score, so recall may be too high."
        )


def save_scores(scores: Mapping[str, Any], path: Path) -> None:
    _save_text(json.dumps(scores, indent=2, ensure_ascii=False) + "\n", path)


def _print_breakdown(
    scores: Mapping[str, Any], title: str, unit: str, kinds: Sequence[str]
) -> None:
    rows = [
        (
            kind.removeprefix("per_sentence_").replace("_", " "),
            *(scores[f"{kind}_n_{name}"] for name in ("texts", "gold", "predicted")),
            *(percent(scores[f"{kind}_rel_{name}"]) for name in ("p", "r", "f", "text_f")),
        )
        for kind in kinds
        if scores[f"{kind}_n_texts"]
    ]
    print_table((title, unit, "Gold", "Predicted", "P", "R", "F", "Text F"), rows)


def _check_outputs(outputs: Sequence[Path], data: Path) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ValueError("--output and --html name the same file.")
    inputs = input_files(data)
    for path in outputs:
        refuse_folder(path)
        if path.exists() and any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is the annotated data. Choose another name for the output.")


def _save_text(text: str, path: Path) -> None:
    with atomic_output(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    print(f"Wrote {path}")
