import dataclasses
import subprocess
import sys

import numpy
import pytest
import spacy
import srsly
from spacy.tokens import Doc

from spacy_hrl import Relation, get_relations, set_relations
from spacy_hrl.annotation import Annotation, Link, Mention, read_annotation, write_annotation
from spacy_hrl.relations import register_extension

nlp = spacy.blank("en")
register_extension("relations")


@pytest.fixture
def doc():
    return nlp("Ada Lovelace was born in London.")


def test_relations_compare_by_offsets_and_label(doc):
    one = Relation(doc[0:2], "born_in", doc[5:6])
    again = nlp(doc.text)
    assert {one} == {Relation(again[0:2], "born_in", again[5:6], score=0.2, indicator=again[5])}
    assert one.key == (0, 12, 25, 31, "born_in")
    assert one != Relation(doc[5:6], "born_in", doc[0:2])
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.label = "died_in"


def test_to_dict_is_plain_json(doc):
    source = doc.char_span(0, 12, "PERSON")
    relation = Relation(source, "born_in", doc[5:6], score=numpy.float32(0.5))
    assert srsly.json_loads(srsly.json_dumps(relation.to_dict())) == {
        "source": {"start": 0, "end": 12, "label": "PERSON", "text": "Ada Lovelace"},
        "label": "born_in",
        "target": {"start": 25, "end": 31, "label": "", "text": "London"},
        "score": 0.5,
    }


def test_unannotated_is_not_the_same_as_no_relations(doc):
    assert doc._.relations is None
    doc._.relations = []
    assert doc._.relations == get_relations(doc) == ()
    doc._.relations = None
    assert doc._.relations is None


def test_assigned_relations_are_sorted_and_merged(doc):
    late, early = Relation(doc[5:6], "b", doc[0:2]), Relation(doc[0:2], "a", doc[5:6])
    doc._.relations = [late, early, late]
    assert doc._.relations == (early, late)


def test_offsets_inside_a_token_survive_assignment(doc):
    write_annotation(doc, Annotation((Link(Mention(0, 8), "in", Mention(25, 31)),)))
    doc._.relations = doc._.relations
    (relation,) = doc._.relations
    assert relation.source.text == "Ada Lovelace"
    assert relation.to_dict()["source"]["text"] == "Ada Love"


def test_a_part_of_a_doc_does_not_inherit_its_offsets(doc):
    doc._.relations = [Relation(doc[0:2], "born_in", doc[5:6])]
    assert doc[1:].as_doc(copy_user_data=True)._.relations is None
    assert doc.copy()._.relations == doc._.relations


def test_bad_relations_are_refused(doc):
    other = nlp("Grace Hopper was born in New York.")
    with pytest.raises(TypeError, match="must be a Span"):
        Relation(doc[0], "born_in", doc[5:6])
    with pytest.raises(ValueError, match="at least one token"):
        Relation(doc[0:0], "born_in", doc[5:6])
    with pytest.raises(ValueError, match="same Doc"):
        Relation(other[0:2], "born_in", doc[5:6])
    with pytest.raises(ValueError, match="different text"):
        set_relations(doc, [Relation(other[0:2], "born_in", other[5:7])])
    with pytest.raises(TypeError, match="not one string"):
        set_relations(doc, [], annotated_labels="born_in")


def test_format_1_is_what_is_stored_and_read(doc):
    links = [((0, 12, "PERSON", "Q7259"), "born_in", (25, 31, "", ""), 0.5, 25)]
    layer = {"links": links, "entities": [], "annotated_labels": ("born_in",), "symmetric": ()}
    stored = {"format_version": 1, "text_length": 32, "layers": {"relations": layer}}
    source = doc.char_span(0, 12, "PERSON", kb_id="Q7259")
    relation = Relation(source, "born_in", doc[5:6], score=0.5, indicator=doc[5])
    set_relations(doc, [relation], annotated_labels=["born_in"])
    assert doc.user_data == {"spacy_hrl": stored}
    assert read_annotation(doc).links == (relation.link,)
    doc.user_data["spacy_hrl"]["format_version"] = 2
    with pytest.raises(ValueError, match="Upgrade spacy_hrl"):
        get_relations(doc)


def test_another_librarys_extension_is_left_alone():
    Doc.set_extension("taken", default=None, force=True)
    with pytest.raises(ValueError, match="already registered"):
        nlp.create_pipe("hrl_relations", config={"extension": "taken"})


def test_a_blank_pipeline_does_not_claim_the_name():
    code = "import spacy; spacy.blank('en'); assert not spacy.tokens.Doc.has_extension('relations')"
    subprocess.run([sys.executable, "-c", code], check=True)
