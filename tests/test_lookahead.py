from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_hrl.agent.dropout import Dropout
from spacy_hrl.agent.episodes import Gold, Triple
from spacy_hrl.agent.lookahead import LookAheadPolicy
from spacy_hrl.agent.policy import Batch
from spacy_hrl.agent.rounds import MAX_ROUNDS
from spacy_hrl.agent.slots import Move

LABELS = ("a", "b")
spans = st.tuples(st.integers(0, 5), st.integers(1, 3)).map(lambda s: (s[0], s[0] + s[1]))
triples = st.builds(Triple, spans, st.sampled_from(LABELS), spans)


def eager_policy(bias):
    torch.manual_seed(0)
    policy = LookAheadPolicy(input_width=8, n_labels=2, hidden_width=16).eval()
    torch.nn.init.constant_(policy.slots.output.bias, bias)
    torch.nn.init.constant_(policy.edges.bias, 2.0)
    return policy


def batch_of(length, gold=(), **settings):
    entities = {span: "" for triple in gold for span in triple[::2]}
    golds = [Gold(tuple(gold), entities)]
    return Batch(torch.randn(1, length, 8), torch.tensor([length]), LABELS, gold=golds, **settings)


@settings(derandomize=True, deadline=None)
@given(triples)
def test_a_move_spells_its_triple(triple):
    move = Move.of(triple)
    assert move.triple(triple.label) == triple
    assert move.earlier[1] <= move.later[1]


@pytest.mark.parametrize("symmetric", [frozenset(), frozenset("a")])
def test_a_score_is_the_chance_that_an_episode_finds_the_relation(symmetric):
    policy, batch, n = eager_policy(-2.0), batch_of(3, symmetric=symmetric), 6000
    with torch.no_grad():
        episodes = policy.sample(batch, n).episodes
        [options] = policy.decode(batch, 0.02)
    counts = Counter(option.triple for episode in episodes for option in episode.options)
    assert len(options) > 4
    for option in options:
        assert counts[option.triple] / n == pytest.approx(option.score, abs=0.02)


def test_every_sample_is_a_valid_new_relation_up_to_the_cap():
    with torch.no_grad():
        episodes = eager_policy(3.0).sample(batch_of(7), 20).episodes
    for episode in episodes:
        found = [option.triple for option in episode.options]
        assert len(set(found)) == len(found)
        assert max(Counter(option.token for option in episode.options).values()) == MAX_ROUNDS
        for source, _, target in found:
            assert source != target
            assert all(0 <= start < end <= 7 for start, end in (source, target))


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.lists(triples, min_size=2, max_size=5, unique=True))
def test_what_is_reachable_is_exactly_what_can_be_learned(gold):
    torch.manual_seed(0)
    policy = LookAheadPolicy(input_width=8, n_labels=2, hidden_width=64)
    policy.slots.dropout.p = 0.0
    batch = batch_of(8, gold)
    optimizer = torch.optim.Adam([*policy.parameters(), batch.vectors.requires_grad_()], 0.02)
    for _ in range(100):
        optimizer.zero_grad()
        policy.supervised_loss(batch).backward()
        optimizer.step()
    with torch.no_grad():
        [options] = policy.decode(batch, 0.5)
    assert {option.triple for option in options} == set(policy.reachable(gold, 8))


def test_dropout_keeps_the_mean_and_drops_its_share():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.25), torch.ones(301, 333)
    assert dropout(ones).mean().item() == pytest.approx(1.0, abs=0.01)
    assert (dropout(ones) == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert dropout.eval()(ones) is ones
