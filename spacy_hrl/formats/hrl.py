"""The layout of the NYT files of Takanobu et al. (2019): one sequence of tags a relation."""

import re
from typing import Any

from pydantic import BaseModel

from .record import RawRelation, RawSpan, Record, Tokens

# The tag that begins each kind of span, then the one that continues it.
_SOURCE, _TARGET, _OTHER = "41*", "52*", "63*"


class _Relation(BaseModel):
    rtext: str
    em1: str
    em2: str
    tags: list[int] = []


class _Sentence(BaseModel, extra="allow"):
    sentext: str
    relations: list[_Relation]


def recognises(item: dict[str, Any]) -> bool:
    return "sentext" in item


def parse(item: dict[str, Any]) -> Record:
    sentence = _Sentence.model_validate(item)
    words = sentence.sentext.split()
    tokens = Tokens(words)

    def tagged(relation: _Relation, pattern: str) -> list[RawSpan]:
        tags = "".join(map(str, relation.tags))
        runs = re.finditer(pattern, tags) if len(tags) == len(relation.tags) == len(words) else ()
        return [tokens.span(*run.span()) for run in runs]

    def argument(name: str, spans: list[RawSpan]) -> RawSpan:
        """The tags say which occurrence is meant, if they mark just one."""
        named = [span for span in spans if tokens.text[span.start : span.end] == name.strip()]
        return named[0] if len(named) == 1 else RawSpan(text=name)

    relations = [
        RawRelation(
            argument(r.em1, tagged(r, _SOURCE)), r.rtext, argument(r.em2, tagged(r, _TARGET))
        )
        for r in sentence.relations
    ]
    others = [span for relation in sentence.relations for span in tagged(relation, _OTHER)]
    return Record(tokens.text, relations, others or None, fields=sentence.model_extra or {})
