"""Making the config of a training run."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training import Example
from spacy.util import load_config, registry
from thinc.api import Config

from ..factory import FACTORY
from ..gold import Survey, survey
from ..model.hub import MULTILINGUAL_MODEL

CONFIGS = Path(__file__).parent.parent / "configs"
FAST = "fast"
WINDOW_LENGTHS = (64, 128, 192, 256, 384, 512)
TOLERATED_LOSS = 0.015  # the share of relations that a narrower, cheaper segmenter may cut
MIN_STEPS = 200


def starting_config(path: Path | None, encoder: str | None, lang: str | None) -> Config:
    if path is None:
        path = CONFIGS / ("fast.cfg" if encoder in (None, FAST) else "transformer.cfg")
    config = load_config(path, interpolate=False)
    if lang and lang != config["nlp"]["lang"]:
        if "tokenizer" in config["nlp"]:
            raise ValueError(f"{path} is filled in for {config['nlp']['lang']!r}, not {lang!r}.")
        config["nlp"]["lang"] = lang
    settings = config["components"][extractor_name(config)].get("model", {}).get("encoder", {})
    if encoder not in (None, FAST):
        if not settings.get("@architectures", "").startswith(
            ("spacy_hrl.FastEncoder", "spacy_hrl.TransformerEncoder")
        ):
            raise ValueError(f"--encoder cannot apply: the encoder in {path} takes no model name.")
        settings["name"] = encoder
    elif config["nlp"]["lang"] != "en" and "FastEncoder" in settings.get("@architectures", ""):
        settings.setdefault("name", MULTILINGUAL_MODEL)
    return config


def extractor_name(config: Config) -> str:
    """The relation component that this config trains."""
    frozen = config["training"].get("frozen_components", [])
    for name, settings in config["components"].items():
        factory = settings.get("factory")
        if factory is None and "source" in settings and name not in frozen:
            source = spacy.load(settings["source"])
            factory = source.get_pipe_meta(settings.get("component", name)).factory
        if factory == FACTORY and name not in frozen:
            return name
    raise ValueError(f"The config has no {FACTORY} component to train.")


def build_on(config: Config, base: str, nlp: Language) -> None:
    """Keep the base pipeline's tokenizer, vectors and components; train only the extractor."""
    name = extractor_name(config)
    trained = [n for n in nlp.component_names if nlp.get_pipe_meta(n).factory == FACTORY]
    components = {n: {"source": base} for n in nlp.component_names}
    training = config["training"]
    if trained:
        name = trained[-1]
        # Gentler than a new model's rate, and for the head, whatever scale it was saved with.
        scale = nlp.get_pipe_config(name)["model"]["learn_rate_scale"]
        rate = training["optimizer"]["learn_rate"]
        if isinstance(rate, dict) and "initial_rate" in rate:
            rate["initial_rate"] /= 3 * scale
    else:
        components[name] = config["components"][name]
    config["components"] = components
    config["nlp"] |= {
        "lang": nlp.lang,
        "tokenizer": nlp.config["nlp"]["tokenizer"],
        "batch_size": nlp.batch_size,
        "pipeline": list(components),
        "disabled": list(nlp.disabled),
    }
    training["frozen_components"] = [n for n in components if n != name]
    training["annotating_components"] = [
        n for n, pipe in nlp.pipeline if name in getattr(pipe, "listening_components", ())
    ]
    weights = (nlp.get_pipe_meta(n).default_score_weights for n in nlp.component_names)
    training["score_weights"] = {key: None for some in weights for key in some or ()}
    training["score_weights"] |= Language.get_factory_meta(FACTORY).default_score_weights
    config["initialize"] = {
        "vectors": base if nlp.vocab.vectors.size else None,
        "after_init": {
            "@callbacks": "spacy.copy_from_base_model.v1",
            "tokenizer": base,
            "vocab": base,
        },
    }


def choose_segmenter(
    examples: Sequence[Example], symmetric: frozenset[str], extension: str
) -> tuple[dict[str, Any], Survey]:
    """Sentences, unless relations cross them: then the shortest windows that hold them."""
    choices: list[dict[str, Any]] = [
        {"@misc": "spacy_hrl.sentences.v1"},
        *({"@misc": "spacy_hrl.windows.v1", "length": length} for length in WINDOW_LENGTHS),
    ]
    tried = []
    for choice in choices:
        segmenter = registry.resolve({"segmenter": choice})["segmenter"]
        data = survey(examples, segmenter, symmetric, extension)
        held = sum(map(bool, data.placements)) / max(data.n_relations, 1)
        if held >= 1 - TOLERATED_LOSS:
            return choice, data
        tried.append((held, choice, data))
    best = max(held for held, _, _ in tried)
    return next((choice, data) for held, choice, data in tried if held >= best - TOLERATED_LOSS)


def regularise_if_small(config: Config, name: str, n_words: int) -> None:
    small = config.get("budget", {}).get("small_corpus")
    if small and n_words < small["words"]:
        config["training"]["dropout"] = small["dropout"]
        encoder = config["components"][name].get("model", {}).get("encoder", {})
        if "learn_rate_scale" in encoder:
            encoder["learn_rate_scale"] = small["encoder_learn_rate_scale"]


def scale_steps(config: Config, examples: Sequence[Example], steps: int | None) -> int | None:
    """Spend the config's [budget], or `steps`. Returns the steps of the supervised warm-up."""
    budget = config.pop("budget", None)
    if budget is None and steps is None:
        return None
    budget = budget or load_config(CONFIGS / "fast.cfg")["budget"]
    training = config["training"]
    if steps is None:
        n_words = sum(map(len, examples))
        batcher = registry.resolve({"batcher": training["batcher"]})["batcher"]
        batch_words = n_words / sum(1 for _ in batcher(examples))
        # Small corpora need many epochs and large ones few. A step is worth its words.
        worth = min(1.0, training["batcher"].get("size", batch_words) / batch_words)
        wanted = max(budget["steps_per_root_word"] * math.sqrt(n_words), MIN_STEPS) * worth
        steps = math.ceil(max(wanted, budget["min_epochs"] * n_words / batch_words))
    frequency = math.ceil(steps / budget["evaluations"])
    training["eval_frequency"] = frequency
    training["patience"] = 0  # it would stop the run before RL, or in the dip as RL starts
    training["max_steps"] = frequency * math.ceil(steps / frequency)
    # spaCy counts from step 0, so the last warm-up step is one that it evaluates.
    return round(training["max_steps"] / frequency * budget["supervised_share"]) * frequency + 1
