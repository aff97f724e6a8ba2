"""From one warm-up, compare the three objectives with more supervised training, over seeds."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import spacy
from spacy.language import Language

from spacy_hrl.evaluation import find_extractor

from . import run
from .corpora import load_corpus
from .evaluate import score_splits
from .gradient_variance import measure_variance
from .markdown import markdown_table
from .results import Result, once, plot_curves, write_text
from .stage import Stage

OBJECTIVES = ("reinforce", "ahrl", "group")
CONTROL = "supervised"
COLUMNS = {
    "dev": "Dev",
    "tuned_dev": "Dev, dev-chosen threshold",
    "test": "Test",
    "tuned_test": "Test, dev-chosen threshold",
    "test_p": "Test precision",
    "test_r": "Test recall",
}
CHECKPOINTS = {"last": "The last checkpoint", "best": "The best checkpoint on dev"}


def study(
    warmup: Path,
    output: Path,
    corpus: str = "nyt10",
    steps: int = 500,
    learn_rate: float = 3e-4,
    seeds: int = 3,
    rule: str = "",
) -> None:
    """WARMUP is a pipeline after supervised training. --rule is by default the corpus's."""
    base = Stage(warmup, corpus, None, steps, learn_rate, rule or load_corpus(corpus).rule)
    settings = {key: base.settings()[key] for key in ("warmup", "data", "rule")}
    start = once(output / "warmup.json", settings, lambda: _score(spacy.load(warmup), base))
    runs: dict[str, list[Result]] = {name: [] for name in (*OBJECTIVES, CONTROL)}
    for seed in range(seeds):
        for name, results in runs.items():
            if name == CONTROL:
                stage = replace(base, seed=seed, seconds=runs["group"][-1]["curve"][-1]["seconds"])
            else:
                stage = replace(base, seed=seed, objective={"@misc": f"spacy_hrl.{name}.v1"})
            compute = partial(_run, stage, with_variance=name == "ahrl")
            results.append(once(output / f"{name}-{seed}.json", stage.settings(), compute))
    write_text(output / "study.json", json.dumps({"warmup": start, "runs": runs}, indent=1))
    write_text(output / "study.md", _report(base, start, runs))
    curves = {name: [result["curve"] for result in results] for name, results in runs.items()}
    plot_curves(curves, f"{corpus}, {base.rule}_f", output / "curves.png")
    print(f"Wrote study.md, study.json and curves.png in {output}")


def _run(stage: Stage, with_variance: bool) -> Result:
    nlp, best, curve = stage.train()
    result: Result = {"curve": curve, "last": _score(nlp, stage)}
    if with_variance:  # here, because the value head has now been trained
        result["variance"] = measure_variance(nlp, stage.corpus, stage.seed)
    ended_best = all(curve[-1]["dev"] >= point["dev"] for point in curve[1:])
    find_extractor(nlp).from_bytes(best)
    return result | {"best": result["last"] if ended_best else _score(nlp, stage)}


def _score(nlp: Language, stage: Stage) -> Result:
    corpus, rule = load_corpus(stage.corpus), stage.rule
    dev = corpus.raw("dev")
    scores = score_splits(nlp, dev, corpus.raw("test"), rule=rule)
    return {
        "dev": scores[f"dev_{rule}_f"],
        "tuned_dev": score_splits(nlp, dev, dev, rule=rule)[f"tuned_{rule}_f"],
        "test": scores[f"{rule}_f"],
        "tuned_test": scores[f"tuned_{rule}_f"],
        "test_p": scores[f"{rule}_p"],
        "test_r": scores[f"{rule}_r"],
        **{key: scores[key] for key in ("threshold", "tuned_threshold", "train_n_docs")},
    }


def _report(base: Stage, start: Result, runs: dict[str, list[Result]]) -> str:
    parts = [
        "# Reinforcement learning against more supervised training",
        f"`{base.rule}_f` on {base.corpus} ({start['train_n_docs']:,} training texts), as mean ± "
        f"standard deviation over {len(runs[CONTROL])} seeds. Each objective takes {base.steps} "
        f"steps at a peak rate of {base.learn_rate:g}, and `{CONTROL}` takes the CPU time that "
        f"`group` took. The untuned threshold is {start['threshold']:g}.",
    ]
    for checkpoint, title in CHECKPOINTS.items():
        scores = {name: [run[checkpoint] for run in results] for name, results in runs.items()}
        scores[f"group - {CONTROL}"] = [
            {key: ours[key] - control[key] for key in COLUMNS}
            for ours, control in zip(scores["group"], scores[CONTROL], strict=True)
        ]
        rows = [
            [name, *(_spread([seed[key] for seed in seeds]) for key in COLUMNS)]
            for name, seeds in ({"warm-up": [start]} | scores).items()
        ]
        parts += [f"## {title}", markdown_table(["Training", *COLUMNS.values()], rows)]
    parts += ["## Where each run ended", _endings(start, runs)]
    parts += [
        "## The variance of the gradient",
        "Between samples of episodes on the same batch, without the anchor, at the end of each "
        "`ahrl` run. The relative variance is divided by the mean gradient's squared norm.",
        _variances([run["variance"] for run in runs["ahrl"]]),
    ]
    return "\n\n".join([*parts, "![Learning curves](curves.png)"])


def _endings(start: Result, runs: dict[str, list[Result]]) -> str:
    rows = [
        [
            name,
            ", ".join(f"{run['last']['dev'] - start['dev']:+.4f}" for run in results),
            *(
                _spread([run["curve"][-1][key] for run in results], ".0f")
                for key in ("step", "seconds")
            ),
        ]
        for name, results in runs.items()
    ]
    header = ["Training", "Last dev F1 less the warm-up's, by seed", "Steps", "CPU seconds"]
    return markdown_table(header, rows)


def _variances(seeds: Sequence[dict[str, Any]]) -> str:
    rows = [
        [name, *(_spread([seed[name][key] for seed in seeds], ".3g") for key in figures)]
        for name, figures in seeds[0].items()
    ]
    return markdown_table(["Objective", "Variance", "Relative variance"], rows)


def _spread(values: Sequence[float], spec: str = ".4f") -> str:
    return f"{mean(values):{spec}}" + (f" ± {stdev(values):{spec}}" if len(values) > 1 else "")


if __name__ == "__main__":
    run(study)
