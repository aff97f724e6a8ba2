"""`spacy-hrl extract`: texts in, relations out."""

import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from tqdm import tqdm

from ..extract.inputs import READERS, STDIN, BadRecord, find_files, read_texts
from ..extract.job import Job, make_batches
from ..extract.outputs import OUTPUTS
from ..formats.files import atomic_output

EXIT_BAD_RECORDS = 3


def extract(
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Files and folders. Default: standard input.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="A pipeline. Default: the English model.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .jsonl, .csv, .graphml, .ttl or .html file."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="The lowest score to keep.")
    ] = None,
    text_field: Annotated[str, typer.Option(help="The JSON key or CSV column to read.")] = "text",
    input_format: Annotated[
        str | None, typer.Option(help=f"{', '.join(READERS)}. Default: by extension.")
    ] = None,
    output_format: Annotated[
        str | None, typer.Option(help=f"{', '.join(OUTPUTS)}. Default: by extension.")
    ] = None,
    n_process: Annotated[
        int | None, typer.Option(min=1, help="Workers. Default: 1, or one a core with --ray.")
    ] = None,
    ray: Annotated[bool, typer.Option("--ray", help="Run on Ray Data, on this machine.")] = False,
    ray_address: Annotated[
        str | None, typer.Option(help="Run on the Ray cluster at HOST:PORT, or 'auto'.")
    ] = None,
    gpu_id: Annotated[int, typer.Option("--gpu-id", "-g", help="A GPU, or -1 for none.")] = -1,
    code: Annotated[
        Path | None,
        typer.Option("--code", "-c", exists=True, help="A Python file that the pipeline needs."),
    ] = None,
) -> None:
    """Find the relations in texts. Exits with 3 if some records were bad and left out."""
    if input_format not in (None, *READERS):
        raise ValueError(f"--input-format must be one of {', '.join(READERS)}.")
    output = None if output == STDIN else output
    output_format = _choose_format(output, output_format)
    files, skipped = find_files(inputs or [STDIN])
    _refuse_to_overwrite(files, output)
    if skipped:
        _tell(f"Skipping {len(skipped)} file(s) with other extensions, such as {skipped[0]}.")
    is_typed = STDIN in files and sys.stdin.isatty()
    if is_typed:
        _tell("Type one text a line. Ctrl-D ends.")

    if model is not None and Path(model).exists():
        model = str(Path(model).resolve())
    job = Job(output_format, model, threshold, gpu_id, code and code.resolve())
    records = read_texts(files, input_format, text_field)
    batches = make_batches(records, one_by_one=is_typed)
    if ray or ray_address:
        from ..extract.ray_data import run_on_ray

        results = run_on_ray(job, batches, n_process, ray_address)
    elif n_process not in (None, 1):
        from ..extract.processes import run_in_processes

        results = run_in_processes(job, batches, n_process)
    else:
        results = (job(batch) for batch in batches)

    counts: Counter[str] = Counter()
    with _stop_cleanly(), _open_output(output) as file, closing(results):
        OUTPUTS[output_format].write(_good_results(results, counts, file), file)
    if output is not None:
        _tell(f"Wrote the relations of {counts['good']:,} text(s) to {output}.")
    if counts["bad"]:
        _tell(f"Left out {counts['bad']:,} bad record(s), listed above.")
        raise typer.Exit(EXIT_BAD_RECORDS)


def _choose_format(output: Path | None, chosen: str | None) -> str:
    if chosen is not None:
        if chosen not in OUTPUTS:
            raise ValueError(f"--output-format must be one of {', '.join(OUTPUTS)}.")
        return chosen
    if output is None:
        return "table" if sys.stdout.isatty() else "jsonl"
    by_suffix = {suffix: name for name, format in OUTPUTS.items() for suffix in format.suffixes}
    if output.suffix.lower() not in by_suffix:
        raise ValueError(
            f"Cannot tell the format of {output}. End its name in {', '.join(by_suffix)}, "
            "or give --output-format."
        )
    return by_suffix[output.suffix.lower()]


def _refuse_to_overwrite(files: Iterable[Path], output: Path | None) -> None:
    written = _regular_file(output or sys.stdout)
    for path in files:
        if written and written == _regular_file(sys.stdin if path == STDIN else path):
            raise ValueError(f"The output is also an input ({path}). Write it somewhere else.")


def _regular_file(file: Path | TextIO) -> tuple[int, int] | None:
    """What identifies a file on disk, under any name and through any redirection."""
    with suppress(FileNotFoundError, io.UnsupportedOperation):
        target = file if isinstance(file, Path) else file.fileno()
        if os.path.isfile(target):
            return os.stat(target).st_dev, os.stat(target).st_ino
    return None


@contextmanager
def _stop_cleanly() -> Iterator[None]:
    """Treat `kill` like Ctrl-C, so that workers stop and the partial output is removed."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _open_output(output: Path | None) -> Iterator[TextIO]:
    with ExitStack() as stack:
        if output is None:
            file = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
            stack.callback(file.detach)
        else:
            temporary = stack.enter_context(atomic_output(output))
            file = stack.enter_context(temporary.open("w", encoding="utf-8", newline=""))
        # What Ray or a component prints must not land among the records.
        stack.enter_context(redirect_stdout(sys.stderr))
        yield file


def _good_results(
    batches: Iterable[list[Any]], counts: Counter[str], file: TextIO
) -> Iterator[Any]:
    """Report bad records and progress, and pass the rest on."""
    with tqdm(unit=" texts", leave=False, disable=True if file.isatty() else None) as progress:
        for batch in batches:
            for result in batch:
                is_bad = isinstance(result, BadRecord)
                counts["bad" if is_bad else "good"] += 1
                if is_bad:
                    _tell(f"{result.place}: {result.cause}")
                else:
                    yield result
            file.flush()
            progress.update(len(batch))
    if counts["bad"] and not counts["good"]:
        raise ValueError("No record could be read, so nothing was written.")


def _tell(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
