"""Streaming readers for lines, JSON and tables, and output that is never half-written.

Each reader takes a path or an open binary stream, and yields items with their line numbers.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from shutil import copyfileobj, copymode
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

Source = Path | BinaryIO

MAX_RECORD_CHARS = 32_000_000
_TOO_LONG = f"the record is over the limit of {MAX_RECORD_CHARS:,} characters. Split it."
_PIECE_CHARS = 1 << 16
_MAX_TITLE_LINES = 50
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")


class FormatError(ValueError):
    """A file that cannot be read, with the place and the cause."""

    def __init__(self, source: Source, place: int | str | None, cause: str) -> None:
        super().__init__(f"{locate(source, place)}: {cause}")


def locate(source: Source, place: int | str | None) -> str:
    """A file's name with a line number, or with any other description of a place in it."""
    name = str(source if isinstance(source, Path) else getattr(source, "name", "<input>"))
    if place is None:
        return name
    return f"{name}, line {place}" if isinstance(place, int) else f"{name}, {place}"


def read_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Every line, with its line ending as it stands in the file."""
    for number, line in _read_pieces(source, MAX_RECORD_CHARS + 1):
        if len(line) > MAX_RECORD_CHARS:
            raise FormatError(source, number, _TOO_LONG)
        yield number, line


def read_text(source: Source) -> str:
    """A whole file as one record."""
    text = _take((piece for _, piece in _read_pieces(source, _PIECE_CHARS)), MAX_RECORD_CHARS + 1)
    if len(text) > MAX_RECORD_CHARS:
        raise FormatError(source, None, _TOO_LONG)
    return text


def read_start(path: Path) -> str:
    """The beginning of the first line that is not blank."""
    pieces = (piece.strip() for _, piece in _read_pieces(path, _PIECE_CHARS))
    return next(filter(None, pieces), "")


def read_json(source: Source) -> Iterator[tuple[int, Any]]:
    """The records of JSON lines or of a JSON array, however they are indented."""
    pieces = (piece for _, piece in _read_pieces(source, _PIECE_CHARS))
    decode = json.JSONDecoder().raw_decode
    buffer, start, line, in_array = "", 0, 1, False
    while True:
        end = _BETWEEN_RECORDS.match(buffer, start).end()  # type: ignore[union-attr]
        if end > start:
            pass
        elif start == len(buffer):
            buffer, start = next(pieces, ""), 0
            if not buffer:
                break
            continue
        elif buffer[start] == "[]"[in_array]:
            in_array, end = not in_array, start + 1
        else:
            try:
                record, end = decode(buffer, start)
            except RecursionError:
                raise FormatError(source, line, "the JSON is nested too deeply.") from None
            except json.JSONDecodeError as error:
                unread = len(buffer) - start
                if unread > MAX_RECORD_CHARS:
                    raise FormatError(source, line, _TOO_LONG) from None
                # No JSON token spans lines, so only an error on the last line can be a cut.
                more = "" if "\n" in buffer[error.pos :] else _take(pieces, unread)
                if not more:
                    raise _invalid_json(source, line, start, error) from None
                buffer, start = buffer[start:] + more, 0
                continue
            if end - start > MAX_RECORD_CHARS:
                raise FormatError(source, line, _TOO_LONG)
            yield line, record
        line += buffer.count("\n", start, end)
        start = end
    if in_array:
        raise FormatError(source, line, "the file ends before its JSON array does.")


def read_table(
    source: Source, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a CSV table, under column names in lower case with underscores.

    The header is the first line that names the `required` columns, and it settles the
    delimiter. Titles above it, repeats of it and empty rows are skipped.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    lines = read_lines(source)
    header_line, delimiter, columns = _find_header(source, lines, required, aliases or {})
    rows = csv.reader((line for _, line in lines), delimiter=delimiter, strict=True)
    while True:
        number = header_line + rows.line_num + 1
        try:
            cells = next(rows, None)
        except csv.Error as error:
            cause = f"the row is not valid CSV ({error}). Check its quotation marks."
            raise FormatError(source, number, cause) from None
        if cells is None:
            return
        if any(cell.strip() for cell in cells[len(columns) :]):
            cause = f"the row has more cells than the header. Quote cells that hold {delimiter!r}."
            raise FormatError(source, number, cause)
        if any(map(str.strip, cells)) and _column_names(cells, aliases or {}) != columns:
            cells += [""] * (len(columns) - len(cells))
            yield number, {name: cell for name, cell in zip(columns, cells, strict=False) if name}


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A temporary path, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file to write.")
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


def _read_pieces(source: Source, size: int) -> Iterator[tuple[int, str]]:
    """Lines of at most `size` characters; a longer line comes in several pieces."""
    with ExitStack() as stack:
        stream = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        # Escaping bad bytes, where strict decoding would raise, lets the error name their line.
        text = io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape", newline="")
        stack.callback(lambda: stream.closed or text.detach())
        number = 1
        while piece := text.readline(size):
            if _NOT_TEXT.search(piece):
                cause = "this is not UTF-8 text, or it holds a NUL. Save the file as UTF-8."
                raise FormatError(source, number, cause)
            yield number, piece
            number += piece.endswith(("\n", "\r"))


def _take(pieces: Iterator[str], n_chars: int) -> str:
    """At least `n_chars` more. Doubling a buffer keeps repeated attempts to parse it linear."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (n_chars := n_chars - len(piece)) <= 0:
            break
    return "".join(taken)


def _invalid_json(
    source: Source, line: int, start: int, error: json.JSONDecodeError
) -> FormatError:
    further = error.doc.count("\n", start, error.pos)
    at = f"line {line + further}" if further else repr(error.doc[error.pos :][:20].rstrip())
    cause = error.msg.removesuffix(" at")
    return FormatError(source, line, f"the record is not valid JSON ({cause} at {at}).")


def _find_header(
    source: Source,
    lines: Iterator[tuple[int, str]],
    required: Collection[str],
    aliases: Mapping[str, str],
) -> tuple[int, str, list[str]]:
    for number, line in islice(lines, _MAX_TITLE_LINES):
        for delimiter in sorted(",;\t|", key=line.count, reverse=True):
            columns = _column_names(next(csv.reader([line], delimiter=delimiter)), aliases)
            if set(required) <= set(columns):
                named = [name for name in columns if name]
                if len(set(named)) < len(named):
                    twice = max(named, key=named.count)
                    raise FormatError(source, number, f"two columns both mean {twice!r}.")
                return number, delimiter, columns
    raise FormatError(source, None, f"found no header row that names {', '.join(required)}.")


def _column_names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = ["_".join(cell.lower().replace("-", " ").split()).strip('"\ufeff') for cell in cells]
    # An alias gives way to a column that has the proper name.
    return [name if aliases.get(name) in names else aliases.get(name, name) for name in names]
