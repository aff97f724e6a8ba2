"""Docs with relations written by name, for the tests of pictures, graphs and tables."""

from functools import cache

import spacy

from spacy_hrl.annotation import Annotation, Link, Mention, write_annotation

blank = cache(spacy.blank)


def annotated(text, *relations, lang="en", symmetric=()):
    """Arguments are "words|TYPE|kb_id", found at their last occurrence; the later one fires."""

    def mention(name):
        words, *rest = name.split("|")
        return Mention(text.rindex(words), text.rindex(words) + len(words), *rest)

    links = []
    for source, label, target in relations:
        source, target = mention(source), mention(target)
        links.append(Link(source, label, target, 0.75, max(source.end, target.end) - 1))
    doc = blank(lang).make_doc(text)
    write_annotation(doc, Annotation(tuple(links), symmetric=symmetric))
    return doc
