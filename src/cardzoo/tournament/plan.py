"""All that decides a tournament's figures."""

import functools
import os
from dataclasses import dataclass
from typing import Any

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.registry import AgentLike
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.stats.seating import Pairing
from cardzoo.support.commands import as_command


@dataclass(frozen=True)
class TournamentPlan:
    spec: Spec
    names: tuple[str, ...]  # as the user gave them
    agents: tuple[Agent, ...]
    identities: tuple[str, ...]  # from before any play, which may change an object
    given: tuple[AgentLike, ...]  # what the agents were made from
    pairings: tuple[Pairing, ...]
    deals: int
    seed: int
    table: bool
    record: bool

    @functools.cached_property
    def env_seed(self) -> int:
        """The seed under which an env deals the tournament's episodes."""
        return key_from(self.seed, Purpose.EVALUATION)

    def agents_of(self, pairing: Pairing) -> tuple[Agent, ...]:
        return tuple(self.agents[each] for each in pairing.agents)

    def text_agents(self) -> dict[int, TextAgent]:
        return {owner: agent for owner, agent in enumerate(self.agents) if isinstance(agent, TextAgent)}

    def command(self, deals: int) -> str | None:
        """The command that repeats the first `deals` deals, if there is one."""
        if None in map(address_of, self.given):
            return None
        names = [agent.name for agent in self.agents]  # with their versions
        seats = ["--table", ",".join(names)] if self.table else names
        counts = ["--deals", str(deals), "--seed", str(self.seed)]
        flags = [*counts, *self.text_flags(), *self.spec.flags()]
        return as_command(["cardzoo", "evaluate", self.spec.game.name, *seats, *flags])

    def text_flags(self) -> list[str]:
        """A command sets them for all its text agents."""
        if not (texts := list(self.text_agents().values())):
            return []
        return ["--retries", str(texts[0].settings.retries), "--timeout", str(texts[0].settings.timeout)]

    def originals(self) -> list[int]:
        """For each agent, the first that is one and the same as it, under whatever name."""
        marks = [
            id(given) if address_of(given) is None else identity
            for given, identity in zip(self.given, self.identities, strict=True)
        ]
        return list(map(marks.index, marks))

    def described_agents(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "version": agent.name, "identity": identity, "sha256": agent.sha256}
            | _patience(agent)
            for name, agent, identity in zip(self.names, self.agents, self.identities, strict=True)
        ]


def _patience(agent: Agent) -> dict[str, Any]:
    """The settings that bear on a text agent's moves."""
    if not isinstance(agent, TextAgent):
        return {}
    return {"retries": agent.settings.retries, "timeout": agent.settings.timeout}


def address_of(agent: AgentLike) -> str | None:
    """How a command would name the agent, if it can."""
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else None
