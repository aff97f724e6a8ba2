"""Put a corpus in corpus/<name>/raw, from its pinned addresses or from the user's folder."""

import hashlib
import shutil
import sys
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from . import run
from .corpora import SPLITS, Corpus, load_corpus

DOWNLOADS = Path("assets/downloads")
TIMEOUT_SECONDS = 60


def fetch(name: str, data: str = "") -> None:
    """Read the corpus from DATA/NAME, or download it if no folder is given."""
    corpus = load_corpus(name)
    folder = (Path(data).expanduser() if data else DOWNLOADS).resolve() / name
    sources = {split: folder / corpus.file_name(split) for split in SPLITS}
    if not data:
        for split, path in sources.items():
            download(corpus, split, path)
    if missing := [path.name for path in sources.values() if not path.is_file()]:
        sys.exit(
            f"Put {', '.join(missing)} in {folder}, or leave out --vars.data to download {name}."
        )
    for split, path in sources.items():
        corpus.raw(split).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, corpus.raw(split))
    print(f"Read {name} from {folder}")


def download(corpus: Corpus, split: str, path: Path) -> None:
    """Make sure that `path` holds the published file. A file already there is never replaced."""
    address, expected = corpus.address(split), corpus.files[split]["blob"]
    names = ", ".join(map(corpus.file_name, SPLITS))
    advice = (
        f"Save {address} as {path} and run again, or put your own "
        f"{names} in DIR/{corpus.name}/ and pass --vars.data DIR."
    )
    if path.exists():
        if blob_hash(path.read_bytes()) != expected:
            sys.exit(f"{path} is not the published file: its hash is not {expected}.\n{advice}")
        return
    print(f"Downloading {address}", flush=True)
    try:
        with urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        sys.exit(f"The download failed: {error}.\n{advice}")
    if blob_hash(content) != expected:
        sys.exit(f"The download is corrupt: its hash is not {expected}.\n{advice}")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.write_bytes(content)
    partial.replace(path)


def blob_hash(content: bytes) -> str:
    """What `git hash-object` prints."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


if __name__ == "__main__":
    run(fetch)
