"""Which weights a run folder stands for. The duels' results are scripted."""

import pytest
from tiny_runs import TINY, stopped_early, train, weights

from cardzoo.stats.scores import Score

pytest.importorskip("torch")
pytestmark = pytest.mark.slow


def score(points, wins=0.5, reach=1.0):
    return Score(points, (points - reach, points + reach), wins, (wins - 0.05, wins + 0.05), 0.0)


@pytest.fixture
def script(monkeypatch):
    """Sets what the first weights and all later ones score, against the opponent and against the last."""

    def set_scores(first, later, face_to_face=None):
        seen, duels = [], []

        def duel(spec, agent, rival, deals, seed, purpose):
            seen.append(agent.weights.to_bytes())
            duels.append((deals, seed))
            if rival.name == "learner":
                return (face_to_face or first) if seen[-1] == seen[0] else score(0)
            return first if seen[-1] == seen[0] else later

        monkeypatch.setattr("cardzoo.training.runs.loop.duel", duel)
        return duels

    return set_scores


@pytest.mark.parametrize("algo", ["maskable-ppo", "selfplay", "best-response"])
@pytest.mark.parametrize(("lead", "selected"), [(1.2, "last"), (1.6, "first")])
def test_the_last_weights_are_left_only_on_clear_evidence(algo, lead, selected, script, tmp_path):
    duels = script(score(lead), score(0))
    run = train(tmp_path, algo=algo)
    assert run.selected_steps == {"first": 0, "last": run.steps}[selected]
    assert len(set(weights(run))) == {"first": 2, "last": 1}[selected]
    measuring = {seed for deals, seed in duels if deals == TINY["selection_deals"]}
    assert duels[-1][1] not in measuring


def test_self_play_must_also_beat_the_last_weights_face_to_face(script, tmp_path):
    script(score(9), score(0), face_to_face=score(0.5))
    assert train(tmp_path).selected_steps == 256


@pytest.mark.parametrize(
    ("reward", "points", "wins", "selected"),
    [("win", 9, 0.1, 256), ("win", -9, 0.9, 0), ("score", -9, 0.9, 256)],
)
def test_a_run_is_judged_by_its_own_reward(reward, points, wins, selected, script, tmp_path):
    script(score(points, wins), score(0))
    assert train(tmp_path, reward=reward).selected_steps == selected


def test_a_stopped_run_stands_for_its_last_weights_until_it_has_played_off(script, tmp_path, monkeypatch):
    script(score(9), score(0))
    stopped_early(monkeypatch, tmp_path, steps=1000)
    assert len(set(weights(tmp_path))) == 1
    assert train(tmp_path, resume=True, steps=100).selected_steps == 0
    assert len(set(weights(tmp_path))) == 2


def test_select_last_never_leaves_the_last_weights(script, tmp_path):
    script(score(9), score(0))
    run = train(tmp_path, select="last")
    assert run.selected_steps == 256 and len(set(weights(run))) == 1
