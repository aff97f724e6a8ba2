"""The names that a config can use."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy.util import registry

from .agent.ahrl import AHRLObjective
from .agent.group import GroupObjective
from .agent.lookahead import LookAheadPolicy
from .agent.paper import PaperPolicy
from .agent.reinforce import ReinforceObjective
from .agent.rewards import LabelFScore, RelationFScore
from .logger import console_logger
from .model.agent_model import build_agent
from .model.fast_encoder import FastEncoder
from .model.network import PolicyFactory
from .model.spacy_encoders import Tok2VecEncoder, WordEncoder
from .model.transformer_encoder import TransformerEncoder
from .scoring import score_relations
from .segmenters import SentenceSegmenter, WindowSegmenter


def build_look_ahead_policy(
    hidden_width: int = 256, max_argument_length: int = 32
) -> PolicyFactory:
    return partial(
        LookAheadPolicy, hidden_width=hidden_width, max_argument_length=max_argument_length
    )


def build_paper_policy(
    state_width: int = 300, entity_level: bool = True, n_alternatives: int = 8
) -> PolicyFactory:
    return partial(
        PaperPolicy,
        state_width=state_width,
        entity_level=entity_level,
        n_alternatives=n_alternatives,
    )


def make_relation_scorer() -> Callable[..., dict[str, Any]]:
    return score_relations


registry.architectures.register("spacy_hrl.Agent.v1", func=build_agent)
registry.architectures.register("spacy_hrl.FastEncoder.v1", func=FastEncoder)
registry.architectures.register("spacy_hrl.TransformerEncoder.v1", func=TransformerEncoder)
registry.architectures.register("spacy_hrl.Tok2VecEncoder.v1", func=Tok2VecEncoder)
registry.architectures.register("spacy_hrl.WordEncoder.v1", func=WordEncoder)
registry.architectures.register("spacy_hrl.LookAheadPolicy.v1", func=build_look_ahead_policy)
registry.architectures.register("spacy_hrl.PaperPolicy.v1", func=build_paper_policy)
registry.misc.register("spacy_hrl.sentences.v1", func=SentenceSegmenter)
registry.misc.register("spacy_hrl.windows.v1", func=WindowSegmenter)
registry.misc.register("spacy_hrl.group.v1", func=GroupObjective)
registry.misc.register("spacy_hrl.reinforce.v1", func=ReinforceObjective)
registry.misc.register("spacy_hrl.ahrl.v1", func=AHRLObjective)
registry.misc.register("spacy_hrl.relation_f_score.v1", func=RelationFScore)
registry.misc.register("spacy_hrl.label_f_score.v1", func=LabelFScore)
registry.scorers.register("spacy_hrl.relation_scorer.v1", func=make_relation_scorer)
registry.loggers.register("spacy_hrl.ConsoleLogger.v1", func=console_logger)
