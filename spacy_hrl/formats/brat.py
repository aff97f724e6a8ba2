"""brat's standoff format: a `.txt` file, and an `.ann` file of the same name."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

from .record import RawRelation, RawSpan, Record, by_id, look_up
from .streams import FormatError, locate, read_lines, read_text

# A set gives a relation for each pair of its members.
MAX_EQUIVALENTS = 500

_ROLE = r"\S+:\S+"
_LINES = {
    "T": re.compile(r"(\S+)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:\s(.*))?"),
    "R": re.compile(rf"(\S+)\s+(\S+) +({_ROLE} +{_ROLE})(?:\t.*)?"),
    "E": re.compile(rf"(\S+)\s+\S+:(\S+)((?: +{_ROLE})*) *(?:\t.*)?"),
    "*": re.compile(r"(\S+)\s+(\S+) +([^\t]+)(?:\t.*)?"),
}
# Attributes, modifications, normalisations and notes say nothing about relations.
_IGNORED = re.compile(r"#|[AMN]\S*\t|[AMN]\d+\s")
_SYMMETRIC = re.compile(r"^\s*([^\s#]+)\s.*<REL-TYPE>:\S*\bsymmetric", re.MULTILINE)


def read(path: Path) -> Iterator[Record]:
    ann_path, text_path = path.with_suffix(".ann"), path.with_suffix(".txt")
    if not text_path.is_file():
        raise FormatError(ann_path, None, f"its text, {text_path.name}, is not beside it.")
    lines = list(_parse(ann_path))
    spans = [(m[1], _text_bound(m[2], m[3], m[4])) for _, m in lines if m[1][0] == "T"]
    known = by_id(spans)
    # As an argument, an event stands for its trigger.
    known |= by_id((m[1], look_up(known, m[2])) for _, m in lines if m[1][0] == "E")
    relations = [
        RawRelation(source, label, target, place=locate(ann_path, number))
        for number, match in lines
        for source, label, target in _links(match, known)
    ]
    symmetric = {m[2] for _, m in lines if m[1][0] == "*"}.union(_declared_symmetric(path.parent))
    with text_path.open("rb") as file:
        has_bom = file.read(len(BOM_UTF8)) == BOM_UTF8
    yield Record(
        read_text(text_path),
        relations,
        [span for _, span in spans],
        symmetric=[relation.label for relation in relations if relation.label in symmetric],
        fields={"id": path.stem},
        place=str(ann_path),
        after_bom=has_bom,
    )


def _parse(path: Path) -> Iterator[tuple[int, re.Match[str]]]:
    for number, raw_line in read_lines(path):
        line = raw_line.strip()
        if not line or _IGNORED.match(line):
            continue
        match = _LINES[line[0]].fullmatch(line) if line[0] in _LINES else None
        if match is None:
            raise FormatError(path, number, f"this is not a brat annotation: {line[:60]!r}.")
        if line[0] == "*" and len(match[3].split()) > MAX_EQUIVALENTS:
            cause = f"the equivalence is over the limit of {MAX_EQUIVALENTS} members."
            raise FormatError(path, number, cause)
        yield number, match


def _text_bound(label: str, offsets: str, text: str | None) -> RawSpan:
    """A discontinuous span runs from its first character to its last."""
    fragments = tuple((int(start), int(end)) for start, end in map(str.split, offsets.split(";")))
    start, end = min(start for start, _ in fragments), max(end for _, end in fragments)
    return RawSpan(start, end, label, text=text, fragments=fragments)


def _links(
    match: re.Match[str], known: Mapping[str, RawSpan]
) -> Iterator[tuple[RawSpan, str, RawSpan]]:
    kind, parts = match[1][0], match[3].split()
    if kind == "*":
        members = sorted((look_up(known, part) for part in parts), key=lambda m: m.start or 0)
        yield from ((first, match[2], second) for first, second in combinations(members, 2))
    elif kind == "E":
        for role, _, reference in (part.rpartition(":") for part in parts):
            label = role.rstrip("0123456789") or role
            yield look_up(known, match[2]), label, look_up(known, reference)
    elif kind == "R":
        parts.sort(key=lambda part: part.startswith("Arg2:"))
        source, target = (look_up(known, part.rpartition(":")[2]) for part in parts)
        yield source, match[2], target


def _declared_symmetric(folder: Path) -> list[str]:
    settings = folder / "annotation.conf"
    return _SYMMETRIC.findall(read_text(settings)) if settings.is_file() else []
