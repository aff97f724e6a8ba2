"""Finding the relation extractors in a pipeline."""

from spacy.language import Language

from .component import RelationExtractor


def extractors_of(nlp: Language) -> dict[str, RelationExtractor]:
    """The enabled ones by name, in the pipeline's order."""
    return {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, RelationExtractor)}
