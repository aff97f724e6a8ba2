"""Run `spacy-hrl train` on a converted corpus, and record how long it took."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from . import run
from .corpora import load_corpus

TIMING_FILE = "timing.json"


def train(name: str, config: Path, output: Path, seed: int = 0, gpu_id: int = -1) -> None:
    corpus = load_corpus(name)
    command = [sys.executable, "-m", "spacy_hrl", "train", str(corpus.converted("train"))]
    command += ["--dev", str(corpus.converted("dev")), "--config", str(config)]
    command += ["--output", str(output), "--seed", str(seed), "--gpu-id", str(gpu_id)]
    command += ["--overwrite", "--keep-threshold"]
    for label in corpus.symmetric:
        command += ["--symmetric", label]
    print(f"Running command: {shlex.join(command)}", flush=True)
    start = time.perf_counter()
    if status := subprocess.call(command):
        sys.exit(status)
    seconds = round(time.perf_counter() - start, 1)
    (output / TIMING_FILE).write_text(json.dumps({"train_seconds": seconds}), encoding="utf-8")


if __name__ == "__main__":
    run(train)
