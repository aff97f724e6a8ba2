"""The commands, at a usual size and at ten times it, without Python's start-up."""

import io
import json
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly

from spacy_hrl.cli.convert import convert
from spacy_hrl.cli.evaluate import evaluate
from spacy_hrl.cli.extract import extract

from .common import Setup, read_out, seconds, show


def commands(setup: Setup) -> None:
    records = json.loads((setup.data / "nyt10/train.json").read_text(encoding="utf-8"))
    model = str(setup.model)
    show("`spacy.load`", f"{seconds(lambda: spacy.load(model)):.2f} s")
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size in (len(records) // 10, len(records)):
            source, texts = folder / "triples.json", [record["text"] for record in records[:size]]
            srsly.write_json(source, records[:size])
            srsly.write_jsonl(folder / "texts.jsonl", ({"text": text} for text in texts))
            converting = _quietly(partial(convert, source, folder / "docs.spacy"))
            evaluating = _quietly(partial(evaluate, model, source))
            piping = seconds(lambda: read_out(spacy.load(model), texts))  # noqa: B023
            extracting = _quietly(
                partial(extract, [folder / "texts.jsonl"], model, folder / f"{size}.jsonl")
            )
            show(
                f"commands on {size:,} sentences",
                f"`convert` {converting:.1f} s, `evaluate` {evaluating:.1f} s, `extract` "
                f"{extracting:.1f} s: {piping / extracting:.2f} of loading and `nlp.pipe`",
            )


def _quietly(command: Callable[[], None]) -> float:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return seconds(command)
