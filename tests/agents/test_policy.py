"""`cardzoo.Policy`, and what every agent offers beside its move."""

import copy
import tempfile

import numpy as np
import pytest
from support import every_game, every_table, is_over, legal, moments, started, with_hidden_cards_exchanged

import cardzoo

COUNTER = """
import numpy as np
import cardzoo

class Counter(cardzoo.Policy):
    observation, history, memory = "raw", 3, 2

    def decide(self, turn):
        turn.memory += np.stack([np.ones(len(turn)), turn.history[:, -1, 1]], axis=1)
        luck = turn.rng.random(turn.action_masks.shape) + turn.memory.sum(axis=1, keepdims=True)
        return np.where(turn.action_masks, luck % 1 + luck // 1 % 3, -1).argmax(axis=1)

counter = Counter()
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def policy(decide, **attributes):
    return type("Mine", (cardzoo.Policy,), {"decide": lambda self, turn: decide(turn), **attributes})()


def first(turn):
    return turn.action_masks.argmax(axis=1)


@every_table
@pytest.mark.slow
def test_nothing_in_a_turn_changes_when_the_hidden_cards_are_exchanged(game, options):
    def all_there_is(turn):
        worlds = turn.sample(3)
        arrays = [turn.observations, turn.action_masks, turn.history, turn.action_features(), turn.seats]
        arrays += [turn.rng.random(2), worlds.state(), worlds.history]
        seen.append([turn.view(0), worlds.position(2), [array.tolist() for array in arrays]])
        return np.flatnonzero(turn.action_masks[0])[[int(worlds.state().sum()) % turn.action_masks.sum()]]

    spy = policy(all_there_is, observation="raw", history=6, memory=1)
    for seed, env in enumerate(moments(game, options, episodes=1, each=5)):
        seen, pair = [], (env, with_hidden_cards_exchanged(env, env.agent_selection, seed))
        actions = [cardzoo.make_agent(spy, seed).act(each) for each in pair]
        assert actions[0] == actions[1]
        assert seen[0] == seen[1]
        assert seen[0][0] == env.view(env.agent_selection)


def test_each_decision_has_consecutive_worlds_and_each_call_new_ones():
    def look(turn):
        worlds, again = turn.sample(4), turn.sample(4, [2])
        views = [worlds.view(row, seat) for row, seat in enumerate(worlds.seats)]
        assert views == [turn.view(row // 4) for row in range(12)]
        assert len({row.tobytes() for row in (*worlds.state(), *again.state())}) == 16
        assert again.view(0, turn.seats[2]) == turn.view(2)
        kept.append(turn)
        return first(turn)

    kept = []
    cardzoo.make_agent(policy(look), seed=0).act_batch(cardzoo.make_batch("la_malilla", 3, seed=0))
    with pytest.raises(cardzoo.CardzooError, match="this turn is over"):
        kept[0].view(0)


@every_game
def test_memory_follows_each_game_and_seat_and_starts_at_zero(game):
    def count(turn):
        assert turn.memory.dtype == np.float32
        assert turn.memory[:, 0].tolist() == expected[np.arange(5), batch.seats].tolist()
        turn.memory += 1
        return bot.act_batch(batch)

    batch, bot = cardzoo.make_batch(game, 5, seed=0), cardzoo.make_agent("heuristic")
    agent, expected, restarts = cardzoo.make_agent(policy(count, memory=1)), np.zeros((5, batch.players)), 0
    while restarts < 6:
        actions = agent.act_batch(batch)
        expected[np.arange(5), batch.seats] += 1
        _, done = batch.step(actions)
        expected[done], restarts = 0, restarts + done.sum()


def test_a_copy_keeps_the_memory_and_a_sampled_world_only_its_own_seats():
    def count(turn):
        read.append(turn.memory[0, 0])
        turn.memory += 1
        return first(turn)

    read, env, agent = [], started("six"), cardzoo.make_agent(policy(count, memory=1))
    for _ in range(4):  # each seat turns two cards up
        env.step(agent.act(env))
    mover = env.position()["to_play"]
    agent.probabilities(env)
    for each in (copy.deepcopy(env), env.simulator().resample(mover), env.simulator().resample(1 - mover)):
        agent.act(each)
    env.reset()
    agent.act(env)
    assert read == [0, 1, 0, 1, 2, 2, 2, 0, 0]


def test_a_policy_without_memory_is_spared_forced_moves():
    def choose(turn):
        assert (turn.action_masks.sum(axis=1) > 1).all()
        return first(turn)

    assert cardzoo.evaluate("la_malilla", [policy(choose), "random"], 3).deals == 3


@pytest.mark.slow
def test_every_form_and_any_number_of_workers_give_the_same_figures(tmp_path):
    (tmp_path / "mine.py").write_text(COUNTER)
    names = {}
    exec(COUNTER, names)
    forms = [("mine.py:Counter", 1), ("mine.py:counter", 2), (names["Counter"], 1), (names["counter"], 1)]
    found = [cardzoo.evaluate("six", [form, "greedy"], 40, workers=workers) for form, workers in forms]
    assert len({each.results[0].points for each in found}) == 1


def test_a_function_of_a_view_may_take_the_history():
    def recall(view, legal_actions, history):
        seen.append(history.tolist())
        assert (history[:, 1] >= 0).sum() == view["actions"]
        return legal_actions[0]

    seen = []
    *_, env = moments("la_malilla", {}, episodes=1)
    cardzoo.make_agent(recall).act(env)
    assert seen == [env.history(env.agent_selection).tolist()]
    cardzoo.evaluate("la_malilla", [recall, "greedy"], 2)


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda turn: turn.action_masks, "an integer for each of the"),
        (lambda turn: turn.action_masks.argmin(axis=1), "is illegal"),
        (lambda turn: first(turn) * np.nan, "returned NaN"),
        (lambda turn: turn.memory.fill(np.nan) or first(turn), "wrote NaN into its memory"),
        (lambda turn: turn.sample(10**6 + 10**5), "worlds must be a whole number from 1 to 1,048,576"),
        (lambda turn: turn.view(999), "there is no game 999"),
    ],
)
def test_a_failure_is_named_with_the_game_and_the_seat(decide, message):
    with pytest.raises(cardzoo.BotError, match=f"(?s)the bot Mine .*{message}") as failure:
        cardzoo.evaluate("six", [policy(decide, memory=1), "random"], 50)
    text, seat = str(failure.value), failure.value.position["to_play"]
    assert f"seat {seat}'s move in episode {failure.value.episode} of cardzoo/Six-v0" in text
    assert "To reproduce it: play the same games with the same seed" in text


def test_a_failing_batch_is_halved_and_a_python_object_gets_a_recipe_that_works():
    def bot(observations, action_masks):
        calls.append(len(observations))
        raise KeyError("always")

    calls = []
    with pytest.raises(cardzoo.BotError) as failure:
        cardzoo.evaluate("six", [bot, "random"], 500, players=3)
    assert len(calls) < 11
    recipe = str(failure.value).splitlines()[-1].removeprefix("To reproduce it: ")
    with pytest.raises(cardzoo.BotError, match="always"):
        eval(recipe, {"cardzoo": cardzoo, "bot": bot, "error": failure.value})


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"observation": "pixels"}, "Choose from: features, raw"),
        ({"history": -1}, "history must be"),
        ({"memory": 10**9}, "memory must be a whole number from 0 to 1,048,576"),
        ({"history": 4}, "make them with history=4"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(attributes, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.make_agent(policy(first, **attributes)).act_batch(cardzoo.make_batch("six", 2))


def test_act_refuses_a_batch():
    with pytest.raises(cardzoo.CardzooError, match="use act_batch"):
        cardzoo.make_agent("greedy").act(cardzoo.make_batch("six", 2))


@pytest.mark.parametrize(
    "name", ["random", "greedy", "search:5", "expert", "sample:expert", "greedy+search:2"]
)
def test_every_agent_has_probabilities(name):
    sim = cardzoo.make_batch("six", 4, seed=0).simulator()
    sim.play_out("greedy", turns=[0, 3, 5, 1000])
    chances = cardzoo.make_agent(name).probabilities(sim)
    assert chances.sum(axis=1) == pytest.approx([1, 1, 1, 0])
    assert not chances[sim.action_masks == 0].any()
    assert (chances[0].max() == 1) == (name not in ("random", "expert", "sample:expert"))


def test_sample_draws_by_the_probabilities():
    sim = started("la_malilla").simulator()
    sim.play_out("greedy", turns=1)
    drawn = cardzoo.make_agent("sample:expert-v0", seed=0).act_batch(sim[[0] * 4000])
    chances = cardzoo.make_agent("expert-v0").probabilities(sim)[0]
    assert np.bincount(drawn, minlength=56) / 4000 == pytest.approx(chances, abs=0.03)
    assert len(set(drawn)) > 1


def test_a_policys_own_probabilities_are_checked():
    env = started("six")
    even = policy(first, probabilities=lambda self, turn: turn.action_masks / 6)
    assert cardzoo.make_agent(even).probabilities(env)[0, legal(env)] == pytest.approx(1 / 6)
    with pytest.raises(cardzoo.BotError, match="do not add up to 1"):
        cardzoo.make_agent(policy(first, probabilities=lambda self, turn: turn.action_masks)).probabilities(
            env
        )


@pytest.mark.parametrize("scores", [False, True])
def test_a_torch_module_plays(scores):
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Sequential):
        def forward(self, observations, action_masks):
            logits = super().forward(observations)
            return logits if scores else logits.masked_fill(action_masks == 0, -1e9).argmax(dim=1)

    env = started("six")
    net = Net(torch.nn.Dropout(0.9), torch.nn.Linear(env.observation_layout.size, 9))
    agent = cardzoo.make_agent(net)
    while not is_over(env):
        logits = net[1](torch.tensor(env.observe(env.agent_selection)["observation"]))
        action = agent.act(env)
        assert action == max(legal(env), key=logits.__getitem__)
        env.step(action)
    assert net.training


def test_a_decision_that_is_named_twice_gets_other_worlds():
    def decide(turn):
        worlds.extend(turn.sample(1, [0, 0, 0]).state().tolist())
        return first(turn)

    worlds = []
    cardzoo.make_agent(policy(decide)).act(started("six"))
    assert len(set(map(tuple, worlds))) == 3


def test_a_policy_keeps_its_memory_from_one_play_out_to_the_next():
    def decide(turn):
        turn.memory += 1
        counts.append(turn.memory[0, 0])
        return first(turn)

    counts, counting, sim = [], policy(decide, memory=1), started("la_malilla").simulator()
    for _ in range(12):
        sim = sim[[0]]
        sim.play_out(counting, turns=1)
    assert sorted(counts)[:12] == [1] * 4 + [2] * 4 + [3] * 4


def test_records_tell_two_objects_of_one_class_apart():
    one, other = policy(first), policy(lambda turn: turn.action_masks.cumsum(axis=1).argmax(axis=1))
    for agents, names in (([one, other], {"Mine", "Mine (2)"}), ([one, one], {"Mine"})):
        episode = next(cardzoo.evaluate("la_malilla", agents, 1, record=True).episodes())
        assert set(episode.agents) == names


def test_a_torch_modules_own_error_is_shown_whatever_its_name():
    torch = pytest.importorskip("torch")

    class PolicyNet(torch.nn.Module):
        def forward(self, observations, action_masks):
            return observations.softmax(dim=1).misspelt

    with pytest.raises(cardzoo.BotError, match="no attribute 'misspelt'"):
        cardzoo.make_agent(PolicyNet()).act(started("six"))


@pytest.mark.parametrize("name", ["heuristic", "expert"])
def test_a_policy_can_ask_another_agent_about_its_turn(name):
    other = cardzoo.make_agent(name)

    class Asks(cardzoo.Policy):
        def decide(self, turn):
            chances, actions = other.probabilities(turn), other.act_batch(turn)
            assert chances.shape == turn.action_masks.shape and not chances[turn.action_masks == 0].any()
            return actions

    asked, again, own = (
        cardzoo.evaluate("six", [each, "greedy"], 30).results[0] for each in (Asks(), Asks(), name)
    )
    assert asked.points == again.points == pytest.approx(own.points, abs=0 if name == "expert" else 3)
