"""Exact exploitability. The agent is asked in every state, and OpenSpiel finds the best response."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

from cardzoo.agents.base import Agent, draw
from cardzoo.agents.sampling import Sampled
from cardzoo.envs.adapters.listed_deals import dealt, refuse_later_chance
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.extras import needs_extra
from cardzoo.support.limits import MAX_HISTORY

MAX_STATES = 20_000
MAX_MOVES = 100  # in a deal, since OpenSpiel's best response recurses

# The agent is asked many times in each state, to see whether it mixes its moves, and how.
FEWEST_DRAWS, DRAWS_IN_ALL, DRAWS_AT_ONCE = 32, 2**19, 2**15
UNLIKELY = 1e-10  # draws that are less likely than this disprove the agent's probabilities

INSTEAD = "For a lower bound, give --no-exact (exact=False)"

_PLACES = ("first", "second", "third", "fourth", "fifth")

Path = tuple[int, ...]  # OpenSpiel's history: the deal's number, and then the actions


@dataclass(frozen=True)
class BestResponses:
    """What a best response wins in points: as the first player to move, as the second, and so on."""

    agent: str
    wins: tuple[float, ...]
    ignored_probabilities: bool  # the agent has some, and does not play by them

    @property
    def mean(self) -> float:
        return sum(self.wins) / len(self.wins)

    def __str__(self) -> str:
        lines = [f"Points that a best response wins from {self.agent}"]
        for place, win in zip(_PLACES, self.wins, strict=False):
            lines.append(f"  moving {place + ':':<7} {win:+z.4f}")
        lines.append(f"Exact exploitability: {self.mean:z.4f}")
        if self.ignored_probabilities:
            lines.append(f"It does not mix its moves. sample:{self.agent} draws by its probabilities.")
        return "\n".join(lines)


class _Answers(NamedTuple):
    """The agent's play in some states, by state and action."""

    counts: Array
    probabilities: Array


class _Policy(dict[Path, Array]):
    """The chance of each action after each history, as OpenSpiel asks for it."""

    def action_probabilities(self, state: Any) -> dict[int, float]:
        return {action: chance for action, chance in enumerate(self[tuple(state.history())]) if chance}


class _Node:
    """An OpenSpiel state that keeps its children, since each best response walks the tree twice."""

    def __init__(self, state: Any) -> None:
        self._state = state
        self.child = functools.cache(lambda action: _Node(state.child(action)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)


def best_responses(spec: Spec, agent: Agent, seed: int) -> BestResponses:
    decisions = sum(len(paths) for _, paths in _levels(spec, spec.players - 1))
    with needs_extra("openspiel"):
        from open_spiel.python.algorithms.best_response import BestResponsePolicy

        from cardzoo.envs.adapters.openspiel import load_game
    agent.check(spec)
    game, rng = load_game(spec, history=0), np.random.default_rng(seed)
    # A slow agent takes few deals at once.
    draws = max(FEWEST_DRAWS, min(8 * agent.block_deals, DRAWS_IN_ALL // decisions))
    wins, ignored = np.zeros(spec.players), False
    for dealer in range(spec.players):  # an agent that reads its view may play each seat differently
        levels = [(paths, _ask(agent, games, draws, rng)) for games, paths in _levels(spec, dealer)]
        answers = _Answers(*map(np.concatenate, zip(*(each for _, each in levels), strict=True)))
        chances = _as_played(agent, answers)
        ignored |= not np.allclose(chances, answers.probabilities)
        policy = _Policy(zip((path for paths, _ in levels for path in paths), chances, strict=True))
        start = game.new_initial_state()
        start.dealer, root = dealer, _Node(start)
        for place in range(spec.players):
            seat = (dealer + 1 + place) % spec.players
            wins[place] += BestResponsePolicy(game, seat, policy, root).value(root)
    points = wins * spec.game.rules.REWARD_SCALE / spec.players
    return BestResponses(agent.name, tuple(points.tolist()), ignored)


def _levels(spec: Spec, dealer: int) -> Iterator[tuple[Engine, list[Path]]]:
    """Every state in which somebody moves: those after no move, after one move, and so on."""
    deals = list(spec.game.listed_deals)
    if (states := len(deals)) > MAX_STATES:
        raise _too_large(spec)
    games = dealt(spec, deals, dealer)
    paths: list[Path] = [(number,) for number in range(len(deals))]
    while paths:
        states += int(games.tables["num_legal"].sum())
        if states > MAX_STATES or len(paths[0]) > MAX_MOVES:
            raise _too_large(spec)
        yield games, paths
        parents, actions = np.nonzero(games.masks(games.rows))
        games = games.take(parents)
        games.step(games.rows, np.ascontiguousarray(actions))
        refuse_later_chance(games)
        live = np.flatnonzero(games.tables["to_play"] != NOBODY)
        games, paths = games.take(live), [(*paths[parents[row]], int(actions[row])) for row in live]


def _too_large(spec: Spec) -> CardzooError:
    """Estimates the tree's size from the branching along random deals."""
    games, rng = Engine(spec, 256, seed=0), np.random.default_rng(0)
    games.start_next(rows := games.rows)
    log_widths, log_sizes, moves = np.zeros(len(rows)), np.zeros(len(rows)), 0
    while len(rows := rows[games.tables["to_play"][rows] != NOBODY]) and moves < MAX_HISTORY:
        log_widths[rows] += np.log(games.tables["num_legal"][rows])
        log_sizes[rows] = np.logaddexp(log_sizes[rows], log_widths[rows])
        games.step(rows, draw(games.masks(rows), rng.random(len(rows))))
        moves += 1
    deals = len(spec.game.listed_deals)
    digits = (np.logaddexp.reduce(log_sizes) + math.log(deals / len(log_sizes))) / math.log(10)
    size = f"{round(10**digits, 1 - int(digits)):,.0f}" if digits < 12 else f"10^{digits:.0f}"
    return CardzooError(
        f"{spec} is too large to solve: it has {deals:,} deals and about {size} states, and a deal can "
        f"take {moves:,} moves. The limits are {MAX_STATES:,} states and {MAX_MOVES} moves. {INSTEAD}"
    )


def _ask(agent: Agent, games: Engine, draws: int, rng: np.random.Generator) -> _Answers:
    """It moves the agent's memory on, as a move would."""
    agent.check_games(games)
    rows, before = games.rows, games.take(games.rows)
    probabilities = agent.distribution(games, rows, rng.integers(MAX_KEY, size=len(rows)))
    counts = np.zeros(probabilities.shape, np.int64)
    counts[rows, agent.choose(games, rows, rng.integers(MAX_KEY, size=len(rows)))] = 1
    asked = rows.repeat(draws - 1)
    for some in np.array_split(asked, -(-len(asked) // DRAWS_AT_ONCE)):
        copies = before.take(some)
        np.add.at(counts, (some, agent.choose(copies, copies.rows, rng.integers(MAX_KEY, size=len(some)))), 1)
        if not np.allclose(agent.memory_in(copies), agent.memory_in(games)[some], atol=1e-4):
            raise CardzooError(
                f"{agent.name} keeps chance in its memory, so it has no exact figure. {INSTEAD}"
            )
    return _Answers(counts, probabilities)


def _as_played(agent: Agent, answers: _Answers) -> Array:
    """Its one move in each state, or its probabilities if it is seen to draw by them."""
    counts, stated = answers
    draws = counts.sum(axis=1, keepdims=True)
    if (counts == draws).any(axis=1).all() and not isinstance(agent, Sampled):
        moves: Array = counts / draws
        return moves
    tails = np.minimum(binom.cdf(counts, draws, stated), binom.sf(counts - 1, draws, stated))
    if not (tails > UNLIKELY).all():
        raise CardzooError(
            f"{agent.name} draws its moves at random, but not by its `probabilities`, so it has no exact "
            f"figure. A Policy can state them in that method. {INSTEAD}"
        )
    return stated
