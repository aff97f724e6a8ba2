"""Train a warmed-up pipeline further under one objective, watching only the dev set."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy.training.loop import create_train_batches
from spacy.util import fix_random_seed, registry

from spacy_hrl.evaluation import find_extractor, predict
from spacy_hrl.logger import rl_figures
from spacy_hrl.scoring import compare, count_matches

from . import run
from .corpora import load_corpus
from .results import fingerprint

N_EVALUATIONS = 5
RAMP = 0.1  # Adam starts afresh, so the rate rises over this share of the stage, then falls to 0


@dataclass(frozen=True)
class Stage:
    """A stretch of training after the warm-up.

    objective, reward: Config blocks. No objective is supervised; no reward keeps the warm-up's.
    rule: The scoring rule of the dev figures.
    seconds: If set, the stage lasts this much CPU time in place of `steps`.
    """

    warmup: Path
    corpus: str
    objective: dict[str, Any] | None
    steps: int
    learn_rate: float
    rule: str
    seed: int = 0
    reward: dict[str, Any] | None = None
    seconds: float | None = None

    def settings(self) -> dict[str, Any]:
        """All that decides the result, the objective's defaults included."""
        corpus = load_corpus(self.corpus)
        return vars(self) | {
            "warmup": fingerprint(self.warmup),
            "data": fingerprint(corpus.raw("train").parent),
            "objective": repr(resolve(self.objective)),
        }

    def train(self) -> tuple[Language, bytes, list[dict[str, Any]]]:
        """The pipeline as it ends, its extractor at its best on dev, and the learning curve.

        The curve starts with the warm-up, which never counts as the best.
        """
        nlp = spacy.load(self.warmup)
        extractor = find_extractor(nlp)
        extractor.objective, extractor.warmup_steps = resolve(self.objective), 0
        extractor.reward = resolve(self.reward) or extractor.reward
        training = nlp.config.interpolate()["training"]
        optimizer = resolve(training["optimizer"] | {"learn_rate": self.learn_rate})
        batches = train_batches(nlp, self.corpus, self.seed)
        dev = [e.reference for e in Corpus(load_corpus(self.corpus).converted("dev"))(nlp)]

        curve = [{"step": 0, "seconds": 0.0, "dev": self._score(nlp, dev)}]
        _print_point(curve[0])
        best, step, seconds, progress = b"", 0, 0.0, 0.0
        losses: dict[str, float] = {}
        while progress < 1:
            optimizer.learn_rate = self.learn_rate * min(
                progress / RAMP, (1 - progress) / (1 - RAMP)
            )
            batch = next(batches)
            start = time.process_time()
            nlp.update(batch, drop=training["dropout"], sgd=optimizer, losses=losses)
            step, seconds = step + 1, seconds + time.process_time() - start
            progress = seconds / self.seconds if self.seconds else step / self.steps
            if progress >= min(len(curve) / N_EVALUATIONS, 1):
                point = {"step": step, "seconds": seconds, "dev": self._score(nlp, dev)}
                if all(point["dev"] >= earlier["dev"] for earlier in curve[1:]):
                    best = extractor.to_bytes()
                curve.append(point | rl_figures(losses, extractor.name))
                _print_point(curve[-1])
                losses = {}
        return nlp, best, curve

    def _score(self, nlp: Language, references: list[Doc]) -> float:
        extractor = find_extractor(nlp)
        examples = predict(nlp, extractor, references, threshold=extractor.threshold)
        return count_matches(compare(examples, symmetric=extractor.symmetric), self.rule).fscore


def resolve(block: dict[str, Any] | None) -> Any:
    return block and registry.resolve({"block": block})["block"]


def train_batches(nlp: Language, corpus: str, seed: int) -> Iterator[list[Example]]:
    """Endless shuffled batches, cut as in the warm-up."""
    examples = list(Corpus(load_corpus(corpus).converted("train"))(nlp))
    batcher = resolve(nlp.config.interpolate()["training"]["batcher"])
    fix_random_seed(seed)
    for _, batch in create_train_batches(nlp, lambda _: examples, batcher, max_epochs=0):
        yield batch


def _print_point(point: dict[str, Any]) -> None:
    print(", ".join(f"{key} {round(value, 4)}" for key, value in point.items()), flush=True)


def try_stage(
    warmup: Path,
    corpus: str,
    objective: str,
    steps: int = 300,
    learn_rate: float = 3e-4,
    seed: int = 0,
    rule: str = "",
    reward: str = "null",
) -> None:
    """Print a learning curve. OBJECTIVE and --reward are config blocks in JSON, or null."""
    blocks = {"objective": json.loads(objective), "reward": json.loads(reward)}
    rule = rule or load_corpus(corpus).rule
    Stage(
        warmup, corpus, steps=steps, learn_rate=learn_rate, rule=rule, seed=seed, **blocks
    ).train()


if __name__ == "__main__":
    run(try_stage)
