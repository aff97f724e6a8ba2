"""The default policy, whose high level sees what the low level could achieve."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .episodes import Episode, Option, Rollout, Triple
from .policy import Batch, Policy
from .rounds import MAX_ROUNDS, Fired, draw_slots, first_rounds, score_rounds
from .slots import FIRST, LAST, Move, Slots, SlotScorer, likely_edges, mark_edges, training_edges
from .tagger import IMPOSSIBLE, SpanTagger
from .tensors import chosen, gumbel_like

# From a side and its log-probabilities (spans, lengths) to each span's length less one.
ChooseLength = Callable[[int, Tensor], Tensor]


class _View(NamedTuple):
    """What the policy computes once for a batch, whatever it then chooses."""

    edge_logits: Tensor
    slots: Slots
    tag: Callable[..., Tensor]


class LookAheadPolicy(Policy):
    """At token t the agent fires relations until it chooses NR. An extraction is four choices:

    1. the option r, with P(r) proportional to the sum of exp(logit) over r's unused slots at t;
    2. one of those slots: where the earlier argument begins, and the direction;
    3. where that argument ends;
    4. where the argument that ends at t begins.

    NR has logit 0, so the chance that an episode ever uses a slot is exactly sigmoid(logit).
    The supervised loss, and `score`, are built on that.
    """

    def __init__(
        self,
        *,
        input_width: int,
        n_labels: int,
        hidden_width: int = 256,
        max_argument_length: int = 32,
    ) -> None:
        super().__init__()
        self.max_argument_length = max_argument_length
        self.edges = nn.Linear(input_width, 2)
        self.slots = SlotScorer(
            input_width=input_width, n_labels=n_labels, hidden_width=hidden_width
        )
        self.tagger = SpanTagger(
            input_width=input_width, context_width=hidden_width, n_labels=n_labels
        )
        self.value = nn.Linear(input_width, 1 + n_labels)
        nn.init.constant_(self.edges.bias, -2.0)

    def reachable(self, relations: Sequence[Triple], length: int) -> list[Triple]:
        by_slot: dict[tuple[int, int, str, int], Triple] = {}
        rounds: Counter[int] = Counter()
        for triple in relations:
            earlier, later, direction = Move.of(triple)
            longest = max(earlier[1] - earlier[0], later[1] - later[0])
            slot = (earlier[0], later[1], triple.label, direction)
            if (
                earlier != later
                and longest <= self.max_argument_length
                and slot not in by_slot
                and rounds[later[1]] < MAX_ROUNDS
            ):
                by_slot[slot] = triple
                rounds[later[1]] += 1
        return list(by_slot.values())

    def supervised_loss(self, batch: Batch) -> Tensor:
        known = mark_edges(batch.vectors, [list(gold.entities) for gold in batch.gold])
        view = self._look(batch, known)
        fired, lengths = self._oracle(batch, view.slots)
        _, span_log_probs = self._tag(batch, view, fired, lambda side, _: lengths[:, side])
        logits = view.slots.logits
        wanted = torch.zeros_like(logits)
        wanted[fired.pairs, fired.labels, fired.directions] = 1.0
        slot_loss = F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
        return slot_loss - span_log_probs.sum() + self._entity_loss(batch, view, known)

    def sample(self, batch: Batch, n_episodes: int) -> Rollout:
        view = self._look(batch)
        fired = draw_slots(view.slots, n_episodes)
        lengths, span_log_probs = self._tag(
            batch, view, fired, lambda _, log_probs: (log_probs + gumbel_like(log_probs)).argmax(1)
        )
        steps = score_rounds(view.slots, fired, n_episodes)
        options: list[list[Option]] = [[] for _ in range(len(batch.gold) * n_episodes)]
        episodes = view.slots.sentences[fired.pairs] * n_episodes + fired.draws
        scores = torch.ones_like(episodes)
        for episode, option in zip(
            episodes.tolist(), _options(batch, view.slots, fired, lengths, scores), strict=True
        ):
            options[episode].append(option)
        sizes = batch.lengths.tolist()
        states = batch.vectors.detach()[steps.episodes // n_episodes, steps.tokens]
        return Rollout(
            episodes=[
                Episode(sizes[i // n_episodes], some, batch.gold[i // n_episodes])
                for i, some in enumerate(options)
            ],
            step_episodes=steps.episodes,
            step_tokens=steps.tokens,
            step_options=steps.options,
            step_log_probs=steps.log_probs,
            step_values=self.value(states),
            tagging_log_probs=torch.cat([steps.slot_log_probs[:, None], span_log_probs], 1),
            entropy=steps.entropy / len(options),
        )

    def decode(self, batch: Batch, threshold: float) -> list[list[Option]]:
        view = self._look(batch)
        slots = view.slots
        chances = slots.logits.sigmoid()
        pairs, labels, directions = (chances >= max(threshold, 1e-6)).nonzero().unbind(1)
        found: list[list[Option]] = [[] for _ in range(len(batch.lengths))]
        if not len(pairs):
            return found
        fired = Fired(torch.zeros_like(pairs), pairs, labels, directions)
        fired = first_rounds(fired, slots.indicators[pairs], chances[pairs, labels, directions])
        lengths, log_probs = self._tag(batch, view, fired, lambda _, choices: choices.argmax(1))
        scores = chances[fired.pairs, fired.labels, fired.directions] * log_probs.sum(1).exp()
        sentences = slots.sentences[fired.pairs].tolist()
        options = _options(batch, slots, fired, lengths, scores)
        for sentence, option in zip(sentences, options, strict=True):
            if option.score > 0 and option.score >= threshold:
                found[sentence].append(option)
        return found

    def _look(self, batch: Batch, known: Tensor | None = None) -> _View:
        """Score the slots between candidate edges, which in supervision include the `known`."""
        edge_logits = self.edges(batch.vectors)
        if known is not None:
            # With noise, every token that prediction might score is a negative now and then.
            noise = gumbel_like(edge_logits) if self.training else 0.0
            edges = training_edges(edge_logits.detach() + noise, batch.inside, known)
        elif batch.arguments is None:
            edges = likely_edges(edge_logits, batch.inside)
        else:
            edges = mark_edges(batch.vectors, [list(spans) for spans in batch.arguments])
            edge_logits = torch.where(edges, -IMPOSSIBLE, IMPOSSIBLE)
        slots = self.slots(batch.vectors, edges, F.logsigmoid(edge_logits))
        logits = slots.logits
        if batch.symmetric:
            either = F.pad(logits.logsumexp(2, keepdim=True), (0, 1), value=IMPOSSIBLE)
            symmetric = edges.new_tensor([label in batch.symmetric for label in batch.labels])
            logits = torch.where(symmetric[:, None], either, logits)
        if any(gold.annotated_labels is not None for gold in batch.gold):
            logits = logits.masked_fill(~batch.covered_labels[slots.sentences, :, None], IMPOSSIBLE)
        tag = partial(self.tagger, batch.vectors, self.tagger.token(batch.vectors), edge_logits)
        return _View(edge_logits, slots._replace(logits=logits), tag)

    def _tag(
        self, batch: Batch, view: _View, fired: Fired, choose: ChooseLength
    ) -> tuple[Tensor, Tensor]:
        """Finish each fired slot's spans: lengths less one and log-probabilities, (slots, 2)."""
        slots = view.slots
        sentences = slots.sentences[fired.pairs]
        firsts, lasts = slots.firsts[fired.pairs], slots.lasts[fired.pairs]
        context = slots.hidden.index_select(0, fired.pairs)
        steps = self._steps(batch)
        given = self._given_lengths(batch)

        def finish(side: int, anchors: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
            if given is not None:
                allowed = allowed & given[side, sentences, anchors]
            log_probs = view.tag(
                sentences=sentences,
                anchors=anchors,
                side=side,
                context=context,
                roles=1 + 2 * fired.labels + (fired.directions ^ side),
                allowed=allowed,
            ).masked_fill(~allowed, IMPOSSIBLE)
            choice = choose(side, log_probs)
            return choice, chosen(log_probs, choice)

        gap = (lasts - firsts)[:, None]
        # The earlier argument may end at t only if the later one can then be longer.
        room = (firsts[:, None] > 0) & (gap + 1 < self.max_argument_length)
        earlier, earlier_log_prob = finish(FIRST, firsts, steps < gap + room)
        shortest = torch.where(earlier[:, None] == gap, gap + 1, 0)
        later, later_log_prob = finish(LAST, lasts, (steps >= shortest) & (steps <= lasts[:, None]))
        return torch.stack([earlier, later], 1), torch.stack([earlier_log_prob, later_log_prob], 1)

    def _steps(self, batch: Batch) -> Tensor:
        longest = min(self.max_argument_length, batch.vectors.shape[1])
        return torch.arange(longest, device=batch.vectors.device)

    def _given_lengths(self, batch: Batch) -> Tensor | None:
        """(2, sentences, tokens, lengths): the user's spans, from their first and last tokens."""
        if batch.arguments is None:
            return None
        longest = len(self._steps(batch))
        spans = [
            (row, start, end - 1)
            for row, some in enumerate(batch.arguments)
            for start, end in some
            if end - start <= longest
        ]
        rows, firsts, lasts = batch.lengths.new_tensor(spans).view(-1, 3).T
        given = batch.inside.new_zeros((2, *batch.inside.shape, longest))
        given[FIRST, rows, firsts, lasts - firsts] = True
        given[LAST, rows, lasts, lasts - firsts] = True
        return given

    def _oracle(self, batch: Batch, slots: Slots) -> tuple[Fired, Tensor]:
        """The gold slots, and their arguments' lengths less one, (slots, 2)."""
        n_tokens = batch.vectors.shape[1]
        rows = []
        for row, gold in enumerate(batch.gold):
            for triple in self.reachable(gold.relations, n_tokens):
                (first, end), (start, stop), direction = Move.of(triple)
                cell = (row * n_tokens + stop - 1) * n_tokens + first
                direction = 0 if triple.label in batch.symmetric else direction
                label = batch.label_ids[triple.label]
                rows.append((cell, label, direction, end - first - 1, stop - start - 1))
        table = batch.lengths.new_tensor(rows).view(-1, 5)
        cells = (slots.sentences * n_tokens + slots.lasts) * n_tokens + slots.firsts
        pairs = torch.searchsorted(cells, table[:, 0].contiguous())
        return Fired(torch.zeros_like(pairs), pairs, table[:, 1], table[:, 2]), table[:, 3:]

    def _entity_loss(self, batch: Batch, view: _View, known: Tensor) -> Tensor:
        """The side task: the edges and extent of every known entity, argument or not."""
        complete = known.new_tensor([gold.annotated_labels is None for gold in batch.gold])
        counted = known | (batch.inside & complete[:, None])[..., None]
        loss = F.binary_cross_entropy_with_logits(
            view.edge_logits, known.float(), counted.float(), reduction="sum"
        )
        steps = self._steps(batch)
        others = [
            (row, start, end - 1)
            for row, gold in enumerate(batch.gold)
            for start, end in sorted(
                gold.entities.keys() - {span for t in gold.relations for span in t[::2]}
            )
            if end - start <= len(steps)
        ]
        if not others:
            return loss
        sentences, firsts, lasts = batch.lengths.new_tensor(others).T
        for side, anchors, room in (
            (FIRST, firsts, batch.lengths[sentences] - firsts),
            (LAST, lasts, lasts + 1),
        ):
            log_probs = view.tag(
                sentences=sentences,
                anchors=anchors,
                side=side,
                context=batch.vectors.new_zeros((len(others), view.slots.hidden.shape[1])),
                roles=torch.zeros_like(sentences),
                allowed=steps < room[:, None],
            )
            loss = loss + F.nll_loss(log_probs, lasts - firsts, reduction="sum")
        return loss


def _options(
    batch: Batch, slots: Slots, fired: Fired, lengths: Tensor, scores: Tensor
) -> list[Option]:
    columns = [slots.firsts[fired.pairs], slots.lasts[fired.pairs], fired.labels, fired.directions]
    rows = torch.stack([*columns, *lengths.T], 1).tolist()
    options = []
    for (first, last, label_id, direction, earlier, later), score in zip(
        rows, scores.tolist(), strict=True
    ):
        label = batch.labels[label_id]
        move = Move((first, first + earlier + 1), (last - later, last + 1), direction)
        options.append(Option(last, label, move.triple(label).canonical(batch.symmetric), score))
    return options
