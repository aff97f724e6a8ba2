"""The work done on each batch of texts, the same in every process and on every machine."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import Mention
from ..extractors import extractors_of
from ..factory import FACTORY
from ..relations import covering_span
from .inputs import BadRecord, Text
from .outputs import OUTPUTS

_BATCH_TEXTS = 1000
_BATCH_CHARS = 250_000
_MAX_KEPT_STRINGS = 300_000

Batch = list[Text | BadRecord]
Results = Generator[list[Any], None, None]


def make_batches(records: Iterable[Text | BadRecord], *, one_by_one: bool) -> Iterator[Batch]:
    batch: Batch = []
    n_chars = 0
    for record in records:
        batch.append(record)
        n_chars += len(record.text) if isinstance(record, Text) else 0
        if one_by_one or len(batch) >= _BATCH_TEXTS or n_chars >= _BATCH_CHARS:
            yield batch
            batch, n_chars = [], 0
    if batch:
        yield batch


@dataclass
class Job:
    """Turns a batch into one result a record. It travels to a worker, and loads its model there."""

    output_format: str
    model: str | None = None
    threshold: float | None = None
    gpu_id: int = -1
    code: Path | None = None

    @cached_property
    def nlp(self) -> Language:
        if self.code is not None:
            spacy.util.import_file("user_code", self.code)
        if self.gpu_id >= 0:
            spacy.require_gpu(self.gpu_id)
        if self.model is None:
            nlp = spacy.blank("en")
            nlp.add_pipe(FACTORY)
        else:
            nlp = spacy.load(self.model)
        if not extractors_of(nlp):
            raise ValueError(
                f"The pipeline {self.model} has no {FACTORY} component. Train one with "
                "`spacy-hrl train`, or leave out --model to use the bundled English model."
            )
        if self.threshold is not None:
            for extractor in extractors_of(nlp).values():
                extractor.threshold = self.threshold
        # A pipeline that cannot run at all fails here, once, and not on every record.
        list(nlp.pipe(_make_docs(nlp, [Text("A test.", {"entities": []}, "")])))
        return nlp

    def __call__(self, batch: Batch) -> list[Any]:
        nlp = self.nlp
        # A vocabulary keeps every word that it meets. The common ones are in it by now.
        is_full = len(nlp.vocab.strings) > _MAX_KEPT_STRINGS
        with nlp.memory_zone() if is_full else nullcontext():
            results = iter(self._run([record for record in batch if isinstance(record, Text)]))
        return [next(results) if isinstance(record, Text) else record for record in batch]

    def _run(self, texts: list[Text]) -> list[Any]:
        encode = OUTPUTS[self.output_format].encode
        try:
            docs = self.nlp.pipe(_make_docs(self.nlp, texts))
            return [encode(doc, text) for doc, text in zip(docs, texts, strict=True)]
        except Exception as error:
            if len(texts) == 1:
                return [BadRecord(texts[0].place, f"{type(error).__name__}: {error}")]
        half = len(texts) // 2
        return self._run(texts[:half]) + self._run(texts[half:])


def _make_docs(nlp: Language, texts: Iterable[Text]) -> Iterator[Doc]:
    """A model that chooses among given spans gets those of a record's `entities`."""
    places = {pipe.arguments for pipe in extractors_of(nlp).values() if pipe.arguments}
    has_ner = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    for text in texts:
        doc = nlp.make_doc(text.text)
        entities = text.fields.get("entities")
        # Our own output has an empty list, which must not silence the pipeline's recogniser.
        is_given = entities or (entities is not None and not has_ner)
        for place in places if is_given else ():
            spans = [covering_span(doc, _mention(span)) for span in entities or ()]
            if place == "ents":
                doc.set_ents(spans)
            else:
                doc.spans[place.removeprefix("spans:")] = spans
        yield doc


def _mention(span: dict[str, Any]) -> Mention:
    # doc.ents drops spans that have no label.
    return Mention(
        span["start"], span["end"], span.get("label") or "ENTITY", span.get("kb_id") or ""
    )
