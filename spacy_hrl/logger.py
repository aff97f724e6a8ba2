"""A training logger that shows the phase and the figures of reinforcement learning."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import srsly
from spacy.language import Language
from tqdm import tqdm

from .extractors import extractors_of

LOG_FILE = "log.jsonl"
RL_COLUMNS = ("reward", "entropy", "relations")


def console_logger(progress_bar: bool = True) -> Callable:
    """One row an evaluation, which also goes to log.jsonl beside the saved models."""

    def setup(nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> tuple:
        log = _Log(nlp, stdout, stderr, progress_bar)
        return log.step, log.finish

    return setup


def rl_figures(losses: dict[str, float], name: str) -> dict[str, float]:
    """The means of the figures that the component `name` summed into `losses`."""
    sums = {k.removeprefix(f"{name}/"): v for k, v in losses.items() if k.startswith(f"{name}/")}
    n_updates = sums.pop("rl_updates", 0)
    return {key: total / n_updates for key, total in sums.items()}


class _Log:
    def __init__(self, nlp: Language, stdout: IO, stderr: IO, progress_bar: bool) -> None:
        training = nlp.config.interpolate()["training"]
        extractors = list(extractors_of(nlp).values())
        if not extractors:
            raise ValueError("spacy_hrl.ConsoleLogger.v1 needs an hrl_relations component to log.")
        self.extractor = extractors[0]
        self.stdout = stdout
        self.score_names = [key for key, w in training["score_weights"].items() if w is not None]
        self.records: list[dict[str, Any]] = []
        self.progress = tqdm(
            total=training["max_steps"] + 1 if training["max_steps"] else None,
            file=stderr,
            leave=False,
            disable=None if progress_bar else True,
        )
        self._write(["epoch", "step", "phase", "loss", *RL_COLUMNS, *self.score_names, "seconds"])

    def step(self, info: dict[str, Any] | None) -> None:
        self.progress.update()
        if info is None:
            return
        name, losses = self.extractor.name, info["losses"]
        n_steps = info["step"] - (self.records[-1]["step"] if self.records else -1)
        record = {
            **{key: info[key] for key in ("epoch", "step", "seconds", "score")},
            "phase": self.extractor.training_summary["phase"],
            "loss": losses.get(name, 0.0) / n_steps,
            **rl_figures(losses, name),
            **{k: v for k, v in info["other_scores"].items() if isinstance(v, float)},
        }
        self.records.append(record)
        figures = [record.get(key) for key in ("loss", *RL_COLUMNS, *self.score_names)]
        cells = ["" if figure is None else f"{figure:.3f}" for figure in figures]
        self._write([record["epoch"], record["step"], record["phase"], *cells, record["seconds"]])
        if "output_path" in info:
            srsly.write_jsonl(Path(info["output_path"]).parent / LOG_FILE, self.records)

    def finish(self) -> None:
        self.progress.close()
        if self.records:
            # spaCy keeps the last of equally good models.
            best = max(reversed(self.records), key=lambda record: record["score"])
            print(
                f"model-best is from step {best['step']}, in the {best['phase']} phase "
                f"(dev score {best['score']:.3f}).",
                file=self.stdout,
            )

    def _write(self, cells: list[Any]) -> None:
        widths = [5, 6, 10, *[9] * len(cells)]
        row = " ".join(str(cell).rjust(width) for cell, width in zip(cells, widths, strict=False))
        tqdm.write(row, file=self.stdout)
        self.stdout.flush()
