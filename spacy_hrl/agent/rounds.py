"""The look-ahead policy's high level: draw unused slots at a token, round by round, until NR.

Drawing without replacement is the same as ranking by logit plus Gumbel noise, so all tokens
and all rounds are decided at once.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .slots import Slots
from .tensors import best_by_key, chosen, gumbel_like, ranks, total_entropy

MAX_ROUNDS = 16  # relations that one token can fire


class Fired(NamedTuple):
    """Chosen slots; each field is (slots,). `draws` says which of a sentence's episodes."""

    draws: Tensor
    pairs: Tensor
    labels: Tensor
    directions: Tensor


class Steps(NamedTuple):
    """The high-level choices of a `Rollout`, and the choice of slot that followed each option."""

    episodes: Tensor
    tokens: Tensor
    options: Tensor
    log_probs: Tensor
    slot_log_probs: Tensor
    entropy: float


def first_rounds(fired: Fired, visits: Tensor, preferences: Tensor) -> Fired:
    """Order slots by visit to a token, then by falling preference, and apply the cap."""
    order = best_by_key(visits, preferences, MAX_ROUNDS)
    return Fired(*(field[order] for field in fired))


def draw_slots(slots: Slots, n_episodes: int) -> Fired:
    """Sample the slots of every episode, ordered by episode, token and round."""
    logits = slots.logits.detach().expand(n_episodes, -1, -1, -1)
    noisy = logits + gumbel_like(logits)
    stops = gumbel_like(logits.new_empty(logits.shape[:2]))[:, slots.indicators]
    fired = Fired(*(noisy > stops[..., None, None]).nonzero().unbind(1))
    return first_rounds(
        fired, _visit_keys(slots, fired.draws, fired.pairs, n_episodes), noisy[fired]
    )


def score_rounds(slots: Slots, fired: Fired, n_episodes: int) -> Steps:
    """The exact log-probability of each round's option and slot, and of each final NR."""
    device = slots.logits.device
    n_pairs, n_labels, _ = slots.logits.shape
    draws = torch.arange(n_episodes, device=device)[:, None]
    keys = _visit_keys(slots, draws, torch.arange(n_pairs, device=device), n_episodes)
    keys, visit_of = keys.unique(return_inverse=True)  # (visits,), (episodes, pairs)
    visits = visit_of[fired.draws, fired.pairs]
    rounds = ranks(visits)
    counts = visits.bincount(minlength=len(keys))
    n_rounds = int(rounds.max()) + 2 if len(rounds) else 1

    # A relation's soft value in a round: its slots never used, plus those used then or later.
    logits = slots.logits.clamp(-60, 60)
    weights = logits.exp().expand(n_episodes, -1, -1, -1)
    unused = weights.index_put(fired, weights.new_zeros(())).sum(3).flatten(0, 1)
    never = weights.new_zeros(len(keys), n_labels).index_add(0, visit_of.flatten(), unused)
    used = weights.new_zeros(len(keys), n_rounds, n_labels)
    used = used.index_put((visits, rounds, fired.labels), weights[fired])
    soft_values = (never[:, None] + used.flip(1).cumsum(1).flip(1)).clamp(min=1e-30).log()
    slot_log_probs = logits[fired[1:]] - soft_values[visits, rounds, fired.labels]

    options = visits.new_zeros(len(keys), n_rounds).index_put((visits, rounds), fired.labels + 1)
    numbers = torch.arange(n_rounds, device=device)
    taken = (numbers <= counts[:, None]) & (numbers < MAX_ROUNDS)
    log_probs = F.pad(soft_values[taken], (1, 0)).log_softmax(1)
    step_keys = keys[taken.nonzero()[:, 0]]
    return Steps(
        episodes=step_keys >> 32,
        tokens=step_keys & 0xFFFFFFFF,
        options=options[taken],
        log_probs=chosen(log_probs, options[taken]),
        slot_log_probs=slot_log_probs,
        entropy=total_entropy(log_probs),
    )


def _visit_keys(slots: Slots, draws: Tensor, pairs: Tensor, n_episodes: int) -> Tensor:
    """A number for each episode's visit to a token, which sorts by episode and then token."""
    return ((slots.sentences[pairs] * n_episodes + draws) << 32) + slots.lasts[pairs]
