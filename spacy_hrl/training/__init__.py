"""From annotated Docs to a trained pipeline, as `spacy-hrl train` does it."""
