import random

import spacy

from spacy_hrl.agent.episodes import Gold
from spacy_hrl.model.augment import swap_names
from spacy_hrl.model.segments import Segments
from spacy_hrl.segmenters import SentenceSegmenter


def test_only_names_are_swapped_and_only_within_their_type():
    nlp = spacy.blank("en")
    docs = list(nlp.pipe(["Ada found Oslo lovely", "Alan found Rome dreary"]))
    gold = Gold((), {(0, 1): "PERSON", (2, 3): "GPE", (3, 4): "OPINION"})
    random.seed(0)
    seen = set()
    for _ in range(30):
        segments = Segments(docs, SentenceSegmenter())
        swap_names(segments, {0: gold, 1: gold}, 1.0)
        seen.add(" ".join(nlp.vocab.strings[orth] for orth in segments.orths[:4]))
    assert seen == {
        f"{who} found {where} lovely" for who in ("Ada", "Alan") for where in ("Oslo", "Rome")
    }
    assert docs[0].text == "Ada found Oslo lovely"
