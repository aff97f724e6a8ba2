"""Running spaCy's training loop in an output folder, and finishing the best model."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import DIR_MODEL_BEST, DIR_MODEL_LAST, train
from spacy.util import load_config
from thinc.api import Config

from ..component import logger
from ..evaluation import calibrate, find_extractor, predict
from ..formats import save_docs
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


def check_output(output: Path, overwrite: bool, inputs: Iterable[Path | str | None]) -> None:
    if output.exists() and not output.is_dir():
        raise NotADirectoryError(f"{output} is a file. --output names a folder.")
    names = (DIR_MODEL_BEST, DIR_MODEL_LAST, CONFIG_FILE, DATA_FOLDER, LOG_FILE)
    taken = [name for name in names if (output / name).exists()]
    for path, name in product(filter(None, inputs), taken):
        if Path(path).resolve().is_relative_to((output / name).resolve()):
            raise ValueError(
                f"This run would replace its own input {path}. Choose another --output."
            )
    if taken and not overwrite:
        raise FileExistsError(
            f"{output} already holds {', '.join(taken)}. Choose another --output, or pass "
            "--overwrite to replace them."
        )


def initialize(
    config: Config, splits: Mapping[str, Sequence[Doc]], output: Path, gpu_id: int
) -> Language:
    """Make the pipeline, and only once that has worked, put its data in the output folder."""
    with TemporaryDirectory() as staging:
        for split, docs in splits.items():
            config["paths"][split] = str(Path(staging, f"{split}.spacy"))
            save_docs(docs, config["paths"][split])
        logger.disabled = True  # the command reports what is out of reach itself
        try:
            nlp = init_nlp(config, use_gpu=gpu_id)
        finally:
            logger.disabled = False
        folder = output.absolute() / DATA_FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        for split in splits:
            path = shutil.move(config["paths"][split], str(folder / f"{split}.spacy"))
            config["paths"][split] = nlp.config["paths"][split] = path
    return nlp


def run_loop(nlp: Language, name: str, output: Path, gpu_id: int) -> None:
    try:
        train(nlp, output, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)
    except KeyboardInterrupt:
        best = output / DIR_MODEL_BEST
        if not _is_worth_keeping(best, name):
            shutil.copytree(output / DIR_MODEL_LAST, best, dirs_exist_ok=True)
        print(f"Interrupted. The best model so far is in {best}.")
        raise


def _is_worth_keeping(model: Path, name: str) -> bool:
    """Not if spaCy was stopped while copying it, or has evaluated nothing but the first step."""
    try:
        return find_extractor(spacy.load(model), name).training_summary["steps"] > 1
    except (OSError, ValueError):
        return False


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
