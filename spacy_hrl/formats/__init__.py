"""Annotation files to reference Docs: a reader gives records, and one aligner checks them."""

from .jsonl import doc_to_dict, get_fields, set_fields
from .load import FORMATS, load_docs, save_docs
from .report import Dropped, Report

__all__ = [
    "FORMATS",
    "Dropped",
    "Report",
    "doc_to_dict",
    "get_fields",
    "load_docs",
    "save_docs",
    "set_fields",
]
