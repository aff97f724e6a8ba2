"""The whole PyTorch network: an encoder, a policy and an entity typer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from ..agent.entity_types import EntityTyper, Extraction
from ..agent.episodes import Bounds, Gold
from ..agent.objective import Objective
from ..agent.policy import Batch, Policy
from ..agent.rewards import Reward
from ..agent.schema import Schema
from .encoder import Blueprint, Encoder, Sample, Words

PolicyFactory = Callable[..., Policy]


class Network(nn.Module):
    """Has no weights until `initialize` or `restore`, since the data decides their shapes."""

    def __init__(self, encoder: Encoder, make_policy: PolicyFactory, mixed_precision: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.make_policy = make_policy
        self.mixed_precision = mixed_precision
        self.schema = Schema()
        self.blueprint: Blueprint | None = None

    def initialize(self, sample: Sample, schema: Schema) -> None:
        self.blueprint = self.encoder.initialize(sample)
        self._build_heads(schema)

    def describe(self) -> dict[str, Any]:
        """All that `restore` needs apart from the weights, as plain data."""
        return {"schema": asdict(self.schema), "blueprint": self.blueprint}

    def restore(self, description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        saved = description["schema"]
        signatures = tuple(map(tuple, saved["signatures"]))
        self.schema = Schema(tuple(saved["labels"]), tuple(saved["entity_types"]), signatures)
        self.blueprint = description["blueprint"]
        if self.blueprint is None:
            return
        self.encoder.build(self.blueprint)
        self._build_heads(self.schema)
        try:
            self.load_state_dict(weights)
        except RuntimeError as error:
            raise ValueError(
                f"The saved weights do not fit the component's `model` settings: {error}"
            ) from error

    def extend(self, schema: Schema) -> None:
        """Make room for more labels or types, keeping what was learned."""
        if self.blueprint is None or schema == self.schema:
            self.schema = schema
            return
        old = dict(self.named_parameters())
        self._build_heads(schema)
        self.to(next(iter(old.values())).device)
        for name, parameter in list(self.named_parameters()):
            kept = old[name]
            if kept.shape == parameter.shape:
                # The same object, so that its gradient and the optimiser's state carry on.
                module, _, attribute = name.rpartition(".")
                setattr(self.get_submodule(module), attribute, kept)
            else:
                parameter.data[tuple(slice(size) for size in kept.shape)] = kept.data

    def set_dropout(self, rate: float) -> None:
        """A pretrained transformer keeps its own rates."""
        for name, module in self.named_modules():
            if isinstance(module, nn.Dropout) and ".transformer." not in name:
                module.p = rate

    def extract(
        self,
        words: Words,
        *,
        threshold: float,
        symmetric: frozenset[str],
        given: Sequence[Mapping[Bounds, str]] | None,
    ) -> list[list[Extraction]]:
        vectors = self.encoder(words)
        batch = Batch(vectors, words.lengths, self.schema.labels, symmetric, arguments=given)
        return self.typer.assign(batch, self.policy.decode(batch, threshold), given)

    def loss(
        self,
        words: Words,
        gold: Sequence[Gold],
        *,
        symmetric: frozenset[str],
        objective: Objective | None,
        reward: Reward,
    ) -> tuple[Tensor, dict[str, float]]:
        """The loss summed over segments (supervised if there is no objective), and mean figures."""
        device = words.lengths.device
        reduced = self.mixed_precision and has_fast_bfloat16(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=reduced):
            vectors = self.encoder(words)
        batch = Batch(vectors.float(), words.lengths, self.schema.labels, symmetric, gold)
        loss = self.typer.loss(batch)
        if objective is None:
            return loss + self.policy.supervised_loss(batch), {}
        if objective.anchor:
            loss = loss + self.policy.supervised_loss(batch)
        rollout = self.policy.sample(batch, objective.n_episodes)
        reinforcement, figures = objective(rollout, reward)
        fired = sum(len(episode.options) for episode in rollout.episodes) / len(rollout.episodes)
        figures |= {"entropy": rollout.entropy, "relations": fired}
        return reinforcement + objective.anchor * loss, figures

    def _build_heads(self, schema: Schema) -> None:
        self.schema = schema
        width = self.encoder.width
        self.policy = self.make_policy(input_width=width, n_labels=max(len(schema.labels), 1))
        self.typer = EntityTyper(input_width=width, schema=schema)
        self.train(self.training)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
