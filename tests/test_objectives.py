"""Sampled gradients against exact ones, on sentences small enough to list every episode."""

from collections import Counter
from dataclasses import dataclass, replace

import literal
import pytest
import torch

from spacy_hrl.agent.ahrl import AHRLObjective
from spacy_hrl.agent.episodes import Episode, Gold, Option, Rollout, Triple
from spacy_hrl.agent.group import GroupObjective
from spacy_hrl.agent.lookahead import LookAheadPolicy
from spacy_hrl.agent.paper import PaperPolicy
from spacy_hrl.agent.policy import Batch, Policy
from spacy_hrl.agent.reinforce import ReinforceObjective
from spacy_hrl.agent.rewards import LabelFScore, RelationFScore
from spacy_hrl.agent.slots import MIN_EDGE_LOGIT
from spacy_hrl.agent.tags import OTHER, to_tags

N_EPISODES, N_SENTENCES = 4, 8000
TOLERANCE = 0.05  # of the exact gradient's norm
REWARD = RelationFScore(0.9)


def paper_case():
    """Two tokens, two labels and the tags N, S-B and T-B: (1 + 2 * 3 * 3) ** 2 episodes."""
    policy = PaperPolicy(input_width=4, n_labels=2, state_width=4)
    policy.option_head.bias.data[:] = 0
    policy.tag_biases.data[:, OTHER:] = -1e4
    policy.tag_weights.data *= 0.5
    return policy, torch.randn(2, 4), ["a", "b"], (Triple((0, 1), "a", (1, 2)),)


def lookahead_case():
    """One pair of edges, two directions and six pairs of spans: 1 + 12 + 2 * 6 * 6 episodes."""
    policy = LookAheadPolicy(input_width=4, n_labels=1, hidden_width=8)
    # Only token 0 can begin an argument and only token 2 end one, each by a narrow margin.
    policy.edges.weight.data = 0.2 * torch.eye(4)[[0, 2]]
    policy.edges.bias.data[:] = MIN_EDGE_LOGIT - 0.1
    policy.slots.output.bias.data[:] = -2 * MIN_EDGE_LOGIT
    return policy, torch.eye(4)[:3], ["a"], (Triple((0, 1), "a", (2, 3)),)


@dataclass
class Case:
    policy: Policy
    rollout: Rollout
    distinct: list  # of each episode, its steps, its log-probability and how often it was drawn

    def gradient(self, loss):
        weights = [w for name, w in self.policy.named_parameters() if not name.startswith("value")]
        parts = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def error(self, objective, exact_loss):
        objective = replace(objective, n_episodes=N_EPISODES)
        sampled = self.gradient(objective(self.rollout, REWARD)[0] / N_SENTENCES)
        exact = self.gradient(exact_loss)
        return ((sampled - exact).norm() / exact.norm()).item()

    def expected_loss(self, objective):
        return sum(
            log_prob.exp().item()
            * literal.policy_loss(objective, steps, e.gold, e.length, REWARD, lambda row: row)
            for e, steps, log_prob, _ in self.distinct
        )

    def expected_reward(self):
        return sum(log_prob.exp() * REWARD(episode) for episode, _, log_prob, _ in self.distinct)


@pytest.fixture(scope="module", params=[paper_case, lookahead_case])
def case(request):
    torch.manual_seed(0)
    policy, vectors, labels, relations = request.param()
    for name, parameter in policy.named_parameters():
        if name.startswith("value"):
            torch.nn.init.normal_(parameter)
    gold = Gold(relations, dict.fromkeys(relations[0][::2], ""))
    lengths = torch.full((N_SENTENCES,), len(vectors))
    batch = Batch(vectors.expand(N_SENTENCES, -1, -1), lengths, labels, gold=[gold] * N_SENTENCES)
    rollout = policy.eval().sample(batch, N_EPISODES)
    keys = [tuple(episode.options) for episode in rollout.episodes]
    counts = Counter(keys)
    examples = {key: i for i, key in enumerate(keys)}
    distinct = [(*read_episode(rollout, i), counts[key]) for key, i in examples.items()]
    return Case(policy, rollout, distinct)


def read_episode(rollout, index):
    episode = rollout.episodes[index]
    rows = (rollout.step_episodes[rollout.step_options > 0] == index).nonzero()[:, 0]
    taggings = rollout.tagging_log_probs[rows]
    fired = zip(episode.options, taggings, strict=True)
    own = (rollout.step_episodes == index).nonzero()[:, 0]
    log_probs, steps = rollout.step_log_probs[own], []
    for i, log_prob in zip(own, log_probs, strict=True):
        token, option = int(rollout.step_tokens[i]), int(rollout.step_options[i])
        step = literal.Step(token, None, log_prob, rollout.step_values[i], option)
        if option:
            found, tagging = next(fired)
            step.label, step.triple, step.tag_log_probs = found.label, found.triple, list(tagging)
            step.tags = list(
                found.tags or to_tags(*found.triple[::2], episode.gold.entities, episode.length)
            )
            step.chose_spans = found.tags is None
        steps.append(step)
    return episode, steps, log_probs.sum() + taggings.sum()


def test_every_episode_is_drawn_as_often_as_its_probability_says(case):
    probabilities = torch.tensor([log_prob.exp().item() for _, _, log_prob, _ in case.distinct])
    assert probabilities.sum() == pytest.approx(1, abs=1e-5)  # so none is missing from the list
    expected = probabilities * N_SENTENCES * N_EPISODES
    counts = torch.tensor([count for *_, count in case.distinct])
    chi_square, freedom = ((counts - expected).square() / expected).sum(), len(counts) - 1
    assert chi_square < freedom + 4 * (2 * freedom) ** 0.5


def test_group_follows_the_gradient_of_the_expected_reward(case):
    assert case.error(GroupObjective(), -case.expected_reward()) < TOLERANCE
    # A baseline that included the episode itself would shrink the gradient like this.
    assert case.error(GroupObjective(), -0.75 * case.expected_reward()) > 2 * TOLERANCE


@pytest.mark.parametrize(
    "objective",
    [
        ReinforceObjective(),
        ReinforceObjective(baseline=False, tagger_return=True, discount_unit="step", gamma=0.7),
        AHRLObjective(),
        AHRLObjective(advantage="multiplicative", epsilon=0.4),
    ],
    ids=["reinforce", "no baseline", "additive", "multiplicative"],
)
def test_the_mean_sampled_gradient_is_the_enumerated_one(case, objective):
    assert case.error(objective, case.expected_loss(objective)) < TOLERANCE


def test_the_tolerance_tells_objectives_apart(case):
    exact = case.expected_loss(ReinforceObjective())
    for other in (
        ReinforceObjective(tagger_return=True),
        AHRLObjective(advantage="multiplicative"),
    ):
        assert case.error(other, exact) > 2 * TOLERANCE


def test_only_ahrl_trains_the_value_head(case):
    head = [w for name, w in case.policy.named_parameters() if name.startswith("value")]
    for kind, trains in ((ReinforceObjective, False), (AHRLObjective, True)):
        loss, _ = kind(n_episodes=N_EPISODES)(case.rollout, REWARD)
        gradients = torch.autograd.grad(loss, head, retain_graph=True, materialize_grads=True)
        assert all(gradient.any() == trains for gradient in gradients)


def worked_rollout():
    """Two episodes on three tokens: one fires the gold relation twice, and one stays silent."""
    triple = Triple((0, 1), "a", (1, 2))
    gold = Gold((triple,), {})
    options = [Option(1, "a", triple), Option(1, "a", triple)]
    return Rollout(
        episodes=[Episode(3, options, gold), Episode(3, [], gold)],
        step_episodes=torch.tensor([0, 0, 0, 1]),
        step_tokens=torch.tensor([1, 1, 1, 1]),
        step_options=torch.tensor([1, 1, 0, 0]),
        step_log_probs=torch.zeros(4),
        step_values=torch.tensor([[0.0, 4.0]] * 4),
        tagging_log_probs=torch.zeros(2, 3),
        entropy=0.0,
    )


def test_a_gold_relation_pays_once():
    returns = ReinforceObjective(n_episodes=2, gamma=0.5).returns(worked_rollout(), LabelFScore())
    final = 0.5 * 2 / 3  # one token later, F1 of one right label in two
    assert returns.steps.tolist() == pytest.approx([1 - 1 + final, -1 + final, final, 0])
    assert returns.baselines.tolist() == pytest.approx([0, 0, 0, final])
    tagging = 1 + 0.5 * 1 + 0.25 * (0.1 + 1)
    torch.testing.assert_close(returns.taggings, torch.tensor([[tagging] * 3, [0.0] * 3]))


@pytest.mark.parametrize(("epsilon", "share"), [(0.0, 0.0), (0.2, 1.0)])
def test_ahrl_logs_the_share_of_negative_advantages(epsilon, share):
    _, figures = AHRLObjective(n_episodes=2, epsilon=epsilon)(worked_rollout(), REWARD)
    assert figures["negative_advantage"] == share
    assert (figures["reward"], figures["paid"]) == pytest.approx((1.81 / 2.81 / 2, 0.5))


@pytest.mark.parametrize("make_case", [paper_case, lookahead_case])
@pytest.mark.parametrize("objective", [ReinforceObjective(), AHRLObjective(), GroupObjective()])
def test_a_batch_in_which_nothing_can_fire_has_no_gradient(make_case, objective):
    policy, vectors, labels, *_ = make_case()
    batch = Batch(vectors[None, :1], torch.tensor([1]), labels, gold=[Gold((), {}, frozenset())])
    loss, figures = objective(policy.sample(batch, objective.n_episodes), REWARD)
    loss.backward()
    assert figures["reward"] == 1
    for name, weight in policy.named_parameters():
        assert name.startswith("value") or weight.grad is None or not weight.grad.any()


@pytest.mark.parametrize(
    "setting",
    [
        {"n_episodes": 1},
        {"gamma": 0},
        {"discount_unit": "word"},
        {"epsilon": 0.5},
        {"advantage": ""},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        AHRLObjective(**setting)
