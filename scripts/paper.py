"""Train and score the papers' models on one corpus. The objectives share a supervised warm-up."""

from functools import partial
from pathlib import Path
from typing import Any

import spacy
from spacy.cli._util import setup_gpu
from spacy.util import load_config
from thinc.api import Config

from spacy_hrl.cli.train import train
from spacy_hrl.evaluation import find_extractor

from . import run
from .corpora import load_corpus
from .evaluate import score_splits
from .results import Result, fingerprint, once
from .stage import Stage

RUNS = Path("training/paper")
RESULT_FILE = "result.json"
COMPONENT = "hrl_relations"


def run_folder(corpus: str, model: str) -> Path:
    return RUNS / f"{corpus}-{model}"


def rule_of(model: str) -> str:
    """The papers' rule, by which the dev set chooses each checkpoint and threshold."""
    return "rel_label" if model.startswith("ent") else "rel_first_token"


def train_models(
    corpus: str,
    vectors: str = "en_core_web_md",
    warmup_steps: int = 0,
    rl_steps: int = 200,
    rl_learn_rate: float = 4e-5,
    seed: int = 0,
    gpu_id: int = -1,
) -> None:
    """--warmup-steps 0 spends the budget of configs/hrl.cfg."""
    setup_gpu(gpu_id, silent=gpu_id < 0)
    hrl, ahrl = (_config(name, vectors, seed) for name in ("hrl", "ahrl"))
    stages = {"hrl": hrl["components"][COMPONENT], "ahrl": ahrl["components"][COMPONENT]}
    if corpus == "nyt10":  # for the learning curves
        stages["group"] = stages["hrl"] | {"objective": {"@misc": "spacy_hrl.group.v1"}}
    families = {"warmup": (hrl, stages)}
    if corpus == "nyt11":  # for the table of relation detection
        ablation = _without_entity_level(hrl)
        families["ent-warmup"] = ablation, {"ent": ablation["components"][COMPONENT]}

    for name, (config, components) in families.items():
        warmup = _warm_up(corpus, name, config, warmup_steps, gpu_id)
        for model, settings in components.items():
            stage = Stage(
                warmup=warmup,
                corpus=corpus,
                objective=settings["objective"],
                reward=settings["reward"],
                steps=rl_steps,
                learn_rate=rl_learn_rate,
                rule=rule_of(model),
                seed=seed,
            )
            folder = run_folder(corpus, model)
            once(folder / RESULT_FILE, stage.settings(), partial(_reinforce, stage, folder))


def _config(name: str, vectors: str, seed: int) -> Config:
    config = load_config(Path("configs", f"{name}.cfg"), interpolate=False)
    return config.merge({"paths": {"vectors": vectors}, "system": {"seed": seed}})


def _without_entity_level(config: Config) -> Config:
    config = config.copy()
    config["components"][COMPONENT]["model"]["policy"]["entity_level"] = False
    config["components"][COMPONENT]["reward"]["@misc"] = "spacy_hrl.label_f_score.v1"
    config["budget"]["steps_per_root_word"] /= 2  # there are no tags to learn
    return config


def _warm_up(name: str, model: str, config: Config, steps: int, gpu_id: int) -> Path:
    corpus, folder, rule = load_corpus(name), run_folder(name, model), rule_of(model)
    config = config.copy()
    config["components"][COMPONENT]["objective"] = None
    config["training"]["score_weights"] = {"rel_f": 0.0, f"{rule}_f": 1.0}

    def compute() -> Result:
        folder.mkdir(parents=True, exist_ok=True)
        config.to_disk(folder / "warmup.cfg", interpolate=False)
        train(
            corpus.converted("train"),
            folder,
            dev=corpus.converted("dev"),
            config=folder / "warmup.cfg",
            steps=steps or None,
            gpu_id=gpu_id,
            keep_threshold=True,
            overwrite=True,
        )
        nlp = spacy.load(folder / "model-best")
        return {"scores": score_splits(nlp, corpus.raw("dev"), corpus.raw("test"), rule=rule)}

    data = fingerprint(corpus.raw("train").parent)
    settings: dict[str, Any] = {"config": config, "steps": steps, "data": data}
    once(folder / RESULT_FILE, settings, compute)
    return folder / "model-best"


def _reinforce(stage: Stage, folder: Path) -> Result:
    nlp, best, curve = stage.train()
    find_extractor(nlp).from_bytes(best)
    folder.mkdir(parents=True, exist_ok=True)
    nlp.to_disk(folder / "model-best")
    corpus = load_corpus(stage.corpus)
    scores = score_splits(nlp, corpus.raw("dev"), corpus.raw("test"), rule=stage.rule)
    return {"curve": curve, "scores": scores}


if __name__ == "__main__":
    run(train_models)
