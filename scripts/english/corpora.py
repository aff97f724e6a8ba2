"""Readers that cut the public corpora into sentences, with their facts under our labels."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal

import srsly

from spacy_hrl.annotation import Link, Mention

from .entities import typed, with_entities
from .labels import KNOWLEDGENET, LABELS, NYT, WIKIDATA
from .sentences import Sentence, detokenize, disjoint, fits, make_link

Split = Literal["train", "dev", "test"]
Record = Mapping[str, Any]

CORPORA = (
    "redocred",
    "knowledgenet",
    "fewrel",
    "nyt-cotype",
    "nyt11",
    "conll04",
    "scierc",
    "aste-14res",
)
PRONOUNS = frozenset(
    re.findall(
        r"\w+",
        "i me my mine myself we us our ours ourselves you your yours he him his himself she her "
        "hers herself it its itself they them their theirs themselves who whom whose which that "
        "where there this",
    )
)
KNOWLEDGENET_TEST_FOLD = 4
KNOWLEDGENET_DEV_SHARE = 0.12


def check_folder(data: Path) -> None:
    if missing := [name for name in CORPORA if not (data / name).is_dir()]:
        raise ValueError(
            f"The English model needs the folders {', '.join(missing)} in {data.resolve()}. "
            "docs/english.md says what they hold. Name their parent with --vars.data DIR."
        )


def test_texts(data: Path) -> set[str]:
    """The test sentences, so that any that another corpus repeats stay out of training."""
    sentences = [
        *read_knowledgenet(data / "knowledgenet" / "sentences.jsonl", "test"),
        *(sentence for sentence, _ in read_redocred(data / "redocred" / "test.json")),
        *(sentence for corpus in read_off_topic(data, "test").values() for sentence in corpus),
    ]
    news = [record["text"].split() for record in srsly.read_json(data / "nyt11" / "test.json")]
    return {sentence.text for sentence in sentences} | {detokenize(tokens)[0] for tokens in news}


def is_pronoun(name: str) -> bool:
    """Words in capitals, such as US and WHO, are names."""
    return name.lower() in PRONOUNS and (name == "I" or not name.isupper())


def read_redocred(path: Path) -> Iterator[tuple[Sentence, dict[Mention, Mention]]]:
    """Each sentence with every fact of its document whose two entities it mentions.

    The second value maps each mention to the sentence's first mention of the same entity.
    """
    for document in srsly.read_json(path):
        for number, tokens in enumerate(document["sents"]):
            text, places = detokenize(tokens)
            clusters = [
                sorted(
                    _token_mention(text, places[slice(*mention["pos"])], mention["type"])
                    for mention in cluster
                    if mention["sent_id"] == number
                )
                for cluster in document["vertexSet"]
            ]
            links = {
                make_link(source, WIKIDATA[fact["r"]], target)
                for fact in document["labels"]
                if fact["r"] in WIKIDATA
                for source, target in product(clusters[fact["h"]], clusters[fact["t"]])
            }
            first = {mention: cluster[0] for cluster in clusters for mention in cluster}
            entities = disjoint(sorted(first, key=lambda mention: mention.start - mention.end))
            yield Sentence(text, entities, tuple(sorted(links))), first


def read_knowledgenet(path: Path, split: Split) -> Iterator[Sentence]:
    """Pronoun facts included. The last fold is the test set; dev is cut from the rest by page."""
    for record in srsly.read_jsonl(path):
        if _knowledgenet_split(record) != split:
            continue
        text = record["text"]
        links = {_knowledgenet_link(text, fact) for fact in record["facts"]}
        arguments = sorted(mention for link in links for mention in (link.source, link.target))
        known = frozenset(KNOWLEDGENET[name].lstrip("~") for name in record["annotated_properties"])
        yield Sentence(text, disjoint(arguments), tuple(sorted(links)), known)


def without_pronouns(sentence: Sentence) -> Sentence:
    def named(*mentions: Mention) -> bool:
        return not any(is_pronoun(sentence.name(mention)) for mention in mentions)

    return sentence._replace(
        entities=tuple(filter(named, sentence.entities)),
        links=tuple(link for link in sentence.links if named(link.source, link.target)),
    )


def read_fewrel(path: Path) -> Iterator[Sentence]:
    """The sentences about a person's family or membership. Each has one pair labelled."""
    for name, records in srsly.read_json(path).items():
        if name not in WIKIDATA:
            continue
        for record in records:
            text, places = detokenize(record["tokens"])
            kinds = ("PER", "ORG" if WIKIDATA[name] == "member_of" else "PER")
            head, tail = (
                _token_mention(text, [places[i] for i in record[role][2][0]], kind)
                for role, kind in zip("ht", kinds, strict=True)
            )
            link = make_link(head, WIKIDATA[name], tail)
            yield Sentence(text, disjoint([head, tail]), (link,), frozenset())


def read_nyt(folder: Path) -> Iterator[Sentence]:
    """News with typed entities and distant labels, which the text may well not state."""
    for path in sorted(folder.glob("*.jsonl")):
        for record in srsly.read_jsonl(path):
            text, _ = detokenize(record["sentText"].split())
            kinds = {
                detokenize(entity["text"].split())[0]: entity["label"]
                for entity in record["entityMentions"]
            }
            found = [
                typed(text, *match.span(), kinds[name])
                for name in sorted(kinds, key=len, reverse=True)
                for match in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)
            ]
            sentence = with_entities(Sentence(text, known=frozenset()), found)
            facts = [(f["em1Text"], f["label"], f["em2Text"]) for f in record["relationMentions"]]
            links = {
                make_link(source, NYT[label], target)
                for head, label, tail in facts
                if label in NYT
                for source, target in product(sentence.entities, repeat=2)
                if (sentence.name(source), sentence.name(target)) == (head, tail)
            }
            yield sentence._replace(links=tuple(sorted(filter(fits, links))))


def read_off_topic(data: Path, split: Split) -> dict[str, list[Sentence]]:
    """Scientific abstracts and restaurant reviews, taken to hold none of the relations."""
    abstracts = [record["tokens"] for record in srsly.read_json(data / "scierc" / f"{split}.json")]
    lines = (data / "aste-14res" / f"{split}.txt").read_text(encoding="utf-8").splitlines()
    reviews = [line.partition("####")[0].split() for line in lines]
    return {
        name: [Sentence(detokenize(tokens)[0]) for tokens in corpus]
        for name, corpus in (("scierc", abstracts), ("aste-14res", reviews))
    }


def _token_mention(text: str, tokens: Sequence[Mention], kind: str) -> Mention:
    return typed(text, tokens[0].start, tokens[-1].end, kind)


def _knowledgenet_split(record: Record) -> Split:
    if record["fold"] == KNOWLEDGENET_TEST_FOLD:
        return "test"
    share = zlib.crc32(record["doc"].encode()) / 2**32
    return "dev" if share < KNOWLEDGENET_DEV_SHARE else "train"


def _knowledgenet_link(text: str, fact: Record) -> Link:
    """The corpus has no entity types, so they follow from the label. Offsets stay as they are."""
    label = KNOWLEDGENET[fact["property"]]
    link = make_link(Mention(*fact["subject"]), label, Mention(*fact["object"]))

    def with_type(mention: Mention, types: set[str]) -> Mention:
        kind = next((name for name in ("PERSON", "ORG") if name in types), "LOC")
        label = "DATE" if "DATE" in types else typed(text, mention.start, mention.end, kind).label
        return mention._replace(label=label if label in types else min(types))

    sources, targets = LABELS[link.label]
    return Link(with_type(link.source, sources), link.label, with_type(link.target, targets))
