"""`spacy project run all` from end to end, on a made-up corpus and a tiny config."""

import json
import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import spacy
from spacy.util import load_config
from weasel.cli.run import project_run

from scripts.evaluate import score_splits
from spacy_hrl.cli.evaluate import evaluate
from spacy_hrl.evaluation import find_extractor

ROOT = Path(__file__).parent.parent
VARIABLES = {"vars.config": "tiny", "vars.seed": 3, "vars.data": "../my data"}
MODEL = "training/nyt10-tiny-3/model-best"


def record(text, *triples):
    return {"text": text, "triple_list": triples}


def write_corpus(folder):
    records = []
    for person, place in product(["ada", "alan", "marie", "niels"], ["oslo", "rome", "lagos"]):
        born, lives = (person, "born_in", place), (person, "lives_in", place)
        records.append(record(f"{person} was born in {place} .", born))
        records.append(record(f" {person} has never left {place} . ", born, lives))
    unseen = record("alan died in rome .", ("alan", "died_in", "rome"), ("alan", "met", "nobody"))
    splits = {"train": records, "dev": records[:6], "test": [*records[-4:], unseen]}
    folder.mkdir(parents=True)
    for split, some in splits.items():
        (folder / f"{split}.json").write_text(json.dumps(some))


def write_tiny_config(path):
    config = load_config(ROOT / "configs" / "fast.cfg", interpolate=False)
    component = config["components"]["hrl_relations"]
    component["threshold"] = 0.33
    component["model"]["policy"]["hidden_width"] = 32
    encoder = {"@architectures": "spacy_hrl.WordEncoder.v1", "lstm_width": 32, "vector_width": 32}
    component["model"]["encoder"] = encoder
    config["budget"]["evaluations"] = 5
    path.parent.mkdir()
    config.to_disk(path, interpolate=False)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    project = tmp_path_factory.mktemp("run") / "project"
    shutil.copytree(ROOT / "scripts", project / "scripts")
    shutil.copy(ROOT / "project.yml", project)
    # Should vars.data ever be ignored, there is nothing to download from.
    manifest = (ROOT / "assets" / "corpora.toml").read_text().replace("https://", "file:///none/")
    (project / "assets").mkdir()
    (project / "assets" / "corpora.toml").write_text(manifest)
    write_corpus(project.parent / "my data" / "nyt10")
    write_tiny_config(project / "configs" / "tiny.cfg")
    options = [f"--{name}={value}" for name, value in VARIABLES.items()]
    subprocess.run(
        [sys.executable, "-m", "spacy", "project", "run", "all", ".", *options],
        cwd=project,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        check=True,
    )
    return project.parent


@pytest.fixture
def project(finished_run, tmp_path, monkeypatch):
    shutil.copytree(finished_run, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def metrics(project):
    return json.loads(Path("metrics/nyt10-tiny-3.json").read_text())


def test_the_metrics_file(metrics):
    assert (metrics["train_n_docs"], metrics["train_n_relations"]) == (24, 36)
    assert metrics["train_seconds"] > 0
    assert (metrics["n_texts"], metrics["n_gold"], metrics["n_gold_dropped"]) == (5, 7, 1)
    assert (metrics["dev_n_texts"], metrics["nyt10_sub_n_texts"]) == (6, 2)
    assert (metrics["threshold"], metrics["tuned_rule"]) == (0.33, "rel_text")
    assert metrics["dev_rel_f"] == metrics["nyt10_sub_rel_text_f"] == 1
    assert metrics["tuned_nyt10_sub_rel_first_token_f"] == 1
    assert metrics["rel_text_r"] == pytest.approx(6 / 7)
    assert load_config(Path(MODEL, "config.cfg"))["system"]["seed"] == 3


@pytest.mark.parametrize("threshold", [0.02, 0.9])
def test_filtering_one_prediction_equals_predicting_at_each_threshold(project, threshold):
    dev, test = (Path(f"corpus/nyt10/raw/{split}.json") for split in ("dev", "test"))
    nlp = spacy.load(MODEL)
    find_extractor(nlp).threshold = threshold
    filtered = score_splits(nlp, dev, test)
    for prefix, data in [("", test), ("tuned_", test), ("dev_", dev)]:
        evaluate(MODEL, data, Path("scores.json"), threshold=filtered[f"{prefix}threshold"])
        direct = json.loads(Path("scores.json").read_text())
        scores = {key: value for key, value in direct.items() if "rel_" in key}
        assert {key: filtered[prefix + key] for key in scores} == scores


def would_run(step, capsys, **changes):
    overrides = VARIABLES | {f"vars.{name}": value for name, value in changes.items()}
    capsys.readouterr()
    project_run(Path.cwd(), step, overrides=overrides, dry=True)
    return "Running command" in capsys.readouterr().out


def test_steps_run_again_when_what_they_depend_on_changes(project, capsys):
    project_run(Path.cwd(), "fetch", overrides=VARIABLES)
    assert not any(would_run(step, capsys) for step in ("convert", "train", "evaluate"))
    assert would_run("train", capsys, seed=4)

    with Path("configs/tiny.cfg").open("a") as config:
        config.write("\n# changed\n")
    assert would_run("train", capsys)
    assert not would_run("convert", capsys)

    shutil.copy("../my data/nyt10/dev.json", "../my data/nyt10/test.json")
    project_run(Path.cwd(), "fetch", overrides=VARIABLES)
    assert would_run("convert", capsys)
    assert would_run("evaluate", capsys)


def test_new_training_data_or_a_new_model_is_noticed(project, capsys):
    shutil.copy("corpus/nyt10/dev.spacy", "corpus/nyt10/train.spacy")
    assert would_run("train", capsys)
    Path(MODEL, "hrl_relations", "model").write_bytes(b"retrained")
    assert would_run("evaluate", capsys)
