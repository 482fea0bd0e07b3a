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
        ("recurrent", "torch:", "actions-weights-v3.json"),
    ],
)
@pytest.mark.slow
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


def test_a_grid_network_plays_as_it_did():
    agent, batch, actions = (
        cardzoo.make_agent(FIXTURES / "runs/grid"),
        cardzoo.make_batch("spite_and_malice", 1, 0),
        [],
    )
    for _ in range(24):
        actions += agent.act_batch(batch).tolist()
        batch.step(actions[-1:])
    assert actions == json.loads((FIXTURES / "runs/actions-weights-v3.json").read_text())["grid"]


def test_the_manual_names_the_checkpoints_format():
    from cardzoo.training.runs.folder import CHECKPOINT_FORMAT

    manual = (FIXTURES.parents[1] / "docs" / "formats.md").read_text()
    assert f"| Resume checkpoint | 1 to {CHECKPOINT_FORMAT} |" in manual


@pytest.mark.slow
def test_a_study_that_knows_only_its_opponents_file_is_reused_and_compared_by_that(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(shutil.copytree(FIXTURES / "study-against-bot", tmp_path / "copy"))
    run, stored = Path("selfplay/seed-0"), json.loads(Path("study.json").read_text())
    selected = (run / "best.safetensors").read_bytes()
    assert selected != (run / "latest.safetensors").read_bytes()

    def again():
        return cardzoo.study("six", stored["configs"], [0], deals=2, out=".").to_dict()

    Path("bot.py").write_text(Path("bot.py").read_text() + "# changed")
    with pytest.raises(cardzoo.CardzooError, match=r"bot\.py:first has changed"):
        again()
    Path("bot.py").write_bytes((FIXTURES / "study-against-bot" / "bot.py").read_bytes())
    with monkeypatch.context() as patch:
        patch.delattr("cardzoo.training.studies.runs.duel")
        assert all(again()[part] == stored[part] for part in ("results", "selected", "failures"))
    cardzoo.train("six", out=run, resume=True)
    assert (run / "best.safetensors").read_bytes() == selected
