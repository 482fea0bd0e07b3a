"""Text, pictures and animations, and the description of each table that they are drawn from."""

import copy
import io
import pickle
import subprocess
import sys
from pathlib import Path

import click
import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence
from support import RULE_SETS, at, is_over, legal, moments, play, started, with_hidden_cards_exchanged

import cardzoo
from cardzoo.cli import main
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import BUTTON, EMPTY
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.picture import FELT, as_picture
from cardzoo.registry import find_game

FIXTURE = Path(__file__).parents[2] / "fixtures" / "record-v1.jsonl"
SHAPE = (640, 960, 3)
DRAWN = [(game, options) for game, options in RULE_SETS if game in cardzoo.GAMES]
every_drawn_table = pytest.mark.parametrize(("game", "options"), DRAWN, ids=str)


def drawn(env, mode, show_all_cards=False):
    env.render_mode, env.show_all_cards = mode, show_all_cards
    return env.render()


def text(env, show_all_cards=False):
    return click.unstyle(drawn(env, "ansi", show_all_cards))


def replay(*arguments):
    return CliRunner().invoke(main, ["replay", *map(str, arguments)], catch_exceptions=False)


@every_drawn_table
@pytest.mark.slow
def test_drawing_shows_no_hidden_card_unless_asked(game, options):
    differs = False
    for env in moments(game, options, episodes=1, each=2):
        twin = with_hidden_cards_exchanged(env, env.agent_selection)
        env.reset(options={"position": env.position()})  # as the twin, it forgets its last move
        assert drawn(env, "ansi") == drawn(twin, "ansi")
        assert max(map(len, text(env).splitlines()[:-1])) <= 80
        picture = drawn(env, "rgb_array")
        assert (picture.shape, picture.dtype) == (SHAPE, np.uint8)
        assert np.array_equal(picture, drawn(twin, "rgb_array"))
        differs |= text(env, True) != text(twin, True)
    assert differs


@every_drawn_table
def test_every_legal_action_has_its_own_clicks_and_words_and_every_other_card_a_reason(game, options):
    spec = Spec.of(find_game(game), options)
    for env in moments(game, options, episodes=2, each=15):
        view, actions = env.view(env.agent_selection), legal(env)
        zoning, clicks = (
            spec.game.zones.lay_out(view, actions, spec),
            spec.game.zones.clicks(view, actions, spec),
        )
        groups = [*zoning.centre, *(area.zones for area in zoning.seats)]
        keys = [spot.key for group in groups for zone in group for spot in zone.spots if spot.key]
        ways = [way for action in actions for way in clicks[action]]
        assert all(clicks[action] for action in actions)
        assert all(key.startswith(BUTTON) or keys.count(key) == 1 for way in ways for key in way)
        assert all(sum(other[: len(way)] == way for other in ways) == 1 for way in ways)
        guide, own_zones = spec.game.zones.guide(view, actions, spec), zoning.seats[view["to_play"]].zones
        assert len(set(guide.moves.values())) == len(actions) or game == "krambambuli"  # rows can be alike
        own_keys = {spot.key or spot.under for zone in own_zones for spot in zone.spots if spot.face != EMPTY}
        assert own_keys <= {way[0] for way in ways} | set(guide.reasons)


def test_a_click_on_a_row_end_means_that_end():
    rows = [{"owner": 1, "cards": cards} for cards in (["6H", "6S"], ["2H", "6H"])]
    position = {"to_play": 0, "dealer": 1, "hands": [["2C"], ["3C"]], "rows": rows, "new_row": []}
    env = at("krambambuli", position | {"held": "9H"})
    spec = Spec.of(find_game("krambambuli"), {})
    clicks = spec.game.zones.clicks(env.view("player_0"), legal(env), spec)
    (action,) = (action for action, ways in clicks.items() if ways == [("end:1:1",)])
    env.step(action)
    assert env.position()["rows"][1] == {"owner": 0, "cards": ["2H", "6H", "9H"]}


def test_text_has_suits_colour_counts_the_turn_the_last_move_and_the_score():
    grids = [["TH", "2C", "3C", "4C", "5C", "6C"], ["KS", "2D", "3D", "4D", "5D", "6D"]]
    position = {
        "to_play": 0,
        "dealer": 1,
        "totals": [7, 31],
        "grids": grids,
        "discards": ["9S"],
        "held": None,
    }
    env = at("six", position | {"face_up": [[True, True] + [False] * 4] * 2})
    assert "Last move" not in text(env)
    env.step(7)
    for part in ("K♠", "Stock (41)", "▶ Seat 0", "score 31 · dealer", "Last move: Seat 0: take the discard"):
        assert part in text(env)
    assert click.style("10♥", "red", "bright_white") in drawn(env, "ansi")
    assert "6♦" not in text(env)
    assert "6♦" in text(env, show_all_cards=True)
    env.reset()
    assert "Last move" not in text(env)


def test_one_seat_envs_draw_the_bots_last_move():
    env = gymnasium.make("cardzoo/LaMalilla-v0", render_mode="ansi", show_all_cards=True)
    _, info = env.reset(seed=0)
    _, _, _, _, info = env.step(np.flatnonzero(info["action_mask"])[0])
    assert "Last move: Seat" in env.render()
    assert "▒" not in env.render()
    envs = gymnasium.make_vec("cardzoo/Six-v0", num_envs=2, render_mode="rgb_array")
    envs.reset(seed=0)
    assert [picture.shape for picture in envs.render()] == [SHAPE] * 2


def test_human_mode_prints_after_each_reset_and_step(capsys):
    env = started("six", render_mode="human")
    steps = sum(1 for _ in play(env))
    assert capsys.readouterr().out.count("Stock") == 1 + steps
    seat = gymnasium.make("cardzoo/Six-v0", render_mode="human")
    seat.step(np.flatnonzero(seat.reset(seed=0)[1]["action_mask"])[0])
    assert seat.render() is None
    assert capsys.readouterr().out.count("Stock") == 3


def test_a_notebook_gets_a_picture_once_there_is_a_game():
    for env in (cardzoo.make_env("six"), gymnasium.make("cardzoo/Six-v0")):
        assert env._repr_png_() is None
        env.reset(seed=0)
        assert Image.open(io.BytesIO(env._repr_png_())).size == (960, 640)


def test_copies_draw_the_same():
    env = started("six", render_mode="ansi", show_all_cards=True)
    env.step(0)
    assert copy.deepcopy(env).render() == pickle.loads(pickle.dumps(env)).render() == env.render()


def test_a_game_without_zones_is_printed_plainly():
    env = started("highest_card")
    assert f"dealer: {env.position()['dealer']}" in text(env)
    assert drawn(env, "rgb_array").shape == SHAPE


@pytest.mark.slow
def test_playing_imports_no_drawing():
    code = "import sys, cardzoo; cardzoo.make_env('six'); sys.exit('cardzoo.envs.render' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_fullest_table_fits_the_picture():
    ranks = "A23456789TJQK"
    pairs = [[rank + one, rank + other] for rank in ranks for one, other in ("CD", "HS", "CD", "HS")]
    rows = [{"owner": index % 2, "cards": cards} for index, cards in enumerate(pairs[:45])]
    position = {"to_play": 0, "dealer": 1, "hands": [[None] * 7] * 2, "rows": rows}
    picture = drawn(at("krambambuli", position | {"held": None, "new_row": []}), "rgb_array")
    felt = np.array(Image.new("RGB", (1, 1), FELT))
    for margin in (picture[31:35], picture[-35:-31], picture[35:-35, :5], picture[35:-35, -5:]):
        assert (margin == felt).all()


@pytest.mark.parametrize("game", cardzoo.GAMES)
@pytest.mark.slow
def test_each_deal_of_a_match_ends_with_its_count(game):
    short = {"six": {"target": 40}, "krambambuli": {"target": 20}}.get(game, {})
    env, bot, actions, points = started(game, match=True, **short), cardzoo.make_agent("greedy"), [], []
    while not is_over(env):
        actions.append(bot.act(env))
        env.step(actions[-1])
        if env.position()["deals_done"] > len(points):
            points.append(env.position()["last_points"])
    course = Course(Spec.of(find_game(game), env.rule_options), 0, 0, seat=0, names=())
    counts = [scene.count for scene, action in course.scenes(actions) if action is None]
    assert len(points) > 1
    assert [[int(line.split()[-2]) for line in count] for count in counts] == points


@pytest.mark.slow
def test_replay_saves_a_gif_with_a_frame_for_each_step(tmp_path):
    episode, path = cardzoo.read_records(FIXTURE)[1], tmp_path / "deal.gif"
    assert replay(FIXTURE, "--number", 2, "--gif", path).exit_code == 0
    frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(Image.open(path))]
    assert len(frames) == len(episode.actions) + 1
    course = Course(episode.spec, episode.seed, episode.episode, None, episode.agents)
    course.go_to(episode.actions)
    assert np.abs(frames[-1] - np.array(as_picture(course.scene()))).max() < 80


def test_a_gif_never_overwrites_its_record(tmp_path):
    record = tmp_path / "deal.jsonl"
    record.write_bytes(FIXTURE.read_bytes())
    assert "would overwrite" in replay(record, "--gif", record).stderr
    assert record.read_bytes() == FIXTURE.read_bytes()
    assert "cannot write" in replay(record, "--gif", tmp_path / "no" / "deal.gif").stderr
