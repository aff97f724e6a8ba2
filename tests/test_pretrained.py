"""A bundled model's life cycle, on a tiny bundle; then the English model that ships."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import toy
from toy import CORPUS, TEXTS, triples_of
from typer.testing import CliRunner

from spacy_hrl import component, pretrained
from spacy_hrl.cli import app
from spacy_hrl.formats import save_docs
from spacy_hrl.pretrained import ENGLISH, bundle_path, save_bundle

NAME = "hrl_relations"
VISITS = [("Alan Turing visited Poland .", [("Alan Turing", "visited", "Poland")])]


def bundled_nlp(lang="en", **settings):
    nlp = spacy.blank(lang)
    nlp.add_pipe(NAME, config=settings)
    return nlp


def scores_of(nlp, **options):
    return [{r.key: r.score for r in doc._.relations} for doc in nlp.pipe(TEXTS, **options)]


def assert_same(nlp, other, tolerance=1e-5, **options):
    expected = scores_of(other)
    assert any(expected)
    assert scores_of(nlp, **options) == [pytest.approx(some, abs=tolerance) for some in expected]


@pytest.fixture
def tiny_bundle(trained_nlp, tmp_path, monkeypatch):
    """Stands the toy model in for the English one."""
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path / "bundled")
    pretrained.FOLDER.mkdir()
    extractor = trained_nlp.get_pipe(NAME)
    origin = {"model": trained_nlp.get_pipe_config(NAME)["model"], "symmetric": toy.SYMMETRIC}
    save_bundle(bundle_path(ENGLISH), extractor.cfg | {"bundle": origin}, extractor.model)


@pytest.mark.usefixtures("tiny_bundle")
class TestLifeCycle:
    def test_eight_bits_give_the_relations_of_the_original(self, trained_nlp):
        nlp = bundled_nlp()
        assert_same(nlp, trained_nlp, tolerance=0.02)
        extractor, original = nlp.get_pipe(NAME), trained_nlp.get_pipe(NAME)
        assert extractor.label_data == list(original.labels)
        assert extractor.symmetric == original.symmetric

    def test_threads_can_share_the_first_call(self):
        nlp = bundled_nlp()
        with ThreadPoolExecutor(6) as pool:
            found = list(pool.map(triples_of, pool.map(nlp, TEXTS[:1] * 6)))
        assert found == [set(CORPUS[0][1])] * 6

    def test_its_symmetric_labels_do_not_reach_a_users_model(self, tmp_path):
        nlp = bundled_nlp(model=toy.small_model())
        nlp(TEXTS[0])
        toy.fit(nlp, steps=1).to_disk(tmp_path)
        assert not nlp.get_pipe(NAME).symmetric
        assert not spacy.load(tmp_path).get_pipe(NAME).symmetric

    def test_is_read_once_on_first_use(self, monkeypatch):
        names = []

        def load_bundle(name):
            names.append(name)
            return pretrained.load_bundle(name)

        monkeypatch.setattr(component, "load_bundle", load_bundle)
        nlp = bundled_nlp()
        assert not names
        nlp(TEXTS[0])
        nlp(TEXTS[1])
        assert names == [ENGLISH]

    def test_a_bare_initialize_keeps_it(self):
        nlp = bundled_nlp()
        nlp.initialize()
        assert_same(nlp, bundled_nlp())

    @pytest.mark.parametrize("used", [False, True])
    def test_examples_start_new_weights_and_labels(self, used):
        nlp = bundled_nlp(model=toy.small_model())
        if used:
            nlp(TEXTS[0])
        nlp.initialize(lambda: toy.make_examples(nlp, VISITS))
        assert nlp.get_pipe(NAME).labels == ("visited",)
        with pytest.raises(ValueError, match="has not been trained"):
            nlp(TEXTS[0])

    def test_add_label_starts_over(self):
        nlp = bundled_nlp()
        nlp(TEXTS[0])
        nlp.get_pipe(NAME).add_label("visited")
        assert nlp.get_pipe(NAME).labels == ("visited",)
        with pytest.raises(ValueError, match="has not been trained"):
            nlp(TEXTS[0])

    def test_is_not_updated_by_accident(self):
        nlp = bundled_nlp()
        nlp(TEXTS[0])
        with pytest.raises(ValueError, match="not set up for training"):
            nlp.update(toy.make_examples(nlp, VISITS))

    def test_a_saved_pipeline_holds_its_own_copy(self, tmp_path):
        original = bundled_nlp()
        original.to_disk(tmp_path / "saved")
        data = original.to_bytes()
        shutil.rmtree(pretrained.FOLDER)
        loaded = spacy.load(tmp_path / "saved")
        assert loaded.get_pipe(NAME).symmetric == set(toy.SYMMETRIC)
        assert_same(loaded, original)
        assert_same(bundled_nlp().from_bytes(data), original)

    @pytest.mark.parametrize("used", [False, True])
    def test_survives_pickle(self, used):
        nlp = bundled_nlp()
        if used:
            nlp(TEXTS[0])
        assert_same(pickle.loads(pickle.dumps(nlp)), nlp)

    def test_can_be_sourced(self):
        nlp = spacy.blank("en")
        nlp.add_pipe(NAME, source=bundled_nlp())
        assert_same(nlp, bundled_nlp())

    def test_two_processes(self):
        nlp = bundled_nlp()
        # `assert_same` uses it here first: a spawned worker would not see the tiny bundle.
        assert_same(nlp, nlp, n_process=2, batch_size=4)

    def test_first_use_inside_a_memory_zone(self):
        nlp = bundled_nlp()
        with nlp.memory_zone():
            assert triples_of(nlp(TEXTS[0])) == set(CORPUS[0][1])
        assert_same(nlp, bundled_nlp())

    def test_train_builds_on_a_saved_copy(self, tmp_path):
        nlp = bundled_nlp()
        nlp.to_disk(tmp_path / "base")
        data = tmp_path / "visits.jsonl"
        save_docs([toy.annotate(nlp, *row) for row in VISITS], data)
        options = ["--dev", data, "--base", tmp_path / "base", "--output", tmp_path, "--steps", 2]
        CliRunner().invoke(app, list(map(str, ["train", data, *options])), catch_exceptions=False)
        trained = spacy.load(tmp_path / "model-last")
        assert trained.get_pipe(NAME).labels == (*nlp.get_pipe(NAME).labels, "visited")
        assert triples_of(trained(TEXTS[2])) == set(CORPUS[2][1])

    @pytest.mark.parametrize(
        ("name", "message"), [(None, "has not been trained"), ("en_other.v1", "en_other.v1")]
    )
    def test_null_or_an_unknown_name_gives_no_weights(self, name, message):
        with pytest.raises(ValueError, match=message):
            bundled_nlp(pretrained=name)(TEXTS[0])


@pytest.fixture(scope="module")
def english():
    return bundled_nlp()


class TestEnglish:
    @pytest.mark.parametrize(
        ("text", "source", "label", "target", "types"),
        [
            ("Ada Lovelace was born in London.", "Ada Lovelace", "born_in", "London", "PERSON GPE"),
            ("Grace Hopper was born in 1906.", "Grace Hopper", "born_on", "1906", "PERSON DATE"),
            ("Claude Shannon works for IBM.", "Claude Shannon", "works_for", "IBM", "PERSON ORG"),
            ("Siemens is based in Munich.", "Siemens", "headquartered_in", "Munich", "ORG GPE"),
            (
                "Bill Gates founded Microsoft.",
                "Microsoft",
                "founded_by",
                "Bill Gates",
                "ORG PERSON",
            ),
        ],
    )
    def test_a_plain_sentence_gives_its_relation(self, english, text, source, label, target, types):
        found = [
            (r.source.text, r.label, r.target.text, f"{r.source.label_} {r.target.label_}")
            for r in english(text)._.relations
        ]
        assert found == [(source, label, target, types)]

    @pytest.mark.parametrize(
        "text",
        [
            "Ada Lovelace was not born in Paris.",
            "Was Ada Lovelace born in Paris?",
            "Bobby Fischer flew to Iceland.",
        ],
    )
    def test_what_is_not_stated_gives_nothing(self, english, text):
        assert english(text)._.relations == ()

    def test_is_at_most_25_megabytes(self):
        assert bundle_path(ENGLISH).stat().st_size <= 25_000_000

    def test_another_language_is_told_how_to_train(self):
        with pytest.raises(ValueError, match=r"not for the language 'de'.*train FILE --lang de"):
            bundled_nlp("de")("Ada Lovelace wurde in London geboren.")
