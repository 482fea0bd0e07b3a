"""What an earlier release stored still opens. The fixtures are never written again."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support import started

import cardzoo

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("game", cardzoo.GAMES)
def test_a_position_opens_whole(game):
    stored = json.loads((FIXTURES / "positions" / f"{game}.json").read_text())
    env = started(game, match=True)
    env.reset(options={"position": stored})
    assert stored.items() <= env.position().items()


def test_a_position_keeps_its_history():
    stored = json.loads((FIXTURES / "positions" / "six-history.json").read_text())
    env = started("six")
    env.reset(options={"position": stored})
    assert stored.items() <= env.position().items()
    assert len(env.history("player_0")) == len(stored["history"])


@pytest.mark.parametrize(
    ("algo", "prefix", "played"),
    [
        ("maskable-ppo", "", "actions.json"),
        ("selfplay", "", "actions.json"),
        ("raw", "", "actions-weights-v2.json"),
        ("own-model", "torch:", "actions-weights-v2.json"),
    ],
)
def test_a_run_plays_as_it_did_and_resumes(algo, prefix, played, tmp_path):
    folder = shutil.copytree(FIXTURES / "runs" / algo, tmp_path / "run")
    agent, actions = cardzoo.make_agent(f"{prefix}{folder}"), []
    batch = cardzoo.make_batch("six", 1, seed=0, history=agent.history)
    for _ in range(24):
        actions += agent.act_batch(batch).tolist()
        batch.step(actions[-1:])
    assert actions == json.loads((FIXTURES / "runs" / played).read_text())[algo]

    pytest.importorskip("torch")
    run = cardzoo.train("six", out=folder, resume=True, steps=64, progress=False)
    assert [row["steps"] for row in run.metrics] == [0, 32, 64]
    for name, names_in in (
        ("metrics.csv", lambda file: next(csv.reader(file))),
        ("versions.json", json.load),
    ):
        with (FIXTURES / "runs" / algo / name).open() as old, (folder / name).open() as new:
            assert set(names_in(old)) <= set(names_in(new))
