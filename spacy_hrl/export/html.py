"""Pictures of relations, as HTML that needs no scripts and no network."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from html import escape
from importlib.resources import files
from itertools import pairwise
from unicodedata import bidirectional
from zlib import crc32

from spacy.displacy.render import DEFAULT_LABEL_COLORS
from spacy.tokens import Doc
from spacy.training import Example

from ..annotation import DEFAULT_EXTENSION, Annotation, Link, Mention
from ..relations import covering_span
from ..scoring import compare
from . import annotated_docs
from .layout import Arc, Box, Line, display_width, lay_out

# In em: less than a letter takes in any usual font, and the least room for an arc's end.
_LETTER_WIDTH = 0.45
_PORT_WIDTH = 0.75


class Html(str):
    """A page's source, which Jupyter shows as the page."""

    def _repr_html_(self) -> str:
        return str(self)


def render(docs: Doc | Iterable[Doc], *, extension: str | None = None) -> Html:
    """A self-contained page of the texts with their entities, relations and indicators."""
    return Html("".join(page(figure(*pair) for pair in annotated_docs(docs, extension))))


def render_errors(
    examples: Iterable[Example], *, symmetric: Iterable[str] = (), extension: str | None = None
) -> Html:
    """A page of the texts that have a missed or a spurious relation, by the `rel` rule."""
    symmetric = tuple(symmetric)
    figures = []
    totals: Counter[str] = Counter()
    for number, example in enumerate(examples, start=1):
        for found in compare(
            [example], symmetric=symmetric, extension=extension or DEFAULT_EXTENSION
        ):
            gold = {link.key for link in found.gold}
            predicted = {link.key for link in found.predicted}
            missed = [link for link in found.gold if link.key not in predicted]
            spurious = [link for link in found.predicted if link.key not in gold]
            counts = Counter(
                right=len(gold & predicted), missed=len(missed), spurious=len(spurious)
            )
            totals.update(counts)
            if faults := dict.fromkeys(missed, "missed") | dict.fromkeys(spurious, "spurious"):
                shown = Annotation((*found.predicted, *missed), symmetric=tuple(found.symmetric))
                caption = f"Text {number}: {_tally(counts)}"
                figures.append(figure(example.predicted, shown, caption=caption, faults=faults))
    summary = f"<p>In all: {_tally(totals)}. Texts with no error are left out.</p>\n"
    return Html("".join(page([summary, *figures])))


def page(figures: Iterable[str]) -> Iterator[str]:
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    yield '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>Relations</title>\n'
    # Without these classes Jupyter typesets the text between two dollar signs.
    yield f'<style>\n{style}</style>\n<div class="hrl tex2jax_ignore mathjax_ignore">\n'
    yield from figures
    yield "</div>\n"


def figure(
    doc: Doc, annotation: Annotation, *, caption: str = "", faults: Mapping[Link, str] = {}
) -> str:
    """One text. `faults` says which links are "missed" or "spurious"."""
    text = doc.text
    lines = lay_out(text, annotation.links, annotation.entities, _indicators(doc, annotation))
    first_letter = next((kind for c in text if (kind := bidirectional(c)) in ("L", "R", "AL")), "L")
    direction = "ltr" if first_letter == "L" else "rtl"
    body = "".join(_Grid(text, line, annotation.symmetric, faults).html() for line in lines)
    heading = f'<div class="hrl-caption">{escape(caption)}</div>\n' if caption else ""
    return (
        f'<div class="hrl-doc" lang="{escape(doc.lang_)}" dir="{direction}">\n'
        f"{heading}{body}</div>\n"
    )


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[kind]} {kind}" for kind in ("right", "missed", "spurious"))


def _indicators(doc: Doc, annotation: Annotation) -> Iterator[Mention]:
    for link in annotation.links:
        if link.indicator is not None:
            token = covering_span(doc, Mention(link.indicator, link.indicator + 1))
            yield Mention(token.start_char, token.end_char, link.label)


class _Grid:
    """One line. Rows from the top: arcs, entity types, text. Columns: gap, piece, gap, ..., gap."""

    def __init__(
        self, text: str, line: Line, symmetric: Collection[str], faults: Mapping[Link, str]
    ) -> None:
        self.text, self.line, self.symmetric, self.faults = text, line, symmetric, faults
        parts: list[Line | Box | Mention] = [line, *line.boxes, *line.indicators]
        self.cuts = sorted({min(at, line.end) for part in parts for at in (part.start, part.end)})
        self.gap_at = {offset: 2 * index + 1 for index, offset in enumerate(self.cuts)}
        self.n_arc_rows = max((arc.height for arc in line.arcs), default=0)
        self.text_row = self.n_arc_rows + max((box.height for box in line.boxes), default=0) + 1
        # The arcs that end on each box, counted in from its start and from its end, lowest first.
        self.ports: dict[tuple[int, int], dict[str, list[Arc]]] = defaultdict(
            lambda: {"start": [], "end": []}
        )
        for arc in sorted(line.arcs, key=lambda arc: arc.height):
            if arc.left:
                self._ports(arc.left)["start" if arc.encloses else "end"].append(arc)
            if arc.right:
                self._ports(arc.right)["end" if arc.encloses else "start"].append(arc)

    def html(self) -> str:
        line = self.line
        ends_paragraph = self.text.endswith(("\n\n", "\n\r\n"), line.start, line.end)
        parts = [
            *map(self._box, sorted(line.boxes, key=lambda box: -box.height)),
            *(self._piece(start, end) for start, end in pairwise(self.cuts)),
            *map(self._arc, line.arcs),
        ]
        kind = "hrl-line hrl-last" if ends_paragraph else "hrl-line"
        # A label can be wider than the text below it. Flexible gaps take all of the surplus.
        gaps = (
            "minmax(min-content,0fr)" if self._can_stretch(at) else "max-content"
            for at in self.cuts
        )
        style = f' style="grid-template-columns:{" max-content ".join(gaps)}"' if line.arcs else ""
        return f'<div class="{kind}"{style}>{"".join(parts)}</div>\n'

    def _can_stretch(self, offset: int) -> bool:
        return offset == self.line.end or self.text[offset - 1 : offset].isspace()

    def _piece(self, start: int, end: int) -> str:
        text = escape(self.text[start:end].replace("\r", "").replace("\n", " "))
        fired = [mark.label for mark in self.line.indicators if mark.start <= start < mark.end]
        if fired:
            text = f'<mark title="indicator of {escape(", ".join(fired))}">{text}</mark>'
        area = f"{self.text_row}/{self.gap_at[start] + 1}"
        return f'<span class="hrl-text" style="grid-area:{area}">{text}</span>'

    def _box(self, box: Box) -> str:
        label = " / ".join(box.labels)
        area = (
            f"{self.text_row - box.height}/{self.gap_at[box.start] + 1}/"
            f"{self.text_row + 1}/{self.gap_at[box.end]}"
        )
        style = f"grid-area:{area};--width:{self._width(box):.2f}em;--color:{_color(label)}"
        return f'<span class="hrl-entity" style="{style}"><small>{escape(label)}</small></span>'

    def _arc(self, arc: Arc) -> str:
        link, left, right = arc.link, arc.left, arc.right
        if left and right and arc.encloses:
            first, last = self.gap_at[left.start] + 1, self.gap_at[right.end]
            margins = self._inset(left, "start", arc), self._inset(right, "end", arc)
        else:
            first = self.gap_at[left.end if left else self.line.start]
            last = self.gap_at[right.start if right else self.line.end] + 1
            margins = (
                -self._inset(left, "end", arc) if left else 0,
                -self._inset(right, "start", arc) if right else 0,
            )
        row = self.n_arc_rows - arc.height + 1
        fault = self.faults.get(link, "")

        def part(kind: str, last_row: int, content: str = "") -> str:
            kinds = f"{kind} hrl-{fault}" if fault else kind
            style = (
                f"grid-area:{row}/{first}/{last_row}/{last};"
                f"margin-inline:{margins[0]:.2f}em {margins[1]:.2f}em"
            )
            return f'<span class="{kinds}" style="{style}">{content}</span>'

        html = part("hrl-arc", row + 1, self._label(arc, fault))
        for box, side in ((left, "left"), (right, "right")):
            if box:
                is_target = arc.points_right == (side == "right")
                head = " hrl-head" if is_target or link.label in self.symmetric else ""
                html += part(f"hrl-leg hrl-{side}{head}", self.text_row - box.height)
        return html

    def _label(self, arc: Arc, fault: str) -> str:
        link = arc.link
        source, target = (self.text[end.start : end.end] for end in (link.source, link.target))
        words = [f"{fault}:" if fault else "", f"<b>{escape(link.label)}</b>"]
        if link.score < 1:
            words.append(f"{link.score:.2f}")
        if not (arc.left and arc.right):
            leaves = bool(arc.left) == arc.points_right
            name = target if leaves else source
            name = name if len(name) <= 30 else name[:29] + "…"
            words.append(f"({'to' if leaves else 'from'} <bdi>{escape(name)}</bdi>)")
        title = escape(f"{source} → {link.label} → {target}")
        return f'<small dir="ltr" title="{title}">{" ".join(words).strip()}</small>'

    def _ports(self, box: Box) -> dict[str, list[Arc]]:
        return self.ports[box.start, box.end]

    def _n_ports(self, box: Box) -> int:
        return sum(map(len, self._ports(box).values()))

    def _width(self, box: Box) -> float:
        letters = display_width(self.text[box.start : box.end])
        return max(letters * _LETTER_WIDTH, (self._n_ports(box) + 1) * _PORT_WIDTH)

    def _inset(self, box: Box, edge: str, arc: Arc) -> float:
        """How far in from an edge of the box this arc ends, in em."""
        place = self._ports(box)[edge].index(arc) + 1
        return self._width(box) * place / (self._n_ports(box) + 1)


def _color(label: str) -> str:
    if not label:
        return "#ccc"
    return DEFAULT_LABEL_COLORS.get(label, f"hsl({crc32(label.encode()) % 360} 75% 72%)")
