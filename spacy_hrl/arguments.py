"""The `arguments` setting: which of a Doc's own spans may be arguments."""

from spacy.tokens import Doc

from .annotation import Mention
from .relations import mention_of


def check_arguments(arguments: str | None) -> None:
    if arguments not in (None, "ents") and not str(arguments).startswith("spans:"):
        raise ValueError(f'`arguments` must be null, "ents" or "spans:KEY", not {arguments!r}.')


def given_mentions(doc: Doc, arguments: str) -> list[Mention]:
    key = arguments.removeprefix("spans:")
    if arguments == "ents" and doc.has_annotation("ENT_IOB"):
        return [mention_of(span) for span in doc.ents]
    if arguments != "ents" and key in doc.spans:
        return [mention_of(span) for span in doc.spans[key]]
    if not len(doc):
        return []
    raise ValueError(
        f"The relation extractor has arguments={arguments!r}, but nothing has set those spans on "
        "the Doc. Put a component that sets them, such as ner or span_ruler, before it."
    )
