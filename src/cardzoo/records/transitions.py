"""Recorded episodes as arrays to learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.history import COLUMNS
from cardzoo.envs.engine.history import checked_length
from cardzoo.envs.jit.structs import Array
from cardzoo.records.replaying import Recorded, Replay, batches, seats_held
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value


class _Unpacked(NamedTuple):
    observations: Array
    masks: Array
    actions: Array
    returns: Array


class Transitions(_Unpacked):
    """A row for each step, as the mover saw it. It unpacks as `observations, masks, actions, returns`.

    Attributes:
        returns: The sum of the mover's rewards from that step on.
        seats: The mover's seat.
        episodes: The index of the step's episode in the records.
        episode_starts: True in each episode's first row.
        history: The last rows of the deal's history, as in a batch; none, unless they were asked for.
        hidden: If it was asked for, what the mover could not see, and otherwise None.
        hidden_layout: Names the columns of `hidden`.
        action_features: If asked for, a row for each legal action, in the order of `np.nonzero(masks)`.
    """

    seats: Array
    episodes: Array
    episode_starts: Array
    history: Array
    hidden: Array | None
    hidden_layout: Layout
    action_features: Array | None


def transitions(
    episodes: Sequence[Recorded],
    reward: str,
    agent: str | None,
    *,
    observation: str = "features",
    history: int = 0,
    hidden: bool = False,
    action_features: bool = False,
) -> Transitions:
    """Plays the episodes twice. The first pass finds the movers, so that the second can write in place."""
    history, hidden = checked_length(history), checked_value("hidden", hidden, bool)
    action_features = checked_value("action_features", action_features, bool)
    if any(episode.totals is None for episode in episodes):
        raise CardzooError("an episode that broke off has no returns: leave out those whose totals are None")
    game = episodes[0].spec.game
    lengths = np.array([len(episode.actions) for episode in episodes])
    episode_of, starts = np.repeat(np.arange(len(episodes)), lengths), lengths.cumsum() - lengths

    def replays(history: int) -> Iterator[tuple[Replay, Array]]:
        """Each with the places of its actions among those of all episodes."""
        for batch in batches(episodes):
            table = episodes[batch[0]].spec.paying(reward).observed(observation)
            replay = Replay([episodes[index] for index in batch], table, history)
            shifts = np.repeat(starts[batch] - replay.starts, replay.lengths)
            yield replay, shifts + np.arange(len(shifts))

    seats, actions, choices = np.empty((3, len(episode_of)), np.int64)
    returns = np.empty(len(episode_of), np.float32)
    for replay, among_all in replays(history=0):
        actions[among_all] = replay.actions
        seats[among_all], choices[among_all], returns[among_all] = _first_pass(replay)

    kept = seats_held(episodes, agent)[episode_of, seats]
    count, row_of = int(kept.sum()), kept.cumsum() - 1
    observations, masks = replay.games.empty_observations(count)
    found = Transitions(observations, masks, actions[kept], returns[kept])
    found.seats, found.episodes = seats[kept], episode_of[kept]
    found.episode_starts = np.diff(found.episodes, prepend=-1) > 0
    found.history = np.empty((count, history, COLUMNS), np.int16)
    found.hidden_layout, columns = game.hidden_layout, np.arange(game.hidden_layout.size)
    found.hidden = np.empty((count, len(columns)), np.float32) if hidden else None
    choices, width = choices[kept], game.action_feature_layout.size
    found.action_features = np.empty((choices.sum(), width), np.float32) if action_features else None
    first_choices = choices.cumsum() - choices
    for replay, among_all in replays(history):
        for all_rows, places in replay.steps():
            wanted = kept[steps := among_all[places]]
            rows, movers, out = all_rows[wanted], seats[steps[wanted]], row_of[steps[wanted]]
            observations[out], masks[out] = replay.games.observe(rows, movers)
            if history:
                found.history[out] = replay.games.history(rows, movers)
            if found.hidden is not None:
                found.hidden[out] = replay.games.hidden(rows, columns)
            if found.action_features is not None:
                features, counts = replay.games.action_features(rows), choices[out]
                shifts = np.repeat(first_choices[out] - (counts.cumsum() - counts), counts)
                found.action_features[shifts + np.arange(len(features))] = features
    return found


def _first_pass(replay: Replay) -> tuple[Array, Array, Array]:
    """By step: the mover, its number of legal actions, and its return."""
    to_play, paid = replay.games.tables["to_play"], replay.games.tables["rewards"]
    movers, choices = np.empty((2, len(replay.actions)), np.int64)
    paid_before = np.empty(len(replay.actions))
    for rows, places in replay.steps():
        movers[places], choices[places] = to_play[rows], replay.games.tables["num_legal"][rows]
        paid_before[places] = paid[rows, to_play[rows]]
    return movers, choices, paid[np.repeat(replay.games.rows, replay.lengths), movers] - paid_before
