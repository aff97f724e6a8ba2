"""Keeping the results of experiments, and showing them as tables and plots."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from spacy_hrl.formats.files import atomic_output

Result = dict[str, Any]
Curve = Sequence[Mapping[str, float]]


def fingerprint(path: Path) -> str:
    """A hash of a file, or of all the files in a folder."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digest = hashlib.sha1()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def once(path: Path, settings: Mapping[str, Any], compute: Callable[[], Result]) -> Result:
    """The result kept in `path`, computed unless a run with these settings has finished."""
    settings = json.loads(json.dumps(settings))
    if path.exists() and (result := read_result(path))["settings"] == settings:
        print(f"Keeping {path}")
        return result
    print(f"Computing {path}", flush=True)
    path.unlink(missing_ok=True)  # it would vouch for a model that is about to be replaced
    result = {"settings": settings} | compute()
    write_text(path, json.dumps(result, indent=1))
    return result


def read_result(path: Path) -> Result:
    return json.loads(path.read_text(encoding="utf-8"))


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def plot_curves(curves: Mapping[str, Sequence[Curve]], title: str, path: Path) -> None:
    """Dev F1, reward and entropy against CPU time: a colour an objective, and a line a run."""
    panels = {"dev": "dev F1", "reward": "reward of sampled episodes", "entropy": "entropy"}
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    figure.suptitle(title)
    for axes, (key, label) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.set(xlabel="CPU seconds after the warm-up", ylabel=label)
        for colour, (name, runs) in enumerate(curves.items()):
            for i, curve in enumerate(runs):
                points = [point for point in curve if key in point]
                x, y = ([point[column] for point in points] for column in ("seconds", key))
                axes.plot(x, y, f"C{colour}.-", label=None if i else name)
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)
