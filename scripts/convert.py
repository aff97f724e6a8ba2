"""Run `spacy-hrl convert` on each split of a fetched corpus."""

from spacy_hrl.cli.convert import convert

from . import run
from .corpora import SPLITS, load_corpus


def convert_corpus(name: str) -> None:
    corpus = load_corpus(name)
    for split in SPLITS:
        convert(corpus.raw(split), corpus.converted(split))


if __name__ == "__main__":
    run(convert_corpus)
