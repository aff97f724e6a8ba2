"""Write the papers' three tables with our figures beside theirs, and plot the learning curves."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy

from . import run
from .corpora import load_corpus
from .evaluate import score_splits
from .markdown import markdown_table
from .paper import RESULT_FILE, rule_of, run_folder
from .results import Result, plot_curves, read_result, write_text

PUBLISHED = Path("assets/published.toml")
PLUS = "NYT11-plus"
# Each test set's corpus, and the prefix of its scores.
TEST_SETS = {
    "NYT10": ("nyt10", ""),
    "NYT10-sub": ("nyt10", "shared_pair_"),
    "NYT11": ("nyt11", ""),
    PLUS: ("nyt11", ""),
}
MODELS = {"HRL-Ent": "ent", "HRL": "hrl", "AHRL": "ahrl", "Warm-up only": "warmup"}
TRIPLE_RULES = {"First token": "rel_first_token", "Exact spans": "rel", "Exact strings": "rel_text"}
LABEL_RULES = {"Label": "rel_label"}
CURVES = {"reinforce": "hrl", "ahrl": "ahrl", "group": "group"}


def write_tables(output: Path, plus: str = "") -> None:
    """--plus names the NYT11-plus file, in any supported format."""
    plus_scores = _score_plus(Path(plus).expanduser()) if plus else {}
    parts = ["# The papers' tables", _describe_training()]
    for title, test_sets in tomllib.loads(PUBLISHED.read_text(encoding="utf-8")).items():
        rules = LABEL_RULES if title == "Relation detection" else TRIPLE_RULES
        parts.append(f"## {title}")
        for test_set, published in test_sets.items():
            corpus, prefix = TEST_SETS[test_set]
            names = [name for name in MODELS if name != "HRL-Ent" or name in published]
            ours = {
                name: plus_scores.get(name)
                if test_set == PLUS
                else _result(corpus, MODELS[name])["scores"]
                for name in names
            }
            parts += [f"### {test_set}", _table(published, ours, prefix, rules)]
    parts += ["## Learning curves", "![Learning curves on NYT10](curves.png)"]
    write_text(output / "tables.md", "\n\n".join(parts))
    curves = {name: [_result("nyt10", model)["curve"]] for name, model in CURVES.items()}
    plot_curves(curves, "The paper's policy on NYT10, first-token rule", output / "curves.png")
    print(f"Wrote tables.md and curves.png in {output}")


def _result(corpus: str, model: str) -> Result:
    path = run_folder(corpus, model) / RESULT_FILE
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing. Run `python -m scripts.paper {corpus}` first.")
    return read_result(path)


def _score_plus(path: Path) -> dict[str, dict[str, Any]]:
    dev = load_corpus("nyt11").raw("dev")
    return {
        name: score_splits(
            spacy.load(run_folder("nyt11", model) / "model-best"), dev, path, rule=rule_of(model)
        )
        for name, model in MODELS.items()
    }


def _describe_training() -> str:
    lines = ["Cells are precision / recall / F1, from one run each.", ""]
    for corpus, published in (("nyt10", 70339), ("nyt11", 62648)):
        warmup = _result(corpus, "warmup")
        lines.append(
            f"- {corpus.upper()}: trained on {warmup['scores']['train_n_docs']:,} sentences (the "
            f"papers: {published:,}), with the word vectors of "
            f"`{warmup['settings']['config']['paths']['vectors']}` (the papers: GloVe)."
        )
    return "\n".join(lines)


def _table(
    published: dict[str, list[float]],
    ours: dict[str, dict[str, Any] | None],
    prefix: str,
    rules: dict[str, str],
) -> str:
    columns = {title: prefix + rule for title, rule in rules.items()}
    title, key = next(iter(columns.items()))
    columns[f"{title}, dev-chosen threshold"] = f"tuned_{key}"
    rows = []
    for name in published | ours:
        if scores := ours.get(name):
            cells = [_cell([scores[f"{key}_{part}"] for part in "prf"]) for key in columns.values()]
        else:
            cells = ["unavailable" if name in ours else ""] * len(columns)
        rows.append([name, _cell(published.get(name, ())), *cells])
    return markdown_table(["Model", "Published", *columns], rows)


def _cell(figures: Sequence[float | None]) -> str:
    return " / ".join("-" if figure is None else f"{figure:.3f}" for figure in figures)


if __name__ == "__main__":
    run(write_tables)
