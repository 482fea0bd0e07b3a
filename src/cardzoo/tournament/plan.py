"""All that decides a tournament's figures."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.registry import split_label
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import address_of
from cardzoo.stats.seating import Pairing
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.tournament.blocks import Block
from cardzoo.tournament.entries import Disqualified, Entrant
from cardzoo.tournament.judge import Judge
from cardzoo.tournament.settings import Settings
from cardzoo.tournament.watching import is_users


@dataclass(frozen=True, kw_only=True)
class TournamentPlan(Settings):
    spec: Spec
    entrants: tuple[Entrant, ...]
    pairings: tuple[Pairing, ...]
    judge: Judge | None = None
    judge_is_named: bool = False  # so that a command can name it too
    disqualified: tuple[Disqualified, ...] = ()

    def __post_init__(self) -> None:
        if not self.pairings:
            reasons = "".join(f"\n\n{each.agent} is out: {each.reason}" for each in self.disqualified)
            raise CardzooError(f"no two agents are left to meet{reasons}")

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.entrants)

    @functools.cached_property
    def agents(self) -> tuple[Agent, ...]:
        return tuple(each.agent for each in self.entrants)

    @functools.cached_property
    def env_seed(self) -> int:
        """The seed under which an env deals the tournament's episodes."""
        return key_from(self.seed, Purpose.EVALUATION)

    @functools.cached_property
    def guard_timeout(self) -> float | None:
        """The seconds for a decision, if users' bots play in processes that can be killed."""
        users = [agent for agent in self.agents if is_users(agent)]
        is_timed = self.timeout is not None and not all(isinstance(agent, TextAgent) for agent in users)
        return self.seconds_a_decision if users and (self.disqualifies or is_timed) else None

    @functools.cached_property
    def is_gauntlet(self) -> bool:
        return not all(each.entry.challenges and each.entry.defends for each in self.entrants)

    def agents_of(self, pairing: Pairing) -> tuple[Agent, ...]:
        return tuple(self.agents[each] for each in pairing.agents)

    def block(self, pairing: Pairing, episodes: range) -> Block:
        """For a guard too, but with no judge."""
        agents, lineups = self.agents_of(pairing), pairing.seating.lineups
        return Block(self.spec, agents, lineups, self.env_seed, episodes, pairing.agents, self.guard_timeout)

    def without(self, reasons: Mapping[int, str]) -> "TournamentPlan":
        """As if the agents in those places had never entered. The other pairings keep their order."""
        places = {old: new for new, old in enumerate(sorted({*range(len(self.entrants))} - {*reasons}))}
        pairings = (each for each in self.pairings if reasons.keys().isdisjoint(each.agents))
        out = (Disqualified(self.names[place], reason) for place, reason in reasons.items())
        return replace(
            self,
            entrants=tuple(self.entrants[place] for place in places),
            pairings=tuple(
                Pairing(tuple(places[at] for at in each.agents), each.seating) for each in pairings
            ),
            disqualified=tuple(sorted([*self.disqualified, *out], key=lambda each: each.agent)),
        )

    def text_agents(self) -> dict[int, TextAgent]:
        return {owner: agent for owner, agent in enumerate(self.agents) if isinstance(agent, TextAgent)}

    def command(self, deals: int) -> str | None:
        """The command that repeats the first `deals` deals, if there is one."""
        if any(each.entry.address is None for each in self.entrants) or (
            self.judge and not self.judge_is_named
        ):
            return None
        names = [_with_label(each) for each in self.entrants if each.entry.challenges]
        words = ["--table", ",".join(names)] if self.table else names
        for each in self.entrants if self.is_gauntlet else ():
            words += ["--against", _with_label(each)] * each.entry.defends
        words += ["--deals", str(deals), "--seed", str(self.seed), *["--until-decided"] * self.until_decided]
        if self.judge:
            words += ["--judge", self.judge.agent.name, "--worlds", str(self.judge.worlds)]
        flags = [*self.text_flags(), *self.spec.flags()]
        return as_command(["cardzoo", "evaluate", address_of(self.spec.game), *words, *flags])

    def text_flags(self) -> list[str]:
        """Those that bear on the text agents' moves."""
        given = self.for_text() if self.text_agents() else {}
        return [
            word
            for name in ("retries", "timeout")
            if name in given
            for word in (f"--{name}", str(given[name]))
        ]

    def originals(self) -> list[int]:
        """For each agent, the first that is one and the same as it, under whatever name."""
        marks = [each.identity if each.entry.address else id(each.entry.given) for each in self.entrants]
        return list(map(marks.index, marks))

    def described_agents(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "version": agent.name, "identity": identity, "sha256": agent.sha256}
            | _patience(agent)
            for _, name, agent, identity in self.entrants
        ]


def _patience(agent: Agent) -> dict[str, Any]:
    """The settings that bear on a text agent's moves."""
    if not isinstance(agent, TextAgent):
        return {}
    return {"retries": agent.settings.retries, "timeout": agent.settings.timeout}


def _with_label(entrant: Entrant) -> str:
    """Its name with the version. A dict's key may be no label that a command could spell."""
    label, version = entrant.entry.label, entrant.agent.name
    labelled = f"{label}={version}"
    return labelled if label and split_label(labelled) == (label, version) else version
