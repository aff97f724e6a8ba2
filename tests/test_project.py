"""The steps of project.yml. Downloads only ever go to a server on loopback."""

import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from scripts.corpora import MANIFEST, SPLITS, load_corpus
from scripts.fetch import blob_hash, fetch
from scripts.train import train

ROOT = Path(__file__).parent.parent
SHARED_CORPORA = ROOT.parent / "shared" / "data" / "corpora"
PUBLISHED_NAMES = {"train": "train_triples.json", "dev": "val_triples.json", "test": "t.json"}


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, keyword, value):
        cut_short = keyword == "Content-Length" and self.server.cut_short
        super().send_header(keyword, int(value) + 1 if cut_short else value)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A project in the current folder whose one corpus, toy, is published on loopback."""
    published = tmp_path / "published"
    published.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=published)) as httpd:
        httpd.folder, httpd.cut_short = published, False
        lines = ["[toy]", f'url = "http://127.0.0.1:{httpd.server_port}"', 'rule = "rel"']
        for split, name in PUBLISHED_NAMES.items():
            (published / name).write_text(split)
            lines.append(f'files.{split} = {{name="{name}", blob="{blob_hash(split.encode())}"}}')
        (tmp_path / "project" / "assets").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "project")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        MANIFEST.write_text("\n".join(lines))
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def fetched():
    return {path.name: path.read_text() for path in Path("corpus/toy/raw").glob("*")}


def test_blob_hash_is_gits():
    assert blob_hash(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_files_are_downloaded_once_under_their_local_names(server):
    fetch("toy")
    shutil.rmtree(server.folder)
    shutil.rmtree("corpus")
    fetch("toy")
    assert fetched() == {"train.json": "train", "dev.json": "dev", "test.json": "test"}


@pytest.mark.parametrize("fault", ["missing", "corrupt", "cut short", "no answer"])
def test_a_bad_download_stops_and_says_where_the_file_goes(server, fault):
    published = server.folder / "train_triples.json"
    if fault == "missing":
        published.unlink()
    elif fault == "corrupt":
        published.write_text("<html>Sign in</html>")
    elif fault == "cut short":
        server.cut_short = True
    else:
        server.RequestHandlerClass = lambda *args: None
    place = Path("assets/downloads/toy/train.json").resolve()
    with pytest.raises(SystemExit, match=f"train_triples.json as {re.escape(str(place))} .*data"):
        fetch("toy")
    assert not place.exists()
    assert not fetched()

    place.parent.mkdir(parents=True)
    for split in SPLITS:
        place.with_stem(split).write_text(split)
    fetch("toy")
    assert len(fetched()) == 3


def test_a_wrong_file_among_the_downloads_is_refused_and_kept(server):
    fetch("toy")
    changed = Path("assets/downloads/toy/dev.json")
    changed.write_text("my own dev set")
    with pytest.raises(SystemExit, match=r"dev\.json is not the published file"):
        fetch("toy")
    assert changed.read_text() == "my own dev set"


def test_a_data_folder_and_the_download_never_mix(server, tmp_path):
    folder = tmp_path / "my data" / "toy"
    folder.mkdir(parents=True)
    (folder / "train.json").write_text("mine")
    with pytest.raises(SystemExit, match=rf"Put dev\.json, test\.json in {re.escape(str(folder))}"):
        fetch("toy", "../my data")
    for split in SPLITS:
        (folder / f"{split}.json").write_text("mine")
    fetch("toy", "../my data")
    assert set(fetched().values()) == {"mine"}
    fetch("toy")
    assert set(fetched().values()) == set(SPLITS)


def test_an_unknown_corpus_names_the_known_ones(server):
    with pytest.raises(SystemExit, match=r"Unknown corpus 'nyt'\. Choose one of toy\..*DIR/nyt/"):
        fetch("nyt")


@pytest.mark.skipif(not SHARED_CORPORA.exists(), reason="needs the public corpora")
@pytest.mark.parametrize("name", ["nyt10", "nyt11", "webnlg", "conll04", "scierc", "aste-14res"])
def test_pinned_hashes_are_those_of_the_public_files(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    corpus = load_corpus(name)
    # The copies of NYT's training and dev sets are partial.
    for split in ["test"] if name.startswith("nyt") else SPLITS:
        content = (SHARED_CORPORA / name / corpus.file_name(split)).read_bytes()
        assert blob_hash(content) == corpus.files[split]["blob"]


def test_training_gets_the_corpus_symmetric_labels_and_its_failure_stops_the_run(
    monkeypatch, tmp_path
):
    monkeypatch.chdir(ROOT)
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 3)
    with pytest.raises(SystemExit, match="3"):
        train("scierc", Path("configs/fast.cfg"), tmp_path)
    assert commands[0][-4:] == ["--symmetric", "Compare", "--symmetric", "Conjunction"]
    assert not list(tmp_path.iterdir())
