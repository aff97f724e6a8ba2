"""Files on disk: finding those in a folder, and output that is never half-written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj, copymode
from tempfile import TemporaryDirectory


def visible_paths(folder: Path, pattern: str) -> list[Path]:
    """The matches at any depth, in order, unless they are hidden or in a hidden folder."""
    return [
        path
        for path in sorted(folder.rglob(pattern))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def refuse_folder(output: Path) -> None:
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file to write.")


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A temporary path, which replaces `path` only if the block succeeds."""
    refuse_folder(path)
    # A device or a pipe is written to, not replaced.
    is_stream = path.exists() and not path.is_file()
    target = path.resolve()
    if not is_stream:
        target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=None if is_stream else target.parent, prefix=".partial-") as folder:
        temporary = Path(folder) / path.name
        yield temporary
        if is_stream:
            with temporary.open("rb") as written, path.open("wb") as stream:
                copyfileobj(written, stream)
            return
        if target.exists():
            copymode(target, temporary)
        temporary.replace(target)
