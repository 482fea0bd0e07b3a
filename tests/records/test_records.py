import json
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from damage import damaged_files
from support import every_game, is_over

import cardzoo
from cardzoo.cli import main

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
LINES = FIXTURE.read_text().splitlines()
SECOND = json.loads(LINES[1])


def recorded(folder, game, deals=2, **options):
    found = cardzoo.evaluate(game, ["greedy", "random"], deals=deals, record=True, **options)
    found.write_records(folder / "games.jsonl")
    return found, cardzoo.read_records(folder / "games.jsonl")


def env_at_start(episode, **more):
    env = cardzoo.make_env(episode.spec.game.env_id, illegal="raise", **episode.spec.options_dict(), **more)
    env.reset(seed=episode.seed, options={"episode": episode.episode})
    return env


def replay(*arguments, **more):
    return CliRunner().invoke(main, ["replay", *map(str, arguments)], catch_exceptions=False, **more)


@every_game
@pytest.mark.parametrize("match", [False, True])
def test_a_record_replays_to_the_same_score(game, match, tmp_path):
    found, records = recorded(tmp_path, game, deals=1, match=match)
    assert records == list(found.episodes())
    assert found.results == cardzoo.evaluate(game, ["greedy", "random"], deals=1, match=match).results
    for episode in records:
        env = env_at_start(episode)
        for action in episode.actions:
            env.step(action)
        assert is_over(env)
        assert tuple(env.position()["totals"]) == episode.totals


@every_game
@pytest.mark.parametrize("reward", ["score", "dense", "win"])
def test_arrays_hold_what_each_mover_saw_and_went_on_to_earn(game, reward, tmp_path):
    _, records = recorded(tmp_path, game, deals=1)
    seen, returns, movers = [], [], []
    for episode in records:
        env, seats, rewards = env_at_start(episode, reward=reward), [], []
        for action in episode.actions:
            seen.append(env.observe(env.agent_selection))
            seats.append(env.possible_agents.index(env.agent_selection))
            env.step(action)
            rewards.append(list(env.rewards.values()))
        returns += [sum(paid[seat] for paid in rewards[step:]) for step, seat in enumerate(seats)]
        movers += [episode.agents[seat] for seat in seats]
    arrays = records.arrays(reward)
    assert np.array_equal(arrays.observations, [each["observation"] for each in seen])
    assert np.array_equal(arrays.masks, [each["action_mask"] for each in seen])
    assert arrays.actions.tolist() == [action for episode in records for action in episode.actions]
    assert arrays.returns == pytest.approx(returns, abs=1e-5)
    for whole, part in zip(arrays, records.arrays(reward, agent="greedy"), strict=True):
        assert np.array_equal(whole[np.array(movers) == "greedy"], part)


@every_game
def test_arrays_hold_the_features_of_each_legal_action(game, tmp_path):
    cardzoo.evaluate(game, ["greedy", "random"], deals=2, record=True).write_records(tmp_path / "games")
    records, env, rows = cardzoo.read_records(tmp_path / "games"), cardzoo.make_env(game), []
    for episode in records:
        env.reset(seed=episode.seed, options={"episode": episode.episode})
        for action in episode.actions:
            rows += [env.action_features()] * (episode.agents[int(env.agent_selection[-1])] == "greedy")
            env.step(action)
    assert np.array_equal(
        records.arrays(agent="greedy", action_features=True).action_features, np.vstack(rows)
    )
    assert records.arrays().action_features is None


@every_game
def test_arrays_hold_seats_boundaries_the_history_and_the_hidden_cards(game, tmp_path):
    records = recorded(tmp_path, game, deals=1)[1] + recorded(tmp_path, game, deals=1, seed=1)[1][:1]
    rows = []
    for index, episode in enumerate(records):
        env, is_first = env_at_start(episode), True
        for action in episode.actions:
            seat = env.possible_agents.index(mover := env.agent_selection)
            if episode.agents[seat] == "greedy":
                history = np.concatenate([np.full((5, 4), -1), env.history(mover)])[-5:]
                rows.append((seat, index, is_first, history, env.state()))
                is_first = False
            env.step(action)
    *expected, states = map(np.array, zip(*rows, strict=True))
    found = records.arrays(agent="greedy", history=5, hidden=True)
    got = found.seats, found.episodes, found.episode_starts, found.history
    assert all(map(np.array_equal, got, expected))
    everything = env.state_layout.decode(states)
    for name, field in found.hidden_layout.decode(found.hidden).items():
        assert np.array_equal(field, everything[name])
    assert found.hidden.any() and records.arrays().hidden is None


def test_arrays_hold_the_raw_observation(tmp_path):
    episode = recorded(tmp_path, "six", deals=1)[1][0]
    env, found = env_at_start(episode, observation="raw"), episode.arrays(observation="raw")
    assert found.observations.dtype == np.int8
    for observation, action in zip(found.observations, episode.actions, strict=True):
        assert np.array_equal(observation, env.observe(env.agent_selection)["observation"])
        env.step(action)


def test_episodes_of_several_tables_keep_their_order(tmp_path):
    two, three = (recorded(tmp_path, "six", deals=1, players=players)[1] for players in (2, 3))
    records = two[:1] + three[:2] + two[1:]
    singly = zip(*(episode.arrays("dense") for episode in records), strict=True)
    assert all(map(np.array_equal, records.arrays("dense"), map(np.concatenate, singly)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": "gredy"}, "Choose from: 'greedy', 'random'"),
        ({"observation": "pixels"}, "unknown observation"),
        ({"history": -1}, "history must be"),
        ({"hidden": "some"}, "hidden must be"),
    ],
)
def test_arrays_refuse_bad_arguments(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.read_records(FIXTURE).arrays(**arguments)


def test_copies_of_one_agent_record_each_game_once():
    def lowest(view, legal_actions):
        return legal_actions[0]

    def count(agents, **options):
        return len(list(cardzoo.evaluate("six", agents, deals=2, record=True, **options).episodes()))

    assert count(["greedy", "greedy"]) == count(["greedy", "Greedy-v0"], players=3) == 2
    assert count({"one": lowest, "other": lowest}) == 2
    assert count({"one": lowest, "other": lambda view, legal_actions: legal_actions[0]}) == 4
    unseeded = np.random.default_rng(0)
    assert count([lambda view, legal_actions: unseeded.choice(legal_actions)] * 2) == 4


def test_an_episode_that_broke_off_is_replayed_but_gives_no_arrays(tmp_path):
    (path := tmp_path / "broken.jsonl").write_text(
        json.dumps(SECOND | {"totals": None, "actions": SECOND["actions"][:3]})
    )
    shown = replay(path).stdout
    assert shown.count("\nStep ") == 3 and "broke off" in shown
    with pytest.raises(cardzoo.CardzooError, match=r"line 1: .*broke off"):
        cardzoo.read_records(path)


def test_the_first_format_still_opens_also_as_windows_saves_it(tmp_path):
    records = cardzoo.read_records(FIXTURE)
    assert [episode.agents for episode in records] == [("greedy", "random"), ("random", "greedy")]
    (tmp_path / "saved.jsonl").write_bytes("\r\n\r\n".join(LINES).encode("utf-8-sig"))
    assert cardzoo.read_records(tmp_path / "saved.jsonl") == records


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINES[1][:-9], "not valid JSON: .* at the end"),
        ("// mine", "not valid JSON: .* at '// mine'"),
        ('{"prompt": "hello"}', "not a cardzoo record"),
        ("{", "an object .* on each line"),
        ({"seed": float(SECOND["seed"])}, "write all its digits"),
        ("[1, 2]", "not a cardzoo record"),
        ({"newer_key": 0, "format": 3}, "reads formats 1 to 2, not 3"),
        ({"seed": 7076583287685412000}, "The seed looks rounded"),
        ({"env_id": "cardzoo/Six-v7"}, "not an env id"),
        ({"options": {"players": 9}}, "players must be"),
        ({"seed": -1}, "seed must be"),
        ({"agents": ["alone"]}, "expected 2 agents"),
        ({"totals": [1, 2]}, "lead to the totals"),
        ({"actions": [8]}, "at step 1, action 8 .* is illegal"),
        ({"actions": [10**30]}, "outside the action space"),
        ({"actions": ["draw"]}, "actions"),
        ({"actions": SECOND["actions"][:-1]}, "not over after"),
        ({"actions": [*SECOND["actions"], 6]}, "is over after"),
    ],
)
def test_a_damaged_or_foreign_line_is_refused_by_its_number(line, message, tmp_path):
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{LINES[0]}\n\n{json.dumps(SECOND | line) if isinstance(line, dict) else line}\n")
    with pytest.raises(cardzoo.CardzooError, match=f"line 3: .*{message}"):
        cardzoo.read_records(path)
    result = replay(path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "line 3" in result.stderr


def test_keys_and_names_may_be_in_any_case_and_numbers_in_quotes(tmp_path):
    typed = {key.upper(): value for key, value in SECOND.items()}
    typed |= {"FORMAT": "1", "SEED": f"{SECOND['seed']:_}", "OPTIONS": {"Variant": "SIX"}}
    (path := tmp_path / "mes parties (été).JSONL").write_text(json.dumps(typed))
    assert cardzoo.read_records(path) == cardzoo.read_records(FIXTURE)[1:]


def test_a_damaged_record_is_refused_or_gives_its_arrays(tmp_path):
    path, accepted = tmp_path / "damaged.jsonl", 0
    for content in damaged_files(SECOND, json.dumps, 400):
        path.write_bytes(content)
        try:
            records = cardzoo.read_records(path)
        except cardzoo.CardzooError as error:
            assert str(path) in str(error)
            continue
        accepted += 1
        assert len(records.arrays().actions) == len(SECOND["actions"])
    assert 0 < accepted < 200


def test_files_without_episodes_are_refused(tmp_path):
    for content, message in ((b"\n", "holds no episodes"), (b"\x89PNG\xff", "line 1: not UTF-8")):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(cardzoo.CardzooError, match=message):
            cardzoo.read_records(tmp_path / "file")
    with pytest.raises(cardzoo.CardzooError, match="cannot read"):
        cardzoo.read_records(tmp_path / "missing")


def test_replay_shows_each_step_as_the_seat_saw_it():
    episode = cardzoo.read_records(FIXTURE)[1]
    env = env_at_start(episode, render_mode="ansi")
    mover = env.possible_agents.index(env.agent_selection)
    as_seen, everything = replay(FIXTURE, "--number", 2, "--seat", mover), replay(FIXTURE, "--number", 2)
    first_table = click.unstyle(env.render())
    assert first_table in as_seen.stdout
    assert first_table not in everything.stdout
    assert as_seen.stdout.count("\nStep ") == len(episode.actions)
    assert "Final points: seat 0 (random) {}, seat 1 (greedy) {}".format(*episode.totals) in everything.stdout


def test_replay_waits_for_enter_and_refuses_what_is_not_there():
    assert replay(FIXTURE, "--pause", input="\n\nq\n").stdout.count("\nStep ") == 3
    assert "--number must be from 1 to 2" in replay(FIXTURE, "--number", 3).stderr
    assert "--seat must be from 0 to 1" in replay(FIXTURE, "--seat", 2).stderr


def test_the_second_format_holds_answers_by_step(tmp_path):
    line = (Path(__file__).parents[1] / "fixtures" / "record-v2.jsonl").read_text()
    (tmp_path / "spaced").write_text(json.dumps(json.loads(line)))
    (episode,) = cardzoo.read_records(tmp_path / "spaced")
    assert episode.to_json() == line.strip() and episode.answers
    assert all(replies == [f"Answer: {episode.actions[step]}"] for step, replies in episode.answers.items())
    (tmp_path / "stray").write_text(line.replace('"answers":{', '"answers":{"900":[],'))
    with pytest.raises(cardzoo.CardzooError, match="line 1: answers: there is no step 900"):
        cardzoo.read_records(tmp_path / "stray")
