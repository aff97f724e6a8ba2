"""Reading text, lines and JSON in bounded memory.

Each `read_` function takes a path or an open binary stream, and stops at the first fault.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, TextIO

Source = Path | BinaryIO
Lines = Iterator[tuple[int, str]]

MAX_RECORD_CHARS = 32_000_000
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
NOT_UTF8 = "this is not UTF-8 text, or it holds a NUL. Save the file as UTF-8."
_TOO_LONG = f"the record is over the limit of {MAX_RECORD_CHARS:,} characters. Split it."
_PIECE_CHARS = 1 << 16
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")


class FormatError(ValueError):
    """A file that cannot be read, with the place and the cause."""

    def __init__(self, source: Source, place: int | str | None, cause: str) -> None:
        super().__init__(f"{locate(source, place)}: {cause}")
        self.cause = cause


def locate(source: Source, place: int | str | None) -> str:
    """A file's name with a line number, or with any other description of a place in it."""
    name = str(source if isinstance(source, Path) else getattr(source, "name", "<input>"))
    if place is None:
        return name
    return f"{name}, line {place}" if isinstance(place, int) else f"{name}, {place}"


@contextmanager
def open_text(source: Source, newline: str | None = "") -> Iterator[TextIO]:
    """Bad bytes become surrogates, so that they can be traced to their own line or record."""
    with ExitStack() as stack:
        stream = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        file = io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape", newline=newline)
        stack.callback(lambda: stream.closed or file.detach())
        yield file


def unchecked_lines(file: TextIO) -> Lines:
    """Every line, faulty or not. One over the limit is cut just past it."""
    for _, pieces in groupby(_pieces(file, MAX_RECORD_CHARS + 1), key=lambda piece: piece[0]):
        yield next(pieces)


def line_fault(line: str) -> str | None:
    if NOT_TEXT.search(line):
        return NOT_UTF8
    return _TOO_LONG if len(line) > MAX_RECORD_CHARS else None


def read_lines(source: Source) -> Lines:
    """Every line with its number, and with its line ending as it stands in the file."""
    return _read_pieces(source, MAX_RECORD_CHARS + 1)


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


def _pieces(file: TextIO, size: int) -> Lines:
    """Lines of at most `size` characters; a longer line comes in several pieces."""
    number = 1
    while piece := file.readline(size):
        yield number, piece
        number += piece.endswith(("\n", "\r"))


def _read_pieces(source: Source, size: int) -> Lines:
    with open_text(source) as file:
        for number, piece in _pieces(file, size):
            if cause := line_fault(piece):
                raise FormatError(source, number, cause)
            yield number, piece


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
