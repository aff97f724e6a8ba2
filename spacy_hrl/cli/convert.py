"""`spacy-hrl convert`."""

from pathlib import Path
from typing import Annotated

import spacy
from typer import Argument, Option

from ..formats import FORMATS, load_docs, save_docs
from ..formats.load import check_output, input_files

_FORMAT_HELP = f"One of {', '.join(FORMATS)}. By default it is recognised from the file."


def convert(
    source: Annotated[Path, Argument(metavar="INPUT", help="A file or folder of annotations.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="A .spacy or .jsonl file to write.")],
    format: Annotated[str | None, Option(help=_FORMAT_HELP)] = None,
    lang: Annotated[str, Option(help="The language whose tokenizer is used.")] = "en",
    verbose: Annotated[bool, Option("--verbose", help="List routine drops in full.")] = False,
) -> None:
    """Convert annotations to .spacy or .jsonl, and account for every relation."""
    check_output(output)
    if output.exists() and any(map(output.samefile, input_files(source))):
        raise ValueError(f"{output} is also the input. Choose another name for the output.")
    docs, report = load_docs(source, spacy.blank(lang), format=format)
    report.print(verbose=verbose)
    save_docs(docs, output)
    print(f"Wrote {len(docs)} records with {report.relations_kept} relations to {output}")
