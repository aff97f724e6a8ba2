"""Entities with spaCy's type names, from a corpus's coarse types or from an NER teacher."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import srsly

from spacy_hrl.annotation import Mention

from . import ASSETS
from .sentences import Sentence, disjoint

TEACHER = "dslim/bert-base-NER"

_MONTH = (
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,4}(?:ary"
    r"|ch|il|e|y|ust|ber)\b|t?\b\.?)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_YEAR = r"(?:1\d|20)\d\ds?\b"
_DATE = re.compile(
    rf"\b(?:(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? {_YEAR}"
    rf"|{_MONTH} {_DAY}|{_DAY} {_MONTH}|{_YEAR})"
)
_NATURAL = re.compile(
    r"\b(River|Lake|Mount|Mountains?|Sea|Ocean|Valley|Bay|Gulf|Desert|Creek|Peninsula|Range|Coast"
    r"|Forest|Peak|Glacier|Strait|Basin|Alps|Island|Pacific|Atlantic|Caribbean|Mediterranean"
    r"|Europe|Asia|(?<!South )Africa|Antarctica|(North|South|Latin|Central) America|Middle East)\b"
)
_BUILT = re.compile(
    r"\b(Airport|[Ss]tation|Bridge|Tower|Street|Road|Avenue|Highway|Route|Stadium|Arena|Hall"
    r"|House|Castle|Palace|Church|Cathedral|Abbey|Temple|Museum|Hotel|Building|Cent(er|re)|Square"
    r"|Cemetery|Dam|Canal|Theat(er|re)|Hospital|Mall|Monument|Memorial|Library|Base|Tunnel)\b"
)
_COARSE = {"PER": "PERSON", "ORG": "ORG", "TIM": "DATE", "LOC": "GPE"}


@cache
def word_lists() -> dict[str, list[str]]:
    lists = srsly.read_yaml(ASSETS / "words.yml")
    return {key: [word.strip() for word in words.split(";")] for key, words in lists.items()}


@cache
def _group_adjectives() -> set[str]:
    lists = word_lists()
    return {*lists["nationalities"], *lists["other_groups"], *lists["party_adjectives"]}


def typed(text: str, start: int, end: int, kind: str) -> Mention:
    """A mention without "the" or "'s". Its type is "" if no relation takes that `kind`."""
    if re.match(r"the \S", text[start:end]):
        start += len("the ")
    if kind[:3] != "ORG" and re.search(r"\w['’]s$", text[start:end]):
        end -= len("'s")
    name = text[start:end]
    label = _COARSE.get(kind[:3], "")
    words = re.split(r"[ –-]", name.removesuffix("s"))
    is_group = {name, name.removesuffix("s")} & _group_adjectives()
    if label != "PERSON" and (is_group or _group_adjectives().issuperset(words)):
        label = "NORP"
    elif label == "GPE" and _BUILT.search(name):
        label = "FAC"
    elif label == "GPE" and _NATURAL.search(name) and name != "Rhode Island":
        label = "LOC"
    return Mention(start, end, label)


def with_entities(sentence: Sentence, found: Sequence[Mention]) -> Sentence:
    """Add dates, nationalities and the entities `found`, wherever the sentence has none."""
    text = sentence.text
    dates = [Mention(*match.span(), "DATE") for match in _DATE.finditer(text)]
    words = re.finditer(r"(?:(?:South|North|New|Sri) )?\w+", text)
    groups = [Mention(*word.span(), "NORP") for word in words if word[0] in _group_adjectives()]
    entities = disjoint([*sentence.entities, *found, *dates, *groups])
    return sentence._replace(entities=tuple(entity for entity in entities if entity.label))


def add_teacher_entities(sentences: Sequence[Sentence], cache_dir: Path) -> list[Sentence]:
    """Complete the entities with the teacher's, which are kept on disk for the next build."""
    path = cache_dir / f"{Path(TEACHER).name}.json"
    found = srsly.read_json(path) if path.exists() else {}
    if texts := sorted({sentence.text for sentence in sentences} - found.keys(), key=len):
        found |= dict(zip(texts, _run_teacher(texts), strict=True))
        cache_dir.mkdir(parents=True, exist_ok=True)
        srsly.write_json(path, found)
    return [
        with_entities(sentence, [typed(sentence.text, *row) for row in found[sentence.text]])
        for sentence in sentences
    ]


def _run_teacher(texts: list[str]) -> list[list[tuple[Any, ...]]]:
    from transformers import pipeline

    teacher = pipeline(
        "token-classification", TEACHER, aggregation_strategy="first", dtype="bfloat16"
    )
    return [
        [(entity["start"], entity["end"], entity["entity_group"]) for entity in entities]
        for entities in teacher(texts, batch_size=32)
    ]
