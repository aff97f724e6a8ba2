"""Calibrate the trained English model, and pack it into the package."""

from functools import partial
from pathlib import Path

import spacy

from spacy_hrl.calibration import LOWEST_FITTED_SCORE, Calibration, fit_calibration
from spacy_hrl.evaluation import find_extractor
from spacy_hrl.pretrained import ENGLISH, bundle_path, save_bundle

from .. import run
from .evaluate import KNOWLEDGENET, REDOCRED, compare_all, predict_links

MAX_BYTES = 25_000_000


def bundle(data: Path, model: Path = Path("training/english/model-best")) -> None:
    nlp = spacy.load(model)
    extractor = find_extractor(nlp)
    # On people's labels only: the written dev sentences are easier than real text.
    extractor.threshold, extractor.cfg["calibration"] = LOWEST_FITTED_SCORE, Calibration()
    dev = compare_all(partial(predict_links, nlp), data, "dev")
    extractor.cfg["calibration"] = fit_calibration([*dev[KNOWLEDGENET], *dev[REDOCRED]])
    origin = {
        "model": nlp.config.interpolate()["components"][extractor.name]["model"],
        "symmetric": sorted(extractor.symmetric),
    }
    path = Path("spacy_hrl/bundled", bundle_path(ENGLISH).name)
    path.parent.mkdir(exist_ok=True)
    save_bundle(path, extractor.cfg | {"bundle": origin}, extractor.model)
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, and a bundled model may have {MAX_BYTES:,}.")
    print(f"Wrote {path} ({size / 1e6:.1f} MB)")


if __name__ == "__main__":
    run(bundle)
