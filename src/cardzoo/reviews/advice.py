"""An agent's move in a position that somebody typed in."""

from dataclasses import dataclass

import numpy as np

from cardzoo.agents.base import Agent, Estimates
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

# How many ways of filling in the nulls are compared, to see whether the mover would notice.
FILLINGS = 8


@dataclass(frozen=True)
class Advice:
    """A move, with what the agent can say about each legal one.

    Attributes:
        ranked: The legal actions, with the agent's own move first and the others from best to worst.
        estimates: A search's expected margin in points, by action.
        errors: The standard error of each one's lead over the search's first guess.
        probabilities: A network's policy, by action.
    """

    seat: int
    action: int
    ranked: list[int]
    estimates: dict[int, float]
    errors: dict[int, float]
    probabilities: dict[int, float]


def advice_in(games: Engine, row: int, agent: Agent) -> Advice:
    games = games.take(np.array([row], np.int64))  # being asked must not change what a policy remembers
    agent.check_games(games)
    rows, legal = games.rows, games.legal_actions(0)
    noise = games.bots_noise(rows)
    probabilities: dict[int, float] = {}
    if (found := agent.estimate(games, 0, int(noise[0]))) is None:
        if agent.explains:
            chances = agent.distribution(games, rows, noise)[0]
            probabilities = {action: float(chances[action]) for action in legal}
        found = Estimates(int(agent.choose(games, rows, noise)[0]), {}, {})
    merits = found.margins or probabilities
    ranked = sorted(legal, key=lambda action: (action != found.action, -merits.get(action, -np.inf)))
    seat = int(games.tables["to_play"][0])
    return Advice(seat, found.action, ranked, found.margins, found.errors, probabilities)


def advise(spec: Spec, position: object, agent: Agent, seed: int = 0, episode: int = 0) -> Advice:
    """The agent gets the random numbers that it would in that episode of a tournament."""
    agent.check(spec)
    games = Engine(spec, 1 + FILLINGS, key_from(seed, Purpose.EVALUATION), history=agent.history)
    games.start(games.rows, episode + games.rows)
    try:
        for row in games.rows.tolist():
            games.load(row, position, keep_random_state=row == 0)
    except CardzooError as error:
        raise CardzooError(
            f"{error}\nIt was read for {spec}; --players and --rule choose another table."
        ) from None
    if not games.legal_actions(0):
        raise CardzooError("there is no move to advise on: to_play is null, so the episode is over")
    seat = int(games.tables["to_play"][0])
    view, *others = (games.position(row, seat) for row in games.rows.tolist())
    if guessed := [key for key in view if any(other[key] != view[key] for other in others)]:
        raise CardzooError(
            f"seat {seat} is to play, but a card that it can see is null, in: {', '.join(guessed)}"
        )
    return advice_in(games, 0, agent)
