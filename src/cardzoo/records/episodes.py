"""Episodes as JSON Lines. Each line stands alone: it names the game, the deal and the actions."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, BinaryIO, SupportsIndex, overload

import msgspec
from msgspec import Meta

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.engine import EpisodeNumber
from cardzoo.records.replaying import EPISODES_AT_ONCE, Recorded, Replay, check_choice, check_episodes
from cardzoo.records.transitions import Transitions, transitions
from cardzoo.registry import game_named
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.settings import checked, checked_value, parse_json

RECORD_FORMAT = 2  # a line without answers is written as format 1, which older releases read
MAX_LINE_BYTES = 10_000_000
MAX_LINE_BYTES_WITH_ANSWERS = 1_000_000_000

_WITH_ANSWERS = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"format"\s*:\s*2\b')


@dataclass(frozen=True)
class Episode(Recorded):
    """One deal or match. `env.reset(seed=seed, options={"episode": episode})` deals its cards.

    Attributes:
        seed: With `episode`, it decides the cards.
        episode: Its number under that seed.
        agents: The name in each seat.
        actions: All seats' actions, in the order of play.
        totals: Each seat's final points, or None if it broke off.
        answers: For each step at which a text agent was asked, its replies. Only the last can be usable.
    """

    answers: dict[int, list[str]] = field(default_factory=dict, hash=False)

    def to_json(self) -> str:
        keys = {
            "format": RECORD_FORMAT if self.answers else 1,
            "env_id": self.spec.game.env_id,
            "options": self.spec.options_dict(),
            "seed": self.seed,
            "episode": self.episode,
            "agents": self.agents,
            "totals": self.totals,
            "actions": self.actions,
        }
        return json.dumps(keys | ({"answers": self.answers} if self.answers else {}), separators=(",", ":"))

    def steps(self, reward: str = "score", history: int = 0) -> Iterator[tuple[Engine, int | None]]:
        """The game before each action, with that action, and at its end with None. The game is reused."""
        replay = Replay([self], self.spec.paying(reward), history)
        for _, places in replay.steps():
            yield replay.games, self.actions[places[0]]
        yield replay.games, None

    def arrays(self, reward: str = "score", agent: str | None = None, **wanted: Any) -> Transitions:
        """As `Records.arrays`, but without rows if the agent held no seat."""
        return transitions([self], reward, agent, **wanted)


class Records(list[Episode]):
    """The episodes of a file. A slice or a sum of them is `Records` again."""

    def arrays(
        self,
        reward: str = "score",
        agent: str | None = None,
        *,
        observation: str = "features",
        history: int = 0,
        hidden: bool = False,
        action_features: bool = False,
    ) -> Transitions:
        """A row for each step of each episode, in the order of play.

        Args:
            reward: What the returns sum: "score", "dense" or "win".
            agent: Keeps only the steps of the seats that this agent held.
            observation: "features" or "raw".
            history: How many of the history's last rows each step gets.
            hidden: Whether each step gets the cards that its mover could not see.
            action_features: Whether each legal action of each step gets its features.
        """
        check_choice(self, agent)
        extras = {"hidden": hidden, "action_features": action_features}
        return transitions(self, reward, agent, observation=observation, history=history, **extras)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> "Records": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Episode | Records":
        return Records(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def __add__(self, others: list[Episode]) -> "Records":  # type: ignore[override]
        return Records(super().__add__(others))

    def copy(self) -> "Records":
        return self[:]


@dataclass(frozen=True, kw_only=True)
class _Line:
    format: int = RECORD_FORMAT
    env_id: str
    options: dict[str, Any]
    seed: Annotated[int, Meta(ge=0)]
    episode: EpisodeNumber
    agents: tuple[str, ...]
    totals: tuple[int, ...] | None
    actions: tuple[int, ...]
    answers: dict[int, list[str]] = field(default_factory=dict)


def read_records(path: str | Path) -> Records:
    """The episodes of a file that `--record` wrote. Each is replayed, and a bad one refused by its line."""
    return Records(each_record(path))


def each_record(path: str | Path, unfinished: bool = False) -> Iterator[Episode]:
    """`unfinished` also takes episodes that broke off."""
    found = False
    try:
        with Path(path).open("rb") as file:
            lines = enumerate(iter(lambda: _next_line(file), b""), start=1)
            for some in _in_batches(lines):
                episodes = _read_lines(path, some, unfinished)
                found |= bool(episodes)
                yield from episodes
    except OSError as error:
        raise CardzooError(f"cannot read {path}: {error.strerror}") from None
    if not found:
        raise CardzooError(f"{path} holds no episodes")


def read_line(line: bytes, unfinished: bool = False) -> Episode | None:
    """The episode, checked by playing it, or None for a blank line."""
    if (episode := _parse(line, unfinished)) is not None:
        try:
            check_episodes([episode])
        except CardzooError as error:
            if not _looks_rounded(episode.seed):
                raise
            raise CardzooError(f"{error}. The seed looks rounded, as by jq 1.6 or JavaScript") from None
    return episode


def _next_line(file: BinaryIO) -> bytes:
    """Cut off just past its limit."""
    line = file.readline(MAX_LINE_BYTES + 1)
    return line if line.endswith(b"\n") else line + file.readline(_limit(line) + 1 - len(line))


def _limit(line: bytes) -> int:
    return MAX_LINE_BYTES_WITH_ANSWERS if _WITH_ANSWERS.match(line) else MAX_LINE_BYTES


def _in_batches(lines: Iterable[tuple[int, bytes]]) -> Iterator[dict[int, bytes]]:
    batch, size = {}, 0
    for number, line in lines:
        batch[number] = line
        size += len(line)
        if len(batch) == EPISODES_AT_ONCE or size > MAX_LINE_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


def _read_lines(path: str | Path, lines: dict[int, bytes], unfinished: bool) -> list[Episode]:
    """Checks them together. If that fails, reading them one by one finds the first that is bad."""
    try:
        episodes = [episode for line in lines.values() if (episode := _parse(line, unfinished))]
        check_episodes(episodes)
    except CardzooError:
        for number, line in lines.items():
            try:
                read_line(line, unfinished)
            except CardzooError as error:
                raise CardzooError(f"{path}, line {number}: {error}") from None
        raise
    return episodes


def _parse(line: bytes, unfinished: bool) -> Episode | None:
    if len(line) > MAX_LINE_BYTES and len(line) > (limit := _limit(line)):
        raise CardzooError(f"longer than the limit of {limit:,} bytes")
    try:
        text = line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise CardzooError("not UTF-8 text: save it as UTF-8") from None
    if not text:
        return None
    episode = _as_we_write_it(text) or _as_people_write_it(text)
    if len(episode.agents) != episode.spec.players:
        raise CardzooError(f"expected {episode.spec.players} agents, found {len(episode.agents)}")
    if strays := [step for step in episode.answers if not 0 <= step < len(episode.actions)]:
        raise CardzooError(f"answers: there is no step {strays[0]} among {len(episode.actions)} actions")
    if episode.totals is None and not unfinished:
        raise CardzooError("its totals are null, so the episode broke off. It can be replayed and reviewed")
    return episode


def _as_we_write_it(text: str) -> Episode | None:
    """The quick way, for a line that is just what `to_json` would write."""
    with suppress(ValueError, RecursionError):
        episode = _episode(msgspec.json.decode(text, type=_Line))
        if episode.to_json() == text:
            return episode
    return None


def _as_people_write_it(text: str) -> Episode:
    values = None if text in ("[", "{") else parse_json(text, "it")  # those begin indented JSON
    if not isinstance(values, dict) or not {"format", "actions", "env_id"} <= set(map(plain, values)):
        raise CardzooError(
            "not a cardzoo record, which is an object with format, env_id and actions on each line"
        )
    for key in [key for key in values if plain(key) == "format"]:
        if not 1 <= (version := checked_value("format", values.pop(key), int)) <= RECORD_FORMAT:
            raise CardzooError(f"format: this cardzoo reads formats 1 to {RECORD_FORMAT}, not {version}")
    return _episode(checked(_Line, values, "key"))


def _episode(keys: _Line) -> Episode:
    spec = _spec(keys.env_id, json.dumps(keys.options))
    return Episode(spec, keys.seed, keys.episode, keys.agents, keys.actions, keys.totals, keys.answers)


def _looks_rounded(seed: int) -> bool:
    """Whether it is too long for a double, yet is what a tool that reads numbers as doubles would write."""
    return 2**53 < seed < 2**64 and seed in (float(seed), Decimal(repr(float(seed))))


@functools.lru_cache(maxsize=64)
def _spec(env_id: str, options_as_json: str) -> Spec:
    refusal = f"it was played in {env_id!r:.60}, which is not an env id of this cardzoo"
    try:
        game = game_named(env_id)
    except CardzooError as error:
        raise CardzooError(f"{refusal}: {error}") from None
    if plain(game.env_id) != plain(env_id):
        raise CardzooError(refusal)
    return Spec.of(game, json.loads(options_as_json))
