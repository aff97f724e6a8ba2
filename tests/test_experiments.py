"""The papers' tables and the RL study, end to end on a toy corpus with a narrow model."""

import json
import shutil
from contextlib import chdir
from itertools import product
from pathlib import Path

import pytest
import torch
from spacy.util import load_config

from scripts import gradient_variance
from scripts.convert import convert_corpus
from scripts.corpora import SPLITS, load_corpus
from scripts.paper import RUNS, run_folder, train_models
from scripts.paper_tables import write_tables
from scripts.results import once, read_result
from scripts.rl_study import study

ROOT = Path(__file__).parent.parent
SETTINGS = {"vectors": None, "warmup_steps": 100, "rl_steps": 2}


def records():
    for person, city in product(["ada king", "bo"], ["paris", "new york"]):
        born, lives = [person, "born_in", city], [person, "lives_in", city]
        yield {"text": f"{person} was born in {city} .", "triple_list": [born]}
        yield {"text": f"{person} never left {city} at all .", "triple_list": [born, lives]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("project")):
        for folder in ("assets", "configs"):
            Path(folder).mkdir()
        for name in ("corpora.toml", "published.toml"):
            shutil.copy(ROOT / "assets" / name, "assets")
        for name in ("hrl.cfg", "ahrl.cfg"):
            text = (ROOT / "configs" / name).read_text().replace("= 300", "= 24")
            text = text.replace("dropout = 0.3", "dropout = 0.0")
            text = text.replace("0.002", "0.02").replace("warmup_steps = 50", "warmup_steps = 2")
            Path("configs", name).write_text(text.replace("evaluations = 10", "evaluations = 1"))
        for corpus in ("nyt10", "nyt11"):
            for path in map(load_corpus(corpus).raw, SPLITS):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(list(records())))
            convert_corpus(corpus)
            train_models(corpus, **SETTINGS)
        return Path.cwd()


@pytest.fixture
def project(trained, monkeypatch):
    monkeypatch.chdir(trained)


def cells(markdown, headings, row):
    for heading in headings:
        markdown = markdown.partition(f"# {heading}\n")[2]
    line = next(line for line in markdown.splitlines() if line.startswith(f"| {row} |"))
    return line.strip("| ").split(" | ")[1:]


def test_the_two_configs_differ_only_in_the_objective():
    hrl, ahrl = (load_config(ROOT / "configs" / name) for name in ("hrl.cfg", "ahrl.cfg"))
    objectives = [c["components"]["hrl_relations"].pop("objective")["@misc"] for c in (hrl, ahrl)]
    assert objectives == ["spacy_hrl.reinforce.v1", "spacy_hrl.ahrl.v1"]
    assert hrl == ahrl


def test_the_tables_put_our_figures_beside_the_published_ones(project):
    perfect = "1.000 / 1.000 / 1.000"
    write_tables(Path("out"))
    tables = Path("out/tables.md").read_text()
    assert cells(tables, ["NYT10"], "HRL") == ["0.714 / 0.586 / 0.644", *[perfect] * 4]
    assert cells(tables, ["NYT10-sub"], "AHRL")[:2] == ["0.821 / 0.480 / 0.607", perfect]
    assert cells(tables, ["Relation detection", "NYT11"], "HRL-Ent")[1] == perfect
    assert cells(tables, ["NYT11-plus"], "HRL")[1:] == ["unavailable"] * 4
    assert "trained on 8 sentences" in tables
    assert Path("out/curves.png").read_bytes().startswith(b"\x89PNG")

    harder = next(records())
    harder["triple_list"].append(["paris", "lives_in", "ada king"])
    Path("plus.json").write_text(json.dumps([harder]))
    write_tables(Path("out"), plus="plus.json")
    tables = Path("out/tables.md").read_text()
    assert cells(tables, ["NYT11-plus"], "HRL")[1] == "1.000 / 0.500 / 0.667"


def test_each_model_has_its_own_objective_and_finished_runs_are_kept(project):
    for model, name in (("hrl", "Reinforce"), ("ahrl", "AHRL"), ("group", "Group")):
        result = read_result(run_folder("nyt10", model) / "result.json")
        assert result["settings"]["objective"].startswith(name)
        assert result["scores"]["train_phase"] == "RL"
        assert ("negative_advantage" in result["curve"][-1]) == (model == "ahrl")
    times = {path: path.stat().st_mtime_ns for path in RUNS.rglob("*")}
    train_models("nyt10", **SETTINGS)
    assert times == {path: path.stat().st_mtime_ns for path in RUNS.rglob("*")}


def test_a_result_is_computed_again_when_its_settings_change(tmp_path):
    values = iter(range(9))
    results = [
        once(tmp_path / "result.json", {"steps": steps}, lambda: {"value": next(values)})["value"]
        for steps in ((1, 2), (1, 2), (1, 3))
    ]
    assert results == [0, 0, 1]


def test_the_study_gives_the_control_the_time_of_group(project, monkeypatch):
    monkeypatch.setattr(gradient_variance, "N_BATCHES", 1)
    study(run_folder("nyt10", "warmup") / "model-best", Path("study"), steps=3, seeds=1)
    runs = read_result(Path("study/study.json"))["runs"]
    group, control = (runs[name][0]["curve"][-1] for name in ("group", "supervised"))
    assert control["seconds"] >= group["seconds"] == runs["supervised"][0]["settings"]["seconds"]
    assert "reward" in group and "reward" not in control
    assert runs["ahrl"][0]["variance"]["reinforce, no baseline"]["variance"] > 0
    report = Path("study/study.md").read_text()
    assert cells(report, ["The last checkpoint"], "warm-up") == ["1.0000"] * 6
    assert cells(report, ["Where each run ended"], "group")[:2] == ["+0.0000", "3"]


def test_moments_of_a_known_sample():
    samples = torch.tensor([[1.0, 0.0], [3.0, 0.0], [2.0, 3.0]])
    assert gradient_variance.moments(samples) == pytest.approx((1 + 3, 5 - 4 / 3))
