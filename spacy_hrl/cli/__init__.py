"""The `spacy-hrl` command."""

import sys
from collections.abc import Callable

import typer
from wasabi import Printer

from .convert import convert
from .evaluate import evaluate
from .extract import extract
from .train import train

app = typer.Typer(
    help="Find relations between entities: convert annotations, train, evaluate and extract.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: list[Callable[..., None]] = [convert, train, evaluate, extract]
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="spacy-hrl")
    except (ValueError, OSError, ImportError) as error:
        print(Printer(no_print=True).fail(str(error)), file=sys.stderr)
        sys.exit(1)
