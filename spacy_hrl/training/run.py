"""Running spaCy's training loop in an output folder, and finishing the best model."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.loop import DIR_MODEL_BEST, DIR_MODEL_LAST, train
from spacy.util import load_config

from ..evaluation import calibrate, find_extractor, predict
from ..formats.files import atomic_output
from ..logger import LOG_FILE
from ..scoring import (
    LOWEST_THRESHOLD,
    best_threshold,
    compare,
    print_label_table,
    score_comparisons,
)

CONFIG_FILE = "config.cfg"
DATA_FOLDER = "training-data"


def check_output(output: Path, overwrite: bool) -> None:
    if output.exists() and not output.is_dir():
        raise NotADirectoryError(f"{output} is a file. --output names a folder.")
    names = (DIR_MODEL_BEST, DIR_MODEL_LAST, CONFIG_FILE, DATA_FOLDER, LOG_FILE)
    if (taken := [name for name in names if (output / name).exists()]) and not overwrite:
        raise FileExistsError(
            f"{output} already holds {', '.join(taken)}. Choose another --output, or pass "
            "--overwrite to replace them."
        )


def run_loop(nlp: Language, output: Path, gpu_id: int) -> None:
    try:
        train(nlp, output, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)
    except KeyboardInterrupt:
        best = output / DIR_MODEL_BEST
        try:
            spacy.load(best)
        except (OSError, ValueError):
            # Stopped before or while spaCy copied a best model from the last, which is whole.
            shutil.copytree(output / DIR_MODEL_LAST, best, dirs_exist_ok=True)
        print(f"Interrupted. The best model so far is in {best}.")
        raise


def finish(output: Path, name: str, dev: Sequence[Doc], *, keep_threshold: bool) -> None:
    """Calibrate the best model and choose its threshold on the dev set; print its scores."""
    best = output / DIR_MODEL_BEST
    nlp = spacy.load(best)
    extractor = find_extractor(nlp, name)
    threshold = extractor.threshold
    if not keep_threshold:
        calibrate(nlp, extractor, dev)
    examples = predict(nlp, extractor, dev, threshold=min(threshold, LOWEST_THRESHOLD))
    comparisons = compare(examples, symmetric=extractor.symmetric, extension=extractor.extension)
    if not keep_threshold:
        threshold = best_threshold(comparisons)
        config = load_config(best / CONFIG_FILE, interpolate=False)
        config["components"][name]["threshold"] = threshold
        with atomic_output(best / CONFIG_FILE) as temporary:
            config.to_disk(temporary, interpolate=False)
        with atomic_output(best / name / "cfg") as temporary:
            srsly.write_json(temporary, extractor.cfg)
    scores = score_comparisons([comparison.above(threshold) for comparison in comparisons])
    print_label_table(scores)
    print(
        f"\nDev precision {scores['rel_p']:.3f}, recall {scores['rel_r']:.3f}, F1 "
        f"{scores['rel_f']:.3f} at threshold {threshold:g}. The pipeline is in {best}."
    )
