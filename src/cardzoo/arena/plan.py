"""All that decides a tournament's figures, and the size of its blocks."""

import os
from dataclasses import dataclass
from typing import Any

from cardzoo.agents.base import Agent
from cardzoo.agents.names import AgentLike
from cardzoo.agents.policy import PolicyAgent
from cardzoo.agents.searching import Searching
from cardzoo.agents.text import TextAgent
from cardzoo.arena.seating import Seating
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.support.commands import as_command

# A short tournament is cut into this many blocks, so that workers share it and a stop loses little.
BLOCKS_OF_BATCHES = 8
BLOCKS_OF_SLOW_AGENTS = 128


@dataclass(frozen=True)
class TournamentPlan:
    spec: Spec
    names: tuple[str, ...]  # as the user gave them
    agents: tuple[Agent, ...]
    given: tuple[AgentLike, ...]  # what the agents were made from
    seating: Seating
    deals: int
    seed: int
    table: bool
    record: bool

    @property
    def env_seed(self) -> int:
        """The seed under which an env deals the tournament's episodes."""
        return key_from(self.seed, Purpose.EVALUATION)

    @property
    def blocks_matter(self) -> bool:
        """Whether a move may depend on the games that are asked with it, by random numbers or by rounding."""
        return not all(agent.independent for agent in self.agents)

    def text_agents(self) -> dict[int, TextAgent]:
        return {owner: agent for owner, agent in enumerate(self.agents) if isinstance(agent, TextAgent)}

    def block_size(self, deals: int, alone: bool = False) -> int:
        """For so many deals. Whether this process plays them `alone` counts only where no figure can tell."""
        if texts := self.text_agents():
            # As many deals as keep the calls going, and so none that is not under way.
            return max(1, *(agent.games_at_once // self._lineups_of(owner) for owner, agent in texts.items()))
        most = min(agent.block_deals for agent in self.agents)
        if not all(agent.independent or isinstance(agent, PolicyAgent | Searching) for agent in self.agents):
            return (
                most  # batched functions and models have published figures, which other blocks would change
            )
        is_slow = most < Agent.block_deals
        if alone and not is_slow and not self.blocks_matter:
            return most
        return max(1, min(most, deals // (BLOCKS_OF_SLOW_AGENTS if is_slow else BLOCKS_OF_BATCHES)))

    def command(self, deals: int) -> str | None:
        """The command that repeats the first `deals` deals, if there is one."""
        names = [address for address in map(address_of, self.given) if address is not None]
        if len(names) < len(self.agents):
            return None
        if self.blocks_matter and self.block_size(deals) != self.block_size(self.deals):
            return None
        seats = ["--table", ",".join(names)] if self.table else names
        counts = ["--deals", str(deals), "--seed", str(self.seed)]
        flags = [*counts, *self.text_flags(), *self.spec.flags()]
        return as_command(["cardzoo", "evaluate", self.spec.game.name, *seats, *flags])

    def text_flags(self) -> list[str]:
        """A command sets them for all its text agents. The concurrency counts only where blocks do."""
        if not (texts := list(self.text_agents().values())):
            return []
        flags = ["--retries", str(texts[0].settings.retries), "--timeout", str(texts[0].settings.timeout)]
        are_alike = len({agent.games_at_once for agent in texts}) == 1  # or else each has its default
        return flags + ["--concurrency", str(texts[0].games_at_once)] * (are_alike and self.blocks_matter)

    def originals(self) -> list[int]:
        """For each agent, the first that is one and the same as it, under whatever name."""
        marks = [
            id(given) if address_of(given) is None else (each["version"], each["sha256"])
            for given, each in zip(self.given, self.described_agents(), strict=True)
        ]
        return list(map(marks.index, marks))

    def described_agents(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "version": agent.name, "sha256": agent.sha256} | _patience(agent)
            for name, agent in zip(self.names, self.agents, strict=True)
        ]

    def identity(self) -> dict[str, Any]:
        """What must be the same for one tournament to continue another."""
        return {
            "env_id": self.spec.game.env_id,
            "options": self.spec.options_dict(),
            "seed": self.seed,
            "agents": self.described_agents(),
            "deals": self.deals,
            "table": self.table,
            "record": self.record,
            "block_size": self.block_size(self.deals) if self.blocks_matter else None,
        }

    def _lineups_of(self, owner: int) -> int:
        return sum(owner in lineup for lineup in self.seating.lineups)


def _patience(agent: Agent) -> dict[str, Any]:
    """The settings that bear on a text agent's moves."""
    if not isinstance(agent, TextAgent):
        return {}
    return {"retries": agent.settings.retries, "timeout": agent.settings.timeout}


def address_of(agent: AgentLike) -> str | None:
    """How a command would name the agent, if it can."""
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else None
