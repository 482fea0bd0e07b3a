"""The compiled loops that Python calls, built for each game on first use.

`rows` picks games out of `states`; the other arrays have one item for each of the rows, but for `logs`,
which has one for each state. A log is full once it has `room` rows. Every kernel is given the rules, since
its cache is named after the folders of its parts.
"""

from collections.abc import Callable

from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.game import Features, History, Observations, Observer, Rules, ShufflingRules
from cardzoo.envs.core.table import NOBODY, Table, is_legal
from cardzoo.envs.jit.compiler import kernel
from cardzoo.envs.jit.structs import Array, as_struct, prefetch

# What `step_alone` returns: ILLEGAL, or the next seat, plus TEND if rewards wait or the log is full.
ILLEGAL = -2
TEND = 100

# The bytes of the next state that a batch loads ahead of time, in two goes: its table without the seldom used
# end of the legal actions, and the start of the game's own fields.
_TABLE_READ, _OWN_START = 320, Table.dtype.itemsize
_OWN_MIDDLE, _OWN_READ = _OWN_START + 384, _OWN_START + 832


@kernel
def start(rules: Rules, history: History) -> Callable[..., None]:
    def loop(states: Array, logs: Array, rows: Array, keys: Array, episodes: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            flow.start_episode(rules, state, keys[index], episodes[index])
            logged.log_deal(history, state, logs[rows[index]])

    return loop


@kernel
def count_illegal(rules: Rules) -> Callable[..., int]:
    def loop(states: Array, rows: Array, actions: Array) -> int:
        """Finished games take any action in the action space."""
        count = 0
        for index in range(len(rows)):
            table = states[rows[index]].table
            if table.to_play == NOBODY:
                count += not 0 <= actions[index] < rules.NUM_ACTIONS
            else:
                count += not is_legal(table, actions[index])
        return count

    return loop


@kernel
def step(rules: Rules, history: History) -> Callable[..., bool]:
    def loop(states: Array, logs: Array, room: int, rows: Array, actions: Array) -> bool:
        """Says whether a log is full."""
        full = False
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.to_play != NOBODY:
                logged.play(rules, history, state, actions[index], logs[rows[index]])
                full |= state.table.logged >= room
        return full

    return loop


@kernel
def step_alone(rules: Rules, history: History, observer: Observer) -> Callable[..., int]:
    def loop(states: Array, logs: Array, action: int, observation: Array, mask: Array) -> int:
        """The whole of an AEC step in one call, the next mover's observation included."""
        state, log = states[0], logs[0]
        if not is_legal(state.table, action):
            return ILLEGAL
        paid = logged.play(rules, history, state, action, log)
        if state.table.to_play != NOBODY:
            flow.write_observation(observer, state, state.table.to_play, observation, mask)
        return int(state.table.to_play + TEND * (paid or state.table.logged >= len(log)))

    return loop


@kernel
def observe_alone(rules: Rules, observer: Observer) -> Callable[..., None]:
    def loop(states: Array, seat: int, observation: Array, mask: Array) -> None:
        flow.write_observation(observer, states[0], seat, observation, mask)

    return loop


@kernel
def step_and_restart(rules: Rules, history: History, observer: Observer) -> Callable[..., None]:
    def loop(
        key: int,
        slots: int,
        states: Array,
        logs: Array,
        actions: Array,
        episodes: Array,
        rewards: Array,
        done: Array,
        totals: Array,
        seats: Array,
        observed: Array,
        masks: Array,
    ) -> None:
        """The whole of a batch's step in one pass, over some of its `slots`."""
        for index in range(len(states)):
            state, log = states[index], logs[index]
            table = state.table
            upcoming = states[min(index + 1, len(states) - 1)]
            prefetch(upcoming, 0, _TABLE_READ)
            prefetch(upcoming, _OWN_START, _OWN_MIDDLE)
            if logged.play(rules, history, state, actions[index], log):
                for seat in range(table.players):
                    rewards[index, seat] = table.rewards[seat]
                    table.rewards[seat] = 0
            if table.to_play == NOBODY:
                done[index] = True
                for seat in range(table.players):
                    totals[index, seat] = table.totals[seat]
                episodes[index] += slots
                flow.start_episode(rules, state, key, episodes[index])
                logged.log_deal(history, state, log)
            seats[index] = table.to_play
            prefetch(upcoming, _OWN_MIDDLE, _OWN_READ)
            flow.write_row(observer, state, table.to_play, observed[index])
            flow.write_mask(table, table.to_play, rules.NUM_ACTIONS, masks[index])

    return loop


@kernel
def observe(rules: Rules, observer: Observer) -> Callable[..., None]:
    def loop(states: Array, rows: Array, seats: Array, observed: Array, masks: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            flow.write_observation(observer, state, seats[index], observed[index], masks[index])

    return loop


@kernel
def masks(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, out: Array) -> None:
        for index in range(len(rows)):
            table = states[rows[index]].table
            flow.write_mask(table, table.to_play, rules.NUM_ACTIONS, out[index])

    return loop


@kernel
def latest_history(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, logs: Array, rows: Array, seats: Array, out: Array) -> None:
        for index in range(len(rows)):
            logged.write_latest(states[rows[index]].table, logs[rows[index]], seats[index], out[index])

    return loop


@kernel
def reveal(rules: Rules, observations: Observations) -> Callable[..., None]:
    def loop(states: Array, start: int, rows: Array, seats: Array, out: Array) -> None:
        for index in range(len(rows)):
            hidden = as_struct(observations.Hidden, out[index][start:])
            observations.reveal(states[rows[index]], seats[index], hidden)

    return loop


@kernel
def reveal_columns(rules: Rules, observations: Observations) -> Callable[..., None]:
    def loop(states: Array, columns: Array, rows: Array, whole: Array, out: Array) -> None:
        """All the games pass through the first row of `whole`, which so stays in the cache."""
        for index in range(len(rows)):
            flow.write_hidden(observations, states[rows[index]], columns, whole[0], out[index])

    return loop


@kernel
def describe_actions(rules: Rules, features: Features) -> Callable[..., None]:
    def loop(states: Array, out: Array, rows: Array, stops: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.num_legal:
                features.describe_actions(state, out[stops[index] - state.table.num_legal : stops[index]])

    return loop


@kernel
def list_legal(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, row: int) -> None:
        flow.list_legal(rules, states[row])

    return loop


@kernel
def resample(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, seats: Array, keys: Array) -> None:
        for index in range(len(rows)):
            flow.resample(rules, states[rows[index]], seats[index], keys[index])

    return loop


@kernel
def shuffle_unseen(rules: ShufflingRules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, keys: Array, has_chance: Array) -> None:
        for index in range(len(rows)):
            has_chance[index] = flow.shuffle_unseen(rules, states[rows[index]], keys[index])

    return loop


@kernel
def bots_noise(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, noise: Array) -> None:
        for index in range(len(rows)):
            noise[index] = flow.bots_noise(states[rows[index]].table)

    return loop
