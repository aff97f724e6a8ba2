import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_hrl.model.segments import Segments
from spacy_hrl.segmenters import SentenceSegmenter, WindowSegmenter

nlp = spacy.blank("en")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("She left. He stayed!", ["She left.", "He stayed!"]),
        ("she left . he stayed .", ["she left .", "he stayed ."]),
        ("she left london. he stayed.", ["she left london.", "he stayed."]),
        ("sen. obama met mr. li .", ["sen. obama met mr. li ."]),
        ("Lt. Col. Ames met Sgt. Ross. Then tea.", ["Lt. Col. Ames met Sgt. Ross.", "Then tea."]),
        ("Capt. Ames sailed to Rome. Then tea.", ["Capt. Ames sailed to Rome.", "Then tea."]),
        ('"Go." "No," he said.', ["Go.", 'No," he said.']),
        ('"Why?" she asked.', ['Why?" she asked.']),
        ("He joined Yahoo!, a firm.", ["He joined Yahoo!, a firm."]),
        ("A title\n\nA wrapped\nline", ["A title", "A wrapped\nline"]),
        ("It ended .\\r\\n He left .", ["It ended .\\r\\n", "He left ."]),
        ("We use .NET Core... mostly.", ["We use .NET Core... mostly."]),
        ("What?! No.", ["What?!", "No."]),
        (" \n ", []),
        ("", []),
    ],
)
def test_sentences(text, sentences):
    assert [span.text for span in SentenceSegmenter()(nlp(text))] == sentences


def test_chinese_sentences():
    spans = SentenceSegmenter()(spacy.blank("zh")("他来了。2010年她走了！"))
    assert [span.text for span in spans] == ["他来了。", "2010年她走了！"]


def test_the_docs_own_sentences_are_ignored():
    doc = Doc(nlp.vocab, words=["a", "b", "c"], sent_starts=[True, True, True])
    assert [len(span) for span in SentenceSegmenter()(doc)] == [3]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 90), st.integers(2, 24))
def test_a_window_owns_every_stretch_of_half_its_length(n_tokens, length):
    segments = Segments([Doc(nlp.vocab, words=["w"] * n_tokens)], WindowSegmenter(length))
    assert segments.longest <= length
    for start in range(n_tokens):
        end = min(start + length // 2, n_tokens)
        low, high = segments.bounds[segments.owner(start, end)]
        assert low <= start < end <= high


def test_a_segment_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="the limit is 1024"):
        Segments([Doc(nlp.vocab, words=["w"] * 1025)], lambda doc: [doc[:]])
