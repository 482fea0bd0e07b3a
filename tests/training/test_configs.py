"""Configs as people damage them."""

import datetime
import tomllib
from pathlib import Path

import pytest
import tomli_w
from damage import NUMBERS, OTHERS, damaged_files

import cardzoo
from cardzoo.registry import find_game
from cardzoo.training.runs.config import resolve_config

STORED = tomllib.loads((Path(__file__).parents[1] / "fixtures/runs/selfplay/config.toml").read_text())


def resolved(path, content):
    """What `cardzoo.train` would store as the run's config, without the seconds that training takes."""
    path.write_bytes(content)
    return tomli_w.dumps(resolve_config(find_game("six"), None, path, {}).to_dict()).encode()


@pytest.mark.parametrize("count", ["1e6", "1_000_000", "1000000.0", '"1_000_000"', '" 1E6"'])
def test_a_count_may_be_written_as_people_do(count, tmp_path):
    path = tmp_path / "mes réglages (2).TOML"
    typed = f'# café\n\nSteps = {count}\ntrunk = ["1_024", 1e2]'.encode()
    assert resolved(path, typed) == resolved(path, b"steps = 1000000\ntrunk = [1024, 100]")


@pytest.mark.slow
def test_a_damaged_config_is_refused_or_gives_a_run_that_can_be_repeated(tmp_path):
    path, accepted = tmp_path / "damaged.toml", 0
    values = [*NUMBERS, *(each for each in OTHERS if each is not None), datetime.date(2020, 1, 2)]
    for content in damaged_files(STORED, tomli_w.dumps, 400, values):
        try:
            config = resolved(path, content)
        except cardzoo.CardzooError:
            continue
        accepted += 1
        assert resolved(path, config) == config
    assert 40 < accepted < 360


@pytest.mark.parametrize(
    "text", ['format = "1"', 'game = "cardzoo/six-v0"', 'device = "CPU"', 'algo = "Maskable PPO"']
)
def test_a_default_may_be_spelled_out_as_people_do(text, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    assert resolve_config(find_game("Cardzoo/Six-V0"), None, tmp_path / "a.toml", {}) == resolve_config(
        find_game("six"), None, None, {}
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [("algo = false", "unknown algo False"), ("[rules]\nplayers = 3\nPlayers = 4", "twice")],
)
def test_no_setting_is_silently_dropped(text, cause, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(cardzoo.CardzooError, match=cause):
        resolve_config(find_game("six"), None, tmp_path / "a.toml", {})
