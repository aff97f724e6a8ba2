"""The inputs of the benchmarks, and how they time and print."""

import gc
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import spacy
import torch
from spacy.language import Language

from spacy_hrl.formats import load_docs


@dataclass
class Setup:
    data: Path
    model: Path
    many_labels_model: Path
    paper_model: Path

    @cached_property
    def news(self) -> list[str]:
        return self._texts("nyt10/test.json")

    @cached_property
    def reviews(self) -> list[str]:
        return self._texts("aste-14res/train.txt") + self._texts("aste-14res/test.txt")

    @cached_property
    def articles(self) -> list[str]:
        documents = json.loads((self.data / "redocred/train.json").read_text(encoding="utf-8"))
        return [" ".join(word for words in d["sents"] for word in words) for d in documents]

    def _texts(self, name: str) -> list[str]:
        return [doc.text for doc in load_docs(self.data / name, spacy.blank("en"))[0]]


def ready(nlp: Language) -> Language:
    """Start the pipeline's lazy parts, on words that leave its caches cold for the real texts."""
    nlp("Qux met Zed in Oz.")
    return nlp


def read_out(nlp: Language, texts: Iterable[str], n_process: int = 1) -> int:
    """Raw text in, relations out. Returns the number of tokens."""
    n_tokens = 0
    for doc in nlp.pipe(texts, n_process=n_process):
        n_tokens += len(doc)
        if "hrl_relations" in nlp.pipe_names:
            assert doc._.relations is not None
    return n_tokens


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def show(case: str, result: str) -> None:
    print(f"| {case} | {result} |", flush=True)
