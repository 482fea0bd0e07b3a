"""Plays episodes in many styles, and checks what must hold at every step."""

import functools
from collections.abc import Iterator

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import Baseline, has_heuristics
from cardzoo.contracts.failure import ContractError, broken
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import OBSERVATIONS, Game
from cardzoo.envs.core.table import MAX_LEGAL, NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.limits import MAX_HISTORY

# The share of a bot's moves, by episode. Good play reaches positions that random play never does.
SKILLS = np.array([0.0, 0.5, 0.95])
ROUNDING = 1e-5
# A long episode is looked at after each of its first moves, and then once in so many turns.
FIRST_MOVES, TURNS_BETWEEN_LOOKS = 250, 25


def bots_of(game: Game) -> list[Agent]:
    return [Baseline("greedy"), Baseline("heuristic")] if has_heuristics(game) else []


def observations_of(game: Game) -> list[str]:
    """The kinds of observation that differ."""
    return list({game.observer(kind): kind for kind in OBSERVATIONS}.values())


def steps(games: Engine, rng: np.random.Generator) -> Iterator[Array]:
    """Plays each game to its end, and yields the rows that have just been dealt or have moved."""
    rows, bots, tables = games.rows, bots_of(games.spec.game), games.tables
    skills = SKILLS[rows % len(SKILLS)] * bool(bots)
    moves = 0
    while len(rows):
        _check_legal_actions(games, rows)
        yield rows
        rows = rows[tables["to_play"][rows] != NOBODY]
        actions = tables["legal"][rows, rng.integers(tables["num_legal"][rows])].astype(np.int64)
        for number, bot in enumerate(bots):
            is_its_move = (rng.random(len(rows)) < skills[rows]) & (rows % len(bots) == number)
            actions[is_its_move] = _bots_actions(bot, games, rows[is_its_move], rng)
        games.step(rows, actions)
        if (moves := moves + 1) > FIRST_MOVES:
            Baseline("random").play_out(games, np.full(len(games.rows), TURNS_BETWEEN_LOOKS))


def check_stalling(games: Engine) -> None:
    """Deals end even if the players always take their first legal action, or always their last."""
    rows, tables = games.rows, games.tables
    while len(rows := rows[(tables["to_play"][rows] != NOBODY) & (tables["deals_done"][rows] == 0)]):
        _check_legal_actions(games, rows)
        places = (tables["num_legal"][rows] - 1) * (rows % 2)
        games.step(rows, tables["legal"][rows, places].astype(np.int64))


def _bots_actions(bot: Agent, games: Engine, rows: Array, rng: np.random.Generator) -> Array:
    actions = bot.choose(games, rows, rng.integers(MAX_KEY, size=len(rows)))
    if games.count_illegal(rows, actions):
        for row, action in zip(rows, actions, strict=True):
            if action not in games.legal_actions(row):
                raise broken("legal actions", f"{bot.name} chooses the illegal action {action}", games, row)
    return actions


def _check_legal_actions(games: Engine, rows: Array) -> None:
    """It comes before all else, since a mask is written without a check of its indices."""
    spec, tables = games.spec, games.tables[rows]
    to_play, counts, last = tables["to_play"], tables["num_legal"], spec.game.rules.NUM_ACTIONS - 1
    legal = tables["legal"][:, : counts.max()]
    is_listed = np.arange(legal.shape[1]) < counts[:, None]
    is_outside, is_repeated = (legal < 0) | (legal > last), legal[:, 1:] <= legal[:, :-1]
    live, most = to_play != NOBODY, spec.game.rules.max_deals(spec.options)
    for contract, cause, is_broken in (
        ("legal actions", "`to_play` is not a seat", live & ((to_play < 0) | (to_play >= spec.players))),
        ("legal actions", "the player to move has none", live & (counts == 0)),
        ("legal actions", f"there are more than {MAX_LEGAL}", counts > MAX_LEGAL),
        ("legal actions", f"one is outside 0 to {last}", (is_listed & is_outside).any(axis=1)),
        ("legal actions", "one is listed twice", (is_listed[:, 1:] & is_repeated).any(axis=1)),
        ("ending", f"a deal has not ended after {MAX_HISTORY:,} moves", tables["actions"] >= MAX_HISTORY),
        ("ending", f"a match outlasts `max_deals`, {most}", live & (tables["deals_done"] >= most)),
    ):
        if is_broken.any():
            raise broken(contract, cause, games, rows[is_broken.argmax()])


def out_of_bounds(games: Engine, rows: Array, seats: Array) -> ContractError | None:
    """The first number that is outside its declared bounds, in what those seats or the movers are given."""
    game = games.spec.game
    arrays = [
        (game.state_layout(kind), games.state(rows, kind, seats), rows) for kind in observations_of(game)
    ]
    by_action = rows.repeat(games.tables["num_legal"][rows])
    arrays.append((game.action_feature_layout, games.action_features(rows), by_action))
    for layout, array, rows_of in arrays:
        low, high = _bounds(layout)
        if not (is_inside := (low <= array) & (array <= high)).all():
            line, column = np.argwhere(~is_inside)[0]
            field = next(each for each in layout.fields if each.start <= column < each.stop)
            cause = f"`{field.name}` holds {array[line, column]:g}, outside {field.low:g} to {field.high:g}"
            return broken("bounds", cause, games, rows_of[line])
    return None


def wrong_payment(games: Engine, rows: Array) -> ContractError | None:
    """The same for the rewards of the last move, and the margins of the last deal."""
    spec, rewards = games.spec, games.collect_rewards()[rows]
    points = games.tables["points"][rows, : spec.players].astype(np.float64)
    sides = np.arange(spec.players) % (2 if spec.teams else spec.players)
    opposes = sides[:, None] != sides
    margins = np.abs(points - points @ opposes / opposes.sum(axis=0)).max(axis=1)
    most = spec.game.rules.MAX_MARGIN
    if (too_high := (margins > most) & (games.tables["deals_done"][rows] > 0)).any():
        cause = f"a deal's margin is {margins[too_high][0]:g} points, and MAX_MARGIN is {most}"
        return broken("bounds", cause, games, rows[too_high][0])
    if not (is_zero_sum := np.abs(rewards.sum(axis=1)) <= ROUNDING * (1 + np.abs(rewards).sum(axis=1))).all():
        cause = f"the dense rewards {rewards[~is_zero_sum][0].tolist()} do not add up to 0"
        return broken("rewards", cause, games, rows[~is_zero_sum][0])
    return None


@functools.cache
def _bounds(layout: Layout) -> tuple[Array, Array]:
    low, high = layout.bounds()
    return low - ROUNDING, high + ROUNDING
