"""Algorithm 1 of Takanobu et al. (2019) as printed: one sentence and one token at a time.

It borrows a `PaperPolicy`'s weights and none of its code. The tests hold the batched policy and
the objectives to it, and the speed benchmark times `predict` and `train_step`.
"""

from dataclasses import dataclass, field

import torch

from spacy_hrl.agent.ahrl import AHRLObjective
from spacy_hrl.agent.episodes import Episode, Option, Triple

TAGS = ["N", "S-B", "T-B", "O-B", "S-I", "T-I", "O-I"]


@dataclass
class Step:
    """A high-level choice, with the low-level choices that it launched."""

    token: int
    label: str | None  # None is NR
    log_prob: torch.Tensor
    values: torch.Tensor
    option: int
    tags: list = field(default_factory=list)
    tag_log_probs: list = field(default_factory=list)
    triple: Triple | None = None
    chose_spans: bool = False


def encode(lstm, words):
    """Equation 2 with the weights of a one-layer bidirectional `nn.LSTM`."""
    directions = []
    for weights, order in zip(lstm.all_weights, (words, words.flip(0)), strict=True):
        state = (words.new_zeros(1, lstm.hidden_size),) * 2
        directions.append([])
        for word in order:
            state = torch.lstm_cell(word[None], state, *weights)
            directions[-1].append(state[0][0])
    return [torch.cat(pair) for pair in zip(directions[0], directions[1][::-1], strict=True)]


def best(log_probs):
    return int(log_probs.argmax())


def sample(log_probs):
    return int(torch.multinomial(log_probs.exp(), 1))


def follow(options, labels, length):
    """A chooser that makes the choices behind `options`."""
    by_token = {option.token: option for option in options}
    choices = []
    for token in range(length):
        option = by_token.get(token)
        choices += [0] if option is None else [1 + labels.index(option.label), *option.tags]
    remaining = iter(choices)
    return lambda log_probs: next(remaining)


def run(policy, hidden, labels, choose, barred=()):
    """Lines 2 to 17, on the token vectors `hidden`."""
    state = hidden[0].new_zeros(policy.high.out_features)
    latest, steps = 0, []
    for token, vector in enumerate(hidden):
        relation = policy.relation_vectors.weight[latest]
        state = policy.high(torch.cat([vector, relation, state])).tanh()  # (1)
        logits = policy.option_head(policy.dropout(state))
        for label in barred:
            logits[1 + labels.index(label)] = -torch.inf
        log_probs = logits.log_softmax(0)  # (3)
        option = choose(log_probs)
        label = labels[option - 1] if option else None
        step = Step(token, label, log_probs[option], state.detach(), option)
        steps.append(step)
        if option:
            latest = option
        if option and policy.entity_level:
            context = policy.context(state).tanh()
            state, tag = policy.down(state), 0
            for word in hidden:
                previous = policy.tag_vectors.weight[tag]
                state = policy.low(torch.cat([word, previous, state, context])).tanh()  # (6)
                logits = policy.tag_weights[option - 1] @ policy.dropout(state)
                log_probs = (logits + policy.tag_biases[option - 1]).log_softmax(0)  # (7)
                tag = choose(log_probs)
                step.tags.append(tag)
                step.tag_log_probs.append(log_probs[tag])
            state = policy.up(state)
            step.triple = read_tags(step.tags, label)
    return steps


def write_tags(relation, entities, length):
    """Figure 4, for entities that do not overlap."""
    roles = {**dict.fromkeys(entities, "O"), relation.source: "S", relation.target: "T"}
    tags = [0] * length
    for (start, end), role in roles.items():
        for token in range(start, end):
            tags[token] = TAGS.index(f"{role}-B" if token == start else f"{role}-I")
    return tags


def read_tags(tags, label):
    spans = {"S": [], "T": []}
    for token, tag in enumerate(tags):
        role, _, part = TAGS[tag].partition("-")
        if role in spans and part == "B":
            spans[role].append((token, token + 1))
        elif role in spans:
            if not spans[role] or spans[role][-1][1] != token:
                return None
            spans[role][-1] = (spans[role][-1][0], token + 1)
    if len(spans["S"]) == len(spans["T"]) == 1:
        return Triple(spans["S"][0], label, spans["T"][0])
    return None


def oracle(gold, length):
    """Fire at the last token of the later argument, moving right when that token is taken."""
    options = {}
    for relation in sorted(gold.relations, key=lambda r: (max(r.source[1], r.target[1]), r.label)):
        token = max(relation.source[1], relation.target[1]) - 1
        while token in options:
            token += 1
        tags = write_tags(relation, gold.entities, length)
        options[token] = Option(token, relation.label, relation, tags=tags)
    return list(options.values())


def supervised_loss(policy, hidden, labels, gold):
    options = oracle(gold, len(hidden))
    if not policy.entity_level:
        options = [option._replace(tags=()) for option in options]
    barred = [label for label in labels if not gold.covers(label)]
    loss = 0
    for step in run(policy, hidden, labels, follow(options, labels, len(hidden)), barred):
        loss -= (1.0 if step.label else 0.3) * step.log_prob
        for tag, log_prob in zip(step.tags, step.tag_log_probs, strict=True):
            loss -= {"N": 0.3, "O": 0.7}.get(TAGS[tag][0], 1.0) * log_prob
    return loss


def returns(objective, steps, gold, length, reward):
    """Equation 12: each step's return, and the returns of its tags (None if it is not paid)."""
    gamma, unpaid = objective.gamma, list(gold.relations)
    rewards, tag_returns = [], []
    for step in steps:
        matches = [relation for relation in unpaid if relation.label == step.label]
        rewards.append(0 if step.label is None else 1 if matches else -1)  # (4)
        tag_returns.append([] if matches else None)
        if matches and not step.tags:
            unpaid.remove(matches[0])
        elif matches:
            wanted = {r: write_tags(r, gold.entities, length) for r in matches}
            closest = min(matches, key=lambda r: sum(map(int.__ne__, wanted[r], step.tags)))
            unpaid.remove(closest)
            following = (1 if wanted[closest] == step.tags else -1) / gamma
            for tag, right in zip(step.tags[::-1], wanted[closest][::-1], strict=True):
                weight = objective.alpha if TAGS[right] == "N" else 1  # (9)
                following = weight * (1 if tag == right else -1) + gamma * following  # (8)
                tag_returns[-1].insert(0, following)
            rewards[-1] += following if objective.tagger_return else 0

    options = [Option(step.token, step.label, step.triple) for step in steps if step.label]
    following, token, step_returns = reward(Episode(length, options, gold)), length - 1, []
    for step, earned in zip(steps[::-1], rewards[::-1], strict=True):
        elapsed = token - step.token
        if step.label and objective.discount_unit == "step":
            elapsed += length
        following, token = earned + gamma**elapsed * following, step.token
        step_returns.insert(0, following)
    return step_returns, tag_returns


def policy_loss(objective, steps, gold, length, reward, estimate=None):
    """Equations 13 and 14 (3.7 and 3.8 of the second paper) with no baseline.

    estimate: Gives the estimated return of every option from a step's `values`.
    """
    loss = 0
    step_returns, tag_returns = returns(objective, steps, gold, length, reward)
    for step, step_return, weights in zip(steps, step_returns, tag_returns, strict=True):
        loss -= step_return * step.log_prob
        if not weights:
            continue
        if isinstance(objective, AHRLObjective):
            highest = estimate(step.values).max().item()
            advantage = (1 - objective.epsilon) * step_return - objective.epsilon * highest
            additive = objective.advantage == "additive"
            weights = [w + advantage if additive else w * advantage for w in weights]
        if step.chose_spans:  # each choice bears on all the tags
            weights = weights[:1] * len(step.tag_log_probs)
        for weight, log_prob in zip(weights, step.tag_log_probs, strict=True):
            loss -= weight * log_prob
    return loss


@torch.no_grad()
def predict(lstm, policy, words, labels):
    """The triples of one sentence, from its word vectors (tokens, width)."""
    steps = run(policy, encode(lstm, words), labels, best)
    return [step.triple for step in steps if step.triple]


def train_step(lstm, policy, words, labels, gold, objective=None, reward=None):
    """Add one sentence's gradient to the weights: supervised, or else from sampled episodes."""
    hidden = encode(lstm, words)
    if objective is None:
        loss = supervised_loss(policy, hidden, labels, gold)
    else:
        loss = 0
        for _ in range(objective.n_episodes):
            steps = run(policy, hidden, labels, sample)
            loss += policy_loss(objective, steps, gold, len(hidden), reward, policy.value_head)
        loss = loss / objective.n_episodes
    loss.backward()
    return loss.item()
