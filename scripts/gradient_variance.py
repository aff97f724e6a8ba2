"""How much each objective's gradient varies between samples of episodes."""

from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from spacy.language import Language
from spacy.training import Example
from torch import Tensor

from spacy_hrl.agent.ahrl import AHRLObjective
from spacy_hrl.agent.group import GroupObjective
from spacy_hrl.agent.objective import Objective
from spacy_hrl.agent.reinforce import ReinforceObjective
from spacy_hrl.component import RelationExtractor
from spacy_hrl.evaluation import find_extractor
from spacy_hrl.model.agent_model import network_of

from .stage import train_batches

N_BATCHES, N_SAMPLES = 3, 8
# Neither paper has a baseline, so the second one's claim is about the rows without.
OBJECTIVES: dict[str, Objective] = {
    "reinforce, no baseline": ReinforceObjective(anchor=0, baseline=False),
    "ahrl additive, no baseline": AHRLObjective(anchor=0, baseline=False, advantage="additive"),
    "ahrl multiplicative, no baseline": AHRLObjective(
        anchor=0, baseline=False, advantage="multiplicative"
    ),
    "reinforce": ReinforceObjective(anchor=0),
    "ahrl additive": AHRLObjective(anchor=0, advantage="additive"),
    "ahrl multiplicative": AHRLObjective(anchor=0, advantage="multiplicative"),
    "group": GroupObjective(anchor=0, n_episodes=ReinforceObjective.n_episodes),
}


def measure_variance(nlp: Language, corpus: str, seed: int) -> dict[str, dict[str, float]]:
    """Every objective sees the same weights, batches and episodes."""
    extractor = find_extractor(nlp)
    batches = list(islice(train_batches(nlp, corpus, seed), N_BATCHES))
    figures = {}
    for name, objective in OBJECTIVES.items():
        extractor.objective, extractor.warmup_steps = objective, 0
        torch.manual_seed(seed)
        per_batch = [moments(_gradients(extractor, batch)) for batch in batches]
        variance, squared_norm = torch.tensor(per_batch).mean(0)
        relative = variance / squared_norm.clamp(min=1e-12)
        figures[name] = {"variance": variance.item(), "relative_variance": relative.item()}
    return figures


def moments(samples: Iterable[Tensor]) -> tuple[float, float]:
    """Unbiased estimates of some vectors' total variance, and of their mean's squared norm."""
    n, total, squares = 0, torch.zeros(()), 0.0
    for sample in samples:
        n, total, squares = n + 1, total + sample, squares + sample.square().sum().item()
    squared_mean = (total / n).square().sum().item()
    variance = (squares - n * squared_mean) / (n - 1)
    return variance, squared_mean - variance / n


def _gradients(extractor: RelationExtractor, batch: list[Example]) -> Iterator[Tensor]:
    network = network_of(extractor.model)
    weights = [w for name, w in network.named_parameters() if not name.startswith("policy.value")]
    network.train().encoder.eval()  # so that only the episodes are random
    for _ in range(N_SAMPLES):
        extractor.update(batch, drop=0.0)
        yield torch.cat([w.grad.to_dense().flatten() for w in weights if w.grad is not None])
        network.zero_grad()
