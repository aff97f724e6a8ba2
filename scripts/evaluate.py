"""Score a trained run on its corpus, at its own threshold and at one chosen on the dev set."""

import json
from pathlib import Path
from typing import Any

import spacy
from spacy.cli._util import setup_gpu
from spacy.language import Language

from spacy_hrl.cli.evaluate import print_scores, save_scores
from spacy_hrl.evaluation import (
    count_unusable,
    find_extractor,
    predict,
    prefixed,
    score_in_detail,
)
from spacy_hrl.formats import load_docs
from spacy_hrl.scoring import LOWEST_THRESHOLD, choose_threshold, percent

from . import run
from .corpora import load_corpus
from .train import TIMING_FILE


def evaluate_run(name: str, run_folder: Path, output: Path, gpu_id: int = -1) -> None:
    corpus = load_corpus(name)
    setup_gpu(gpu_id, silent=gpu_id < 0)
    nlp = spacy.load(run_folder / "model-best")
    scores = {"corpus": name} | json.loads((run_folder / TIMING_FILE).read_text(encoding="utf-8"))
    scores |= score_splits(nlp, corpus.raw("dev"), corpus.raw("test"), rule=corpus.rule)
    if name == "nyt10":
        scores |= {
            key.replace("shared_pair", "nyt10_sub"): value
            for key, value in scores.items()
            if key.startswith(("shared_pair", "tuned_shared_pair"))
        }
    print_scores(scores)
    print(
        f"{corpus.rule}_f is {percent(scores[f'{corpus.rule}_f'])}, and "
        f"{percent(scores[f'tuned_{corpus.rule}_f'])} at the dev set's threshold of "
        f"{scores['tuned_threshold']:g}. Training texts: {scores['train_n_docs']}."
    )
    save_scores(scores, output)


def score_splits(nlp: Language, dev: Path, test: Path, *, rule: str = "rel") -> dict[str, Any]:
    """Test scores, the same under `tuned_`, dev scores under `dev_`, and `train_` facts.

    Plain and `dev_` keys are at the model's own threshold, `tuned_` keys at the one that is best
    by `rule` on the dev set. A score does not depend on the threshold, so each split is
    predicted once and then filtered.
    """
    extractor = find_extractor(nlp)
    own = extractor.threshold
    examples, dropped = {}, {}
    for split, path in (("dev", dev), ("test", test)):
        references, report = load_docs(path, nlp)
        examples[split] = predict(nlp, extractor, references, threshold=min(own, LOWEST_THRESHOLD))
        dropped[split] = {"n_gold_dropped": count_unusable(report)}
    tuned = choose_threshold(
        examples["dev"], symmetric=extractor.symmetric, extension=extractor.extension, rule=rule
    )
    return {
        **prefixed("train", extractor.training_summary),
        **score_in_detail(examples["test"], extractor, own) | dropped["test"],
        "tuned_rule": rule,
        **prefixed("tuned", score_in_detail(examples["test"], extractor, tuned)),
        **prefixed("dev", score_in_detail(examples["dev"], extractor, own) | dropped["dev"]),
    }


if __name__ == "__main__":
    run(evaluate_run)
