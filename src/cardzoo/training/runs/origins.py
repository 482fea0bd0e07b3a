"""What a run depends on, and its config only names: its opponent, its teacher and its first weights."""

import hashlib
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.user import UsersAgent
from cardzoo.agents.networks.weights import Weights
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value
from cardzoo.training.algorithms.pool import Pool
from cardzoo.training.runs.config import RunConfig
from cardzoo.training.settings import MAX_POOL, ImitationSettings, PoolWeight

OpponentLike = AgentLike | Mapping[Any, float]

INIT = "init_sha256"
_OLDER = "opponent_sha256"  # what older checkpoints hold in place of its identity
_KEYS = ("opponent_identity", _OLDER, "teacher_identity", "model_sha256", INIT)
# Marks an agent that no name can make again. A function called `greedy` must not resume as the baseline.
_HANDED_IN = " (a Python function)"


def made_agents(opponent: OpponentLike | None, teacher: AgentLike | None) -> dict[str, Agent]:
    """Those that the caller has given, by their roles."""
    agents = {} if teacher is None else {"teacher": make_agent(teacher)}
    if isinstance(opponent, Mapping):
        if not 1 <= len(opponent) <= MAX_POOL:
            raise CardzooError(f"a pool takes 1 to {MAX_POOL:,} opponents, not {len(opponent):,}")
        weights = [checked_value("an opponent's weight", each, PoolWeight) for each in opponent.values()]
        return agents | {"opponent": Pool(list(zip(map(make_agent, opponent), weights, strict=True)))}
    return agents if opponent is None else agents | {"opponent": make_agent(opponent)}


def name_in_config(agent: Agent) -> str | dict[str, float]:
    if not isinstance(agent, Pool):
        return agent.name + _HANDED_IN * (isinstance(agent, UsersAgent) and ":" not in agent.name)
    pool: dict[str, float] = {}
    for place, (member, weight) in enumerate(agent.weighted):
        name = str(name_in_config(member))
        if name in pool and name.endswith(_HANDED_IN):  # as two lambdas are
            name = f"{member.name} {place}{_HANDED_IN}"
        pool[name] = pool.get(name, 0) + weight
    return pool


def agent_named(role: str, named: str | dict[str, float], start: Path) -> Agent:
    """What `name_in_config` stands for. A relative path in it is taken from `start`."""
    if isinstance(named, dict):
        return Pool([(agent_named(role, name, start), weight) for name, weight in named.items()])
    if named.endswith(_HANDED_IN):
        raise CardzooError(f"the {role} is {named}: hand it in again from Python, as {role}=")
    if Path.cwd() == start:
        return make_agent(named)
    with chdir(start):
        return make_agent(named)


@dataclass(frozen=True)
class Origins:
    """`known` has a name and a digest of each. They are taken before the first move, which may change a bot.

    A resumed run does not read its `init` again.
    """

    opponent: Agent
    teacher: Agent | None
    init: Weights | None
    known: dict[str, tuple[str, str | None]]

    @classmethod
    def of(cls, config: RunConfig, given: dict[str, Agent], init: Weights | None, start: Path) -> "Origins":
        """Makes the agents that were not `given`, and refuses any that cannot play the table."""
        settings, teacher = config.settings, None
        opponent = given.get("opponent") or agent_named("opponent", settings.opponent, start)
        known = {
            "opponent_identity": (f"the opponent {opponent.name}", opponent.identity),
            _OLDER: (f"the opponent {opponent.name}", opponent.sha256),
            "model_sha256": (f"the model {config.model_name}", config.model.sha256 if config.model else None),
        }
        opponent.check(config.spec)
        if isinstance(settings, ImitationSettings):
            teacher = given.get("teacher") or agent_named("teacher", settings.teacher, start)
            known["teacher_identity"] = f"the teacher {teacher.name}", teacher.identity
            try:
                teacher.check(config.spec)
            except CardzooError as error:
                raise CardzooError(f"{error}. Name another teacher, with --teacher") from None
        if init is not None:
            known[INIT] = f"the init {settings.init}", checksum(init.tensors).tobytes().hex()
        return cls(opponent, teacher, init, known)

    def to_store(self) -> dict[str, str | None]:
        return {key: digest for key, (_, digest) in self.known.items() if key != _OLDER}

    def check(self, stored: dict[str, Any]) -> None:
        """Older runs hold fewer digests, and are compared by those."""
        for key, (name, digest) in self.known.items():
            if stored.get(key, digest) != digest:
                raise CardzooError(
                    f"cannot resume: {name} has changed since the run began. "
                    "Put it back as it was, or start a new run from this one with --init"
                )


def origins_in(checkpoint: dict[str, Any]) -> dict[str, str | None]:
    return {key: checkpoint[key] for key in _KEYS if key in checkpoint}


def checksum(arrays: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
