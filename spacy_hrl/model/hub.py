"""Hugging Face models as the starting point of an encoder."""

from typing import Any

from .encoder import Blueprint

SMALL_ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
# On a CPU, the fused attention kernel's backward pass is several times slower in bfloat16.
MODEL_OPTIONS: dict[str, Any] = {"dtype": "float32", "attn_implementation": "eager"}


def fetch_model(name: str) -> tuple[Any, Any, Blueprint]:
    """A model and its tokenizer by hub name or folder, and a blueprint for `WordSplitter`."""
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    # The report on a checkpoint's unused task heads reads like a failure.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModel.from_pretrained(name, **MODEL_OPTIONS)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Cannot load the encoder {name!r}. Training starts from a Hugging Face model: give "
            f"its name on the hub, which needs the network once, or a local folder. ({error})"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    splitter = {
        "tokenizer_json": tokenizer.backend_tokenizer.to_str(),
        "unknown_id": tokenizer.unk_token_id or 0,
    }
    return model, tokenizer, splitter
