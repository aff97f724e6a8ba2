"""Every expected figure here was worked out on paper."""

import pytest
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_hrl.annotation import Annotation, Link, Mention, write_annotation
from spacy_hrl.scoring import RULES, choose_threshold, print_label_table, score_relations

VOCAB = Vocab()
TEXT = "Ada Lovelace met Charles Babbage in London and London loved Ada Lovelace"
ADA = Mention(0, 12, "PERSON")
BABBAGE = Mention(17, 32, "PERSON")
CHARLES = Mention(17, 24, "PERSON")
LONDON = Mention(36, 42, "GPE")
LONDON_AGAIN = Mention(47, 53, "GPE")
ADA_AGAIN = Mention(60, 72, "PERSON")
MET = Link(ADA, "met", BABBAGE)
VISITED = Link(ADA, "visited", LONDON)


def make_doc(links, text=TEXT, extension="relations", **fields):
    doc = Doc(VOCAB, words=text.split())
    if links is not None:
        write_annotation(doc, Annotation(tuple(links), **fields), extension)
    return doc


def make_example(gold, predicted, **gold_fields):
    return Example(make_doc(predicted), make_doc(gold, **gold_fields))


def prf(scores, rule):
    return pytest.approx([scores[f"{rule}_{name}"] for name in "prf"])


@pytest.mark.parametrize(
    ("predicted", "accepted_by"),
    [
        (MET, set(RULES)),
        (MET._replace(target=BABBAGE._replace(label="ORG")), set(RULES) - {"rel_strict"}),
        (MET._replace(source=ADA_AGAIN), {"rel_text", "rel_label"}),
        (MET._replace(target=CHARLES), {"rel_first_token", "rel_label"}),
        (MET._replace(target=Mention(25, 32, "PERSON")), {"rel_label"}),
        (Link(BABBAGE, "met", ADA), {"rel_label"}),
        (MET._replace(label="visited"), set()),
    ],
)
def test_what_each_rule_accepts(predicted, accepted_by):
    scores = score_relations([make_example([MET], [predicted])])
    assert {rule: scores[f"{rule}_f"] for rule in RULES} == {
        rule: float(rule in accepted_by) for rule in RULES
    }


def test_scores_are_micro_averaged_over_texts():
    spurious = Link(BABBAGE, "visited", LONDON)
    scores = score_relations(
        [
            make_example([MET, VISITED], [MET, VISITED, spurious]),
            make_example([MET], []),
            make_example([], [VISITED, spurious]),
        ]
    )
    assert prf(scores, "rel") == [2 / 5, 2 / 3, 1 / 2]
    assert scores["rel_per_type"] == {
        "met": pytest.approx({"p": 1, "r": 1 / 2, "f": 2 / 3, "n_gold": 2, "n_predicted": 1}),
        "visited": pytest.approx({"p": 1 / 4, "r": 1, "f": 2 / 5, "n_gold": 1, "n_predicted": 4}),
    }


def test_only_the_text_rule_merges_repeats():
    scores = score_relations(
        [make_example([VISITED], [VISITED, VISITED._replace(target=LONDON_AGAIN)])]
    )
    assert prf(scores, "rel_text") == [1, 1, 1]
    assert prf(scores, "rel") == [1 / 2, 1, 2 / 3]
    assert prf(scores, "rel_label") == [1 / 2, 1, 2 / 3]


def test_one_gold_relation_pays_for_one_first_token_match():
    scores = score_relations([make_example([MET], [MET, MET._replace(target=CHARLES)])])
    assert prf(scores, "rel_first_token") == [1 / 2, 1, 2 / 3]


def test_equal_texts_stay_separate_records():
    scores = score_relations([make_example([MET], []), make_example([], [MET])])
    assert [scores[f"{rule}_f"] for rule in RULES] == [0] * 5


def test_gold_inside_a_token_keeps_its_offsets():
    inside = VISITED._replace(target=Mention(38, 42, "GPE"))
    scores = score_relations([make_example([inside], [VISITED])])
    assert (scores["rel_f"], scores["rel_text_f"], scores["rel_first_token_f"]) == (0, 0, 1)


@pytest.mark.parametrize("declared_by", ["argument", "gold", "prediction"])
def test_symmetric_labels_match_either_way_and_count_once(declared_by):
    def met_if(place):
        return ("met",) if declared_by == place else ()

    backwards = Link(BABBAGE, "met", ADA)
    example = Example(
        make_doc([backwards, Link(LONDON, "visited", ADA)], symmetric=met_if("prediction")),
        make_doc([MET, backwards, VISITED], symmetric=met_if("gold")),
    )
    scores = score_relations([example], symmetric=met_if("argument"))
    for rule in ("rel", "rel_strict", "rel_text", "rel_first_token"):
        assert prf(scores, rule) == [1 / 2, 1 / 2, 1 / 2]


def test_symmetric_strings_match_whichever_mention_comes_first():
    example = make_example([MET], [Link(BABBAGE, "met", ADA_AGAIN)])
    assert score_relations([example], symmetric=["met"])["rel_text_f"] == 1


def test_labels_that_were_not_looked_for_are_ignored():
    scores = score_relations([make_example([MET], [MET, VISITED], annotated_labels=("met",))])
    assert [scores[f"{rule}_f"] for rule in RULES] == [1] * 5
    assert list(scores["rel_per_type"]) == ["met"]


def test_unannotated_references_are_skipped():
    unannotated = make_example(None, [VISITED])
    scores = score_relations([unannotated, make_example([MET], [MET])])
    assert scores["rel_f"] == 1
    assert score_relations([unannotated]) == dict.fromkeys(scores)


def test_an_unannotated_prediction_misses_everything():
    scores = score_relations([make_example([MET], None), make_example([MET], [MET])])
    assert prf(scores, "rel") == [1, 1 / 2, 2 / 3]


def test_an_empty_text_is_scored():
    example = Example(make_doc([], text=""), make_doc([], text=""))
    assert score_relations([example, make_example([MET], [MET])])["rel_f"] == 1


def test_another_extension_is_scored_against_converted_gold():
    example = Example(make_doc([MET], extension="hrl"), make_doc([MET]))
    assert score_relations([example], extension="hrl")["rel_f"] == 1
    assert score_relations([example])["rel_f"] == 0


def test_a_space_at_the_end_shifts_no_offset():
    predicted = Doc(VOCAB, words=TEXT.split(), spaces=[True] * 11 + [False])
    write_annotation(predicted, Annotation((MET,)))
    assert score_relations([Example(predicted, make_doc([MET]))])["rel_f"] == 1


def test_a_changed_text_is_refused():
    example = Example(make_doc([MET], text=TEXT.lower()), make_doc([MET]))
    with pytest.raises(ValueError, match="reference's text"):
        score_relations([example])


def scored_examples(right, wrong):
    return [make_example([MET], [MET._replace(score=score)]) for score in right] + [
        make_example([], [MET._replace(score=score)]) for score in wrong
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ([0.31, 0.9], [0.16], 0.25),  # F1 is 1 from 0.2 to 0.3
        ([0.86], [0.71], 0.8),  # from 0.75 to 0.85
        ([0.99], [], 0.5),  # everywhere
        ([0.07, 0.9], [], 0.05),
        # 10/13 at 0.2 alone, between 10/15 and 6/11; 3/4 from 0.35 up
        ([0.21] * 2 + [0.99] * 3, [0.16] * 2 + [0.31] * 3, 0.5),
    ],
)
def test_threshold_choice(right, wrong, expected):
    assert choose_threshold(scored_examples(right, wrong)) == expected


def test_threshold_choice_follows_the_rule():
    repeat = VISITED._replace(target=LONDON_AGAIN, score=0.21)
    examples = [make_example([MET, VISITED], [MET, repeat])]
    assert choose_threshold(examples) == 0.5
    assert choose_threshold(examples, rule="rel_text") == 0.15


def test_threshold_choice_needs_gold():
    with pytest.raises(ValueError, match="annotated"):
        choose_threshold([make_example(None, [MET])])


def test_label_table(capsys):
    print_label_table(score_relations([make_example([MET], [MET]), make_example([MET], [VISITED])]))
    rows = [line.split() for line in capsys.readouterr().out.strip().splitlines()[2:]]
    assert rows == [
        ["met", "2", "1", "100.0", "50.0", "66.7"],
        ["visited", "0", "1", "0.0", "0.0", "0.0"],
    ]
