"""Past a limit of docs/limits.md the refusal names it, and comes before memory is taken."""

import shlex
import tracemalloc
from pathlib import Path

import gymnasium
import pytest
from click.testing import CliRunner

import cardzoo
from cardzoo.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")

READ_POSITION, READ_RECORD, READ_CONFIG = "advise six file", "replay file", "train six --config file"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(command):
    if command.startswith("train"):
        pytest.importorskip("torch")
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code != 0
    return result.stderr


@pytest.mark.parametrize(
    ("command", "name", "limit"),
    [
        (READ_POSITION, "file", 1_000_000),
        (READ_CONFIG, "file", 1_000_000),
        (READ_RECORD, "file", 10_000_000),
        ("evaluate six file.py:bot", "file.py", 50_000_000),
    ],
)
def test_a_huge_file_is_not_read_to_its_end(command, name, limit):
    refusal(command)  # leaves the imports out of the count
    with Path(name).open("wb") as file:
        file.truncate(5 * limit)
    tracemalloc.start()
    try:
        assert f"limit of {limit:,} bytes" in refusal(command)
        assert tracemalloc.get_traced_memory()[1] < 3 * limit
    finally:
        tracemalloc.stop()
    assert f"{limit:,} bytes" in PAGE


@pytest.mark.parametrize("depth", [33, 900, 100_000])
def test_deep_nesting_is_refused(depth):
    lists = "[" * depth + "]" * depth
    for command, text in (
        (READ_POSITION, lists),
        (READ_RECORD, lists),
        (READ_CONFIG, f"trunk = {lists}"),
        (READ_CONFIG, "a" + ".a" * depth + " = 1"),
    ):
        Path("file").write_text(text)
        assert "nested deeper than the limit of 32 levels" in refusal(command)


def test_dots_in_a_comment_or_a_value_are_no_nesting():
    Path("file").write_text(f'# {"." * 80}\ngame = "{"." * 80}"')
    assert "is for the game" in refusal(READ_CONFIG)


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("evaluate six random --deals 1e12", "10,000,000"),
        ("evaluate six random --deals 1e7", "50,000,000"),
        ("evaluate six random --deals 1e6 --record out", "2,000,000"),
        ("evaluate six search:1e12", "10,000,000"),
        ("evaluate six random --workers 1e6", "256"),
        ("evaluate six" + " random" * 257, "256"),
        ("train six --set num_envs=1e9", "65,536"),
        ("train six --set num_envs=1e4 --set rollout_steps=1e4", "4,194,304"),
        ("train six --seeds 0-1000000000000", "1,000"),
    ],
)
def test_a_command_refuses_too_much_work(command, limit):
    assert f" {limit}" in refusal(command)
    assert f"| {limit} |" in PAGE
    assert not list(Path().iterdir())


def test_no_batch_takes_too_many_games():
    for make, name in ((cardzoo.make_batch, "six"), (gymnasium.make_vec, "cardzoo/Six-v0")):
        with pytest.raises(cardzoo.CardzooError, match="num_envs must be a whole number from 1 to 1,048,576"):
            make(name, num_envs=10**12)
    assert "| 1,048,576 |" in PAGE
