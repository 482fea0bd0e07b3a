"""Fewer deals for the same answer: a judge, stopping on evidence, and gauntlets."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main
from cardzoo.stats.intervals import margin_interval, sequential_tail
from cardzoo.tournament.judge import Judge
from cardzoo.tournament.schedule import next_look

CALLS = []  # a global list is no part of a bot's identity


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CALLS.clear()


def counted(view, legal_actions):
    CALLS.append(view)
    return legal_actions[0]


def width(interval):
    return interval[1] - interval[0]


def test_a_judge_narrows_the_margin_around_the_truth_and_keeps_the_plain_one():
    agents = ["greedy", "heuristic"]
    truth = cardzoo.evaluate("six", agents, 10_000, seed=1).results[0].points
    plain, _ = cardzoo.evaluate("six", agents, 60).results
    judged, mirrored = cardzoo.evaluate("six", agents, 60, judge="heuristic", worlds=32).results
    assert (judged.plain_points, judged.plain_points_ci) == (plain.points, plain.points_ci)
    assert (judged.win_rate, plain.plain_points) == (plain.win_rate, plain.points)
    assert judged.points_ci[0] < truth < judged.points_ci[1]
    assert width(judged.points_ci) < 0.8 * width(plain.points_ci)
    assert mirrored.points == pytest.approx(-judged.points)


@pytest.mark.parametrize("table", [{}, {"players": 3}, {"table": True}])
def test_where_every_card_has_been_seen_the_moves_gains_add_up_to_the_plain_margin(table):
    agents = ["random", "greedy", "heuristic"]
    found = cardzoo.evaluate("la_malilla", agents, 3, judge="heuristic", **table)
    assert all(played.gains.any() for played in found.played.values())
    for result in found.results:
        assert result.points == pytest.approx(result.plain_points)


@pytest.mark.parametrize("judge", ["heuristic", "sample:greedy"])
def test_judged_figures_depend_on_neither_blocks_nor_workers(judge):
    def play(**more):
        return cardzoo.evaluate("six", ["greedy", "random"], judge=judge, worlds=2, **{"deals": 4} | more)

    play(deals=3, checkpoint="kept")
    with ThreadPoolExecutor(2) as executor:
        assert play(checkpoint="kept", workers=executor).results == play().results
    (whole,) = (found := play(record=True)).played.values()
    together = found.plan.judge.total_gains(found.plan.env_seed, np.arange(4).repeat(2), whole.actions)
    assert together.tolist() == whole.gains.reshape(8, 2).tolist()


def test_a_judge_asks_no_player_again_and_a_checkpoint_keeps_its_verdicts(monkeypatch):
    def play(**more):
        return cardzoo.evaluate("six", [counted, "greedy"], 5, **more).results

    plain, calls = play(checkpoint="kept"), len(CALLS)
    judged = play(judge="greedy", worlds=4)
    assert len(CALLS) == 2 * calls
    kept = {"checkpoint": "kept", "resume": True}
    assert play(judge="greedy", worlds=4, **kept) == judged != play(judge="greedy", worlds=5, **kept)
    monkeypatch.setattr(Judge, "total_gains", None)
    assert (play(judge="greedy", worlds=4, **kept), play(**kept)) == (judged, plain)
    assert len(CALLS) == 2 * calls


def test_each_pair_stops_on_its_own_evidence_whatever_the_workers_or_the_checkpoint():
    def play(**more):
        return cardzoo.evaluate("six", ["heuristic", "random", "heuristic"], **{"deals": 70} | more)

    found = play(until_decided=True)
    decided, level = found.results[:2]
    assert (decided.deals, level.deals, found.deals, found.partial) == (10, 70, 70, False)
    assert [tie.agents for tie in found.not_told_apart] == [("heuristic", "heuristic (2)")]
    fixed = play(deals=10).results[0]
    assert 0 < decided.points_ci[0] < fixed.points_ci[0] and decided.points == fixed.points
    assert decided.win_rate_ci[0] < fixed.win_rate_ci[0]
    play(deals=33, checkpoint="kept")
    with ThreadPoolExecutor(3) as executor:
        again = play(until_decided=True, checkpoint="kept", workers=executor)
    assert (again.results, again.ranking) == (found.results, found.ranking)


def test_no_deal_is_played_past_the_look_that_decides():
    with ThreadPoolExecutor(4) as executor:
        found = cardzoo.evaluate("six", [counted, "heuristic"], until_decided=True, workers=executor)
    calls = len(CALLS)
    cardzoo.evaluate("six", [counted, "heuristic"], found.deals)
    assert len(CALLS) == 2 * calls and found.deals < 30


def test_the_intervals_hold_at_all_looks_together_where_plain_ones_do_not():
    rng, looks = np.random.default_rng(0), [next_look(0)]
    while looks[-1] < 300:
        looks.append(next_look(looks[-1]))

    def ever_wrong(margins, tail):
        intervals = (margin_interval(margins[:deals], 1, 1000, tail(deals)) for deals in looks)
        return any(low > 0 or high < 0 for low, high in intervals)

    runs = 10 * (rng.gamma(4, size=(150, 300, 1)) - 4)
    assert np.mean([ever_wrong(run, sequential_tail) for run in runs]) < 0.05
    assert np.mean([ever_wrong(run, lambda deals: 0.025) for run in runs]) > 0.1


def test_in_a_gauntlet_agents_meet_only_the_opponents_and_fare_as_in_a_round_robin():
    everybody = cardzoo.evaluate("six", ["random", "greedy", "heuristic"], 20).results
    found = cardzoo.evaluate("six", ["random", "greedy"], 20, against="heuristic")
    assert found.results == [each for each in everybody if "heuristic" in (each.agent, each.opponent)]
    assert len(found.ranking) == 3 and not found.not_told_apart
    (tie,) = cardzoo.evaluate("six", ["a=random", "b=random"], 20, against="heuristic").not_told_apart
    assert tie.agents == ("a", "b")
    assert cardzoo.evaluate("six", ["random", "greedy", "heuristic"], 20, against=["heuristic"]).results == (
        found.results
    )
    assert len(cardzoo.evaluate("six", "random", 2, against=["greedy"]).results) == 2
    with pytest.raises(cardzoo.CardzooError, match="at least one agent on each side"):
        cardzoo.evaluate("six", "random", against=[])


@pytest.mark.slow
def test_each_keyword_is_a_flag_and_the_stored_command_repeats_it():
    def run(command):
        result = CliRunner().invoke(main, [*shlex.split(command), "--json=out.json"], catch_exceptions=False)
        return result.stdout, json.loads(Path("out.json").read_text()) | {"seconds_a_decision": None}

    flags = "--against b=greedy-v0,heuristic-v0 --until-decided --judge greedy-v0 --worlds 2 --deals 40"
    report, stored = run(f"evaluate six a=random-v0 {flags}")
    assert run(stored["command"].removeprefix("cardzoo")) == (report, stored)
    keywords = {"against": ["b=greedy-v0", "heuristic-v0"], "judge": "greedy", "worlds": 2}
    assert str(cardzoo.evaluate("six", "a=random", 40, until_decided=True, **keywords)) == report.rstrip()
    assert stored["judge"] == {"version": "greedy-v0", "worlds": 2} and stored["deals"] < 40
    assert f"{stored['results'][0]['plain_points']:+.2f}" in report


@pytest.mark.parametrize(("agents", "more"), [(23, {}), (4, {}), (3, {"judge": "greedy", "worlds": 1})])
@pytest.mark.slow
def test_the_leaderboard_comes_first_and_the_report_fits_120_columns(agents, more):
    names = {f"{'long/' * (agents < 23) * 9}bot_{n}": "random" if n else "greedy" for n in range(agents)}
    found = cardzoo.evaluate("six", names, 12, until_decided=agents == 3, **more)
    lines = str(found).splitlines()
    assert max(map(len, lines)) <= 120 and len(lines) < 60
    first = lines.index("Ranking") + 3
    assert first < 8 and lines[first].split()[:2] == ["1", found.ranking[0].agent]
    assert found.ranking[0].agent.endswith("bot_0") and lines[first + 1].endswith(f" to {agents}")
