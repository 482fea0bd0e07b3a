"""Episodes as JSON Lines. Each line stands alone: it names the game, the deal and the actions."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine import Episode as EpisodeNumber
from cardzoo.registry import find_game
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.files import write_whole
from cardzoo.support.settings import checked, parse_json

RECORD_FORMAT = 1
MAX_LINE_BYTES = 10_000_000


class Transitions(NamedTuple):
    """A row for each step, as the mover saw it. A return sums the mover's rewards from that step on."""

    observations: Array
    masks: Array
    actions: Array
    returns: Array


@dataclass(frozen=True)
class Episode:
    """One deal or match. `env.reset(seed=seed, options={"episode": episode})` deals its cards."""

    spec: Spec
    seed: int
    episode: int
    agents: tuple[str, ...]
    actions: tuple[int, ...]
    totals: tuple[int, ...]

    def to_json(self) -> str:
        keys = {
            "format": RECORD_FORMAT,
            "env_id": self.spec.game.env_id,
            "options": self.spec.options_dict(),
            "seed": self.seed,
            "episode": self.episode,
            "agents": self.agents,
            "totals": self.totals,
            "actions": self.actions,
        }
        return json.dumps(keys, separators=(",", ":"))

    def steps(self, reward: str = "score") -> Iterator[tuple[Engine, int | None]]:
        """The game before each action, with that action, and at its end with None. The game is reused."""
        games = Engine(Spec.of(self.spec.game, self.spec.options_dict(), reward), 1, self.seed)
        games.start(games.rows, np.array([self.episode], np.int64))
        table = games.tables[0]
        for step, action in enumerate(self.actions):
            if not table["num_legal"]:
                raise CardzooError(f"the episode is over after {step} of its {len(self.actions)} actions")
            if action not in table["legal"][: table["num_legal"]].tolist():
                raise CardzooError(f"at step {step + 1}, {games.illegal_action_error(0, action)}")
            yield games, action
            games.step(games.rows, np.array([action], np.int64))
        if table["num_legal"]:
            raise CardzooError(f"the episode is not over after its {len(self.actions)} actions")
        if (totals := table["totals"][: self.spec.players].tolist()) != list(self.totals):
            raise CardzooError(f"the actions lead to the totals {totals}, not {list(self.totals)}")
        yield games, None

    def arrays(self, reward: str = "score", agent: str | None = None) -> Transitions:
        """The steps of all seats, or of those that `agent` held."""
        seen, seats, paid = [], [], []
        for games, action in self.steps(reward):
            paid.append(games.tables["rewards"][0].copy())
            if action is not None:
                seats.append(int(games.tables["to_play"][0]))
                seen.append(games.observe(games.rows, np.array(seats[-1:], np.int64)))
        returns = (paid[-1] - np.array(paid[:-1]))[np.arange(len(seats)), seats].astype(np.float32)
        observations, masks = map(np.concatenate, zip(*seen, strict=True))
        kept = [agent in (None, self.agents[seat]) for seat in seats]
        return Transitions(
            observations[kept], masks[kept], np.array(self.actions, np.int64)[kept], returns[kept]
        )


class Records(list[Episode]):
    """The episodes of a file."""

    def arrays(self, reward: str = "score", agent: str | None = None) -> Transitions:
        """`(observations, masks, actions, returns)` over all episodes, of all seats or of one agent's."""
        if len(env_ids := sorted({episode.spec.game.env_id for episode in self})) != 1:
            raise CardzooError(f"arrays need episodes of one game, and these have {env_ids}")
        names = sorted({name for episode in self for name in episode.agents})
        if agent is not None and agent not in names:
            raise CardzooError(f"no seat was held by {agent!r}. Choose from: {', '.join(names)}")
        parts = [episode.arrays(reward, agent) for episode in self if agent in (None, *episode.agents)]
        return Transitions(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, kw_only=True)
class _Line:
    format: int = RECORD_FORMAT
    env_id: str
    options: dict[str, Any]
    seed: Annotated[int, Meta(ge=0)]
    episode: EpisodeNumber
    agents: tuple[str, ...]
    totals: tuple[int, ...]
    actions: tuple[int, ...]


def write_records(path: str | Path, episodes: Iterable[Episode]) -> None:
    write_whole(path, (f"{episode.to_json()}\n".encode() for episode in episodes))


def read_records(path: str | Path) -> Records:
    """The episodes of a file that `--record` wrote. Each is replayed, and a bad one refused by its line."""
    return Records(each_record(path))


def each_record(path: str | Path) -> Iterator[Episode]:
    found = False
    try:
        with Path(path).open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), start=1):
                try:
                    episode = read_line(line)
                except CardzooError as error:
                    raise CardzooError(f"{path}, line {number}: {error}") from None
                if episode is not None:
                    found = True
                    yield episode
    except OSError as error:
        raise CardzooError(f"cannot read {path}: {error.strerror}") from None
    if not found:
        raise CardzooError(f"{path} holds no episodes")


def read_line(line: bytes) -> Episode | None:
    """The episode, checked by playing it, or None for a blank line."""
    if len(line) > MAX_LINE_BYTES:
        raise CardzooError(f"longer than the limit of {MAX_LINE_BYTES:,} bytes")
    try:
        text = line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise CardzooError("not UTF-8 text: save it as UTF-8") from None
    if not text:
        return None
    values = None if text in ("[", "{") else parse_json(text, "it")  # those begin indented JSON
    if not isinstance(values, dict) or not {"format", "actions", "env_id"} <= set(map(plain, values)):
        raise CardzooError(
            "not a cardzoo record, which is an object with format, env_id and actions on each line"
        )
    keys = checked(_Line, values, "key")
    episode = Episode(_spec(keys), keys.seed, keys.episode, keys.agents, keys.actions, keys.totals)
    if len(episode.agents) != episode.spec.players:
        raise CardzooError(f"expected {episode.spec.players} agents, found {len(episode.agents)}")
    try:
        for _ in episode.steps():
            pass
    except CardzooError as error:
        if not _looks_rounded(episode.seed):
            raise
        raise CardzooError(f"{error}. The seed looks rounded, as by jq 1.6 or JavaScript") from None
    return episode


def _looks_rounded(seed: int) -> bool:
    """Whether it is too long for a double, yet is what a tool that reads numbers as doubles would write."""
    return 2**53 < seed < 2**64 and seed in (float(seed), Decimal(repr(float(seed))))


def _spec(keys: _Line) -> Spec:
    try:
        game = find_game(keys.env_id)
    except CardzooError:
        game = None
    if game is None or plain(game.env_id) != plain(keys.env_id):
        raise CardzooError(f"it was played in {keys.env_id!r:.60}, which is not an env id of this cardzoo")
    return Spec.of(game, keys.options)
