import pytest
import toy


@pytest.fixture(scope="session")
def trained_path(tmp_path_factory):
    """A pipeline that has overfitted the toy corpus, in both phases of training."""
    path = tmp_path_factory.mktemp("trained") / "model"
    toy.fit(toy.make_nlp(warmup_steps=130)).to_disk(path)
    return path


@pytest.fixture(scope="session")
def trained_nlp(trained_path):
    import spacy

    return spacy.load(trained_path)
