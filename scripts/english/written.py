"""The sentences in assets/english/*.txt, filled with names.

    asserts: born_in P1 G1; born_on P1 Y1
    P1 was born in G1 {in|around} Y1.
    P1, a <job>, was born in G1 and lives in G2. + lives_in P1 G2

A heading gives the relations of the lines below it, and "+" adds some to one line. A relation is a
label, its sources joined by commas, and its targets; it holds between the slots that are present.
Under "asserts:" the relations are the line's main claim, so that doubting the line cancels them.
Under "implies:" the line is used as it stands. `{a|b}` is a choice, and `<job>` a word from
words.yml. `SLOTS` lists the slots; "~" before one keeps "the" and any wider places away.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from spacy_hrl.annotation import Mention

from . import ASSETS
from .entities import typed
from .names import Names
from .sentences import Sentence, make_link, with_employers

SLOTS = {
    "P": "PERSON",
    "M": "PERSON",  # a man
    "W": "PERSON",  # a woman
    "O": "ORG",  # a company
    "U": "ORG",  # a school
    "H": "ORG",  # an agency
    "K": "ORG",  # a society
    "B": "ORG",  # a band
    "T": "ORG",  # a team
    "Q": "ORG",  # a party
    "R": "NORP",  # a party's adjective
    "A": "NORP",  # a nationality
    "G": "GPE",  # any place, perhaps with those that hold it: "Austin, Texas"
    "C": "GPE",  # a city
    "S": "GPE",  # a state or region
    "N": "GPE",  # a country
    "F": "FAC",
    "L": "LOC",
    "D": "DATE",  # a day
    "Y": "DATE",  # a year, or a month and a year
    "E": "DATE",  # a year
}
_LISTS = {
    "H": "agencies",
    "K": "societies",
    "B": "bands",
    "T": "teams",
    "Q": "parties",
    "R": "party_adjectives",
    "A": "nationalities",
    "S": "regions",
    "N": "countries",
    "F": "buildings",
    "L": "nature",
}
_SLOT = re.compile(rf"(~?)\b([{''.join(SLOTS)}]\d+)\b")
_PREDICATE = re.compile(r"([PO]1) (?!and |or )([a-z{].*)\.")
_DENIALS = {
    r"(\w\d) (is|was) (.*)\.": [
        r"\1 \2 not \3.",
        r"\1 \2n't \3.",
        r"\1 was never \3.",
        r"\2 \1 \3?",
    ],
    r"(\w\d) (live|reside|work|lead|run|head|own|play|belong|control|employ)s (.*)\.": [
        r"\1 does not \2 \3.",
        r"\1 doesn't \2 \3.",
        r"\1 wants to \2 \3.",
        r"Does \1 \2 \3?",
    ],
    r"(\w\d) (work|join|found|start|attend|establish|launch|play)ed (.*)\.": [
        r"\1 did not \2 \3.",
        r"\1 didn't \2 \3.",
        r"\1 never \2ed \3.",
        r"\1 had hoped to \2 \3.",
        r"Did \1 \2 \3?",
    ],
    r"(\w\d) (die|live|move|graduate|acquire|purchase|create|hire)d (.*)\.": [
        r"\1 did not \2 \3.",
        r"\1 didn't \2 \3.",
        r"Did \1 \2 \3?",
    ],
}
# "She was not fired by Acme" still has her working there.
_SURVIVES_DENIAL = re.compile(
    r"\b(fired|ousted|expelled|\w+est|only|first|second|most|under|with|and)\b"
)
DEV_SHARE = 0.07
LOWER_CASE_SHARE = 0.04


class Template(NamedTuple):
    text: str
    relations: tuple[tuple[str, str, str], ...] = ()
    asserted: bool = False

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.text.encode()) / 2**32 < DEV_SHARE


def read_templates() -> list[Template]:
    templates = []
    for path in sorted(ASSETS.glob("*.txt")):
        kind, shared = "", ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith(("asserts:", "implies:")):
                kind, _, shared = line.partition(":")
            elif line and not line.startswith("#"):
                text, _, own = line.partition(" + ")
                relations = tuple(_parse_relations(f"{shared};{own}"))
                templates.append(Template(text, relations, kind == "asserts" and not own))
    return templates


def write_sentences(templates: Sequence[Template], names: Names, *, rounds: int) -> list[Sentence]:
    """Each template once a round: as it stands, framed, denied or joined to another."""
    rng = names.rng
    statements = [template for template in templates if template.asserted]
    sentences = []
    for template in [*templates] * rounds:
        draw = rng.random() if template.asserted else 1
        if draw < 0.3:
            template = _join(template, statements, names)
        elif draw < 0.38:
            template = _frame(template, names.word("affirming"))
        elif draw < 0.45:
            template = _frame(template._replace(relations=()), names.word("doubting"))
        elif draw < 0.58 and template.relations:
            template = deny(template, names)
        if rng.random() < 0.06:
            template = template._replace(text=template.text.removesuffix("."))
        sentence = fill(template, names)
        if rng.random() < LOWER_CASE_SHARE and sentence.text.isascii():
            sentence = sentence._replace(text=sentence.text.lower())
        sentences.append(sentence)
    return sentences


def deny(template: Template, names: Names) -> Template:
    """The statement negated, or turned into a question or a guess, where its verb allows."""
    text = _choose(template.text, names)
    for pattern, forms in _DENIALS.items():
        if (match := re.fullmatch(pattern, text)) and not _SURVIVES_DENIAL.search(text):
            return Template(match.expand(names.rng.choice(forms)))
    return template


def fill(template: Template, names: Names) -> Sentence:
    wording = _choose(template.text, names)
    text, done = "", 0
    filled: dict[str, list[Mention]] = {}
    for match in _SLOT.finditer(wording):
        bare, slot = match.groups()
        text += wording[done : match.start()]
        done = match.end()
        parts = _draw(slot[0], names)
        text += _lead_in(text, slot, parts[0], names) if not bare else ""
        for number, part in enumerate(parts[:1] if bare else parts):
            text += ", " * bool(number)
            name = part.removeprefix("the ")
            if re.search(r"\b[Aa] $", text) and name[0] in "AEIO":
                text = f"{text[:-1]}n "
            start, text = len(text), text + name
            mention = Mention(start, len(text), SLOTS[slot[0]])
            if mention.label == "GPE":
                mention = mention._replace(label=_place_type(text, mention))
            filled.setdefault(slot, []).append(mention)
        done += text.endswith(".") and wording[done : done + 1] == "."
    links = {
        make_link(source, label, target)
        for label, first, second in template.relations
        for source, target in product(filled.get(first, ()), filled.get(second, ()))
    }
    addresses = (pair for parts in filled.values() for pair in combinations(parts, 2))
    links |= {make_link(inner, "located_in", outer) for inner, outer in addresses}
    entities = sorted(mention for parts in filled.values() for mention in parts)
    text += wording[done:]
    if not entities or entities[0].start:
        text = text[0].upper() + text[1:]
    return Sentence(text, tuple(entities), tuple(sorted(with_employers(links))))


def _choose(text: str, names: Names) -> str:
    text = re.sub(r"\{(.*?)\}", lambda match: names.rng.choice(match[1].split("|")), text)
    return re.sub(r"<(\w+)>", lambda match: names.word(match[1]), text)


def _parse_relations(markup: str) -> Iterator[tuple[str, str, str]]:
    for relation in filter(str.strip, markup.split(";")):
        label, sources, *targets = relation.split()
        yield from product([label], sources.split(","), targets)


def _draw(kind: str, names: Names) -> list[str]:
    rng = names.rng
    match kind:
        case "P" | "M" | "W":
            return [names.person({"M": "men", "W": "women"}.get(kind))]
        case "O":
            return [names.company()]
        case "U":
            return [names.either("schools", "school")]
        case "C":
            return names.address()[:1]
        case "G":
            address = names.address()
            forms = [address[:1], address, [names.word("countries")], [names.word("regions")]]
            return rng.choices(forms, [5, 2.5, 2, 0.5])[0]
        case "D":
            return [names.date()]
        case "Y" if rng.random() < 0.15:
            return [f"{names.word('months')} {names.year()}"]
        case "Y" | "E":
            return [names.year()]
    return [names.word(_LISTS[kind])]


def _lead_in(before: str, slot: str, name: str, names: Names) -> str:
    """The article or title that goes before a name, and is no part of it."""
    if name.startswith(("the ", "University of")):
        return "the "
    follows_title = re.search(r"(?:[A-Z][\w.]*|er|ist|or|man) $", before)
    if slot[0] == "P" and not follows_title and names.rng.random() < 0.04:
        return f"{names.word('titles')} "
    return ""


def _place_type(text: str, mention: Mention) -> str:
    label = typed(text, mention.start, mention.end, "LOC").label
    return label if label in ("LOC", "FAC") else "GPE"


def _frame(template: Template, frame: str) -> Template:
    return template._replace(text=frame.replace("_", _clause(template.text)))


def _clause(text: str) -> str:
    return re.sub(r"^The ", "the ", text).removesuffix(".")


def _join(first: Template, statements: Sequence[Template], names: Names) -> Template:
    """Two statements in one sentence: about one subject where they can be, or else about two."""
    rng = names.rng
    opening = _PREDICATE.fullmatch(first.text)
    subject = opening[1] if opening and rng.random() < 0.75 else ""
    alike = [
        other
        for other in statements
        if (match := _PREDICATE.fullmatch(other.text)) and match[1] == subject
        if not _labels(other) & _labels(first)
    ]
    # Few statements are taken from the many that hold no relation.
    second = max(rng.choices(alike or statements, k=2), key=lambda other: bool(other.relations))

    def renamed(slot: str) -> str:
        return slot if alike and slot == subject else f"{slot}0"

    text = _clause(_SLOT.sub(lambda match: match[1] + renamed(match[2]), second.text))
    relations = [(label, renamed(one), renamed(other)) for label, one, other in second.relations]
    if opening and alike:
        who, he = ("who", "<he>") if subject == "P1" else ("which", "it")
        one, two = opening[2], text.removeprefix(f"{subject} ")
        forms = [f" {one} and {two}"] * 3 + [f", {who} {one}, {two}"] * 2
        # After another name, "he" could mean either.
        if not re.search(rf"\b[{'PMW' if subject == 'P1' else 'O'}]\d", one):
            forms += [f" {one}, and {he} {two}", f" {one}, but {he} {two}"]
        text = f"{subject}{rng.choice(forms)}."
    else:
        conjunction = rng.choice([", and", ", while", ";", ", but"])
        text = f"{first.text.removesuffix('.')}{conjunction} {text}."
    return Template(text, (*first.relations, *relations))


def _labels(template: Template) -> set[str]:
    return {label for label, _, _ in template.relations}
