"""The batched policy against Algorithm 1 taken literally."""

from dataclasses import replace
from itertools import permutations

import literal
import numpy as np
import pytest
import torch

from spacy_hrl.agent.ahrl import AHRLObjective
from spacy_hrl.agent.episodes import Gold, Triple
from spacy_hrl.agent.paper import MAX_OPTIONS, PaperPolicy
from spacy_hrl.agent.policy import Batch
from spacy_hrl.agent.reinforce import ReinforceObjective
from spacy_hrl.agent.rewards import LabelFScore, RelationFScore
from spacy_hrl.agent.tags import SOURCE, TARGET, likeliest_pair, overlap, to_span, to_tags

LABELS = ["born_in", "lives_in", "knows"]
WIDTH = 6


def make_gold(*relations, others=(), annotated_labels=None):
    triples = tuple(Triple(*relation) for relation in relations)
    spans = [*others, *(span for t in triples for span in (t.source, t.target))]
    return Gold(triples, dict.fromkeys(spans, ""), annotated_labels)


LENGTHS = [5, 9, 1, 7, 4]
GOLD = [
    make_gold(((0, 2), "born_in", (3, 4))),
    make_gold(
        ((0, 1), "lives_in", (3, 5)),
        ((0, 1), "born_in", (3, 5)),
        ((7, 8), "born_in", (3, 5)),
        others=[(8, 9)],
    ),
    make_gold(),
    make_gold(((5, 7), "knows", (0, 1)), others=[(2, 4)], annotated_labels=frozenset(LABELS[1:])),
    make_gold(others=[(1, 2)]),
]


@pytest.fixture
def batch():
    torch.manual_seed(0)
    vectors = torch.randn(len(LENGTHS), max(LENGTHS), WIDTH, dtype=torch.double)
    return Batch(vectors.requires_grad_(), torch.tensor(LENGTHS), LABELS, gold=GOLD)


def make_policy(**settings):
    """Weights large enough that options fire and every input matters."""
    torch.manual_seed(1)
    policy = PaperPolicy(input_width=WIDTH, n_labels=len(LABELS), state_width=8, **settings)
    for parameter in policy.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    policy.option_head.bias.data[0] += 1
    return policy.double().eval()


def fit(policy, batch):
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.03)
    for _ in range(120):
        optimizer.zero_grad()
        policy.supervised_loss(batch).backward()
        optimizer.step()
    return policy


def hidden(batch, sentence):
    return list(batch.vectors[sentence, : LENGTHS[sentence]])


def assert_same_gradients(loss, expected, policy, batch):
    weights = [w for name, w in policy.named_parameters() if not name.startswith("value_head")]
    ours, theirs = (
        torch.autograd.grad(total, [batch.vectors, *weights]) for total in (loss, expected)
    )
    assert all(gradient.any() for gradient in theirs)
    torch.testing.assert_close(ours, theirs)


def replay(policy, batch, rollout, n_episodes):
    for i, episode in enumerate(rollout.episodes):
        barred = [label for label in LABELS if not episode.gold.covers(label)]
        choose = literal.follow(episode.options, LABELS, episode.length)
        yield episode, literal.run(policy, hidden(batch, i // n_episodes), LABELS, choose, barred)


@pytest.mark.parametrize("entity_level", [True, False])
def test_supervised_loss_and_gradients_are_the_literal_ones(batch, entity_level):
    policy = make_policy(entity_level=entity_level)
    loss = policy.supervised_loss(batch)
    expected = sum(
        literal.supervised_loss(policy, hidden(batch, i), LABELS, gold)
        for i, gold in enumerate(GOLD)
    )
    torch.testing.assert_close(loss, expected)
    assert_same_gradients(loss, expected, policy, batch)


def test_samples_have_the_literal_probabilities(batch):
    policy = make_policy()
    rollout = policy.sample(batch, 20)
    steps = [step for _, steps in replay(policy, batch, rollout, 20) for step in steps]
    assert rollout.step_tokens.tolist() == [step.token for step in steps]
    assert rollout.step_options.tolist() == [step.option for step in steps]
    torch.testing.assert_close(rollout.step_log_probs, torch.stack([s.log_prob for s in steps]))
    fired = [step for step in steps if step.label]
    taggings = [torch.stack(step.tag_log_probs) for step in fired]
    expected = torch.nn.utils.rnn.pad_sequence(taggings, batch_first=True)
    torch.testing.assert_close(rollout.tagging_log_probs, expected)
    triples = [option.triple for episode in rollout.episodes for option in episode.options]
    assert any(triples)
    assert triples == [step.triple for step in fired]


def test_the_best_actions_are_the_literal_ones(batch):
    policy = make_policy(n_alternatives=0)
    expected = {
        (i, step.token, step.label, tuple(step.tags))
        for i in range(len(LENGTHS))
        for step in literal.run(policy, hidden(batch, i), LABELS, literal.best)
        if step.label and LENGTHS[i] > 1
    }
    decoded = policy.decode(batch, 0.0)
    found = {(i, o.token, o.label, o.tags) for i, options in enumerate(decoded) for o in options}
    # An option that repeats a triple is dropped.
    assert found <= expected
    assert {(i, label) for i, _, label, _ in found} == {(i, label) for i, _, label, _ in expected}
    assert len(found) > len(LENGTHS)


@pytest.mark.parametrize(
    ("objective", "entity_level"),
    [
        (ReinforceObjective(), True),
        (ReinforceObjective(discount_unit="step", alpha=0.3, gamma=0.9), True),
        (ReinforceObjective(tagger_return=True), True),
        (AHRLObjective(), True),
        (AHRLObjective(advantage="multiplicative", epsilon=0.4, discount_unit="step"), True),
        (ReinforceObjective(tagger_return=True), False),
        (AHRLObjective(), False),
    ],
)
def test_returns_and_gradients_are_the_literal_ones(batch, objective, entity_level):
    objective = replace(objective, baseline=False)
    reward = RelationFScore(0.9) if entity_level else LabelFScore(0.9)
    policy = make_policy(entity_level=entity_level)
    if entity_level:  # half trained, so that some taggings are wholly right
        fit(policy, batch).tag_weights.data *= 0.6
        policy.option_head.weight.data *= 0.4
    rollout = policy.sample(batch, objective.n_episodes)
    expected_loss, step_returns, tag_returns = 0, [], []
    for episode, steps in replay(policy, batch, rollout, objective.n_episodes):
        arguments = (objective, steps, episode.gold, episode.length, reward)
        expected_loss += literal.policy_loss(*arguments, policy.value_head) / objective.n_episodes
        high, low = literal.returns(*arguments)
        step_returns += high
        tag_returns += [values or [] for values, step in zip(low, steps, strict=True) if step.label]
    returns = objective.returns(rollout, reward)
    assert returns.paid.any() and not returns.paid.all()
    assert returns.steps.tolist() == pytest.approx(step_returns)
    for row, values in zip(returns.taggings.tolist(), tag_returns, strict=True):
        assert row == pytest.approx(values + [0] * (len(row) - len(values)))
    assert_same_gradients(objective(rollout, reward)[0], expected_loss, policy, batch)


def test_the_literal_encoder_is_a_bilstm():
    torch.manual_seed(0)
    lstm, words = torch.nn.LSTM(4, 3, bidirectional=True), torch.randn(5, 4)
    torch.testing.assert_close(torch.stack(literal.encode(lstm, words)), lstm(words)[0])


def test_a_fitted_policy_decodes_its_gold(batch):
    batch = replace(batch, gold=[gold._replace(annotated_labels=None) for gold in GOLD])
    decoded = fit(make_policy(), batch).decode(batch, 0.5)
    assert [{o.triple for o in options} for options in decoded] == [set(g.relations) for g in GOLD]


def test_scores_depend_on_neither_the_threshold_nor_the_batch(batch):
    policy = fit(make_policy(), batch)
    policy.option_head.weight.data *= 0.3

    def scores(options, threshold=0.0):
        return {o.triple: pytest.approx(o.score) for o in options if o.score >= threshold}

    everything = policy.decode(batch, 0.0)
    counts = []
    for threshold in (0.0, 0.03, 0.1, 0.3):
        decoded = policy.decode(batch, threshold)
        counts.append(sum(map(len, decoded)))
        for i, length in enumerate(LENGTHS):
            alone = Batch(batch.vectors[i : i + 1, :length], batch.lengths[i : i + 1], LABELS)
            for options in (decoded[i], policy.decode(alone, threshold)[0]):
                assert {o.triple: o.score for o in options} == scores(everything[i], threshold)
    assert counts == sorted(set(counts), reverse=True)
    policy.n_alternatives = 0
    assert sum(map(len, policy.decode(batch, 0.0))) < counts[0]


def test_only_given_arguments_are_chosen_and_symmetric_ones_are_in_order(batch):
    arguments = [[(0, 2), (3, 4)], [(1, 4), (2, 3), (6, 9)], [(0, 1)], [], [(0, 2), (1, 3)]]
    batch = replace(batch, arguments=arguments, symmetric=frozenset(LABELS))
    decoded = make_policy().decode(batch, 0.0)
    assert [bool(options) for options in decoded] == [True, True, False, False, False]
    for options, spans in zip(decoded, arguments, strict=True):
        for source, _, target in (option.triple for option in options):
            assert source in spans and target in spans and source[1] <= target[0]


def test_labels_that_were_not_annotated_never_fire(batch):
    episodes = make_policy().sample(batch, 50).episodes[150:200]
    assert {option.label for e in episodes for option in e.options} == GOLD[3].annotated_labels


def test_without_the_entity_level_repeats_of_a_label_stay_apart(batch):
    policy = make_policy(entity_level=False)
    policy.option_head.bias.data[1] += 50
    assert [len({o.triple for o in options}) for options in policy.decode(batch, 0.5)] == LENGTHS
    with pytest.raises(ValueError, match="entity_level"):
        policy.decode(replace(batch, arguments=[[]] * len(LENGTHS)), 0.5)


def test_firing_is_rare_untrained_and_bounded_always():
    torch.manual_seed(0)
    policy = PaperPolicy(input_width=WIDTH, n_labels=len(LABELS), state_width=8)
    batch = Batch(torch.randn(1, 60, WIDTH), torch.tensor([60]), LABELS, gold=[make_gold()])
    assert (policy.sample(batch, 20).step_options > 0).float().mean() < 0.1
    policy.option_head.bias.data[0] = -50
    assert len(policy.sample(batch, 1).episodes[0].options) == MAX_OPTIONS


def test_the_oracle_stays_inside_the_sentence_and_skips_what_tags_cannot_say():
    pair = [((0, 1), label, (2, 3)) for label in LABELS]
    gold = make_gold(*pair, ((0, 2), "knows", (1, 2)))
    policy = make_policy()
    assert [option.token for option in policy.oracle(gold, 6)] == [2, 3, 4]
    assert [option.token for option in policy.oracle(gold, 4)] == [1, 2, 3]
    assert set(policy.reachable(gold.relations, 4)) == set(gold.relations[:3])


def test_tags_leave_out_entities_that_overlap():
    tags = to_tags((4, 6), (0, 1), [(0, 2), (2, 4), (3, 4), (4, 6)], 7)
    assert [literal.TAGS[tag] for tag in tags] == ["T-B", "N", "O-B", "O-I", "S-B", "S-I", "N"]
    assert (to_span(tags, SOURCE), to_span(tags, TARGET)) == ((4, 6), (0, 1))


@pytest.mark.parametrize("seed", range(20))
def test_the_likeliest_pair_beats_every_other(seed):
    length = 2 + seed % 5
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(7), length))
    rest = log_probs[:, [0, 3, 6]]

    def log_prob(pair, elsewhere):
        tags = literal.write_tags(Triple(pair[0], "", pair[1]), (), length)
        return sum(log_probs[i, tag] if tag else elsewhere[i] for i, tag in enumerate(tags))

    spans = [(start, end) for end in range(length + 1) for start in range(end)]
    pairs = [pair for pair in permutations(spans, 2) if not overlap(*pair)]
    best = max(pairs, key=lambda pair: log_prob(pair, rest.max(1)))
    probability = np.exp(log_prob(best, np.log(np.exp(rest).sum(1))))
    assert likeliest_pair(log_probs) == (*best, pytest.approx(probability))
