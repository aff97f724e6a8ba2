"""The `hrl_relations` factory and its default settings."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Model

from . import registry  # noqa: F401 (registers the names below)
from .annotation import DEFAULT_EXTENSION
from .component import RelationExtractor
from .pretrained import ENGLISH

FACTORY = "hrl_relations"
DEFAULT_CONFIG = {
    "threshold": 0.4,
    "pretrained": ENGLISH,
    "segmenter": {"@misc": "spacy_hrl.sentences.v1"},
    "arguments": None,
    "symmetric": [],
    "extension": DEFAULT_EXTENSION,
    "objective": {"@misc": "spacy_hrl.group.v1"},
    "reward": {"@misc": "spacy_hrl.relation_f_score.v1"},
    "warmup_steps": 1500,
    "scorer": {"@scorers": "spacy_hrl.relation_scorer.v1"},
    "model": {
        "@architectures": "spacy_hrl.Agent.v1",
        "encoder": {"@architectures": "spacy_hrl.FastEncoder.v1"},
        "policy": {"@architectures": "spacy_hrl.LookAheadPolicy.v1"},
    },
}


@Language.factory(
    FACTORY,
    default_config=DEFAULT_CONFIG,
    assigns=[f"doc._.{DEFAULT_EXTENSION}"],
    default_score_weights={"rel_p": 0.0, "rel_r": 0.0, "rel_f": 1.0, "rel_per_type": None},
)
def make_relation_extractor(
    nlp: Language,
    name: str,
    model: Model,
    threshold: float,
    pretrained: str | None,
    segmenter: Callable,
    arguments: str | None,
    symmetric: list[str],
    extension: str,
    objective: Callable | None,
    reward: Callable,
    warmup_steps: int,
    scorer: Callable | None,
) -> RelationExtractor:
    return RelationExtractor(
        nlp.vocab,
        model,
        name,
        threshold=threshold,
        pretrained=pretrained,
        segmenter=segmenter,
        arguments=arguments,
        symmetric=symmetric,
        extension=extension,
        objective=objective,  # type: ignore[arg-type]  # a config cannot validate a Protocol
        reward=reward,
        warmup_steps=warmup_steps,
        scorer=scorer,
    )
