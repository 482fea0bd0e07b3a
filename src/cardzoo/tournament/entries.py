"""From the agents that a caller names to those that play."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.folders import bots_in, holds_bots
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.registry import AgentLike, is_built_in, kind_of, make_agent, split_label
from cardzoo.envs.core.spec import Spec
from cardzoo.support.errors import CardzooError
from cardzoo.support.guards import Guards, StoppedError
from cardzoo.support.streams import prints_to_stderr
from cardzoo.tournament.settings import Settings
from cardzoo.tournament.watching import announce_loading, is_users

Agents = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]


@dataclass(frozen=True)
class Entry:
    """An agent as it was given. Two meet if one challenges and the other defends."""

    given: AgentLike
    label: str | None = None
    challenges: bool = True
    defends: bool = True
    is_from_a_folder: bool = field(default=False, compare=False)

    @property
    def address(self) -> str | None:
        """How a command would name the agent, if it can."""
        return os.fspath(self.given) if isinstance(self.given, str | os.PathLike) else None

    @property
    def name(self) -> str | None:
        return self.label or self.address

    def meets(self, other: "Entry") -> bool:
        return (self.challenges and other.defends) or (self.defends and other.challenges)


class Entrant(NamedTuple):
    entry: Entry
    name: str
    agent: Agent
    identity: str  # from before any play, which may change an object


@dataclass(frozen=True)
class Disqualified:
    """An `agent` that takes no part in the results, and the `reason`."""

    agent: str
    reason: str


def entries_of(agents: Agents, against: Agents | None = None) -> list[Entry]:
    """With each folder's bots in its place. One that is named in both lists is entered once."""
    entries = list(_entries(agents))
    if against is not None:
        opponents = list(_entries(against))
        if not entries or not opponents:
            raise CardzooError("against takes at least one agent on each side")
        others = [replace(each, challenges=False) for each in opponents if each not in entries]
        entries = [replace(each, defends=each in opponents) for each in entries] + others
        if len(entries) == 1:
            raise CardzooError("against names the only agent. For it to play itself, name it twice instead")
    # Two folders may each hold a bot.py. Such bots go by their paths.
    twice = _repeated_labels(entries)
    entries = [
        replace(each, label=None) if each.is_from_a_folder and each.label in twice else each
        for each in entries
    ]
    if twice := _repeated_labels(entries):
        raise CardzooError(
            f"two agents have the label {twice[0]!r:.100}. Give each its own, as in NAME=AGENT"
        )
    return entries


def _repeated_labels(entries: list[Entry]) -> list[str]:
    labels = Counter(each.label for each in entries if each.label)
    return [label for label, count in labels.items() if count > 1]


def _entries(agents: Agents) -> Iterator[Entry]:
    named: list[tuple[str | None, AgentLike]]
    if isinstance(agents, Mapping):
        named = [(str(key), agent) for key, agent in agents.items()]
    elif isinstance(agents, str | os.PathLike | Agent) or not isinstance(agents, Iterable):
        named = [(None, agents)]
    else:
        named = [(None, agent) for agent in agents]
    for key, agent in named:
        label = agent.label if isinstance(agent, Agent) else None
        if isinstance(agent, str):
            label, agent = split_label(agent)
        entry = Entry(agent, key or label)
        if (
            entry.address
            and not (isinstance(agent, str) and is_built_in(agent))
            and holds_bots(entry.address)
        ):
            prefix = f"{entry.label}/" if entry.label else ""
            yield from (
                Entry(path, prefix + name, is_from_a_folder=True)
                for name, path in bots_in(entry.address).items()
            )
        else:
            yield entry


@contextmanager
def keeping_the_folder() -> Iterator[Path]:
    """A bot may change the working folder to find its files. The caller's paths mean the one before."""
    folder = Path.cwd()
    try:
        yield folder
    finally:
        os.chdir(folder)


def admit(
    entries: Iterable[Entry], spec: Spec | None, settings: Settings
) -> tuple[tuple[Entrant, ...], tuple[Disqualified, ...]]:
    """Makes the agents, and checks them at the table if there is one.

    Each is looked for in the present folder. Play goes on in the one that a bot's file has moved to.
    """
    entrants, out, for_play = [], [], Path.cwd()
    with prints_to_stderr(), Guards() as guards:
        for entry in entries:
            try:
                with keeping_the_folder() as start:
                    agent, folder = _made(entry, spec, settings, guards)
            except CardzooError as error:
                if not settings.disqualifies or not _may_be_broken(entry):
                    raise
                out.append(Disqualified(entry.name or _name_of(entry.given), str(error)))
                continue
            for_play = for_play if folder == start else folder
            if isinstance(agent, TextAgent):
                agent = agent.with_settings(**settings.for_text())
            entrants.append(Entrant(entry, entry.name or agent.name, agent, agent.identity))
    os.chdir(for_play)
    if not out:
        _check_settings_apply([each.agent for each in entrants], settings)
    return tuple(entrants), tuple(out)


def _name_of(given: object) -> str:
    return given.name if isinstance(given, Agent) else getattr(given, "__name__", type(given).__name__)


def _check_settings_apply(agents: list[Agent], settings: Settings) -> None:
    given = [name for name in settings.for_text() if name != "timeout"]
    if given and not any(isinstance(agent, TextAgent) for agent in agents):
        raise CardzooError(f"{', '.join(given)}: only a text agent takes that, such as text:FILE.py:FUNCTION")
    if settings.timeout is not None and not any(map(is_users, agents)):
        raise CardzooError(
            "timeout: it limits only a text agent or a bot of your own, and these are built in"
        )


def _may_be_broken(entry: Entry) -> bool:
    """Whether it stands for somebody's work. A slip in a built-in name is the caller's, and stops the run."""
    if (name := entry.address) is None:
        return True
    is_somewhere = ":" in name or ".py" in name.lower() or os.path.exists(name)  # noqa: PTH110
    return is_somewhere and not is_built_in(name) and kind_of(name) != "chat"


def _made(entry: Entry, spec: Spec | None, settings: Settings, guards: Guards) -> tuple[Agent, Path]:
    """A user's code is tried in another process first, if it is not trusted to return."""
    name = entry.address or ""
    is_timed = settings.timeout is not None and kind_of(name) != "text"
    if name and _may_be_broken(entry) and (settings.disqualifies or is_timed):
        try:
            if tried := guards.run(_try_loading, entry.given, spec, settings.seconds_a_decision):
                return tried
        except StoppedError as stop:
            raise CardzooError(f"cannot load {name}: it {stop}") from None
    return _load(entry.given, spec)


def _try_loading(given: AgentLike, spec: Spec | None, timeout: float) -> tuple[Agent, Path] | None:
    """A file's bot carries its source, and comes back without being run. Any other is loaded again."""
    announce_loading(timeout, None)
    loaded = _load(given, spec)
    return loaded if ".py:" in loaded[0].name.lower() else None


def _load(given: AgentLike, spec: Spec | None) -> tuple[Agent, Path]:
    agent = make_agent(given)
    if spec is not None:
        agent.check(spec)
    return agent, Path.cwd()
