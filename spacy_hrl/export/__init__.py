"""Getting relations out of Docs: pictures, graphs and tables."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from spacy.tokens import Doc

from ..annotation import Annotation, read_annotation


def annotated_docs(
    docs: Doc | Iterable[Doc], extension: str | None
) -> Iterable[tuple[Doc, Annotation]]:
    """One Doc or many, each with its annotation."""
    for doc in [docs] if isinstance(docs, Doc | str) else docs:
        if not isinstance(doc, Doc):
            raise TypeError(f"Expected a Doc or Docs, not {type(doc).__name__}.")
        yield doc, annotation_of(doc, extension)


def annotation_of(doc: Doc, extension: str | None = None) -> Annotation:
    annotation = read_annotation(doc, extension)
    if annotation is None:
        raise ValueError(
            "This Doc has no relations stored. Run it through a pipeline with hrl_relations, "
            "or call set_relations. If it holds several sets, choose one with `extension`."
        )
    return annotation


def require(module: str, package: str | None = None) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f'This needs {module}: pip install "{package or module}"') from error
