import random

import pytest
import spacy
from toy import TEXTS

from spacy_hrl.annotation import Link, Mention
from spacy_hrl.calibration import Calibration, fit_calibration
from spacy_hrl.scoring import Comparison


def test_the_fit_recovers_a_known_distortion():
    truth, rng, comparisons = Calibration(0.5, -0.7), random.Random(0), []
    for _ in range(8000):
        link = Link(Mention(0, 1), "a", Mention(2, 3), rng.betavariate(0.6, 0.4))
        gold = (link,) if rng.random() < truth.apply(link.score) else ()
        comparisons.append(Comparison("a b", [0, 2], frozenset(), gold, (link,)))
    assert fit_calibration(comparisons) == pytest.approx(truth, abs=0.06)
    assert fit_calibration([]) == Calibration()


def test_the_threshold_applies_to_calibrated_scores_which_are_saved(trained_path, tmp_path):
    nlp = spacy.load(trained_path)
    [raw] = nlp(TEXTS[0])._.relations
    calibration = nlp.get_pipe("hrl_relations").cfg["calibration"] = Calibration(0.5, -3.0)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    expected = calibration.apply(raw.score)
    nlp.get_pipe("hrl_relations").threshold = expected - 0.01
    assert [r.score for r in nlp(TEXTS[0])._.relations] == pytest.approx([expected])
    nlp.get_pipe("hrl_relations").threshold = expected + 0.01
    assert nlp(TEXTS[0])._.relations == ()
