"""The account of a conversion: what came in, what was kept, and where the rest went."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, TextIO

_N_ROUTINE_SHOWN = 3
_EXCERPT_CHARS = 40


class Dropped(NamedTuple):
    """Something that was read and not kept.

    place: The file and the record.
    routine: Nothing is wrong with the file: it is a duplicate, say, or a rejected task.
    """

    place: str
    item: str
    reason: str
    routine: bool = False


@dataclass
class Report:
    """`relations_read == relations_kept + len(dropped)`, and likewise for records and `skipped`.

    labels: How many relations of each label were kept.
    inside_token: Kept relations with an offset inside a token.
    symmetric: The labels that the file itself says have no direction.
    """

    path: str
    format: str
    records_read: int = 0
    records_kept: int = 0
    unannotated: int = 0
    without_relations: int = 0
    relations_read: int = 0
    inside_token: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    symmetric: set[str] = field(default_factory=set)
    dropped: list[Dropped] = field(default_factory=list)
    dropped_entities: list[Dropped] = field(default_factory=list)
    skipped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def relations_kept(self) -> int:
        return self.labels.total()

    def describe(self, *, verbose: bool = False) -> str:
        """The counts and every fault. Routine drops are listed in full only if `verbose`."""
        lines = [
            f"{self.path} ({self.format})",
            f"Records: {self.records_read} read, {self.records_kept} kept, "
            f"{len(self.skipped)} skipped",
            *_listing(self.skipped, verbose),
            f"Relations: {self.relations_read} read, {self.relations_kept} kept, "
            f"{len(self.dropped)} dropped",
            *_listing(self.dropped, verbose),
        ]
        if self.dropped_entities:
            lines += [f"Entities: {len(self.dropped_entities)} dropped"]
            lines += _listing(self.dropped_entities, verbose)
        if self.without_relations:
            lines += [f"Records kept as examples of no relation: {self.without_relations}"]
        if self.unannotated:
            lines += [f"Records kept but not annotated: {self.unannotated}"]
        if self.inside_token:
            lines += [f"Relations kept with an offset inside a token: {self.inside_token}"]
        if self.inside_token > self.relations_kept / 2:
            lines += ["That is most of them: check the offsets, and the language (--lang)."]
        if self.symmetric:
            lines += [f"Symmetric labels: {', '.join(sorted(self.symmetric))}"]
        return "\n".join(lines + self.notes)

    def print(self, *, verbose: bool = False, file: TextIO | None = None) -> None:
        print(self.describe(verbose=verbose), file=file)

    def __str__(self) -> str:
        return self.describe()


def excerpt(text: str) -> str:
    return repr(text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "...")


def _listing(dropped: list[Dropped], verbose: bool) -> list[str]:
    groups = defaultdict(list)
    for entry in dropped:
        groups[entry.reason if entry.routine else "unusable"].append(entry)
    lines = []
    for heading, entries in groups.items():
        routine = entries[0].routine
        shown = entries[:_N_ROUTINE_SHOWN] if routine and not verbose else entries
        lines.append(f"  {heading}: {len(entries)}")
        lines += [f"    {e.place}: {e.item}" + ("" if routine else f": {e.reason}") for e in shown]
        if len(shown) < len(entries):
            lines.append(f"    and {len(entries) - len(shown)} more (convert --verbose lists them)")
    return lines
