"""Build the English model's training and dev sets."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import spacy
import srsly

from spacy_hrl.formats import save_docs

from .. import run
from . import corpora
from .entities import add_teacher_entities, with_entities
from .names import Names
from .sentences import Sentence
from .wording import keep_stated, with_addresses, with_seats, with_stated
from .written import read_templates, write_sentences

MAX_CHARACTERS = 400
MAX_NEWS_CHARACTERS = 240
WRITTEN_ROUNDS = 18
SWAP_ROUNDS = 2
N_OFF_TOPIC = 1200
N_NEWS_WITHOUT_RELATIONS = 1700
N_DEV_WIKIPEDIA = 450

# Re-DocRED often omits the other labels, so only for these does a missing fact mean "no".
REDOCRED_COMPLETE = frozenset(
    {"born_in", "born_on", "died_in", "died_on", "citizen_of", "educated_at", "member_of_party"}
    | {"spouse_of", "sibling_of", "child_of", "founded_on", "located_in", "capital_of"}
)
_MEMBERSHIP = re.compile(r"\b(members?|membership|fellow|band|elected to)\b", re.IGNORECASE)
_OTHER_BOSS = re.compile(r"(?<!vice.)\b(president|chair|head|lead|led\b|managing)", re.IGNORECASE)


def build(data: Path, output: Path = Path("corpus/english"), seed: int = 0) -> None:
    """Read the corpora in DATA, and write train.spacy and dev.spacy."""
    corpora.check_folder(data)
    rng = random.Random(seed)
    train, dev = collect(data, output / "cache", rng)
    nlp = spacy.blank("en")
    held_out = {sentence.text for sentences in dev.values() for sentence in sentences}
    held_out |= corpora.test_texts(data)
    summary = {}
    for split, sources in (("train", train), ("dev", dev)):
        seen = held_out if split == "train" else set()
        sources = {name: list(_unseen(sentences, seen)) for name, sentences in sources.items()}
        sentences = [sentence for source in sources.values() for sentence in source]
        rng.shuffle(sentences)
        save_docs([sentence.to_doc(nlp) for sentence in sentences], output / f"{split}.spacy")
        summary[split] = {
            "sentences": {name: len(source) for name, source in sources.items()},
            "relations": Counter(link.label for sentence in sentences for link in sentence.links),
        }
        print(f"Wrote {len(sentences):,} sentences to {output / split}.spacy")
    srsly.write_json(output / "summary.json", summary)


def collect(
    data: Path, cache: Path, rng: random.Random
) -> tuple[dict[str, list[Sentence]], dict[str, list[Sentence]]]:
    """The training and the dev sentences, by source."""
    wikipedia = redocred(data, "train")
    news = [s for s in corpora.read_nyt(data / "nyt-cotype") if _is_plain_news(s.text)]
    places = {
        (sentence.name(link.source), link.label, sentence.name(link.target))
        for sentence in (*wikipedia, *news)
        for link in sentence.links
        if link.label == "located_in"
    }

    def located(sentence: Sentence) -> Sentence:
        return with_addresses(with_stated(sentence, places))

    def checked(sentences: Iterable[Sentence]) -> list[Sentence]:
        named = map(corpora.without_pronouns, sentences)
        return [keep_stated(located(sentence), trusted=True) for sentence in named]

    biographies = knowledgenet(data, "train", cache)
    train = {
        "redocred": [keep_stated(sentence) for sentence in wikipedia if len(sentence.entities) > 1],
        "knowledgenet": checked(biographies),
        "fewrel": [sentence for sentence in checked(fewrel(data, cache)) if sentence.links],
        "nyt": select_news([keep_stated(located(sentence)) for sentence in news], rng),
    }
    names = Names([sentence for source in train.values() for sentence in source], rng)
    train["named pronouns"] = checked(filter(None, map(names.name_pronoun, biographies)))
    train["swapped names"] = [
        names.swap(sentence)
        for source in train.values()
        for sentence in source * SWAP_ROUNDS
        if sentence.links
    ]
    off_topic = [s for source in corpora.read_off_topic(data, "train").values() for s in source]
    train["off topic"] = rng.sample(off_topic, N_OFF_TOPIC)
    templates = read_templates()
    train["written"] = write_sentences(
        [template for template in templates if not template.held_out], names, rounds=WRITTEN_ROUNDS
    )
    dev = {
        "redocred": [keep_stated(s) for s in redocred(data, "dev")[:N_DEV_WIKIPEDIA]],
        "knowledgenet": checked(knowledgenet(data, "dev", cache)),
        "written": write_sentences([t for t in templates if t.held_out], names, rounds=4),
    }
    return train, dev


def redocred(data: Path, split: corpora.Split) -> list[Sentence]:
    sentences = (s for s, _ in corpora.read_redocred(data / "redocred" / f"{split}.json"))
    return [
        with_seats(with_entities(sentence._replace(known=REDOCRED_COMPLETE), []))
        for sentence in _short(sentences)
    ]


def knowledgenet(data: Path, split: corpora.Split, cache: Path) -> list[Sentence]:
    sentences = corpora.read_knowledgenet(data / "knowledgenet" / "sentences.jsonl", split)
    return add_teacher_entities([_narrow(sentence) for sentence in _short(sentences)], cache)


def fewrel(data: Path, cache: Path) -> list[Sentence]:
    """Only where the teacher agrees on the types, as countries are members of things too."""
    sentences = _short(corpora.read_fewrel(data / "fewrel" / "val_wiki.json"))
    taught = add_teacher_entities([s._replace(entities=()) for s in sentences], cache)
    return [s for s in taught if {s.links[0].source, s.links[0].target} <= set(s.entities)]


def select_news(sentences: Sequence[Sentence], rng: random.Random) -> list[Sentence]:
    """All that state something other than a location, and samples of the rest."""
    rich: list[Sentence] = []
    located: list[Sentence] = []
    silent: list[Sentence] = []
    for sentence in sentences:
        labels = {link.label for link in sentence.links}
        (rich if labels - {"located_in"} else located if labels else silent).append(sentence)
    silent.sort(key=lambda sentence: len(sentence.known), reverse=True)
    n_located = min(len(located), len(rich))
    return [*rich, *rng.sample(located, n_located), *silent[:N_NEWS_WITHOUT_RELATIONS]]


def _is_plain_news(text: str) -> bool:
    """The corpus lost many opening quotation marks, so the rest cannot be paired."""
    return len(text) <= MAX_NEWS_CHARACTERS and not re.search(r'[,.?] "', text)


def _narrow(sentence: Sentence) -> Sentence:
    """Leave open what KnowledgeNet divides otherwise: it has "employee or member" and "CEO"."""
    if _OTHER_BOSS.search(sentence.text):
        sentence = sentence._replace(known=sentence.known - {"leads"})
    if _MEMBERSHIP.search(sentence.text) and "board" not in sentence.text.lower():
        links = tuple(link for link in sentence.links if link.label != "works_for")
        sentence = sentence._replace(links=links, known=sentence.known - {"works_for"})
    return sentence


def _short(sentences: Iterable[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if len(sentence.text) <= MAX_CHARACTERS]


def _unseen(sentences: Iterable[Sentence], seen: set[str]) -> Iterator[Sentence]:
    for sentence in sentences:
        if sentence.text not in seen:
            seen.add(sentence.text)
            yield sentence


if __name__ == "__main__":
    run(build)
