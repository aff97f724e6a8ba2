"""The corpora listed in assets/corpora.toml, and where their files lie in the project."""

import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MANIFEST = Path("assets/corpora.toml")
SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Corpus:
    name: str
    url: str
    rule: str
    files: dict[str, dict[str, str]]
    symmetric: Sequence[str] = ()

    def address(self, split: str) -> str:
        return f"{self.url}/{self.files[split]['name']}"

    def file_name(self, split: str) -> str:
        """The split's name on disk, such as dev.json, whatever its publisher called it."""
        return split + Path(self.files[split]["name"]).suffix

    def raw(self, split: str) -> Path:
        return Path("corpus", self.name, "raw", self.file_name(split))

    def converted(self, split: str) -> Path:
        return Path("corpus", self.name, f"{split}.spacy")


def load_corpus(name: str) -> Corpus:
    manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
    if name not in manifest:
        sys.exit(
            f"Unknown corpus {name!r}. Choose one of {', '.join(manifest)}. For your own data, run "
            f"`spacy-hrl train`, or list the corpus in {MANIFEST}, put its files in DIR/{name}/ "
            "and pass --vars.data DIR."
        )
    return Corpus(name, **manifest[name])
