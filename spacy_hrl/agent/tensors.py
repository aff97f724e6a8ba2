"""Small operations on tensors that the policies and objectives share."""

import torch
from torch import Tensor


def gumbel_like(logits: Tensor) -> Tensor:
    """Noise that, added to logits, turns the best choice into a sample."""
    return -torch.rand_like(logits).clamp_(min=1e-20).log_().neg_().log_()


def chosen(values: Tensor, choices: Tensor) -> Tensor:
    """The value of each choice: (..., choices) and (...) to (...)."""
    return values.gather(-1, choices[..., None])[..., 0]


def total_entropy(log_probs: Tensor) -> float:
    return torch.special.entr(log_probs.detach().exp()).sum().item()


def ranks(keys: Tensor) -> Tensor:
    """Each item's position among the items with the same key. The keys are sorted."""
    return torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)


def best_by_key(keys: Tensor, preferences: Tensor, limit: int) -> Tensor:
    """The indices of each key's `limit` best items, by key and then by falling preference."""
    order = preferences.argsort(descending=True, stable=True)
    order = order[keys[order].argsort(stable=True)]
    return order[ranks(keys[order]) < limit]
