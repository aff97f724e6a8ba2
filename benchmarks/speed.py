"""Time everything side by side in one run, and print a Markdown table. See docs/speed.md."""

import sys
from pathlib import Path
from typing import Annotated

import torch
import typer

if not __package__:  # run as a file
    sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks import commands, prediction, training
from benchmarks.common import Setup, show

CASES = {
    case.__name__: case
    for case in (
        prediction.pipe,
        prediction.call,
        prediction.long_docs,
        prediction.labels,
        prediction.bundled,
        prediction.stream,
        training.training,
        training.paper,
        commands.commands,
    )
}


def main(
    data: Annotated[Path, typer.Argument(help="A folder with nyt10, redocred and aste-14res.")],
    case: Annotated[list[str] | None, typer.Option(help=f"Only: {', '.join(CASES)}.")] = None,
    model: Path = Path("training/nyt10-fast-0/model-best"),
    many_labels_model: Path = Path("training/webnlg-fast-0/model-best"),
    paper_model: Path = Path("training/paper/nyt10-warmup/model-best"),
) -> None:
    if unknown := set(case or ()) - set(CASES):
        raise typer.BadParameter(f"no case is called {', '.join(unknown)}.")
    setup = Setup(data, model, many_labels_model, paper_model)
    needs = {"labels": many_labels_model, "paper": paper_model, "bundled": data}
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads\n")
    print("| Case | Result |\n|---|---|")
    for name in case or CASES:
        if (needed := needs.get(name, model)).exists():
            CASES[name](setup)
        else:
            show(name, f"not run: there is no {needed}")


if __name__ == "__main__":
    typer.run(main)
