"""The steps of project.yml. Run them from the project folder, as `python -m scripts.<name>`."""

import sys
from collections.abc import Callable

import typer


def run(step: Callable[..., None]) -> None:
    """Run a function as a command. Bad input ends in its message, not in a traceback."""
    try:
        typer.run(step)
    except (ValueError, OSError) as error:
        sys.exit(str(error))
