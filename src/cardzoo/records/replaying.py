"""Plays recorded episodes again, many at a time, and checks each action."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import MAX_PLAYERS
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

EPISODES_AT_ONCE = 1024


@dataclass(frozen=True)
class Recorded:
    """What is stored of an episode. `totals` is None if it broke off."""

    spec: Spec
    seed: int
    episode: int
    agents: tuple[str, ...]
    actions: tuple[int, ...]
    totals: tuple[int, ...] | None


class Replay:
    """Episodes of one table, side by side in `games`. `spec` may pay and observe otherwise than theirs."""

    def __init__(self, episodes: Sequence[Recorded], spec: Spec, history: int = 0) -> None:
        self._episodes = episodes
        self.games = games = Engine(spec, len(episodes), seed=0, history=history)
        rows_by_seed = defaultdict(list)
        for row, episode in enumerate(episodes):
            rows_by_seed[episode.seed].append(row)
        for seed, rows in rows_by_seed.items():
            games.reseed(seed)
            games.start(np.array(rows, np.int64), np.array([episodes[row].episode for row in rows], np.int64))
        actions = list(itertools.chain.from_iterable(episode.actions for episode in episodes))
        for extreme in (min(actions, default=0), max(actions, default=0)):
            spec.checked_action(extreme)
        self.actions = np.array(actions, np.int64)  # of one episode after another
        self.lengths = np.array([len(episode.actions) for episode in episodes], np.int64)
        self.starts = self.lengths.cumsum() - self.lengths

    def steps(self) -> Iterator[tuple[Array, Array]]:
        """Before each step: the rows that take it, and their places in `actions`. Then checks the ends."""
        yield from self.steps_until(self.lengths)
        players, tables = self.games.spec.players, self.games.tables
        ends = zip(self._episodes, tables["num_legal"], tables["totals"][:, :players].tolist(), strict=True)
        for episode, goes_on, totals in ends:
            if episode.totals is not None and goes_on:
                raise CardzooError(f"the episode is not over after its {len(episode.actions)} actions")
            if episode.totals is not None and totals != list(episode.totals):
                raise CardzooError(f"the actions lead to the totals {totals}, not {list(episode.totals)}")

    def steps_until(self, stops: Array) -> Iterator[tuple[Array, Array]]:
        """The same, but each row takes only so many steps."""
        games, rows, choices = self.games, self.games.rows, self.games.tables["num_legal"]
        for step in range(stops.max()):
            rows = rows[stops[rows] > step]
            places = self.starts[rows] + step
            actions = self.actions[places]
            if len(over := rows[choices[rows] == 0]):
                raise CardzooError(f"the episode is over after {step} of its {self.lengths[over[0]]} actions")
            if illegal := games.illegal_moves(rows, actions):
                raise CardzooError(f"at step {step + 1}, {games.illegal_action_error(*illegal[0])}")
            yield rows, places
            games.step(rows, actions)


def batches(episodes: Sequence[Recorded], size: int = EPISODES_AT_ONCE) -> Iterator[list[int]]:
    """The episodes' indices, in groups that share a table."""
    by_table = defaultdict(list)
    for index, episode in enumerate(episodes):
        by_table[episode.spec.game.env_id, episode.spec.options].append(index)
    for indices in by_table.values():
        yield from (indices[start : start + size] for start in range(0, len(indices), size))


def check_episodes(episodes: Sequence[Recorded]) -> None:
    for batch in batches(episodes):
        for _ in Replay([episodes[index] for index in batch], episodes[batch[0]].spec).steps():
            pass


def check_choice(episodes: Sequence[Recorded], agent: str | None) -> None:
    """The episodes must be of one game, and the agent, if one is named, must have played in them."""
    if len(env_ids := sorted({episode.spec.game.env_id for episode in episodes})) != 1:
        raise CardzooError(f"this needs episodes of one game, and these have {env_ids}")
    names = sorted({name for episode in episodes for name in episode.agents})
    if agent is not None and agent not in names:
        raise CardzooError(f"no seat was held by {agent!r}. Choose from: {', '.join(map(repr, names))}")


def seats_held(episodes: Sequence[Recorded], agent: str | None) -> Array:
    """By episode and seat: whether the agent held it, or with None, anybody."""
    held = np.zeros((len(episodes), MAX_PLAYERS), np.bool_)
    for row, episode in zip(held, episodes, strict=True):
        row[: len(episode.agents)] = [agent in (None, name) for name in episode.agents]
    return held
