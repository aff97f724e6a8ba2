"""Recognising a file's format, and reading or writing Docs in it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from pydantic import ValidationError
from spacy.language import Language
from spacy.tokens import Doc

from . import (
    aste,
    brat,
    cotype,
    docbin,
    doccano,
    hrl,
    jsonl,
    label_studio,
    prodigy,
    spert,
    table,
    triples,
)
from .align import make_doc
from .files import atomic_output, visible_paths
from .record import Record
from .report import Report
from .streams import FormatError, locate, read_json, read_start

# In the order in which they are tried. Each has `recognises(item)` and `parse(item)`.
_JSON_FORMATS = {
    "jsonl": jsonl,
    "prodigy": prodigy,
    "label_studio": label_studio,
    "doccano": doccano,
    "spert": spert,
    "triples": triples,
    "cotype": cotype,
    "hrl": hrl,
}
_FILE_READERS = {"brat": brat.read, "csv": table.read, "aste": aste.read}
_WRITERS = {".spacy": docbin.write, ".jsonl": jsonl.write}
FORMATS = (*_JSON_FORMATS, *_FILE_READERS, "spacy", "rel_component")


def load_docs(
    path: str | Path, nlp: Language, *, format: str | None = None
) -> tuple[list[Doc], Report]:
    """Read a file or folder of annotations as reference Docs, with an account of what was kept.

    format: One of `FORMATS`. By default it is recognised from the file.
    """
    format = format and format.lower().replace("-", "_")
    if format is not None and format not in FORMATS:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(FORMATS)}.")
    report = Report(str(path), format or "")
    docs, formats = [], []
    for file in input_files(Path(path)):
        formats.append(format or _recognise(file))
        records = _read(file, formats[-1], nlp)
        docs += [doc for record in records if (doc := make_doc(record, nlp, report)) is not None]
    report.format = ", ".join(dict.fromkeys(formats))
    if report.unannotated == len(docs):
        raise FormatError(Path(path), None, _why_nothing(report))
    if not report.relations_kept and not all(entry.routine for entry in report.dropped):
        raise FormatError(Path(path), None, f"none of its relations is usable.\n{report}")
    return docs, report


def save_docs(docs: Iterable[Doc], path: str | Path) -> None:
    """Write Docs as `.spacy` or `.jsonl`, by the name's ending."""
    path = Path(path)
    check_output(path)
    with atomic_output(path) as temporary:
        _WRITERS[path.suffix](docs, temporary)


def check_output(path: Path) -> None:
    if path.suffix not in _WRITERS:
        raise ValueError(f"{path}: the output's name must end in {' or '.join(_WRITERS)}.")


def input_files(path: Path) -> list[Path]:
    """The file itself, or the brat or `.spacy` files at any depth in a folder."""
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file or folder.")
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise FormatError(path, None, "a pipe or device cannot be read twice. Save it to a file.")
    for pattern in ("*.ann", "*.spacy"):
        if visible := visible_paths(path, pattern):
            return visible
    raise FormatError(path, None, "the folder holds no .ann or .spacy files. Name one file in it.")


def _recognise(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".spacy":
        return "spacy"
    if suffix == ".ann" or (suffix == ".txt" and path.with_suffix(".ann").exists()):
        return "brat"
    if suffix in (".csv", ".tsv"):
        return "csv"
    if is_zipfile(path):
        raise FormatError(path, None, "unpack this archive, or save a spreadsheet as CSV.")
    start = read_start(path)
    if suffix not in (".json", ".jsonl"):
        if aste.LINE.match(start):
            return "aste"
        if not start.startswith(("{", "[")):
            return "csv"
    # Records without annotations look alike in several formats, so read on until one tells.
    for _, item in _json_objects(path):
        for name, reader in _JSON_FORMATS.items():
            if reader.recognises(item):
                return name
    return "jsonl"


def _read(path: Path, format: str, nlp: Language) -> Iterable[Record]:
    if format in _JSON_FORMATS:
        return _read_json(path, format)
    if format in _FILE_READERS:
        return _FILE_READERS[format](path)
    return docbin.read(path, nlp.vocab)


def _read_json(path: Path, format: str) -> Iterator[Record]:
    for place, item in _json_objects(path):
        try:
            record = _JSON_FORMATS[format].parse(item)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = f"{key}: {first['msg']}".partition(" or instance of")[0]
            raise FormatError(path, place, f"not a valid {format} record ({cause}).") from None
        except ValueError as error:
            raise FormatError(path, place, str(error)) from None
        record.place = locate(path, place)
        yield record


def _json_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, (line, item) in enumerate(read_json(path), 1):
        place = f"line {line}" if number == line else f"line {line}, record {number}"
        if not isinstance(item, dict):
            raise FormatError(path, place, f"expected a JSON object, not {type(item).__name__}.")
        yield place, item


def _why_nothing(report: Report) -> str:
    if not report.records_read:
        return "it holds no records."
    if not report.records_kept:
        return f"every record was skipped ({report.skipped[0].reason})."
    if report.format in ("spacy", "rel_component"):
        return (
            "no Doc holds relations. A DocBin drops them unless it is made with "
            "DocBin(store_user_data=True); set them with spacy_hrl.set_relations."
        )
    return (
        f"read as {report.format}, no record is annotated with relations. If it is in another "
        f"format, name it with --format: {', '.join(FORMATS)}."
    )
