import multiprocessing
import pickle
import subprocess
import sys

import pytest
import spacy
import srsly
import toy
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from toy import TEXTS, triples_of

from spacy_hrl import get_relations

ADA = "Ada Lovelace was born in London ."
BORN = {("Ada Lovelace", "born_in", "London")}


def rows(docs):
    return [[(r.key, r.source.label_, round(r.score, 3)) for r in get_relations(d)] for d in docs]


def load(path, **settings):
    return spacy.load(path, config={"components": {"hrl_relations": settings}})


def test_overfits_every_kind_of_overlap(trained_nlp):
    scores = trained_nlp.evaluate(toy.make_examples(trained_nlp))
    assert scores["rel_f"] == scores["rel_strict_f"] == 1.0
    assert trained_nlp.get_pipe("hrl_relations").training_summary == {
        "phase": "RL",
        "steps": 150,
        "n_docs": 11,
        "n_relations": 12,
    }


def test_a_relation_has_types_a_score_and_an_indicator(trained_nlp):
    doc = trained_nlp(ADA)
    (relation,) = doc._.relations
    assert (relation.source.label_, relation.target.label_) == ("PERSON", "GPE")
    assert 0.9 < relation.score <= 1
    assert relation.indicator == doc[5]
    assert not doc.has_annotation("ENT_IOB")
    assert not doc.has_annotation("SENT_START")


def test_texts_without_relations_yield_an_empty_tuple(trained_nlp):
    texts = ["", " ", "\n\n", "London", ".", "It rained all day ."]
    assert [trained_nlp(text)._.relations for text in texts] == [()] * len(texts)
    docs = list(trained_nlp.pipe([*texts, ADA, ""]))
    assert [triples_of(doc) for doc in docs] == [set()] * len(texts) + [BORN, set()]


@pytest.mark.parametrize("warmup_steps", [0, 10])
def test_trains_on_empty_blank_and_one_token_docs(warmup_steps):
    nlp = toy.make_nlp(warmup_steps=warmup_steps)
    odd = toy.make_examples(nlp, [("", []), (" \n", []), ("London", [])])
    toy.fit(nlp, odd + toy.make_examples(nlp), steps=2)
    for example in odd:
        assert nlp.update([example])["hrl_relations"] < float("inf")
    assert nlp("London")._.relations == ()


@pytest.mark.parametrize("batch_size", [1, 3, 1000])
def test_pipe_equals_call(trained_path, batch_size):
    nlp = load(trained_path, threshold=0.01)
    texts = [*TEXTS, " ".join(TEXTS), "Curie died in Poland , born in London , " * 30]
    assert rows(nlp.pipe(texts, batch_size=batch_size)) == rows(map(nlp, texts))


def test_layout_does_not_change_relations(trained_nlp):
    assert triples_of(trained_nlp("  Ada Lovelace was\nborn  in London.\n")) == BORN


def test_joined_sentences_give_the_relations_of_each(trained_nlp):
    each = [r.label for doc in trained_nlp.pipe(TEXTS) for r in doc._.relations]
    assert [r.label for r in trained_nlp(" ".join(TEXTS))._.relations] == each


def test_lowering_the_threshold_only_adds(trained_path):
    text = "Marie Curie , born in Poland , never saw Wilmslow and died in Warsaw University ."
    low, high = (
        {r.key: r.score for r in load(trained_path, threshold=t)(text)._.relations}
        for t in (0.0, 0.3)
    )
    assert len(low) > len(high)
    assert high == pytest.approx({key: score for key, score in low.items() if score >= 0.3})


def test_only_type_pairs_seen_with_a_label_are_predicted(trained_path):
    nlp = load(trained_path, threshold=0.0)
    seen = {
        (r.source.label_, r.label, r.target.label_)
        for example in toy.make_examples(nlp)
        for r in get_relations(example.reference)
    }
    doc = nlp("Warsaw University was born in Ada Lovelace , and London married Poland .")
    assert doc._.relations
    assert {(r.source.label_, r.label, r.target.label_) for r in doc._.relations} <= seen


def test_pipeline_survives_bytes_and_pickle(trained_nlp):
    copy = spacy.util.load_model_from_config(trained_nlp.config).from_bytes(trained_nlp.to_bytes())
    unpickled = pickle.loads(pickle.dumps(trained_nlp))
    assert rows(copy.pipe(TEXTS)) == rows(unpickled.pipe(TEXTS)) == rows(trained_nlp.pipe(TEXTS))


def test_relations_survive_doc_serialisation(trained_nlp):
    docs = list(trained_nlp.pipe(TEXTS))
    vocab = spacy.blank("en").vocab
    saved = DocBin(docs=docs, store_user_data=True).to_bytes()
    assert rows(DocBin().from_bytes(saved).get_docs(vocab)) == rows(docs)
    assert rows(Doc(vocab).from_bytes(doc.to_bytes()) for doc in docs) == rows(docs)
    assert rows(pickle.loads(pickle.dumps(docs))) == rows(docs)


def test_relations_survive_merge_entities(trained_path):
    nlp = spacy.load(trained_path)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "Ada Lovelace"}])
    nlp.add_pipe("merge_entities")
    doc = nlp(ADA)
    assert len(doc) == 6
    assert triples_of(doc) == BORN


PROCESSES = """
import multiprocessing, sys, spacy, torch
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    torch.set_num_threads(2)
    nlp = spacy.load(sys.argv[2])
    texts = sys.argv[3:] * 40
    expected = [doc._.relations for doc in nlp.pipe(texts)]  # starts the thread pool
    assert any(expected)
    assert [doc._.relations for doc in nlp.pipe(texts, n_process=2, batch_size=200)] == expected
"""


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_two_processes_with_no_import(trained_path, tmp_path, method):
    (tmp_path / "run.py").write_text(PROCESSES)
    command = [sys.executable, "run.py", method, trained_path, *TEXTS]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=240)


def test_a_seed_repeats_a_run():
    def weights(seed):
        nlp = toy.fit(toy.make_nlp(warmup_steps=3), steps=6, seed=seed, drop=0.2)
        return nlp.get_pipe("hrl_relations").to_bytes()

    assert weights(1) == weights(1) != weights(2)


def test_random_weights_never_predict():
    nlp = toy.make_nlp()
    with pytest.raises(ValueError, match="has not been trained"):
        nlp(ADA)
    toy.fit(nlp, steps=0)
    nlp.update([Example.from_dict(nlp.make_doc(ADA), {})])
    with pytest.raises(ValueError, match="has not been trained"):
        nlp(ADA)


def test_an_untrained_pipeline_saves_and_stays_untrained(tmp_path):
    toy.make_nlp().to_disk(tmp_path)
    with pytest.raises(ValueError, match="has not been trained"):
        spacy.load(tmp_path)(ADA)


def test_training_data_must_hold_relations():
    nlp = toy.make_nlp()
    with pytest.raises(ValueError, match="No Doc in the training data is annotated"):
        nlp.initialize(lambda: [Example.from_dict(nlp.make_doc(ADA), {})])
    with pytest.raises(ValueError, match="holds no relation"):
        nlp.initialize(lambda: toy.make_examples(nlp, [(ADA, [])]))
    with pytest.raises(ValueError, match="same text"):
        nlp.initialize(lambda: [Example(nlp.make_doc(" " + ADA), toy.make_examples(nlp)[0].y)])


def test_gold_out_of_reach_is_reported_once_and_missed(caplog):
    nlp = toy.make_nlp()
    far = ("Ada Lovelace wrote . London was home .", [("Ada Lovelace", "born_in", "London")])
    examples = toy.make_examples(nlp, [toy.CORPUS[0], far])
    toy.fit(nlp, examples, steps=60)
    assert caplog.text.count("1 of 2 training relations are out of the model's reach") == 1
    scores = nlp.evaluate(examples)
    assert (scores["rel_p"], scores["rel_r"]) == (1.0, 0.5)


def test_windows_learn_relations_across_sentences_without_duplicates():
    nlp = toy.make_nlp(segmenter={"@misc": "spacy_hrl.windows.v1", "length": 12})
    text = "It rained all day . " * 2 + "Ada Lovelace wrote . London . " + "It rained . " * 3
    toy.fit(nlp, toy.make_examples(nlp, [(text, list(BORN))]), steps=80)
    assert len(nlp(text)._.relations) == 1
    assert triples_of(nlp(text)) == BORN


def test_labels_that_were_not_looked_for_are_not_unlearned():
    nlp = toy.make_nlp(warmup_steps=70)
    text, both = toy.CORPUS[3]
    partial = toy.make_examples(nlp, [(text, both[:1])] * 6, annotated_labels=["born_in"])
    toy.fit(nlp, toy.make_examples(nlp, [(text, both)]) + partial, steps=80)
    assert triples_of(nlp(text)) == set(both)


def test_a_new_label_keeps_what_was_learned(trained_path):
    nlp = spacy.load(trained_path)
    before = rows(nlp.pipe(TEXTS))
    assert nlp.get_pipe("hrl_relations").add_label("lived_in") == 1
    assert rows(nlp.pipe(TEXTS)) == before
    new = [("Alan Turing lived in Poland .", [("Alan Turing", "visited", "Poland")])]
    examples = toy.make_examples(nlp, toy.CORPUS + new)
    toy.fit(nlp, examples, steps=60, initialize=False)
    assert nlp.evaluate(examples)["rel_f"] == 1.0


@pytest.mark.parametrize("arguments", ["ents", "spans:names"])
def test_arguments_come_from_the_users_spans(trained_path, arguments):
    nlp = load(trained_path, arguments=arguments)

    def run(*spans):
        doc = nlp.make_doc(ADA)
        found = [doc.char_span(start, end, label, kb_id=kb) for start, end, label, kb in spans]
        doc.ents = doc.spans["names"] = found
        return nlp(doc)._.relations

    (relation,) = run((0, 12, "WRITER", "Q7259"), (25, 31, "GPE", "Q84"))
    assert (relation.source.label_, relation.source.kb_id_) == ("WRITER", "Q7259")
    assert (relation.label, relation.target.kb_id_) == ("born_in", "Q84")
    assert run((0, 12, "PERSON", "")) == run() == ()
    assert run((0, 12, "ORG", ""), (25, 31, "PERSON", "")) == ()
    with pytest.raises(ValueError, match="nothing has set those spans"):
        nlp(ADA)


def test_two_extractors_keep_their_own_attributes(trained_path, trained_nlp):
    nlp = spacy.load(trained_path)
    other = load(trained_path, extension="certain_relations", threshold=1.0)
    nlp.add_pipe("hrl_relations", name="certain", source=other)
    doc = nlp("Ada Lovelace was born in Poland .")
    assert doc._.relations == trained_nlp(doc.text)._.relations != ()
    assert doc._.certain_relations == ()


@pytest.mark.parametrize("setting", [{"threshold": 50.0}, {"arguments": "entities"}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        toy.make_nlp(**setting)


def test_a_newer_format_is_refused(trained_nlp, tmp_path):
    trained_nlp.to_disk(tmp_path)
    path = tmp_path / "hrl_relations" / "cfg"
    srsly.write_json(path, srsly.read_json(path) | {"format_version": 2})
    with pytest.raises(ValueError, match="Upgrade spacy_hrl"):
        spacy.load(tmp_path)


def test_a_users_reward_sees_episodes():
    episodes = []
    spacy.registry.misc.register("recording.v1", func=lambda: lambda e: episodes.append(e) or 0.0)
    toy.fit(toy.make_nlp(warmup_steps=0, reward={"@misc": "recording.v1"}), steps=1)
    assert len(episodes) == 4 * len(TEXTS)
    assert sum(len(episode.gold.relations) for episode in episodes) == 4 * 12
