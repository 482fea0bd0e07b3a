"""`cardzoo evaluate` and `cardzoo advise`, as people type them."""

import csv
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import every_game, legal, started

import cardzoo
from cardzoo.cli import main

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"

# Says on standard error when 50 deals, with two rotations each, are behind it. It writes once:
# unbuffered, `print` writes the newline apart, and two workers' lines can run together.
TALKATIVE_BOT = r"""
import os
episodes = 0

def bot(view, legal_actions):
    global episodes
    if not any(view["face_up"][view["to_play"]]) and (episodes := episodes + 1) == 100:
        os.write(2, b"under way\n")
    return legal_actions[0]
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def script(arguments, **more):
    command = [sys.executable, ROOT / "evaluate.py", *shlex.split(arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **more)


def read(name):
    return json.loads(Path(name).read_text()) | {"seconds_a_decision": None}


@pytest.mark.slow
def test_the_example_bot_is_benchmarked_by_the_command_in_its_docstring(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    command = (ROOT / "examples" / "six_bot.py").read_text().split('"""')[1].partition(": cardzoo ")[2]
    result = run(f"{command} --deals 100 --json '{tmp_path / 'out.json'}'")
    rows = read(tmp_path / "out.json")["results"]
    assert [row["opponent"] for row in rows[:3]] == ["random", "greedy", "heuristic"]
    assert rows[0]["points_ci"][0] > 15
    assert f"{rows[0]['points']:+.2f}" in result.stdout
    assert "Time a decision" in result.stderr
    assert "Time a decision" not in result.stdout


@pytest.mark.parametrize(
    "agents", ["greedy-v0 random-v0 --players 3", "--table 'greedy-v0, random-v0,random-v0'"]
)
@pytest.mark.slow
def test_the_stored_command_repeats_the_results(agents):
    files = "--json a.json --csv a.csv --plot a.PNG --record a.jsonl"
    first = run(f"evaluate SIX {agents} --match --rule Target=30 --deals 1e1 --seed 4 {files}")
    stored = read("a.json")
    again = run(stored["command"].removeprefix("cardzoo") + " --json b.json")
    assert (first.exit_code, first.stdout, stored) == (0, again.stdout, read("b.json"))
    assert stored["options"] == {"players": 3, "match": True, "target": 30, "variant": "six"}
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    in_records = [total for episode in cardzoo.read_records("a.jsonl") for total in episode.totals]
    assert sorted(int(row["points"]) for row in rows) == sorted(in_records)


def test_a_text_agents_flags_take_effect_and_are_in_the_stored_command():
    Path("bot.py").write_text("import asyncio\nasync def ask(prompt): await asyncio.sleep(60)")
    flags = "--retries 1 --timeout 0.001 --json a.json --latex a.tex"
    run("evaluate six text:bot.py:ask greedy-v0 --deals 1 " + flags)
    stored = read("a.json")
    counts = stored["answers"]["text:bot.py:ask"]
    assert counts["calls"] == counts["timeouts"] == 2 * counts["random_moves"] > 0
    assert "text:bot.py:ask & {calls} & 0 & {timeouts}".format(**counts) in Path("a.tex").read_text()
    run(stored["command"].removeprefix("cardzoo") + " --json b.json")
    assert read("b.json") == stored


def test_results_keep_the_keys_and_figures_of_the_first_format():
    old = read(FIXTURES / "results-v1.json")
    run(old["command"].removeprefix("cardzoo") + " --json new.json --csv new.csv")
    new = read("new.json")
    assert old.keys() <= new.keys()
    for key, value in old["results"][0].items():
        assert new["results"][0][key] == pytest.approx(value)
    tables = (
        csv.DictReader(Path(name).read_text().splitlines())
        for name in (FIXTURES / "results-v1.csv", "new.csv")
    )
    assert all(old_row.items() <= new_row.items() for old_row, new_row in zip(*tables, strict=True))


@pytest.mark.slow
def test_the_suite_plays_every_table_against_the_versioned_baselines():
    result = run("evaluate six random --suite --json suite.json --plot suite.svg")
    found = read("suite.json")
    assert (found["suite"], found["partial"]) == ("suite-v1", False)
    assert [(row["options"]["players"], row["opponent"]) for row in found["results"]] == [
        (players, f"{name}-v0") for players in (2, 3, 4, 5) for name in ("random", "greedy", "heuristic")
    ]
    alone = cardzoo.evaluate("six", ["random", "greedy"], deals=2000, seed=1).results[0]
    assert found["results"][1]["points"] == alone.points
    assert f"{alone.points:+.2f}" in result.stdout
    old = read(FIXTURES / "suite-results-v1.json")
    assert old.keys() <= found.keys()
    for old_row, row in zip(old["results"], found["results"], strict=True):
        assert old_row.keys() <= row.keys()
        assert row["points"] == pytest.approx(old_row["points"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sixx random", "Did you mean 'six'"),
        ("six", "at least one agent"),
        ("six random --players 6", "from 2 to 5"),
        ("six random --players 3 --rule players=2", "given twice"),
        ("six random --rule golf", "key=value"),
        ("six random --rule varient=golf", "Did you mean 'variant'"),
        ("six random --rule deals=3", "unknown option 'deals'"),
        ("six random --deals 0", "from 1 to 10,000,000"),
        ("six random --deals nan", "whole number"),
        ("six random --seed -1", "from 0 to"),
        ("six random --table random,greedy", "--table names all the agents"),
        ("six --table random,greedy --players 3", "takes 3 agents"),
        ("six --table 'random;greedy'", "with commas between them, as in greedy,random: found 'random;"),
        ("six --table random,,greedy", "an agent for each seat"),
        ("six --table 'bot.py:bot(1,random'", "a bracket is not closed"),
        ("""six --table "random,bot.py:bot('),', [1, 2])" --players 3""", "takes 3 agents, not 2"),
        ("""six --table "it's.py:bot,it's.py:bot" --players 3""", "takes 3 agents, not 2"),
        ("six random --resume", "name the checkpoint"),
        ("six random --suite --deals 5", "leave out deals"),
        ("six random greedy --suite", "one agent"),
        ("six random --timeout 5", "these are built in"),
        ("six random --retries 5", "only a text agent"),
        ("six bot.py --timeout 0", "timeout must be a number above 0"),
        ("six bot.py --timeout nan", "timeout must be"),
        ("six random --on-error ignore", "'stop', 'disqualify'"),
        ("six heurstic greedy random --on-error disqualify", "Did you mean 'heuristic'"),
        ("six --table random,greedy --on-error disqualify", "needs all its agents"),
        ("six --table random,greedy --until-decided", "a mixed table has none"),
        ("six --table random,greedy --against expert", "leave out against"),
        ("six random --judge greedy --match", "does not cancel in a match"),
        ("six random --judge search", "cannot play a search's rollouts"),
        ("six random --worlds 8", "name the judge too"),
        ("six random --judge greedy --worlds 1e6", "from 1 to 100,000"),
        ("six random --suite --judge greedy --until-decided", "leave out until-decided, judge"),
        ("six a=random a=greedy", "two agents have the label 'a'"),
        ("six =random", "LABEL=AGENT"),
        ("six . --csv bot.py", "would overwrite"),
        ("six random --judge mine=bot.py:bot --csv bot.py", "would overwrite"),
        ("six random --checkpoint kept.json", "the same file"),
        ("six random --checkpoint bot.py", "not a checkpoint"),
        ("six random --csv missing/out.csv", "cannot write"),
        ("six random --csv .", "cannot write"),
        ("six random --csv ./kept.json", "the same file"),
        ("six random --plot out.txt", ".png"),
        ("six bot.py:bot --csv bot.py", "would overwrite"),
        ("six policy:bot.py:bot --csv bot.py", "would overwrite"),
    ],
)
def test_bad_input_is_refused_before_any_play_and_touches_no_file(arguments, message):
    files = {"kept.json": "earlier results", "bot.py": "def bot(view, legal_actions): 1 / 0"}
    for name, text in files.items():
        Path(name).write_text(text)
    result = run(f"evaluate {arguments} --json kept.json --record new.jsonl")
    assert result.exit_code != 0
    assert message in result.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_ctrl_c_reports_whole_blocks_and_leaves_no_process(workers):
    Path("bot.py").write_text(TALKATIVE_BOT)
    with script(
        f"six bot.py:bot random-v0 --deals 1e6 --workers {workers} --json out.json",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # Once every worker is under way, the first block is finished.
        for _ in range(workers):
            assert any("under way" in line for line in process.stderr)
        os.killpg(process.pid, signal.SIGINT)
        # The pipes close only when every worker has ended too.
        out, errors = process.communicate(timeout=60)
    found = read("out.json")
    assert (process.returncode, found["partial"]) == (130, True)
    assert "PARTIAL" in out
    assert "Traceback" not in errors
    run(found["command"].removeprefix("cardzoo") + " --json again.json")
    assert read("again.json")["results"] == found["results"]


@pytest.mark.slow
def test_a_closed_pipe_costs_no_file_and_shows_no_traceback():
    with script("six random random --deals 5 --json out.json") as process:
        process.stdout.close()
        assert "Traceback" not in process.stderr.read()
    assert read("out.json")["deals"] == 5


@pytest.mark.slow
def test_help_needs_no_heavy_library():
    heavy = "{'numba', 'scipy', 'torch', 'matplotlib'}"
    code = f"import sys, cardzoo.cli; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@every_game
def test_advice_on_a_view_is_the_agents_move_in_the_real_game(game):
    env, agent = started(game), cardzoo.make_agent("heuristic")
    for _ in range(2):
        env.step(agent.act(env))
    Path("view.json").write_bytes(json.dumps(env.view(env.agent_selection)).encode("utf-8-sig"))
    action = agent.act(env)
    assert (
        f"action {action}: {env.action_name(action)}"
        in run(f"advise {game} view.json --agent heuristic").stdout
    )


def test_search_advises_with_an_estimate_for_each_move():
    position = json.loads((ROOT / "examples" / "six_position.json").read_text())
    env = cardzoo.make_env("six")
    env.reset(options={"position": position})
    lines = run(f"advise six '{ROOT / 'examples' / 'six_position.json'}'").stdout.splitlines()
    assert "should play action 3" in lines[0]  # the queen pairs with the one above that slot
    estimates = [float(line.split()[-2]) for line in lines[4:]]
    assert len(estimates) == len(legal(env))
    assert estimates == sorted(estimates, reverse=True)


def test_advice_is_refused_where_it_would_be_a_guess():
    env = started("la_malilla")
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    for text, message in (
        (json.dumps(env.view(waiting)), "a card that it can see is null, in: hands"),
        (json.dumps(started("la_malilla", players=3).position()), "--players"),
        ("{'to_play': 0}", "not valid JSON"),
        ("[]", "bad position"),
    ):
        Path("position.json").write_text(text)
        result = run("advise la_malilla position.json --agent random")
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr
