"""What each released format saved must still open, whole. Never regenerate these archives."""

import shutil
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin
from toy import TEXTS

from spacy_hrl import annotation, component, get_relations

SAVED = Path(__file__).parent / "saved"


def details(doc):
    return [(r.key, r.source.label_, r.target.label_, r.indicator.i) for r in get_relations(doc)]


@pytest.mark.parametrize(
    "version", range(1, max(component.FORMAT_VERSION, annotation.FORMAT_VERSION) + 1)
)
def test_a_saved_pipeline_still_gives_its_saved_docs(version, tmp_path):
    shutil.unpack_archive(SAVED / f"format-{version}.zip", tmp_path)
    nlp = spacy.load(tmp_path)
    saved = list(DocBin().from_disk(tmp_path / "predicted.spacy").get_docs(nlp.vocab))
    assert sum(len(get_relations(doc)) for doc in saved) == 12
    for before, now in zip(saved, nlp.pipe(TEXTS), strict=True):
        assert details(now) == details(before)
        scores = [relation.score for relation in get_relations(before)]
        assert [relation.score for relation in now._.relations] == pytest.approx(scores, abs=1e-4)
