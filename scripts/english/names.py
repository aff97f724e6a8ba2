"""Names for the written sentences, and new names for the corpora's sentences."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable

from spacy_hrl.annotation import Mention

from .corpora import is_pronoun
from .entities import word_lists
from .labels import PLACE
from .sentences import Sentence, rewrite

_PLAIN_NAME = re.compile(r"(?=[A-ZÀ-Þ])[A-Za-zÀ-ž][A-Za-zÀ-ž .&'-]{1,40}")
_POSSESSIVES = {"his", "its", "their", "my", "our"}


class Names:
    """Draws names from the word lists and from what the training sentences call things."""

    def __init__(self, sentences: Iterable[Sentence], rng: random.Random) -> None:
        self.rng = rng
        seen: dict[str, set[str]] = defaultdict(set)
        for sentence in sentences:
            for entity, role in roles(sentence).items():
                if _PLAIN_NAME.fullmatch(name := sentence.name(entity)):
                    seen[role].add(name)
            for link in sentence.links:
                pair = sentence.text[link.source.start : link.target.end]
                in_order = pair == f"{sentence.name(link.source)}, {sentence.name(link.target)}"
                if link.label == "located_in" and link.source.label == "GPE" and in_order:
                    seen["address"].add(pair)
        self.seen = {role: sorted(names) for role, names in seen.items()}

    def word(self, key: str) -> str:
        return self.rng.choice(word_lists()[key])

    def either(self, key: str, role: str) -> str:
        """Well-known and obscure names are equally likely."""
        if role in self.seen and self.rng.random() < 0.5:
            return self.rng.choice(self.seen[role])
        return self.word(key)

    def person(self, given_names: str | None = None) -> str:
        full = self.rng.choice(self.seen["PERSON"])
        given = self.word(given_names or self.rng.choice(["men", "women"]))
        surname = full.split()[-1]
        forms = [
            f"{given} {surname}" if given_names else full,
            f"{given} {surname}",
            given,
            surname,
        ]
        return self.rng.choices(forms, [4, 3, 1.5, 0.5 if given_names else 1.5])[0]

    def company(self) -> str:
        if self.rng.random() < 0.75:
            return self.either("companies", "company")
        ending = self.word("company_endings") if self.rng.random() < 0.75 else ""
        return f"{self.word('company_stems')} {ending}".strip()

    def address(self) -> list[str]:
        """A town and the places that hold it, as in "Austin, Texas"."""
        return self.either("cities", "address").split(", ")

    def year(self) -> str:
        return str(self.rng.randint(*self.rng.choice([(1500, 1900), (1900, 2030), (1950, 2026)])))

    def date(self) -> str:
        day, month, year = self.rng.randint(1, 28), self.word("months"), self.year()
        ordinal = {1: "st", 2: "nd", 3: "rd"}.get(day % 20, "th")
        number = word_lists()["months"].index(month) + 1
        forms = {
            f"{month} {day}, {year}": 8,
            f"{day} {month} {year}": 8,
            f"{month} {day}{ordinal}, {year}": 1,
            f"{day}{ordinal} {month} {year}": 1,
            f"{month[:3]}. {day}, {year}": 1,
            f"{month} {day}": 1,
            f"{number}/{day}/{year}": 0.5,
            f"{year}-{number:02}-{day:02}": 0.5,
        }
        return self.rng.choices(list(forms), list(forms.values()))[0]

    def swap(self, sentence: Sentence) -> Sentence:
        """Rename the people and organisations, and the towns that hold no other place."""
        renamed: dict[str, str] = {}
        names = {}
        for entity, role in roles(sentence).items():
            old = sentence.name(entity)
            if role in ("PERSON", "surname"):
                new = self.person() if role == "PERSON" else self.person().split()[-1]
            elif role == "company":
                new = self.company().removeprefix("the ")
            elif role == "town":
                new = self.either("cities", role).partition(",")[0]
            elif role == "school":
                new = self.either("schools", role).removeprefix("the ")
            else:
                continue
            names[entity] = renamed.setdefault(old, new)
        return rewrite(sentence, names)

    def name_pronoun(self, sentence: Sentence) -> Sentence | None:
        """Turn "She studied at Yale" into a sentence about someone with a name, if it is one."""
        arguments = {mention for link in sentence.links for mention in (link.source, link.target)}
        if not arguments or not arguments <= set(sentence.entities):
            return None
        pronouns = sorted(mention for mention in arguments if is_pronoun(sentence.name(mention)))
        if not pronouns or _has_name(sentence, pronouns[0]):
            return None
        pronoun = pronouns[0]
        word = sentence.name(pronoun).lower()
        following = sentence.text[pronoun.end :]
        agrees = word == "i" and re.match(r" (was|\w+ed)\b", following)
        possessive = word in _POSSESSIVES or (word == "her" and pronoun.start == 0)
        if not (word in ("he", "she", "it") or agrees or possessive) or word == "their":
            return None
        if possessive:
            sentence = _insert(sentence, pronoun.end, "'s")
        gender = {"he": "men", "his": "men", "she": "women", "her": "women"}.get(word)
        name = self.person(gender) if pronoun.label == "PERSON" else self.company()
        return rewrite(sentence, {pronoun: name.removeprefix("the ")})


def roles(sentence: Sentence) -> dict[Mention, str]:
    """What each entity is, as far as its type and its relations tell."""
    found = {entity: entity.label for entity in sentence.entities}
    for entity, role in found.items():
        if role == "PERSON" and " " not in sentence.name(entity):
            found[entity] = "surname"
    regions = {link.target for link in sentence.links if link.label == "located_in"}
    for link in sentence.links:
        if link.label == "located_in" and link.source.label == "GPE":
            found[link.source] = "region" if link.source in regions else "town"
        elif link.label == "educated_at":
            found[link.target] = "school"
        elif link.label in ("subsidiary_of", "headquartered_in", "founded_by"):
            found[link.source] = "place" if link.source.label in PLACE else "company"
    return {entity: found[entity] for entity in sentence.entities}


def _has_name(sentence: Sentence, pronoun: Mention) -> bool:
    """Whether a name takes part in one of the pronoun's facts, and so is the same entity."""
    sides = [
        (argument, link.label, other)
        for link in sentence.links
        for argument, other in ((link.source, link.target), (link.target, link.source))
    ]
    facts = {(label, other) for argument, label, other in sides if argument == pronoun}
    return any(
        (label, other) in facts and not is_pronoun(sentence.name(argument))
        for argument, label, other in sides
    )


def _insert(sentence: Sentence, at: int, text: str) -> Sentence:
    gap = Mention(at, at)
    widened = rewrite(
        sentence._replace(entities=tuple(sorted([*sentence.entities, gap]))), {gap: text}
    )
    return widened._replace(entities=tuple(entity for entity in widened.entities if entity.label))
