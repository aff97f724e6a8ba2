"""Prediction against the baselines, on long Docs and on a long stream."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import spacy
import torch
from spacy.language import Language
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel, AutoTokenizer

from spacy_hrl.evaluation import find_extractor
from spacy_hrl.model.agent_model import network_of

from .common import Setup, read_out, ready, seconds, show, threads

BERT = "google-bert/bert-base-cased"


def load_ner() -> Language:
    return spacy.load("en_core_web_sm", enable=["ner"])


def rate(
    load: Callable[[], Language], texts: Sequence[str], *, n_process: int = 1, repeats: int = 3
) -> float:
    """Texts a second. The pipeline is loaded afresh, so that every pass is a first pass."""

    def once() -> float:
        nlp = ready(load())
        return seconds(lambda: read_out(nlp, texts, n_process))

    return len(texts) / median(once() for _ in range(repeats))


def bert_rate(texts: Sequence[str], batch_size: int = 32) -> float:
    tokenizer, model = AutoTokenizer.from_pretrained(BERT), AutoModel.from_pretrained(BERT).eval()
    ordered = sorted(texts, key=len)

    def run() -> None:
        for start in range(0, len(ordered), batch_size):
            batch = ordered[start : start + batch_size]
            model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    with torch.inference_mode():
        model(**tokenizer(ordered[:1], return_tensors="pt"))  # the weights load lazily
        return len(texts) / seconds(run)


def pipe(setup: Setup) -> None:
    def load() -> Language:
        return spacy.load(setup.model)

    for name, texts, n_for_bert, batch_size in (
        ("NYT sentences", setup.news, 192, 16),
        ("Wikipedia documents", setup.articles[:400], 24, 4),
        ("reviews", setup.reviews, 320, 32),
    ):
        ours, ner = rate(load, texts), rate(load_ner, texts, repeats=1)
        bert = bert_rate(texts[:: len(texts) // n_for_bert], batch_size)
        show(
            f"`nlp.pipe`, {name}",
            f"{ours:,.0f}/s: {ours / ner:.1f} × A ({ner:,.0f}/s), "
            f"{ours / bert:.0f} × B ({bert:.1f}/s)",
        )
        if texts is setup.news:
            with threads(1):
                alone = rate(load, texts)
            # Thinc's BLIS runs A on one core in any case.
            show("the same on one core", f"{alone:,.0f}/s: {alone / ner:.1f} × A")
            show(
                "the same with `n_process=2`", f"{rate(load, texts, n_process=2, repeats=1):,.0f}/s"
            )
            show("the tokenizer alone", f"{rate(lambda: spacy.blank('en'), texts):,.0f}/s")
            _arithmetic(ready(load()), texts, ours)


def _arithmetic(nlp: Language, texts: Sequence[str], achieved: float) -> None:
    with FlopCounterMode(display=False) as counter:
        n_tokens = read_out(nlp, texts)
    # The counter does not see inside the fused LSTM: two operations for each weight and token.
    lstm = network_of(find_extractor(nlp).model).encoder.get_submodule("lstm")
    per_text = counter.get_total_flops() + 2 * n_tokens * sum(p.numel() for p in lstm.parameters())
    per_text /= len(texts)
    square = torch.randn(2048, 2048)
    peak = 2 * 2048**3 / min(seconds(lambda: square @ square) for _ in range(5))
    show(
        "arithmetic limit",
        f"{per_text / 1e6:.0f} MFLOP a sentence at {peak / 1e9:.0f} GFLOP/s is "
        f"{peak / per_text:,.0f}/s; {achieved * per_text / peak:.0%} reached",
    )


def call(setup: Setup) -> None:
    for name, texts in (("NYT sentence", setup.news[:1000]), ("review", setup.reviews[:1000])):
        ours, ner = ready(spacy.load(setup.model)), ready(load_ner())
        our_time = seconds(lambda: [ours(text)._.relations for text in texts])  # noqa: B023
        ner_time = seconds(lambda: [ner(text).ents for text in texts])  # noqa: B023
        show(
            f"`nlp(text)`, one {name}",
            f"{1000 * our_time / len(texts):.2f} ms: {ner_time / our_time:.1f} × A "
            f"({1000 * ner_time / len(texts):.2f} ms)",
        )


def labels(setup: Setup) -> None:
    few, many = (
        len(find_extractor(spacy.load(path)).labels)
        for path in (setup.model, setup.many_labels_model)
    )
    base = rate(lambda: spacy.load(setup.model), setup.news)
    wide = rate(lambda: spacy.load(setup.many_labels_model), setup.news)
    show(f"{many} labels against {few}, same texts", f"{wide / base:.2f} of the tokens a second")


def bundled(setup: Setup) -> None:
    def load() -> Language:
        nlp = spacy.blank("en")
        nlp.add_pipe("hrl_relations")
        return nlp

    show("the bundled model: loading", f"{seconds(lambda: ready(load())):.1f} s")
    show("the bundled model: NYT sentences", f"{rate(load, setup.news[:500], repeats=1):,.0f}/s")


def long_docs(setup: Setup) -> None:
    texts = setup.news[:2500]
    words = " ".join(texts).split()[:100_000]
    piped = sum(len(text.split()) for text in texts) / _apart(_first_pass, setup.model, texts)[0]
    unended = ["," if word in (".", "!", "?") else word.rstrip(".") for word in words]
    for name, some in (("with", words), ("without", unended)):
        tenth, _ = _apart(_first_pass, setup.model, [" ".join(some[:10_000])])
        whole, growth = _apart(_first_pass, setup.model, [" ".join(some)])
        show(
            f"one Doc of 100,000 tokens, {name} sentence ends",
            f"{len(some) / whole / piped:.2f} of the tokens a second of `nlp.pipe`; "
            f"{growth:.0f} MB above the loaded pipeline; "
            f"a tenth takes {tenth / whole:.2f} of the time",
        )


def stream(setup: Setup) -> None:
    early, late = _apart(_stream, setup.model, setup.reviews)
    show(
        "a stream of a million reviews",
        f"peak {early:.0f} MB after a tenth, {late:.0f} MB at the end",
    )


def _first_pass(model: Path, texts: list[str]) -> tuple[float, float]:
    nlp = ready(spacy.load(model))
    before = _peak_megabytes()
    return seconds(lambda: read_out(nlp, texts)), _peak_megabytes() - before


def _stream(model: Path, texts: list[str]) -> tuple[float, float]:
    nlp = spacy.load(model)
    read_out(nlp, islice(cycle(texts), 100_000))
    early = _peak_megabytes()
    read_out(nlp, islice(cycle(texts), 900_000))
    return early, _peak_megabytes()


def _apart(measure: Callable[..., tuple[float, float]], *arguments: object) -> tuple[float, float]:
    """In a process of its own, whose peak memory owes nothing to earlier cases."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measure, *arguments).result()


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)
