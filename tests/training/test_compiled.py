"""Self-play in compiled code, against the same in torch."""

import copy

import pytest
from tiny_runs import stopped_early, train, weights

import cardzoo

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_a_new_folder")]
WIDE = {"trunk": [64, 32], "critic": [128], "num_envs": 100, "rollout_steps": 24}


@pytest.fixture
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(monkeypatch, out, **settings):
    """The learner after one update, with the gradients of its last minibatch."""
    from cardzoo.training.runs import run

    learners, make = [], run.make_learner
    with monkeypatch.context() as patch:
        patch.setattr(run, "make_learner", lambda *given: learners.append(make(*given)) or learners[0])
        return train(out, **WIDE | {"steps": 1} | settings), learners[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"scorer": [96, 48], "clip_range": 0.01, "opponent_share": 0.3, "past_share": 0.3, "threads": 3},
        {
            "scorer": [32],
            "opponent": {"random": 1, "greedy": 2},
            "opponent_share": 0.5,
            "match": True,
            "critic_sees_all": True,
        },
        {"game": "cardzoo_kuhn:game", "opponent": "random", "trunk": [32], "max_grad_norm": 100},
    ],
)
def test_it_plays_the_games_and_finds_the_gradients_that_torch_does(monkeypatch, settings):
    settings |= {"learning_rate": 0.01, "minibatches": 3}
    run, learner = trained(monkeypatch, "compiled", **settings)
    monkeypatch.setattr("cardzoo.training.runs.run.can_compile", lambda settings: False)
    plain_run, plain = trained(monkeypatch, "plain", **settings | {"threads": 1})
    assert type(learner) is not type(plain)
    assert learner.games.saved() == plain.games.saved()
    assert run.steps == plain_run.steps
    assert run.metrics["clip_fraction"] > 0 or "clip_range" not in settings
    for name in ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", "explained_variance"):
        assert run.metrics[name] == pytest.approx(plain_run.metrics[name], rel=1e-3, abs=2e-5)
    for found, right in zip(learner.network.parameters(), plain.network.parameters(), strict=True):
        torch.testing.assert_close(found.grad, right.grad, atol=1e-7 + 2e-3 * right.grad.abs().max(), rtol=0)


def test_its_soap_takes_the_steps_of_the_plain_one(monkeypatch):
    from cardzoo.training.algorithms.soap import Soap

    _, learner = trained(monkeypatch, "run", optimizer="soap", threads=2)
    network, plain = learner.network, copy.deepcopy(learner.network)
    before, plain_soap = copy.deepcopy(network.state_dict()), Soap(plain.parameters(), 0)
    plain_soap.load_state_dict(copy.deepcopy(learner.optimizer.state_dict()))
    for _ in range(20):
        for ours, theirs in zip(network.parameters(), plain.parameters(), strict=True):
            theirs.grad = ours.grad.normal_().clone()
        learner.optimizer.step()
        plain_soap.step()
    for name, start in before.items():
        moves = [each.state_dict()[name] - start for each in (network, plain)]
        assert moves[1].abs().max() > 1e-5
        torch.testing.assert_close(*moves, atol=1e-3 * moves[1].abs().max(), rtol=0)


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_two_threads_resume_exactly(monkeypatch, optimizer):
    settings = WIDE | {"steps": 9000, "optimizer": optimizer, "past_share": 0.2}
    stopped_early(monkeypatch, "cut", threads=2, **settings)
    two = train("two", threads=2, **settings)
    assert weights(train("cut", resume=True, **settings)) == weights(two)


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_it_goes_on_from_a_checkpoint_that_torch_made(monkeypatch, optimizer):
    settings = WIDE | {"steps": 5000, "optimizer": optimizer}
    with monkeypatch.context() as patch:
        patch.setattr("cardzoo.training.runs.run.can_compile", lambda settings: False)
        stopped_early(patch, "cut", **settings)
        plain = train("plain", **settings)
    assert train("cut", resume=True, **settings).metrics["value_loss"] == pytest.approx(
        plain.metrics["value_loss"], rel=1e-3
    )


class Cheating(cardzoo.Agent):
    def decide(self, games, rows, noise):
        return games.tables["legal"][rows, 0] + (1000 if len(games.rows) == WIDE["num_envs"] else 0)


def test_an_opponents_illegal_move_is_refused():
    with pytest.raises(ValueError, match=r"action 10\d\d is outside"):
        train("run", algo="best-response", opponent=Cheating("cheat"), **WIDE)


def test_more_threads_than_games_do_no_harm():
    assert train("run", **WIDE | {"num_envs": 1, "threads": 4}).steps >= 256


def test_diverging_is_an_error_that_keeps_the_last_good_weights():
    with pytest.raises(cardzoo.CardzooError, match="diverged after 0 steps"):
        train("run", **WIDE, learning_rate=1e20)
    assert cardzoo.evaluate("six", ["run", "random"], 2).results
