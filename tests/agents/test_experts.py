"""The shipped experts."""

import functools
import pickle
import runpy
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import pytest
from support import (
    RULE_SETS,
    TABLES,
    assert_golden,
    is_over,
    legal,
    moments,
    over,
    started,
    with_hidden_cards_exchanged,
)

import cardzoo
from cardzoo.agents.base import games_of
from cardzoo.registry import find_game
from cardzoo.training.runs.config import resolve_config

ROOT = Path(__file__).parents[2]

every_real_table = over([case for case in TABLES if case[0] in cardzoo.GAMES])
every_real_rule_set = over([case for case in RULE_SETS if case[0] in cardzoo.GAMES])


@every_real_table
@pytest.mark.slow
def test_unseen_cards_change_no_probability_and_no_choice(game, options):
    expert = cardzoo.make_agent("expert")
    for seed, env in enumerate(moments(game, options, episodes=2, each=4)):
        pair = env, with_hidden_cards_exchanged(env, env.agent_selection, seed)
        chances = [expert.probabilities(each)[0] for each in pair]
        assert chances[0].tolist() == chances[1].tolist()
        assert expert.act(env) == expert.act(pair[1])
        assert chances[0][expert.act(env)] == pytest.approx(chances[0].max(), rel=1e-10)
        name = "heuristic+search-v1:2" if seed % 2 else "expert+search:2"
        searches = [cardzoo.make_agent(name, seed) for _ in pair]
        estimates = [searches[0].estimate(games_of(each), 0, seed) for each in pair]
        assert estimates[0] == estimates[1]
        assert searches[0].act(pair[0]) == searches[1].act(pair[1]) in legal(env)


@every_real_table
def test_a_choice_does_not_depend_on_the_other_games_in_the_batch(game, options):
    expert, batch = cardzoo.make_agent("expert"), cardzoo.make_batch(game, 37, seed=0, **options)
    games = games_of(batch)
    for _ in range(30):
        together, noise = expert.act_batch(batch), games.bots_noise(games.rows)
        assert [expert.choose(games, row, noise[row])[0] for row in games.rows[:, None]] == list(together)
        batch.step(together)


def assert_golden_play(folder, agent, game, options):
    env, expert, actions = started(game, **options), cardzoo.make_agent(agent, seed=0), []
    while not is_over(env):
        actions.append(expert.act(env))
        env.step(actions[-1])
    name = "-".join([game, *(f"{key}={value}" for key, value in options.items())])
    assert_golden(f"{folder}/{name}.txt", textwrap.fill(" ".join(map(str, actions)), 110) + "\n")


@every_real_table
def test_the_play_of_expert_v0_never_changes(game, options):
    assert_golden_play("experts", "expert-v0", game, options)


@pytest.mark.filterwarnings("ignore:expert-v1 was not trained")
@every_real_rule_set
def test_the_play_of_expert_v1_never_changes(game, options):
    assert_golden_play("expert-v1", "expert-v1", game, options)


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_the_play_of_expert_v2_never_changes(game):
    assert_golden_play("expert-v2", "expert-v2", game, {})


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("game", cardzoo.GAMES)
@pytest.mark.slow
def test_the_play_of_a_search_never_changes(game, version):
    batch, expert = cardzoo.make_batch(game, 16, seed=0, history=52), cardzoo.make_agent(f"expert-{version}")
    for _ in range(14):
        batch.step(expert.act_batch(batch))
    actions = cardzoo.make_agent(f"expert+search-{version}", seed=0).act_batch(batch)
    assert_golden(f"expert-{version}/{game}-search.txt", " ".join(map(str, actions)) + "\n")


@pytest.mark.filterwarnings("ignore:expert-v2 was not trained")
@every_real_rule_set
def test_plays_well_under_every_rule_set(game, options):
    result = cardzoo.evaluate(game, ["expert", "random"], 20, **options).results[0]
    assert result.points_ci[0] > 0
    assert result.agent_version == "expert-v2"


@every_real_table
def test_a_match_is_played_as_its_single_deals_would_be(game, options):
    expert = cardzoo.make_agent("expert")
    deal, match = (started(game, match=match, **options) for match in (False, True))
    with warnings.catch_warnings(action="error"):
        assert expert.act(deal) == expert.act(match)
    assert expert.probabilities(deal).tolist() == expert.probabilities(match).tolist()


@pytest.mark.parametrize("name", ["expert", "expert+search:5"])
def test_an_untrained_house_rule_is_named_once(name):
    agent, env = cardzoo.make_agent(name), started("la_malilla", must_trump=True)
    with pytest.warns(UserWarning, match="not trained with must_trump=True at") as given:
        for _ in range(3):
            env.step(agent.act(env))
            agent = pickle.loads(pickle.dumps(agent))
    assert len(given) == 1


@over([("krambambuli", {"melds": "romme"}), ("spite_and_malice", {"must_play": True})])
def test_a_house_rule_with_a_network_of_its_own_gives_no_warning(game, options):
    with warnings.catch_warnings(action="error"):
        env = started(game, **options)
        assert cardzoo.make_agent("expert").act(env) in legal(env)


@pytest.mark.parametrize("name", ["expert", "expert+search"])
def test_a_game_without_a_network_is_refused_by_name(name):
    with pytest.raises(cardzoo.CardzooError, match=r"expert-v2 cannot play cardzoo/HighestCard-v0 \(players"):
        cardzoo.evaluate("highest_card", [name, "random"], 2)


def test_names():
    names = {
        "Expert": "expert-v2",
        "expert_V0": "expert-v0",
        "EXPERT+search": "expert+search-v2",
        "expert_v1": "expert-v1",
        "expert+search-v1": "expert+search-v1",
        "expert-v1+search:9": "expert+search-v1:9",
        "expert-v0+search": "expert-v0+search-v1",
        "sample:expert": "sample:expert-v2",
    }
    assert {typed: cardzoo.make_agent(typed).name for typed in names} == names
    assert [cardzoo.make_agent(name).name for name in names.values()] == list(names.values())


@pytest.mark.slow
def test_the_command_plays_without_torch_and_warns_in_one_line():
    program = "import sys; sys.modules['torch'] = None; import cardzoo.cli; cardzoo.cli.main()"
    arguments = ["evaluate", "la_malilla", "expert", "expert+search:5", "--deals=2", "--rule=discard=blank"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Warning: expert-v2 was not trained with discard=blank") == 1
    assert ".py" not in done.stderr


@pytest.mark.slow
def test_a_best_response_starts_from_the_experts_own_weights(tmp_path):
    tiny = {"steps": 1, "num_envs": 8, "minibatches": 2, "selection_deals": 20, "progress": False}
    run = cardzoo.train(
        "six", algo="best-response", opponent="expert-v0", init="Expert-v0", out=tmp_path, **tiny
    )
    assert run.metrics[0]["points_low"] <= run.metrics[0]["points"] == 0
    assert run.config["init"] == run.config["opponent"] == "expert-v0"
    assert cardzoo.train("six", out=tmp_path, resume=True, steps=1000, progress=False).steps > run.steps


@pytest.mark.slow
def test_the_script_has_a_recipe_for_each_network_that_ships_and_packs_it_alike(tmp_path):
    script, name = ROOT / "scripts" / "train_experts.py", "v2/spite_and_malice/default"
    shipped = ROOT / "agents" / "networks" / "experts"
    recipes = (names := runpy.run_path(script))["RECIPES"]
    assert {shipped / f"{each}.safetensors" for each in recipes} == set(shipped.glob("v[1-9]/*/*"))
    for each, recipe in recipes.items():
        for stage, _ in recipe.stages:
            resolve_config(
                find_game(game := each.split("/")[1]), None, ROOT / "configs" / game / f"{stage}.toml", {}
            )

    train = functools.partial(names["main"], [str(tmp_path), name, "--share=1e-6"], standalone_mode=False)
    train()
    network = tmp_path / "networks" / f"{name}.safetensors"
    assert network.stat().st_size == pytest.approx((shipped / f"{name}.safetensors").stat().st_size, rel=0.01)
    assert cardzoo.evaluate(name.split("/")[1], [network, "greedy"], 100).results[0].points_ci[0] > 5

    before = network.stat().st_mtime_ns
    train()
    assert network.stat().st_mtime_ns == before
