"""`AGENT+search`."""

import ast
import shutil
from pathlib import Path

import pytest
from support import every_game, is_over, legal, started

import cardzoo
from cardzoo.agents import inference, lookahead
from cardzoo.agents.base import games_of

RUN = Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay"


def test_it_improves_on_its_agent():
    result = cardzoo.evaluate("la_malilla", ["greedy+search:24", "greedy"], 16).results[0]
    assert result.points_ci[0] > 0
    assert result.agent_version == "greedy-v0+search-v1:24"


@every_game
@pytest.mark.parametrize("match", [False, True])
def test_the_last_move_of_a_deal_is_worth_that_deals_margin_alone(game, match):
    env, bot = started(game, match=match), cardzoo.make_agent("heuristic")
    while not is_over(env) and not env.position()["deals_done"]:
        before, action = env.simulator(), bot.act(env)
        env.step(action)
    seat = before.seats[0]
    search = lookahead.Lookahead(bot, lookahead.Budget())
    margin = env.rewards[f"player_{seat}"] * env.reward_scale
    assert search.margins(before, [action], seed=0) == pytest.approx([margin], abs=1e-3)


def test_its_estimates_have_errors_that_shrink_with_the_worlds():
    env = started("la_malilla")
    rough, fine = (
        cardzoo.make_agent(f"heuristic+search:{worlds}").estimate(games_of(env), 0, 1)
        for worlds in (32, 3200)
    )
    assert sorted(fine.margins) == sorted(fine.errors) == legal(env)
    assert 0 < max(fine.errors.values()) < max(rough.errors.values()) / 4
    assert max(fine.margins.values()) - fine.margins[fine.action] < 1


def test_a_cut_off_rollout_gives_the_running_margin():
    sim = started("spite_and_malice").simulator()
    sim.play_out("heuristic", turns=20)
    piles = [len(pile) for pile in sim.position(0)["main_piles"]]
    assert sim.running_margins().tolist() == [[piles[1] - piles[0], piles[0] - piles[1]]] != [[0, 0]]


def test_a_run_is_searched_unless_a_folder_has_that_name(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "mine")
    assert cardzoo.make_agent(f"{run}+search:2").act(started("six")) in range(6)
    assert cardzoo.make_agent(f"{run}+search").name == f"{run}+search-v1"
    shutil.copytree(RUN, tmp_path / "mine+search")
    for name in (f"{run}+search", f"sample:{run}+search"):
        assert cardzoo.make_agent(name).name == name


def test_a_policy_with_memory_is_refused_with_what_it_lacks(tmp_path):
    source = "import cardzoo\nclass Mine(cardzoo.Policy):\n    memory = 1\n    def decide(self, turn): pass"
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(cardzoo.CardzooError, match=r"mine.py:Mine cannot play a search's rollouts.*memory"):
        cardzoo.make_agent(f"{tmp_path}/mine.py:Mine+search")


@pytest.mark.parametrize("module", [lookahead, inference])
def test_it_imports_public_names_only(module):
    imports = [
        node for node in ast.parse(Path(module.__file__).read_text()).body if type(node) is ast.ImportFrom
    ]
    ours = [node for node in imports if "cardzoo" in node.module and node.module != lookahead.__name__]
    assert {alias.name for node in ours for alias in node.names} <= set(cardzoo.__all__)
