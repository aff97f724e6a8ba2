"""The policy of Takanobu et al. (2019): its weights, its oracle and what its actions mean."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .dropout import Dropout
from .episodes import Episode, Gold, Option, Rollout, Triple
from .policy import Batch, Policy
from .tags import (
    INSIDE,
    N_TAGS,
    OTHER,
    SOURCE,
    TARGET,
    N,
    likeliest_pair,
    overlap,
    to_span,
    to_tags,
)
from .tensors import best_by_key, chosen, total_entropy
from .walk import MAX_OPTIONS, Steps, Taggings, Walk

MIN_ALTERNATIVE = 0.01  # less likely options are not worth tagging
NR_WEIGHT = 0.3
TAG_WEIGHTS = {N: 0.3, OTHER: 0.7, OTHER + INSIDE: 0.7}


class PaperPolicy(Policy):
    """Equations 1 to 7, for token vectors h:

        s = tanh(W_high [h; latest relation; previous s])     option ~ softmax(W s)
        c = tanh(W_context s)
        z = tanh(W_low [h; previous tag; previous z; c])      tag ~ softmax(W[option] z)

    Linear maps hand the state down when an option fires, and back up when its tagging ends.

    entity_level: False leaves out the low level (HRL-Ent), so that only labels mean anything.
        The placeholder arguments are the token that fired and the whole sentence, which keeps
        repeats of a label apart.
    n_alternatives: How many of a sentence's likeliest untaken options `decode` also tags. They
        never change the state, so no score depends on the threshold. The paper has none.
    """

    def __init__(
        self,
        *,
        input_width: int,
        n_labels: int,
        state_width: int = 300,
        entity_level: bool = True,
        n_alternatives: int = 8,
    ) -> None:
        super().__init__()
        self.entity_level = entity_level
        self.n_alternatives = n_alternatives if entity_level else 0
        self.dropout = Dropout(0.5)
        self.relation_vectors = nn.Embedding(1 + n_labels, state_width)
        self.high = nn.Linear(input_width + 2 * state_width, state_width)
        self.option_head = nn.Linear(state_width, 1 + n_labels)
        self.value_head = nn.Linear(state_width, 1 + n_labels)
        nn.init.zeros_(self.value_head.weight)
        nn.init.zeros_(self.value_head.bias)
        # Untrained, fire about once in thirty tokens.
        nn.init.constant_(self.option_head.bias[:1], math.log(30 * max(n_labels, 1)))
        if entity_level:
            self.tag_vectors = nn.Embedding(N_TAGS, state_width)
            self.low = nn.Linear(input_width + 3 * state_width, state_width)
            self.context = nn.Linear(state_width, state_width)
            self.down = nn.Linear(state_width, state_width)
            self.up = nn.Linear(state_width, state_width)
            self.tag_weights = nn.Parameter(torch.empty(n_labels, N_TAGS, state_width))
            self.tag_biases = nn.Parameter(torch.zeros(n_labels, N_TAGS))
            nn.init.uniform_(self.tag_weights, -(state_width**-0.5), state_width**-0.5)

    def supervised_loss(self, batch: Batch) -> Tensor:
        lengths = batch.lengths.tolist()
        script = [self.oracle(*sentence) for sentence in zip(batch.gold, lengths, strict=True)]
        steps, taggings = Walk(self, batch, script=script).roll_out()
        option_weights = steps.log_probs.new_ones(steps.log_probs.shape[1])
        option_weights[0] = NR_WEIGHT
        tag_weights = option_weights.new_tensor([TAG_WEIGHTS.get(t, 1.0) for t in range(N_TAGS)])
        gain = option_weights[steps.options] @ chosen(steps.log_probs, steps.options)
        tag_log_probs = chosen(taggings.log_probs, taggings.tags)
        return -gain - (tag_weights[taggings.tags] * tag_log_probs).sum()

    def sample(self, batch: Batch, n_episodes: int) -> Rollout:
        walk = Walk(self, batch, n_episodes=n_episodes, explore=True)
        steps, taggings = walk.roll_out()
        lengths = walk.lengths.tolist()
        options: list[list[Option]] = [[] for _ in lengths]
        for (episode, token, label), row in zip(
            _fired(steps, batch), taggings.tags.tolist(), strict=True
        ):
            tags = tuple(row[: lengths[episode]])
            source, target = to_span(tags, SOURCE), to_span(tags, TARGET)
            if not self.entity_level:
                source, target = (token, token + 1), (0, lengths[episode])
            triple = source and target and Triple(source, label, target).canonical(batch.symmetric)
            options[episode].append(Option(token, label, triple, tags=tags))
        gold = [batch.gold[sentence] for sentence in walk.sentences.tolist()]
        return Rollout(
            episodes=[Episode(*fields) for fields in zip(lengths, options, gold, strict=True)],
            step_episodes=steps.episodes,
            step_tokens=steps.tokens,
            step_options=steps.options,
            step_log_probs=chosen(steps.log_probs, steps.options),
            step_values=self.value_head(steps.states),
            tagging_log_probs=chosen(taggings.log_probs, taggings.tags),
            entropy=total_entropy(steps.log_probs) / len(lengths),
        )

    @torch.no_grad()
    def decode(self, batch: Batch, threshold: float) -> list[list[Option]]:
        """A score is the option's probability times that of its source's and target's tags."""
        if batch.arguments is not None and not self.entity_level:
            raise ValueError("A policy with entity_level = false cannot choose among `arguments`.")
        walk = Walk(self, batch)
        steps, taggings = walk.roll_out()
        found = self._read(batch, steps, taggings)
        alternatives = self._alternatives(steps, threshold)
        if len(alternatives.options):
            found += self._read(batch, alternatives, walk.tag(alternatives)[0])
        best: list[dict[Triple | None, Option]] = [{} for _ in batch.lengths]
        for sentence, option in sorted(found, key=lambda item: -item[1].score):
            if option.score >= threshold:
                best[sentence].setdefault(option.triple, option)
        return [sorted(options.values(), key=lambda option: option.token) for options in best]

    def _alternatives(self, steps: Steps, threshold: float) -> Steps:
        """Each sentence's likeliest untaken options, if they could score `threshold`."""
        probs = steps.log_probs.exp().scatter(1, steps.options[:, None], 0.0)
        probs[:, 0] = 0.0
        index, options = (probs >= max(threshold, MIN_ALTERNATIVE)).nonzero(as_tuple=True)
        kept = best_by_key(steps.episodes[index], probs[index, options], self.n_alternatives)
        return steps.take(index[kept])._replace(options=options[kept])

    def _read(self, batch: Batch, steps: Steps, taggings: Taggings) -> list[tuple[int, Option]]:
        """The sentence and the scored option of every step that fired and has arguments."""
        lengths = batch.lengths.tolist()
        probs = chosen(steps.log_probs, steps.options)[steps.options > 0].exp().tolist()
        tag_log_probs = taggings.log_probs.cpu().double().numpy()
        found = []
        for (sentence, token, label), prob, log_probs in zip(
            _fired(steps, batch), probs, tag_log_probs, strict=True
        ):
            length = lengths[sentence]
            if self.entity_level:
                arguments = None if batch.arguments is None else batch.arguments[sentence]
                pair = likeliest_pair(log_probs[:length], arguments)
            else:
                pair = (token, token + 1), (0, length), 1.0
            if pair is not None:
                triple = Triple(pair[0], label, pair[1]).canonical(batch.symmetric)
                tags = tuple(log_probs[:length].argmax(1).tolist())
                found.append((sentence, Option(token, label, triple, prob * pair[2], tags)))
        return found

    def reachable(self, relations: Sequence[Triple], length: int) -> list[Triple]:
        """One tag a token rules out overlapping arguments, and one option a token a surplus."""
        taggable = [r for r in relations if not (self.entity_level and overlap(r.source, r.target))]
        return sorted(taggable, key=lambda r: (_last_token(r), r.label, r))[
            : min(length, MAX_OPTIONS)
        ]

    def oracle(self, gold: Gold, length: int) -> list[Option]:
        """Fire at the last token of the later argument, or the next free one.

        Options that would fall off the end of the sentence push the others back.
        """
        relations = self.reachable([r for r in gold.relations if gold.covers(r.label)], length)
        options, token = [], -1
        for i, relation in enumerate(relations):
            token = min(max(_last_token(relation), token + 1), length - len(relations) + i)
            tags = to_tags(relation.source, relation.target, gold.entities, length)
            options.append(Option(token, relation.label, relation, tags=tags))
        return options


def _fired(steps: Steps, batch: Batch) -> list[tuple[int, int, str]]:
    """The episode, token and label of every step that is not NR."""
    rows = torch.stack([steps.episodes, steps.tokens, steps.options], 1)[steps.options > 0]
    return [(episode, token, batch.labels[option - 1]) for episode, token, option in rows.tolist()]


def _last_token(relation: Triple) -> int:
    return max(relation.source[1], relation.target[1]) - 1
