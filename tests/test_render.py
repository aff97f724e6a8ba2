import html
import json
import os
import re
import shutil
import subprocess
from itertools import combinations, pairwise

import pytest
from annotated import annotated, blank
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.training import Example

from spacy_hrl import render
from spacy_hrl.annotation import Link, Mention
from spacy_hrl.export.html import render_errors
from spacy_hrl.export.layout import LINE_WIDTH, display_width, lay_out

ADA = "Ada Lovelace was born in London, England and married William King."
BORN = ("Ada Lovelace|PERSON", "born_in", "London|GPE")
MARRIED = ("Ada Lovelace|PERSON", "spouse_of", "William King|PERSON")
MARKUP = '<img src=x onerror="document.title=1"> & </style><script>'


def visible(page):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.S))


def test_page_is_a_string_that_jupyter_shows():
    page = render(annotated(ADA, BORN))
    assert isinstance(page, str) and page._repr_html_() == page
    assert page == render(iter([annotated(ADA, BORN)]))
    assert not re.search(r"<script|https?:|url\(|src=", page)
    assert re.findall(r"<mark[^>]*>(\w+)", page) == ["London"]
    assert all(word in visible(page) for word in ("PERSON", "GPE", "born_in 0.75"))


def test_empty_docs_render_and_other_input_is_refused():
    assert visible(render([annotated(""), annotated("Nothing.")])).split()[-1] == "Nothing."
    with pytest.raises(ValueError, match="no relations stored"):
        render(blank("en")(ADA))
    with pytest.raises(TypeError, match="not str"):
        render(ADA)


def test_a_relation_across_lines_names_its_other_end():
    text = visible(render(annotated("Ada Lovelace wrote.\n\nShe loved London.", BORN)))
    assert "born_in 0.75 (to London)" in text and "born_in 0.75 (from Ada Lovelace)" in text


def test_errors_follow_the_scorer():
    gold = annotated(ADA, BORN, MARRIED)
    predicted = annotated(ADA, MARRIED[::-1], ("London", "located_in", "England"))
    examples = [Example(gold, gold), Example(predicted, gold), Example(gold, blank("en")(ADA))]
    text = visible(render_errors(examples, symmetric=["spouse_of"]))
    assert "In all: 3 right, 1 missed, 1 spurious" in text
    assert re.findall(r"Text \d", text) == ["Text 2"]
    assert sorted(re.findall(r"(?:missed|spurious): \w+_[a-z]+", text)) == [
        "missed: born_in",
        "spurious: located_in",
    ]
    assert "missed: spouse_of" in visible(render_errors(examples))


@pytest.mark.parametrize("text", ["word " * 300, "汉字，" * 300, "x" * 900, "Да. " * 300])
def test_long_text_is_wrapped(text):
    lines = lay_out(text, [], [], [])
    assert max(display_width(text[line.start : line.end]) for line in lines) <= LINE_WIDTH


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["word ", "End. ", "汉字", "\n", "x" * 30]), min_size=1, max_size=80),
    st.data(),
)
def test_layout_keeps_all_text_and_every_link(words, data):
    text = "".join(words)
    starts = st.integers(0, len(text) - 1)
    mentions = st.builds(
        lambda at, n: Mention(at, min(at + n, len(text))), starts, st.integers(1, 20)
    )
    links = data.draw(st.lists(st.builds(Link, mentions, st.just("r"), mentions), max_size=8))
    lines = lay_out(text, links, [], [])
    assert "".join(text[line.start : line.end] for line in lines) == text
    assert all(one.end == other.start for one, other in pairwise(lines))
    arcs = [arc for line in lines for arc in line.arcs]
    assert sum(bool(arc.left) + bool(arc.right) for arc in arcs) == 2 * len(links)
    for line in lines:
        assert all(line.start <= box.start < box.end <= line.end for box in line.boxes)
        for one, other in combinations(line.boxes, 2):
            assert one.height != other.height or one.end <= other.start or other.end <= one.start


MEASURE = """<script>
const box = (e) => ({...e.getBoundingClientRect().toJSON(), text: e.textContent});
const all = (doc, query) => [...doc.querySelectorAll(query)].map(box);
document.body.textContent = JSON.stringify([...document.querySelectorAll(".hrl-doc")].map(doc => ({
  labels: all(doc, ".hrl-arc small"), entities: all(doc, ".hrl-entity"),
  texts: all(doc, ".hrl-text"), heads: all(doc, ".hrl-head"), legs: all(doc, ".hrl-leg"),
  arcs: all(doc, ".hrl-arc"), foreign: doc.querySelectorAll("img, script, style").length,
})));
</script>"""


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return across > 1 and min(one["bottom"], other["bottom"]) - max(one["top"], other["top"]) > 1


def test_in_a_browser_arrows_land_on_their_targets_and_nothing_overlaps(tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    # Each case: the Doc, and the types of the entities that arrows must point at.
    cases = [
        (
            annotated(
                ADA,
                BORN,
                (BORN[0], "died_in", BORN[2]),
                ("England|LOC", "has_as_its_capital_city", "London|GPE"),
                MARRIED,
                symmetric=("spouse_of",),
            ),
            ["GPE", "GPE", "GPE", "PERSON", "PERSON"],
        ),
        (
            annotated(
                "Президент России Путин.",
                ("Президент России|JOB", "workplace", "России|LOC"),
                ("Путин|PER", "works_as", "Президент России|JOB"),
                lang="ru",
            ),
            ["JOB", "LOC"],
        ),
        (annotated("生于浙江绍兴。", ("绍兴|CITY", "located_in", "浙江|LOC"), lang="zh"), ["LOC"]),
        (
            annotated("ولد محفوظ في القاهرة", ("محفوظ|PER", "born_in", "القاهرة|LOC"), lang="ar"),
            ["LOC"],
        ),
        (annotated(f"Ada Lovelace {'and so on ' * 30}\n\nLondon", BORN), ["GPE"]),
        (annotated(f"{MARKUP} Ada", (f"{MARKUP}|A", MARKUP, f"Ada|{MARKUP}")), [MARKUP]),
    ]
    page = tmp_path / "page.html"
    page.write_text(render(doc for doc, _ in cases) + MEASURE, encoding="utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [chromium, *flags, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()
    measured = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))

    for (doc, target_types), found in zip(cases, measured, strict=True):

        def landing(leg, entities=found["entities"]):
            [kind] = [
                entity["text"]
                for entity in entities
                if abs(entity["top"] - leg["bottom"]) < 1
                and entity["left"] <= leg["left"] < leg["right"] <= entity["right"]
            ]
            return kind

        assert found["foreign"] == 0
        assert "".join(piece["text"] for piece in found["texts"]).split() == doc.text.split()
        assert all(map(landing, found["legs"]))
        assert sorted(map(landing, found["heads"])) == target_types
        for label, arc in zip(found["labels"], found["arcs"], strict=True):
            assert arc["left"] < label["left"] < label["right"] < arc["right"]
        for pair in combinations(found["labels"] + found["texts"], 2):
            assert not overlap(*pair)
