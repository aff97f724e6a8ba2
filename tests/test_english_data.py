"""The English model's data and its evaluation."""

import json
import random
import re
from pathlib import Path

import pytest
import spacy

from scripts.english import corpora, evaluate
from scripts.english.entities import typed, with_entities
from scripts.english.labels import LABELS
from scripts.english.names import Names
from scripts.english.sentences import Sentence, detokenize, fits, make_link
from scripts.english.wording import keep_stated, with_addresses
from scripts.english.written import Template, deny, fill, read_templates, write_sentences
from spacy_hrl.annotation import Mention, read_annotation
from spacy_hrl.scoring import count_matches

ROOT = Path(__file__).parent.parent
SHARED_CORPORA = ROOT.parent / "shared" / "data" / "corpora"


def sentence(markup, *facts, known=LABELS):
    """From "[Ada PERSON] left", with facts as (entity number, label, entity number)."""
    text, entities = "", []
    for plain, name, label in re.findall(r"([^\[]*)(?:\[(.*?) ([A-Z]+)\])?", markup):
        text += plain
        if name:
            entities.append(Mention(len(text), len(text) + len(name), label))
        text += name
    links = tuple(make_link(entities[i], label, entities[j]) for i, label, j in facts)
    return Sentence(text, tuple(entities), links, frozenset(known))


def triples(found):
    return {(found.name(x.source), x.label, found.name(x.target)) for x in found.links}


@pytest.fixture
def names():
    return Names([sentence("[Ada Lovelace PERSON] met [Niels Bohr PERSON].")], random.Random(0))


def test_detokenized_text_looks_ordinary_and_keeps_each_token():
    tokens = ["Bohr", "'s", "well", "-", "known", '"', "atom", '"', "(", "1913", ")", "won", "."]
    text, places = detokenize(tokens)
    assert text == 'Bohr\'s well-known "atom" (1913) won.'
    assert [text[start:end] for start, end, *_ in places] == tokens


@pytest.mark.parametrize(
    "text, kind, name, label",
    [
        ("the United States", "LOC", "United States", "GPE"),
        ("Danish", "LOC", "Danish", "NORP"),
        ("Lake Como", "LOC", "Lake Como", "LOC"),
        ("South Africa", "LOC", "South Africa", "GPE"),
        ("Eiffel Tower", "LOCATION", "Eiffel Tower", "FAC"),
        ("Bohr's", "PER", "Bohr", "PERSON"),
        ("Sotheby's", "ORG", "Sotheby's", "ORG"),
        ("Hamlet", "MISC", "Hamlet", ""),
    ],
)
def test_corpus_types_become_spacy_types(text, kind, name, label):
    mention = typed(text, 0, len(text), kind)
    assert (text[mention.start : mention.end], mention.label) == (name, label)


@pytest.mark.parametrize("date", ["May 5, 1815", "5 January 1815", "Sept. 5", "June 1815", "1815"])
def test_dates_are_found_whole(date):
    found = with_entities(Sentence(f"It began on {date} at noon."), [])
    assert [found.name(entity) for entity in found.entities] == [date]


def test_a_stated_fact_is_kept():
    found = keep_stated(sentence("[Ada PERSON] was born in [Kent GPE].", (0, "born_in", 1)))
    assert triples(found) == {("Ada", "born_in", "Kent")}


def test_a_true_fact_that_the_text_does_not_state_is_taught_as_no():
    found = keep_stated(sentence("[Ada PERSON] flew to [Iceland GPE].", (0, "citizen_of", 1)))
    assert not found.links and "citizen_of" in found.known


def test_an_unchecked_label_is_masked_only_where_the_text_hints_at_it():
    found = keep_stated(sentence("[Ada PERSON] was born in [Kent GPE].", known=[]), trusted=True)
    assert "born_in" not in found.known and "died_in" in found.known


def test_a_seat_replaces_the_location():
    facts = (0, "headquartered_in", 1), (0, "located_in", 1)
    found = keep_stated(sentence("[Nokia ORG] is based in [Espoo GPE].", *facts))
    assert triples(found) == {("Nokia", "headquartered_in", "Espoo")}
    assert "located_in" in found.known


def test_an_address_is_read_but_a_list_is_not():
    address = sentence("[Ada PERSON] sang in [Austin GPE], [Texas GPE].", known=[])
    assert triples(keep_stated(with_addresses(address))) == {("Austin", "located_in", "Texas")}
    listed = sentence("She sang in [Oslo GPE], [Rome GPE] and [Bonn GPE].", known=[])
    assert not with_addresses(listed).links


def test_swapping_names_moves_the_links_with_them(names):
    old = sentence("[Xavier Quux PERSON] died in [Kent GPE].", (0, "died_in", 1))
    new = names.swap(old)
    assert "Quux" not in new.text
    assert triples(new) == {(new.text.removesuffix(" died in Kent."), "died_in", "Kent")}


def test_a_pronoun_is_named_only_if_it_has_no_name(names):
    new = names.name_pronoun(sentence("[His PERSON] home is [Kent GPE].", (0, "lives_in", 1)))
    assert triples(new) == {(new.text.removesuffix("'s home is Kent."), "lives_in", "Kent")}
    facts = (0, "lives_in", 2), (1, "lives_in", 2)
    named = sentence("[Ada PERSON] said [she PERSON] lives in [Kent GPE].", *facts)
    assert names.name_pronoun(named) is None


@pytest.mark.parametrize("name, expected", [("He", True), ("I", True), ("US", False)])
def test_pronouns(name, expected):
    assert corpora.is_pronoun(name) is expected


def test_templates_name_only_single_slots_and_known_labels():
    templates = read_templates()
    assert len({template.text for template in templates}) == len(templates) > 900
    for template in templates:
        for label, *slots in template.relations:
            assert label in LABELS and all(re.fullmatch(r"[A-Z]\d", slot) for slot in slots)


def test_every_template_with_relations_gives_some(names):
    for template in read_templates():
        gives = any(fill(template, names).links for _ in range(5))
        assert gives or not template.relations, template.text


def test_written_sentences_are_clean_and_cover_every_label(names):
    written = write_sentences(read_templates(), names, rounds=2)
    assert {link.label for found in written for link in found.links} == set(LABELS)
    nlp = spacy.blank("en")
    for found in written:
        assert not re.search(r"[{}|<>~_]|  |\b[A-TV-Z]\d0?\b", found.text), found.text
        assert all(map(fits, found.links)), found.text
        assert read_annotation(found.to_doc(nlp)).entities == found.entities


def test_an_address_shares_its_relation_among_its_parts(names):
    template = Template("P1 was born in G1.", (("born_in", "P1", "G1"),))
    found = next(s for s in (fill(template, names) for _ in range(99)) if len(s.entities) == 3)
    person, town, state = map(found.name, found.entities)
    expected = {(person, "born_in", town), (person, "born_in", state), (town, "located_in", state)}
    assert triples(found) == expected


def test_a_denied_statement_has_no_relation_unless_denial_would_keep_it(names):
    relations = (("works_for", "P1", "O1"),)
    denied = deny(Template("P1 works for O1.", relations), names)
    assert " work for O1" in denied.text and not denied.relations
    assert deny(Template("P1 was fired by O1.", relations), names).relations == relations


def test_a_year_inside_a_token_is_not_taught():
    nlp, facts = spacy.blank("en"), [(0, "born_on", 1), (0, "died_on", 2)]
    for dash, n_links in (("–", 0), ("-", 2), (" – ", 2)):
        found = sentence(f"[Ada PERSON] ([1815 DATE]{dash}[1852 DATE])", *facts)
        assert len(read_annotation(found.to_doc(nlp)).links) == n_links


def test_the_model_card_defines_every_label():
    card = (ROOT / "docs" / "english.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)` \| .* [→↔] ", card, re.MULTILINE) == list(LABELS)


def test_knowledgenet_is_split_by_fold_and_page(tmp_path):
    fact = {"property": "CEO", "subject": [0, 4], "object": [9, 12]}
    record = {"annotated_properties": ["CEO"], "facts": [fact]}
    records = [
        record | {"fold": 1 + page % 4, "doc": str(page), "text": f"Acme CEO Ada {page}"}
        for page in range(80)
        for _ in range(2)
    ]
    path = tmp_path / "sentences.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    train, dev, test = (
        {int(found.text.split()[-1]) for found in corpora.read_knowledgenet(path, split)}
        for split in ("train", "dev", "test")
    )
    assert test == set(range(3, 80, 4))
    assert dev and sorted([*train, *dev, *test]) == list(range(80))
    first = next(corpora.read_knowledgenet(path, "test"))
    assert (triples(first), first.known) == ({("Ada", "leads", "Acme")}, {"leads"})


def test_missing_corpora_are_named(tmp_path):
    with pytest.raises(ValueError, match="redocred, knowledgenet"):
        corpora.check_folder(tmp_path)


def test_knowledgenet_scores_only_annotated_properties():
    gold = sentence("[Ada PERSON] of [Acme ORG]", (0, "works_for", 1), known=["works_for"])
    predicted = [gold.links[0]._replace(label=label) for label in ("member_of", "leads")]
    counts = count_matches([evaluate.compare_knowledgenet(gold, predicted)], "rel")
    assert (counts.tp, counts.fp, counts.fn) == (1, 0, 0)


def test_redocred_counts_a_fact_once_and_a_wrong_span_as_wrong():
    facts = (0, "located_in", 2), (1, "located_in", 2)
    gold = sentence("[New York GPE] ([NYC GPE]), [USA GPE]", *facts)
    city, alias, country = gold.entities
    first = {city: city, alias: city, country: country}
    predicted = [gold.links[1], make_link(Mention(4, 8), "located_in", country)]
    counts = count_matches([evaluate.compare_redocred(gold, first, predicted)], "rel")
    assert (counts.tp, counts.fp, counts.fn) == (1, 1, 0)


def test_calibration_error_is_the_gap_within_each_bin():
    gold = sentence("[Ada PERSON] of [Acme ORG]", (0, "works_for", 1))
    right = gold.links[0]._replace(score=0.55)
    wrong = [right._replace(label="leads"), right._replace(label="educated_at", score=0.95)]
    comparison = evaluate.compare_knowledgenet(gold, [right, *wrong])
    assert evaluate.calibration_error([comparison]) == pytest.approx((0.1 + 0.95) / 3)
    assert evaluate.calibration_error([comparison.above(1)]) is None


@pytest.mark.skipif(not SHARED_CORPORA.is_dir(), reason="needs the public corpora")
def test_a_silent_model_is_scored_on_every_dev_set():
    sets = evaluate.compare_all(lambda texts: [() for _ in texts], SHARED_CORPORA, "dev")
    summary = evaluate.summarise(sets, {"reviews": [()]}, 0.5)
    assert all(row["n_gold"] > 100 and row["f"] == 0 for row in summary["sets"].values())
    results = {"default_threshold": 0.5, "thresholds": {"0.5": summary}}
    assert "| reviews | 0.5 | 0.00% |" in evaluate.to_markdown(results)
