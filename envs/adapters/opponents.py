"""Which bots hold the other seats in each slot of a one-seat env."""

import copy
import os
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.bots import NOT_COMPILED, CompiledBot
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

LEARNER, OPPONENT, PARTNER = range(3)
ROLES = {"opponent": OPPONENT, "partner": PARTNER}


class Bot(Protocol):
    name: str
    history: int

    @property
    def least_history(self) -> int: ...

    def check(self, spec: Spec) -> None: ...

    def compiled(self, spec: Spec) -> CompiledBot | None: ...

    def play_on(self, games: Engine, rows: Array, owner: int) -> int: ...


class _Given(CloudpickleWrapper):
    """An agent as the user gave it. It may be a lambda, which must not keep the env from being pickled."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Given":
        return _Given(copy.deepcopy(self.fn, memo))


class _Entry(NamedTuple):
    given: _Given
    bot: Bot
    owner: int
    slots: Array  # a truth value for each


class Opponents:
    """Every slot has an opponent, which also holds the partner's seat where the slot has no partner."""

    def __init__(self, spec: Spec, count: int, make_bot: Callable[[Any], Bot]) -> None:
        self._spec, self._make_bot = spec, make_bot
        self._entries: list[_Entry] = []
        self._has_partners = False
        self.changes = 0  # so that others can tell when to look again
        self.allies = np.full(count, OPPONENT, np.int64)  # the owner of the partner's seat in each slot

    @property
    def history(self) -> int:
        """The most rows that any of the bots reads."""
        return max(entry.bot.history for entry in self._entries)

    def given(self, role: str) -> list[Any]:
        """Each slot's agent, as it was given."""
        agents: list[Any] = [None] * len(self.allies)
        for entry in self._entries:
            if entry.owner == ROLES[role]:
                for slot in np.flatnonzero(entry.slots).tolist():
                    agents[slot] = entry.given.fn
        return agents

    def replace(self, role: str, agents: Any, slots: Array, games: Engine | None = None) -> None:
        """Gives those slots one agent, or one each. If any of them cannot play, nothing changes."""
        owner, entries = ROLES[role], []
        for agent, its_slots in _grouped(role, agents, slots):
            if owner == PARTNER and agent is None:
                continue
            if owner == PARTNER and not self._spec.teams:
                raise CardzooError(f"partner: there are no teams in {self._spec}")
            bot = self._bot_for(agent)
            bot.check(self._spec)
            if games is not None:
                games.require_history(bot.least_history, bot.name)
            entries.append(_Entry(_Given(agent), bot, owner, self._marked(its_slots)))
        for entry in self._entries:
            if entry.owner == owner:
                entry.slots[slots] = False
        self._entries = _merged(sorted(self._entries + entries, key=lambda entry: entry.owner))
        partnered = [entry.slots for entry in self._entries if entry.owner == PARTNER]
        self.allies[:] = np.where(np.any(partnered, axis=0), PARTNER, OPPONENT)
        self._has_partners = bool(partnered)
        self.changes += 1

    def play(self, games: Engine, rows: Array) -> None:
        """Plays those games until the learner is to move, or the episode is over."""
        if len(self._entries) == 1 and len(rows):
            self._entries[0].bot.play_on(games, rows, OPPONENT)
            return
        shares = [(entry, rows[entry.slots[rows]]) for entry in self._entries]
        while sum(entry.bot.play_on(games, share, entry.owner) for entry, share in shares if len(share)):
            if not self._has_partners:
                return

    def compiled(self, owner: int) -> CompiledBot:
        """The bot that holds the owner's seats in the first slot."""
        bots = (entry.bot for entry in self._entries if entry.owner == owner and entry.slots[0])
        return next((bot.compiled(self._spec) for bot in bots), None) or NOT_COMPILED

    def _bot_for(self, agent: Any) -> Bot:
        """An object that is playing already keeps its memory. A name is read again: its file may be new."""
        if not _is_name(agent):
            for entry in self._entries:
                if entry.given.fn is agent:
                    return entry.bot
        return self._make_bot(agent)

    def _marked(self, slots: Any) -> Array:
        marks = np.zeros(len(self.allies), np.bool_)
        marks[slots] = True
        return marks


def _is_name(agent: object) -> bool:
    return isinstance(agent, str | os.PathLike)


def _grouped(role: str, agents: Any, slots: Array) -> list[tuple[Any, Any]]:
    """Each different agent with its slots, so that it is made once and decides for all of them together."""
    if not isinstance(agents, list | tuple | np.ndarray):
        return [(agents, slots)]
    if len(agents) != len(slots):
        raise CardzooError(f"{role}: expected one agent, or a list of {len(slots)}, not of {len(agents)}")
    groups: dict[object, tuple[Any, list[int]]] = {}
    for slot, agent in dict(zip(slots.tolist(), agents, strict=True)).items():
        groups.setdefault(agent if _is_name(agent) else id(agent), (agent, []))[1].append(slot)
    return list(groups.values())


def _merged(entries: list[_Entry]) -> list[_Entry]:
    """One entry for each bot and role that still has a slot."""
    merged: dict[tuple[int, int], _Entry] = {}
    for entry in entries:
        if entry.slots.any():
            merged.setdefault((id(entry.bot), entry.owner), entry).slots[entry.slots] = True
    return list(merged.values())
