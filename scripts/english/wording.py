"""From the facts that a corpus knows to the ones that a sentence states.

A corpus may list a fact that the sentence does not state, and omit one that it does. Two patterns
a label decide, over the sentence with the pair written <S> and <T> and other entities as <TYPE>.
"""

import re
from collections.abc import Collection, Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from spacy_hrl.annotation import Link, Mention

from .labels import LABELS, LOCATING, PLACE
from .sentences import Sentence, fits, make_link, with_employers


class Wording(NamedTuple):
    """states: Matches where the text states the fact, given that it is true.

    hints: Matches wherever the text might state it. With no hint, it does not.
    """

    states: str
    hints: str


_PLACE = r"<(?:GPE|LOC|FAC)>"
_AREA = (
    r"(?:state|province|region|district|county|municipality|city|town|village|capital|commune"
    r"|department|island|area|borough|suburb|neighbou?rhood|section|part|parish|township|country"
    r"|territory|canton|prefecture|community|coast|port|resort|cities|center|centre|mandal)s?"
)
_SIDE = r"(?:(?:north|south|east|west)\w*|central|downtown|upstate|rural|suburban|far|present|day)"
# What may stand between a place and one that holds it: "Hale, a town in northern Kent, England".
_INSIDE = (
    rf"(?:[ ,()-]|{_PLACE}|<NORP>|'s|\b(?:in|of|on|at|the|an?|now|within|located|small|largest"
    rf"|{_AREA}|{_SIDE})\b)*"
)
_SUBJECT = r"^[^<]{0,25}(?:<[A-Z]+> ?\([^)]{0,30})?<S>"
_FEW = r"(?:[\w'.-]+,? ){0,4}"
_TO_TARGET = rf"{_INSIDE}<T>"
_DATES = r"(?:on |in )?(?:<DATE>,? )?"
_NO_PERSON = r"(?:(?!<PERSON>).)*"
_BORN = r"\b(?:born|b\.|birth\w*|native|originally|hometown|hail\w+|n[ée]e)"
_DIED = r"\b(?:die[ds]|d\.|death|dead|dying|killed|murder\w*|assassinat\w+|executed|passed away)"
_BOSS = (
    r"(?<!vice )(?<!vice-)(?<!deputy )\b(?:ceo|chief executive|president|chair\w*|leader|head|king"
    r"|queen|emperor|prime minister|premier|chancellor|mayor|governor|gov\.|managing director)"
)
_FOUND = (
    r"(?:\b(?:co-?)?found(?:ed|ers?|ing|ation)|\b(?:establish|form|creat"
    r"|incorporat|start|launch|open)(?:ed|ing|ion|ation|ment)|set up)"
)
_BASED = r"\b(?:based|headquarter\w*|head office)"
_MARRIED = (
    r"\b(?:marri\w+|marry\w*|wife|wives|husband|spouse|widow\w*|wed|wedding|divorc\w+|consort)\b"
)
_CHILD = r"\b(?:sons?|daughters?|father\w*|mother|child|children|parents?|born to)\b"
_SIBLING = r"\b(?:brothers?|sisters?|siblings?|twins?)\b"
_NEAR = r"<S>.{0,90}<T>|<T>.{0,50}<S>"
_LIFESPAN = r"<S>[^<(]{0,20}\("


def _with(cue: str) -> str:
    """The cue between the two arguments, or shortly before them."""
    return rf"<[ST]>.*{cue}.*<[ST]>|{cue}.{{0,30}}<[ST]>.{{0,60}}<[ST]>"


WORDINGS = {
    "born_in": Wording(
        rf"{_BORN}[^<]{{0,30}}{_DATES}{_TO_TARGET}|<T>[- ](?:born|native)"
        rf"|{_LIFESPAN}[^–—)]*<T>[^)]*[–—]",
        rf"{_BORN}|{_LIFESPAN}[^)]*<T>|<S>.{{0,40}} from {_TO_TARGET}",
    ),
    "born_on": Wording(
        rf"{_BORN}.{{0,60}}<T>|<S>[^(]{{0,40}}\([^–—]*<T>[^–—]*[–—-]",
        rf"{_BORN}|{_LIFESPAN}[^)]*<T>",
    ),
    "died_in": Wording(
        rf"{_DIED}[^<]{{0,40}}{_DATES}{_TO_TARGET}|{_LIFESPAN}[^)]*[–—][^)]*<T>",
        rf"{_DIED}|{_LIFESPAN}[^)]*<T>",
    ),
    "died_on": Wording(
        rf"{_DIED}.{{0,60}}<T>|<T>.{{0,40}}{_DIED}|<S>[^(]{{0,40}}\(.*[–—-][^)]*<T>",
        rf"{_DIED}|{_LIFESPAN}[^)]*<T>",
    ),
    "lives_in": Wording(
        rf"<S>{_NO_PERSON}\b(?:live[ds]|living|resid\w+|settled|moved|grew up|raised|home)"
        rf" (?:in|at|to|of) {_TO_TARGET}",
        r"\b(?:liv(?:e[ds]?|ing)|resid\w+|settl\w+|mov(?:ed|ing)|\w*migrat\w+"
        r"|relocat\w+|grew|growing"
        r"|raised|home|based|returned|exile|spent)\b"
        rf"|<S>,? {_FEW}(?:of|from) {_TO_TARGET}|<T> {_FEW}<S>|{_BOSS} of <T>",
    ),
    "citizen_of": Wording(
        rf"<S>{_NO_PERSON}(?:\b(?:is|was|are|were)|,) (?:an?"
        rf"|the) {_FEW}(?:<NORP>[ -]+)?<T>(?!-born)"
        rf"|<T>(?:-<NORP>)? (?!and |in |by |to |with ){_FEW}(?:\w+ )?<S>|<S> of <T>|<T>'s <S>"
        rf"|{_SUBJECT}.*\) ?(?:,[^)]{{0,60}}, )?(?:is|was) an? {_FEW}<T>(?!-born)"
        r"|citizen of (?:the )?<T>|<T> (?:citizen|national\b)",
        rf"citizen|national|<S>.{{0,60}}\b(?:of|from|an?|for) (?:the )?{_FEW}<T>"
        rf"|<T>(?:'s)? {_FEW}<S>",
    ),
    "educated_at": Wording(
        r"\b(?:stud(?:ied|ying|ent|ies)|graduat\w+|educat\w+|attend\w*|degree|alumn\w+|enrol\w+"
        r"|doctorate|ph\.? ?d|bachelor|master|b\.a|m\.a|trained)",
        r"\b(?:stud(?:ied|ying|ent|ies)|graduat|educat|attend|degree|alumn|enrol|doctor|ph\.? ?d"
        r"|bachelor|master|b\.[as]|m\.[as]|mba|train|school|college|major|class)",
    ),
    "works_for": Wording(
        rf"<S>,? (?:[\w'.-]+,? ){{0,8}}(?:of|at|for|with) (?:the )?<T>|<T>(?:'s?)? {_FEW}<S>"
        rf"|<S>{_NO_PERSON}\b(?:work|play|join|sign|serv|taught|teach|professor|hired|employ|coach)"
        rf"{_NO_PERSON}<T>",
        rf"<S>{_NO_PERSON}<T>|<T>.{{0,70}}<S>",
    ),
    "leads": Wording(
        rf"<S>{_NO_PERSON}{_BOSS}[\w ]{{0,25}} (?:of|at) (?:the )?<T>"
        rf"|<T>(?:'s?)?,? {_FEW}{_BOSS}[\w ]{{0,25}},? <S>|{_BOSS} <S> of (?:the )?<T>"
        rf"|{_BOSS} of (?:the )?<T>, <S>|<S>, (?:the )?<T>(?:'s?)? {_FEW}{_BOSS}|<T>,? led by <S>",
        rf"^(?=.*(?:{_BOSS}|\b(?:direct|command|chief|rul|reign|lead|led\b|run|ran\b)))"
        rf".*(?:{_NEAR})",
    ),
    "member_of": Wording(
        _with(r"\b(?:members?|fellow|band|\w+ist|singer|drummer|frontman|joined|elected|group)\b"),
        r"\b(?:member\w*|fellow|band|(?:guitar|bass|vocal)ist|singer|drummer|frontman|elected|group"
        r"|duo|trio|senator|representative|society|academy|served)\b",
    ),
    "member_of_party": Wording(
        rf"<T> {_FEW}<S>|<S>{_NO_PERSON}\b(?:member|politician|leader|join\w+|an?"
        rf"|for|of|represent\w+)"
        rf" {_FEW}<T>|<S> \(<T>",
        r"\b(?:party|politic\w+|elect\w+|senat\w+|member|candida\w+|mp|congress\w*|parliament"
        r"|representative|leader)\b",
    ),
    "spouse_of": Wording(_with(_MARRIED), rf"{_MARRIED}|{_CHILD}|couple|queen|partner"),
    "sibling_of": Wording(_with(_SIBLING), rf"{_SIBLING}|\b(?:sons|daughters|children)\b"),
    "child_of": Wording(_with(_CHILD), rf"{_CHILD}|birth|heir"),
    "founded_by": Wording(_with(_FOUND), _FOUND),
    "founded_on": Wording(
        rf"{_FOUND}.{{0,80}}<T>|<T>.{{0,80}}{_FOUND}", rf"{_FOUND}|since|began|built"
    ),
    "founded_in": Wording(rf"{_FOUND} {_DATES}{_TO_TARGET}", rf"{_FOUND}|\bfrom {_TO_TARGET}"),
    "headquartered_in": Wording(
        rf"<S>(?:(?!<ORG>,? (?:is|was|an?) ).)*(?:{_BASED}|\b(?:company|firm|club"
        rf"|band) (?:located|from|in))"
        rf" {_TO_TARGET}|<T>[- ]based {_FEW}<S>|<S>.{{0,30}}<T>[- ]based"
        rf"|{_BASED} {_TO_TARGET}, <S>",
        rf"{_BASED}|located|offices?\b|<S>,? {_FEW}(?:in|of|from) {_TO_TARGET}"
        rf"|<T>(?:'s)? {_FEW}<S>",
    ),
    "subsidiary_of": Wording(
        _with(
            r"\b(?:subsidiar|division|own(?:s|ed|er)|parent|acqui|bought|purchas"
            r"|part of|unit\b|branch|arm\b|sold)"
        ),
        r"\b(?:subsidiar|division|own|parent|acqui|bought|purchas|part of|unit\b|branch|arm\b|sold"
        r"|merge|affiliate|operated)|<T>(?:'s?)? <S>|<S>,? (?:of|at) (?:the )?<T>",
    ),
    "located_in": Wording(
        rf"<S>{_TO_TARGET}|{_SUBJECT}(?:(?!<PERSON>).){{0,70}}\b(?:is|was|are|lies|located)\b"
        rf"(?:(?!<PERSON>|\b(?:near|from|between|border\w*|(?:north|south|east|west) of)\b).)*"
        rf"\b(?:in|of|within|on) {_TO_TARGET}"
        rf"|<S>,? {_FEW}(?:in|within) {_TO_TARGET}|<S>(?:,? (?:and )?{_PLACE})+,? in {_TO_TARGET}"
        rf"|<T>(?:'s)? {_FEW}{_AREA}(?: of|,| such as| like"
        rf"| including)? (?:{_PLACE},? (?:and )?)*<S>"
        rf"|<S>(?:(?!<PERSON>|near|from).){{0,40}}\b(?:in|part of) {_TO_TARGET}|<T>'s {_FEW}<S>"
        rf"|<T>,? {_FEW}(?:includ|contain|compris)\w+ {_FEW}(?:{_PLACE},? (?:and )?)*<S>",
        r"<T> <S>",
    ),
    "capital_of": Wording(
        r"<S>.{0,40}\b(?:capital|seat)\b.{0,30}<T>|<T>.{0,30}\b(?:capital"
        r"|seat)\b.{0,20}<S>"
        r"|\b(?:capital|seat) of .{0,20}<T>.{0,8}<S>|<S>.{0,15}<T>'s capital",
        r"\b(?:capital|seat)\b",
    ),
}


_RIVALS = (
    ("educated_at", "works_for", "member_of", "member_of_party"),
    ("spouse_of", "sibling_of", "child_of"),
    ("born_on", "died_on"),
    ("located_in", *LOCATING),
)
_ADDRESS = re.compile(
    rf"\b(?:in|of|at|near|to|from) {_PLACE}(?:, <GPE>){{1,2}}+(?!,? (?:and"
    rf"|or) (?:the )?<|, (?:the )?<)"
)


def keep_stated(sentence: Sentence, *, trusted: bool = False) -> Sentence:
    """Keep the links that the text states, and as `known` the labels that leave no pair in doubt.

    trusted: People have checked that the sentence states its links.
    """
    facts = {link for link in sentence.links if fits(link) and _listed(link, sentence)}
    stated = facts if trusted else {link for link in facts if _matches("states", link, sentence)}
    stated = with_employers(stated)
    stated -= {link._replace(label="located_in") for link in stated if link.label in LOCATING}
    settled = {other for link in stated for other in _ruled_out(link)}
    doubtful = {
        link.label
        for link in _candidates(sentence.entities)
        if link not in stated and link not in settled
        if link in facts or link.label not in sentence.known
        if _matches("hints", link, sentence) or _matches("states", link, sentence)
    }
    doubtful |= {link.label for link in sentence.links if trusted and link not in facts}
    links = sorted(link for link in stated if link.label not in doubtful)
    return sentence._replace(links=tuple(links), known=frozenset(LABELS.keys() - doubtful))


def with_stated(sentence: Sentence, facts: Collection[tuple[str, str, str]]) -> Sentence:
    """Add the links that the text states among `facts`, given as (name, label, name)."""
    added = {
        link
        for link in _candidates(sentence.entities)
        if link.label not in sentence.known
        if (sentence.name(link.source), link.label, sentence.name(link.target)) in facts
        if _matches("states", link, sentence)
    }
    return sentence._replace(links=tuple(sorted({*sentence.links, *added})))


def with_seats(sentence: Sentence) -> Sentence:
    """Re-DocRED mostly files "a company based in Oslo" under where it is located."""
    seats = (
        link._replace(label="headquartered_in")
        for link in sentence.links
        if link.label == "located_in" and link.source.label == "ORG" and link.target.label in PLACE
    )
    added = {
        link for link in seats if _listed(link, sentence) and _matches("states", link, sentence)
    }
    return sentence._replace(links=tuple(sorted({*sentence.links, *added})))


def with_addresses(sentence: Sentence) -> Sentence:
    """Read "in Austin, Texas" as a town and its state, unless it opens a list of places."""
    added: set[Link] = set()
    if "located_in" not in sentence.known:
        for match in _ADDRESS.finditer(_marked(sentence, {})):
            first = len(re.findall("<[A-Z]+>", match.string[: match.start()]))
            places = sentence.entities[first : first + match[0].count("<")]
            added |= {Link(inner, "located_in", outer) for inner, outer in combinations(places, 2)}
    return sentence._replace(links=tuple(sorted({*sentence.links, *added})))


def _ruled_out(link: Link) -> Iterator[Link]:
    """What a pair is not, or need not be called, once the text states this link."""
    rivals = next((group for group in _RIVALS if link.label in group), [link.label])
    for label in rivals:
        yield make_link(link.source, label, link.target)
        yield make_link(link.target, label, link.source)


def _listed(link: Link, sentence: Sentence) -> bool:
    return link.source != link.target and {link.source, link.target} <= set(sentence.entities)


def _candidates(entities: Collection[Mention]) -> Iterator[Link]:
    for source, target in permutations(entities, 2):
        for label, (sources, targets) in LABELS.items():
            if source.label in sources and target.label in targets:
                yield make_link(source, label, target)


def _matches(pattern: str, link: Link, sentence: Sentence) -> bool:
    marked = _marked(sentence, {link.source: "S", link.target: "T"})
    return bool(re.search(getattr(WORDINGS[link.label], pattern), marked))


def _marked(sentence: Sentence, marks: dict[Mention, str]) -> str:
    marked, done = "", 0
    for entity in sentence.entities:
        marked += f"{sentence.text[done : entity.start].lower()}<{marks.get(entity, entity.label)}>"
        done = entity.end
    return marked + sentence.text[done:].lower()
