"""Use an installed spacy_hrl as a new user would: predict offline, train, and predict again.

.ci/run starts this in an empty folder. It never imports spacy_hrl: spaCy must find it.
"""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

PEOPLE = ["Ada Lovelace", "Alan Turing", "Marie Curie", "Niels Bohr", "Emmy Noether", "Lin Hui"]
PLACES = ["London", "Warsaw", "Copenhagen", "New York", "Erlangen", "Lagos"]


def record(person: str, place: str) -> dict:
    text = f"{person} hails from {place}."
    source = {"start": 0, "end": len(person)}
    target = {"start": text.index(place), "end": len(text) - 1}
    return {"text": text, "relations": [{"source": source, "label": "from", "target": target}]}


def refuse_network(event: str, args: tuple) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(f"Prediction used the network: {event} {args}", flush=True)
        os._exit(1)  # An exception could be swallowed by a library's fallback to its cache.


def expect(nlp, text: str, triple: tuple[str, str, str]) -> None:
    found = [(r.source.text, r.label, r.target.text) for r in nlp(text)._.relations]
    print(text, found)
    if triple not in found:
        sys.exit(f"Expected {triple}")


lines = [json.dumps(record(person, place)) for person, place in product(PEOPLE, PLACES)]
Path("train.jsonl").write_text("\n".join(lines), encoding="utf-8")
subprocess.run(["spacy-hrl", "train", "train.jsonl", "--output", "model"], check=True)

os.environ["HF_HOME"] = os.environ["HF_HUB_CACHE"] = str(Path("empty-cache").resolve())
sys.addaudithook(refuse_network)

import spacy  # noqa: E402

bundled = spacy.blank("en")
bundled.add_pipe("hrl_relations")
expect(bundled, "Ada Lovelace was born in London.", ("Ada Lovelace", "born_in", "London"))
trained = spacy.load("model/model-best")
expect(trained, "Marie Curie hails from Warsaw.", ("Marie Curie", "from", "Warsaw"))
