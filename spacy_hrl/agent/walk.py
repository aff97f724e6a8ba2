"""The paper's Algorithm 1, with every sentence of a batch stepped together."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from .episodes import Option
from .policy import Batch
from .recurrence import Backpropagate, Packing, unroll
from .tags import N_TAGS, N
from .tensors import gumbel_like

if TYPE_CHECKING:
    from .paper import PaperPolicy

MAX_OPTIONS = 32  # an episode ends at this many, since each costs a pass over the sentence


class Steps(NamedTuple):
    """High-level choices. Option 0 is NR, and the others are 1 + the label's index."""

    episodes: Tensor  # (steps,)
    tokens: Tensor  # (steps,)
    options: Tensor  # (steps,)
    states: Tensor  # (steps, width)
    log_probs: Tensor  # (steps, 1 + labels)

    def take(self, index: Tensor) -> "Steps":
        return Steps(*(field.index_select(0, index) for field in self))


class Taggings(NamedTuple):
    """Low-level passes, one an option, padded with zeros."""

    tags: Tensor  # (options, tokens)
    log_probs: Tensor  # (options, tokens, tags)


class Walk:
    """Episodes over a batch, in rounds: all run to their next option, then all that fired tag.

    They follow `script` (each episode's options) if there is one, and otherwise sample if
    `explore` is set, or else take the best action.
    """

    def __init__(
        self,
        policy: "PaperPolicy",
        batch: Batch,
        *,
        n_episodes: int = 1,
        explore: bool = False,
        script: Sequence[Sequence[Option]] | None = None,
    ) -> None:
        self.policy, self.batch, self.explore, self.script = policy, batch, explore, script
        self.n_tokens = batch.vectors.shape[1]
        sentences = torch.arange(len(batch.lengths), device=batch.lengths.device)
        self.sentences = sentences.repeat_interleave(n_episodes)
        self.lengths = batch.lengths[self.sentences]
        self.offsets = (batch.lengths.cumsum(0) - batch.lengths)[self.sentences]

        # W [a; b] = W_a a + W_b b, so whatever is not recurrent is multiplied only once.
        vectors = batch.vectors.flatten(0, 1).index_select(
            0, batch.inside.flatten().nonzero()[:, 0]
        )
        widths = [vectors.shape[1], *[policy.high.out_features] * 3]
        token, relation, state = policy.high.weight.T.split(widths[:3])
        self.high_inputs = torch.addmm(policy.high.bias, vectors, token)
        self.relation_inputs = policy.relation_vectors.weight @ relation
        self.high_weight = state.contiguous()
        if policy.entity_level:
            token, tag, state, self.context_weight = policy.low.weight.T.split(widths)
            self.low_inputs = torch.addmm(policy.low.bias, vectors, token)
            self.tag_inputs = policy.tag_vectors.weight @ tag
            self.low_weight = state.contiguous()

    def roll_out(self) -> tuple[Steps, Taggings]:
        """Every step in order of episode and token, and a tagging for each that fired."""
        episodes = torch.arange(len(self.lengths), device=self.lengths.device)
        starts = latest = torch.zeros_like(episodes)
        states = self.high_inputs.new_zeros((len(episodes), self.high_inputs.shape[1]))
        shape = (0, self.n_tokens if self.policy.entity_level else 0)
        rounds, passes = [], [Taggings(episodes.new_zeros(shape), states.new_zeros(*shape, N_TAGS))]
        for number in range(MAX_OPTIONS):
            steps, fired = self.detect(number, episodes, starts, latest, states)
            rounds.append(steps)
            if not len(fired.options):
                break
            taggings, states = self.tag(fired, number)
            passes.append(taggings)
            unfinished = fired.tokens + 1 < self.lengths[fired.episodes]
            if not unfinished.any():
                break
            episodes, starts = fired.episodes[unfinished], fired.tokens[unfinished] + 1
            latest, states = fired.options[unfinished], states[unfinished]
        steps = Steps(*map(torch.cat, zip(*rounds, strict=True)))
        places = steps.episodes * self.n_tokens + steps.tokens
        order = places[steps.options > 0].argsort()
        taggings = Taggings(*(torch.cat(field)[order] for field in zip(*passes, strict=True)))
        return steps.take(places.argsort()), taggings

    def detect(
        self, number: int, episodes: Tensor, starts: Tensor, latest: Tensor, initial: Tensor
    ) -> tuple[Steps, Steps]:
        """The steps from the tokens `starts` to each episode's next option, and those that fired.

        NR leaves the recurrence alone, so it runs to the end, and is then cut where it fired.
        """
        ends = self.lengths[episodes]
        if self.script is not None:
            plans = [self.script[episode][number:] for episode in episodes.tolist()]
            stops = ends.new_tensor([plan[0].token if plan else self.n_tokens for plan in plans])
            planned = [1 + self.batch.label_ids[plan[0].label] if plan else 0 for plan in plans]
            ends = ends.minimum(stops + 1)
        packing = Packing(ends - starts)
        runs = packing.runs
        episodes, tokens = episodes[runs], starts[runs] + packing.steps
        inputs = self.high_inputs.index_select(0, self.offsets[episodes] + tokens)
        inputs += self.relation_inputs.index_select(0, latest[runs])
        recurrence = (inputs, initial, self.high_weight, packing)
        states = Backpropagate.apply(unroll(*recurrence), *recurrence)

        logits = self.policy.option_head(self.policy.dropout(states))
        if self.batch.gold and (self.explore or self.script is not None):
            barred = pad(~self.batch.covered_labels, (1, 0))[self.sentences[episodes]]
            logits = logits.masked_fill(barred, -math.inf)
        if self.script is not None:
            options = ends.new_tensor(planned)[runs] * (tokens == stops[runs])
        else:
            options = (logits.detach() + self._noise(logits)).argmax(1)
        first = ends.scatter_reduce(0, runs[options > 0], tokens[options > 0], "amin")
        steps = Steps(episodes, tokens, options, states, logits.log_softmax(1))
        taken = steps._replace(states=states.detach()).take((tokens <= first[runs]).nonzero()[:, 0])
        return taken, steps.take((tokens == first[runs]).nonzero()[:, 0])

    def tag(self, fired: Steps, number: int = 0) -> tuple[Taggings, Tensor]:
        """The low level's pass under each option, and the states that it hands back."""
        policy, lengths = self.policy, self.lengths[fired.episodes]
        if not policy.entity_level:
            empty = fired.states.new_zeros((len(lengths), 0, N_TAGS))
            return Taggings(lengths.new_zeros((len(lengths), 0)), empty), fired.states
        packing = Packing(lengths)
        runs, tokens = packing.runs, packing.steps
        contexts = policy.context(fired.states).tanh() @ self.context_weight
        inputs = self.low_inputs.index_select(0, self.offsets[fired.episodes][runs] + tokens)
        inputs += contexts.index_select(0, runs)
        initial = policy.down(fired.states)
        labels = fired.options - 1
        # Drawn first, so that a tag is scored under the same dropout as it was chosen.
        kept = policy.dropout(torch.ones_like(inputs))

        states = None
        if self.script is None:
            tags, states = self._choose_tags(inputs, initial, packing, labels, kept)
        else:
            rows = [self.script[episode][number].tags or () for episode in fired.episodes.tolist()]
            tags = lengths.new_tensor([row + (N,) * (self.n_tokens - len(row)) for row in rows])
        previous = pad(tags, (1, 0), value=N)[runs, tokens]
        inputs += self.tag_inputs.index_select(0, previous)
        recurrence = (inputs, initial, self.low_weight, packing)
        states = Backpropagate.apply(unroll(*recurrence) if states is None else states, *recurrence)

        # One product for all the labels that fired is cheaper than one for each option.
        distinct, columns = labels.unique(return_inverse=True)
        weights, biases = policy.tag_weights[distinct], policy.tag_biases[distinct]
        logits = linear(states * kept, weights.flatten(0, 1), biases.flatten())
        logits = logits.view(len(runs), -1, N_TAGS)[torch.arange(len(runs)), columns[runs]]
        log_probs = packing.pad(logits.log_softmax(1), self.n_tokens)
        last = (tokens == lengths[runs] - 1).nonzero()[:, 0]
        final = states.index_select(0, last[runs[last].argsort()])
        return Taggings(tags, log_probs), policy.up(final)

    @torch.no_grad()
    def _choose_tags(
        self, inputs: Tensor, initial: Tensor, packing: Packing, labels: Tensor, kept: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Tag token by token, each tag feeding the next state. Gives padded tags, packed states."""
        weights = self.policy.tag_weights[labels[packing.order]].mT
        biases = self.policy.tag_biases[labels[packing.runs]]
        offsets = (biases + self._noise(biases))[:, None].split(packing.sizes)
        masks, tags = kept.split(packing.sizes), []

        def choose(step: int, states: Tensor) -> Tensor:
            outputs = (states * masks[step]).unsqueeze(1)
            logits = torch.baddbmm(offsets[step], outputs, weights[: packing.sizes[step]])
            tags.append(logits.argmax(2).view(-1))
            return self.tag_inputs.index_select(0, tags[-1])

        inputs = inputs.clone()
        inputs[: packing.sizes[0]] += self.tag_inputs[N]
        states = unroll(inputs, initial, self.low_weight, packing, choose)
        return packing.pad(torch.cat(tags), self.n_tokens), states

    def _noise(self, logits: Tensor) -> Tensor | float:
        return gumbel_like(logits) if self.explore else 0.0
