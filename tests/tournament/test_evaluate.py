"""Tournaments from Python: the figures, the seating, the workers and the files."""

import csv
import json
import math
import multiprocessing.connection
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import every_table, is_over

import cardzoo
from cardzoo.envs.core.chance import Purpose
from cardzoo.support.workers import LocalWorkers
from cardzoo.tournament.duel import duel
from cardzoo.tournament.evaluate import Interrupted


def figures(evaluation):
    return evaluation.to_dict() | {"seconds_a_decision": None}


def csv_rows(evaluation, folder):
    evaluation.write_csv(folder / "rows.csv")
    with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def lowest(view, legal_actions):
    return legal_actions[0]


@every_table
def test_figures_agree_with_the_same_episodes_played_in_an_env(game, options):
    found = cardzoo.evaluate(game, ["greedy", "random"], deals=4, record=True, **options)
    env = cardzoo.make_env(game, illegal="raise", **options)
    players, teams = len(env.possible_agents), env.rule_options.get("teams", False)
    sides, rules = 2 if teams else players, found.plan.spec.game.rules
    margins, wins, seats = [], [], defaultdict(list)
    for episode in found.episodes():
        if episode.agents[:sides].count("greedy") != 1:
            continue
        seat, rewards = episode.agents.index("greedy"), np.zeros(players)
        env.reset(seed=episode.seed, options={"episode": episode.episode})
        for action in episode.actions:
            env.step(action)
            rewards += list(env.rewards.values())
        assert is_over(env)
        best = np.isclose(rewards[:sides], rewards.max())
        margins.append(rewards[seat] * rules.REWARD_SCALE)
        wins.append(best[seat] / best.sum())
        seats[episode.episode].append(seat)
    assert seats == {deal: list(range(sides)) for deal in range(4)}
    assert found.results[0].points == pytest.approx(np.mean(margins))
    assert found.results[0].win_rate == pytest.approx(np.mean(wins))


@every_table
def test_an_agent_is_level_with_itself_but_never_certainly_so(game, options):
    found = cardzoo.evaluate(game, ["random", "random"], deals=6, **options)
    for result in found.results:
        assert result.points == pytest.approx(0)
        assert result.points_ci[0] < 0 < result.points_ci[1]
        assert result.win_rate_ci[0] < result.win_rate < result.win_rate_ci[1]
    assert "random and random (2) cannot be told apart" in str(found)


def test_every_ordered_pair_has_a_row_and_a_third_agent_changes_none():
    pair = cardzoo.evaluate("six", ["Heuristic", "random-v0"], deals=40, players=3)
    trio = cardzoo.evaluate("six", ["Heuristic", "random-v0", "greedy"], deals=40, players=3)
    rows = {(each.agent, each.opponent): each for each in trio.results}
    assert len(rows) == 6
    assert pair.results == [trio.results[0], rows["random-v0", "Heuristic"]]
    assert (pair.results[0].agent_version, pair.results[0].opponent_version) == ("heuristic-v0", "random-v0")
    assert [each.agent for each in trio.ranking] == ["Heuristic", "greedy", "random-v0"]
    assert not pair.not_told_apart


def test_one_agent_plays_the_baselines():
    found = cardzoo.evaluate("six", lowest, deals=2)
    assert [(each.agent, each.opponent) for each in found.results[:3]] == [
        ("lowest", "random"),
        ("lowest", "greedy"),
        ("lowest", "heuristic"),
    ]
    assert found.to_dict()["command"] is None


def test_the_seed_decides_the_figures_and_the_blocks_do_not():
    def run(seed, block_deals, **more):
        agent = cardzoo.make_agent("random")
        agent.block_deals = block_deals
        return figures(cardzoo.evaluate("six", [agent, "greedy"], 30, seed, match=True, **more))

    assert run(0, 500) == run(0, 7) == run(0, 1, record=True)
    assert run(0, 500)["results"] != run(1, 500)["results"]


@pytest.mark.slow
def test_processes_and_other_executors_give_the_same_figures():
    agents = {"lambda": lambda view, legal, rng: rng.choice(legal), "random": "random"}
    alone = figures(cardzoo.evaluate("six", agents, deals=50))
    assert figures(cardzoo.evaluate("six", agents, deals=50, workers=2)) == alone
    # A worker that has ended stays listed until the executor's thread has collected it.
    assert all(
        multiprocessing.connection.wait([each.sentinel], 0) for each in multiprocessing.active_children()
    )
    with ThreadPoolExecutor(2) as executor:
        assert figures(cardzoo.evaluate("six", agents, deals=50, workers=executor)) == alone
        assert executor.submit(abs, -1).result() == 1


def test_few_slow_deals_keep_every_worker_busy():
    all_at_work, waited = threading.Barrier(4), set()

    def bot(view, legal_actions):
        if threading.current_thread() not in waited:
            waited.add(threading.current_thread())
            all_at_work.wait(timeout=20)
        return legal_actions[0]

    with ThreadPoolExecutor(4) as executor:
        cardzoo.evaluate("six", [bot, "greedy"], deals=4, workers=executor)
    assert len(waited) == 4


def test_a_policy_gets_its_history_and_memory_and_the_same_figures_with_any_workers():
    class Mine(cardzoo.Policy):
        history, memory = 4, 1

        def decide(self, turn):
            turn.memory += turn.history[:, -1, 1:2]
            liking = turn.rng.random(turn.action_masks.shape) + 1
            liking[np.arange(len(turn)), turn.memory[:, 0].astype(int) % liking.shape[1]] = 3
            return (liking * turn.action_masks).argmax(axis=1)

    blocks = []
    alone = figures(cardzoo.evaluate("six", [Mine(), "random"], deals=16, progress=blocks.append))
    assert blocks == [1, 1, 1, 1, 1, 1, 2, 2, 2, 4]
    with ThreadPoolExecutor(3) as executor:
        assert figures(cardzoo.evaluate("six", [Mine(), "random"], deals=16, workers=executor)) == alone


def test_a_duel_is_a_tournaments_first_row_and_each_purpose_has_its_own_deals():
    found = cardzoo.evaluate("six", ["greedy", "random"], deals=30, seed=3, players=3)
    scores = {each: duel(found.plan.spec, *found.plan.agents, 30, 3, each) for each in Purpose}
    assert vars(scores[Purpose.EVALUATION]).items() <= vars(found.results[0]).items()
    assert len({score.points for score in scores.values()}) == len(Purpose)


def test_standings_take_any_pairings_each_with_its_own_deals():
    whole = cardzoo.evaluate("six", ["heuristic", "search:2", "greedy", "random"], deals=3, record=True)
    _, second, third, *_ = whole.plan.pairings
    some = cardzoo.Evaluation(whole.plan, {second: whole.played[second][:2], third: whole.played[third]})
    assert some.results[0] == cardzoo.evaluate("six", ["heuristic", "greedy"], deals=2).results[0]
    assert [each.deals for each in some.results] == [2, 3, 2, 3]
    assert {each.agent for each in some.ranking} == {"heuristic", "greedy", "random"}
    assert len(list(some.episodes())) == len(list(some.csv_rows())) / 2 == 2 * (2 + 3)


def test_the_command_and_the_results_name_versions_and_identities():
    names = ["expert", "sample:expert", "Greedy"]
    found = cardzoo.evaluate("six", names, deals=1).to_dict()
    assert found["command"].startswith("cardzoo evaluate six expert-v2 sample:expert-v2 greedy-v0 --deals")
    assert [each["identity"] for each in found["agents"]] == [cardzoo.make_agent(n).identity for n in names]


def test_a_mixed_table_gives_each_agent_each_seat(tmp_path):
    names = ["heuristic", "greedy", "random"]
    found = cardzoo.evaluate("six", names, deals=20, table=True)
    rows = csv_rows(found, tmp_path)
    assert len({(row["episode"], row["agent"], row["seat"]) for row in rows}) == len(rows) == 20 * 3 * 3
    for name, result in zip(names, found.results, strict=True):
        margins = [float(row["margin"]) for row in rows if row["agent"] == name]
        assert (result.agent, result.points) == (name, pytest.approx(np.mean(margins)))
    assert sum(each.win_rate for each in found.results) == pytest.approx(1)
    assert sum(each.points for each in found.results) == pytest.approx(0)


def test_partners_at_a_mixed_table_share_their_result():
    found = cardzoo.evaluate("la_malilla", ["heuristic", "greedy", "random", "greedy"], deals=10, table=True)
    first, second, third, _ = found.results
    assert (first.partner, first.opponent, third.partner) == ("random", "greedy,greedy", "heuristic")
    assert first.points == third.points == -second.points != 0


def test_the_leaderboard_ranks_no_partner_clearly_above_the_other():
    found = cardzoo.evaluate("la_malilla", ["heuristic", "random"] * 2, deals=40, table=True)
    assert not found.not_told_apart
    assert (str(found).count("1 to 2"), str(found).count("3 to 4")) == (2, 2)


@pytest.mark.parametrize("players", [2, 4])
def test_two_agents_ratings_are_the_odds_of_finishing_ahead_with_one_prior_draw(players, tmp_path):
    found = cardzoo.evaluate("six", ["heuristic", "greedy"], deals=60, players=players)
    episodes = defaultdict(lambda: defaultdict(list))
    for row in csv_rows(found, tmp_path):
        episodes[row["lineup"], row["episode"]][row["agent"]].append(int(row["points"]))
    leads = [np.sign(b - a) for each in episodes.values() for a in each["heuristic"] for b in each["greedy"]]
    ahead = sum((lead + 1) / 2 for lead in leads)
    ratings = {each.agent: each.rating for each in found.ranking}
    odds = (ahead + 0.5) / (len(leads) - ahead + 0.5)
    assert ratings["heuristic"] == pytest.approx(200 * math.log10(odds)) == -ratings["greedy"]


def test_capped_deals_are_counted():
    def never_closes(view, legal_actions):
        return next(action for action in (8, 6, *legal_actions) if action in legal_actions)

    found = cardzoo.evaluate("six", [never_closes, never_closes, "greedy"], deals=2)
    assert [each.cut_short for each in found.results[:2]] == [1, 0]
    assert "Blocked or capped deals: 33.33%" in str(found)


@pytest.mark.parametrize("deals", [1, 2, 5])
def test_few_deals_give_valid_json_with_wide_intervals(deals, tmp_path):
    cardzoo.evaluate("six", ["heuristic", "random"], deals=deals).write_json(tmp_path / "out.json")
    found = json.loads((tmp_path / "out.json").read_text(), parse_constant=pytest.fail)
    row, best = found["results"][0], found["ranking"][0]
    assert row["win_rate_ci"][0] < 0.5
    assert row["points_ci"][0] + 5 < row["points"] < row["points_ci"][1] - 5
    assert best["rating_ci"][0] + 50 < best["rating"] < best["rating_ci"][1] - 50


def test_ctrl_c_keeps_the_finished_blocks():
    blocks = []

    def stop_after_two(deals):
        blocks.append(deals)
        if len(blocks) == 2:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        cardzoo.evaluate("six", ["greedy", "random"], deals=5000, progress=stop_after_two)
    partial = stop.value.partial
    assert partial.results == cardzoo.evaluate("six", ["greedy", "random"], deals=sum(blocks)).results
    assert figures(partial).items() >= {"partial": True, "deals": sum(blocks), "planned_deals": 5000}.items()
    assert "PARTIAL" in str(partial)


def test_names_stay_text(tmp_path):
    names = ["=SUM(A1:A9)", "[bold]a[/red]", r"$\nonsense$", 'comma, "quote"', "\x1b[2J"]
    found = cardzoo.evaluate("six", dict.fromkeys(names, "random"), deals=2)
    assert all(name in str(found) for name in names[:4])
    assert "\x1b" not in str(found)
    assert {row["agent"] for row in csv_rows(found, tmp_path)} == {"'=SUM(A1:A9)", *names[1:4], r"\x1b[2J"}
    found.write_plot(tmp_path / "plot.svg")
    assert names[2] in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_latex_tables_hold_the_figures_and_escaped_names(tmp_path):
    found = cardzoo.evaluate("six", {r"[a_b] & 5% {$x^2$} #1 ~\input --<": "random", "b": "greedy"}, deals=9)
    found.write_latex(tmp_path / "tables.tex")
    text, result = (tmp_path / "tables.tex").read_text(), found.results[0]
    name = r"{[}a\_b{]} \& 5\% \{\$x\textasciicircum{}2\$\} \#1 \textasciitilde{}\textbackslash{}input -{}-"
    assert rf"{name}\textless{{}} & b & $-${-result.points:.2f} [" in text
    assert f"b & {found.ranking[0].rating:+.0f} [" in text
    assert "%" not in text.replace(r"\%", "")


@pytest.mark.parametrize(("name", "start"), [("plot.PDF", b"%PDF"), ("plot.svg", b"<?xml")])
@pytest.mark.slow
def test_a_plot_for_a_paper_is_drawn_in_lines_and_the_same_each_time(name, start, tmp_path):
    found, files = cardzoo.evaluate("six", ["random", "greedy"], deals=2), set()
    for _ in range(2):
        found.write_plot(tmp_path / name)
        files.add((tmp_path / name).read_bytes())
    (drawn,) = files
    assert drawn.startswith(start)
    assert not any(part in drawn for part in (b"/Type3", b"/Subtype /Image", b"<image"))


@pytest.mark.parametrize("agents", [32, 40])
@pytest.mark.slow
def test_a_plot_of_many_agents_stays_small(agents, tmp_path):
    cardzoo.evaluate("six", ["random"] * agents, deals=1).write_plot(tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.width * picture.height < 8_000_000


@pytest.mark.slow
def test_windows_gets_commands_for_its_shell_and_no_more_workers_than_it_allows(monkeypatch, tmp_path):
    (bot := tmp_path / "R&D bot.py").write_text("def bot(view, legal_actions): return legal_actions[0]")
    found = cardzoo.evaluate("six", [f"{bot}:bot", "random"], deals=1)
    LocalWorkers(2).shutdown()  # what this imports must see the true platform
    with monkeypatch.context() as on_windows, pytest.warns(UserWarning, match="allows 61 workers, not 64"):
        on_windows.setattr("sys.platform", "win32")
        command = found.plan.command(1)
        LocalWorkers(64).shutdown()
    assert command.startswith(f'cardzoo evaluate six "{bot}:bot" random-v0 --deals 1')


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"deals": 0}, "deals must be a whole number from 1 to 10,000,000"),
        ({"deals": 2.5}, "deals must be a whole number"),
        ({"deals": 10**7, "agents": ["random"] * 4}, "limit for a tournament"),
        ({"deals": 10**7, "record": True}, "limit for a record"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"progress": True}, "progress must be a function"),
        ({"resume": "perhaps"}, "resume must be true or false"),
        ({"agents": ["random"], "against": ["random"]}, "against names the only agent"),
        ({"agents": []}, "1 to 256 agents"),
        ({"agents": ["random", 7]}, "a name, a path, a function"),
        ({"agents": ["heurstic"]}, "Did you mean 'heuristic'"),
        ({"playrs": 3}, "Did you mean 'players'"),
        ({"table": True, "players": 3}, "takes 3 agents, not 2"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.evaluate("six", **{"agents": ["random", "greedy"]} | arguments)


def test_numpy_has_one_thread_while_agents_play():
    from threadpoolctl import threadpool_info, threadpool_limits

    def fewest_threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    def probe(observations, action_masks):
        if not seen:
            seen.append(fewest_threads())
        return action_masks.argmax(axis=1)

    seen = []
    with threadpool_limits(2, user_api="blas"):
        before = fewest_threads()
        cardzoo.evaluate("six", [probe, "greedy"], deals=1)
        assert (seen[0], fewest_threads()) == (1, before)


def test_the_order_of_the_agents_changes_no_rating():
    names = ["random", "greedy", "heuristic"]
    assert cardzoo.evaluate("six", names, 20).ranking == cardzoo.evaluate("six", names[::-1], 20).ranking


def test_a_misspelt_argument_is_not_only_taken_for_a_rule():
    with pytest.raises(cardzoo.CardzooError, match="Did you mean 'deals'"):
        cardzoo.evaluate("six", "random", deal=3)
