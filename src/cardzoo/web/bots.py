"""The bots of one game. Each works as a job, on a copy of it.

So nobody holds the game's lock while a bot thinks, and one that fails or is given up on leaves no trace.
"""

import copy
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from werkzeug.exceptions import Conflict, InternalServerError

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.user import UsersAgent
from cardzoo.agents.failure import BotError
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError
from cardzoo.web.catalogue import Catalogue
from cardzoo.web.jobs import Job
from cardzoo.web.kept import Memory

T = TypeVar("T")

NUMBER = np.dtype("<f4")  # of a memory


@dataclass(frozen=True)
class Decision:
    action: int
    by: str  # the bot's name in records
    memory: Memory


@dataclass
class Bots:
    """A bot is looked up by its name for each move, and `memories` holds what each seat's remembers."""

    catalogue: Catalogue
    spec: Spec
    memories: dict[int, Memory] = field(default_factory=dict)

    def is_on_offer(self, name: str) -> bool:
        return self.catalogue.player(name, self.spec) is not None

    def think(self, name: str, games: Engine, seat: int) -> Job[Decision]:
        if (bot := self.catalogue.player(name, self.spec)) is None:
            raise Conflict(f"{name} is not on offer at this table.")
        games = copy.deepcopy(games)
        self.remind(bot, games, seat)

        def decide() -> Decision:
            action = int(bot.choose(games, games.rows, games.bots_noise(games.rows))[0])
            numbers = bot.memory_in(games)[0, seat].astype(NUMBER).tobytes()
            return Decision(action, bot.name, Memory(bot.sha256, numbers))

        return job_of(name, bot, decide)

    def remind(self, bot: Agent, games: Engine, seat: int) -> None:
        """Puts the seat's memory into those games. Another bot, or an edited one, starts without it."""
        memory, place = self.memories.get(seat), bot.memory_in(games)[0, seat]
        if memory and (memory.sha256, len(memory.numbers)) == (bot.sha256, place.size * NUMBER.itemsize):
            place[:] = np.frombuffer(memory.numbers, NUMBER)


def job_of(name: str, agent: Agent, work: Callable[[], T]) -> Job[T]:
    """The cause of an agent's failure can name its cards, so it goes to the terminal and not to the page."""

    def discreetly() -> T:
        try:
            return work()
        except CardzooError as error:
            if isinstance(error, BotError):
                error.save_position()
            print(error, file=sys.stderr)
            raise InternalServerError(f"{name} failed to move. The terminal says why.") from None

    return Job(discreetly, interrupt=isinstance(agent, UsersAgent))
