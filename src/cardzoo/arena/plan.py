"""All that decides a tournament's figures."""

from dataclasses import dataclass

from cardzoo.agents.base import Agent
from cardzoo.arena.seating import Seating
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.support.commands import as_command


@dataclass(frozen=True)
class TournamentPlan:
    spec: Spec
    names: tuple[str, ...]  # as the user gave them
    agents: tuple[Agent, ...]
    addresses: tuple[str | None, ...]  # how a command would name each agent, if it can
    seating: Seating
    deals: int
    seed: int
    table: bool
    record: bool

    @property
    def env_seed(self) -> int:
        """The seed under which an env deals the tournament's episodes."""
        return key_from(self.seed, Purpose.EVALUATION)

    def command(self, deals: int) -> str | None:
        """The command that repeats the first `deals` deals, unless an agent was handed in from Python."""
        names = [address for address in self.addresses if address is not None]
        if len(names) < len(self.agents):
            return None
        seats = ["--table", ",".join(names)] if self.table else names
        counts = ["--deals", str(deals), "--seed", str(self.seed)]
        return as_command(["cardzoo", "evaluate", self.spec.game.name, *seats, *counts, *self.spec.flags()])
