"""The compiled loops that Python calls, built for each game on first use.

`rows` picks games out of `states`; the other arrays have one item for each of the rows.
"""

from collections.abc import Callable

from cardzoo.envs.core import flow
from cardzoo.envs.core.compiler import kernel
from cardzoo.envs.core.game import Features, Observations, Rules
from cardzoo.envs.core.records import Array, as_record, prefetch
from cardzoo.envs.core.table import NOBODY, is_legal

# What `step_alone` returns: ILLEGAL, or the next seat, plus PAID if there may be rewards to collect.
ILLEGAL = -2
PAID = 100


@kernel
def start(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, key: int, rows: Array, episodes: Array) -> None:
        for index in range(len(rows)):
            flow.start_episode(rules, states[rows[index]], key, episodes[index])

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
def step(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, actions: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.table.to_play != NOBODY:
                flow.play(rules, state, actions[index])

    return loop


@kernel
def step_alone(rules: Rules, observations: Observations) -> Callable[..., int]:
    def loop(states: Array, action: int, observation: Array, mask: Array) -> int:
        """The whole of an AEC step in one call, the next mover's observation included."""
        state = states[0]
        if not is_legal(state.table, action):
            return ILLEGAL
        paid = flow.play(rules, state, action)
        if state.table.to_play != NOBODY:
            flow.write_observation(observations, state, state.table.to_play, observation, mask)
        return int(state.table.to_play + PAID * paid)

    return loop


@kernel
def observe_alone(observations: Observations) -> Callable[..., None]:
    def loop(states: Array, seat: int, observation: Array, mask: Array) -> None:
        flow.write_observation(observations, states[0], seat, observation, mask)

    return loop


@kernel
def step_and_restart(rules: Rules, observations: Observations) -> Callable[..., None]:
    def loop(
        states: Array,
        key: int,
        rows: Array,
        actions: Array,
        episodes: Array,
        rewards: Array,
        done: Array,
        totals: Array,
        seats: Array,
        observed: Array,
        masks: Array,
    ) -> None:
        """The whole of a batch's step in one pass over the games."""
        for index in range(len(rows)):
            state = states[rows[index]]
            table = state.table
            upcoming = states[rows[min(index + 1, len(rows) - 1)]]
            prefetch(upcoming, 0)
            if flow.play(rules, state, actions[index]):
                for seat in range(table.players):
                    rewards[index, seat] = table.rewards[seat]
                    table.rewards[seat] = 0
            if table.to_play == NOBODY:
                done[index] = True
                for seat in range(table.players):
                    totals[index, seat] = table.totals[seat]
                episodes[index] += len(states)
                flow.start_episode(rules, state, key, episodes[index])
            seats[index] = table.to_play
            prefetch(upcoming, 1)
            flow.write_observation(observations, state, table.to_play, observed[index], masks[index])

    return loop


@kernel
def observe(observations: Observations) -> Callable[..., None]:
    def loop(states: Array, rows: Array, seats: Array, observed: Array, masks: Array) -> None:
        for index in range(len(rows)):
            state = states[rows[index]]
            flow.write_observation(observations, state, seats[index], observed[index], masks[index])

    return loop


@kernel
def reveal(observations: Observations) -> Callable[..., None]:
    def loop(states: Array, observation_size: int, rows: Array, seats: Array, out: Array) -> None:
        for index in range(len(rows)):
            state, row = states[rows[index]], out[index]
            observations.observe(state, seats[index], as_record(observations.Observation, row))
            observations.reveal(state, seats[index], as_record(observations.Hidden, row[observation_size:]))

    return loop


@kernel
def reveal_columns(observations: Observations) -> Callable[..., None]:
    def loop(states: Array, columns: Array, rows: Array, whole: Array, out: Array) -> None:
        """All the games pass through the first row of `whole`, which so stays in the cache."""
        for index in range(len(rows)):
            state, row = states[rows[index]], whole[0]
            for column in range(len(row)):
                row[column] = 0
            observations.reveal(state, state.table.to_play, as_record(observations.Hidden, row))
            for place in range(len(columns)):
                out[index, place] = row[columns[place]]

    return loop


@kernel
def describe_actions(features: Features) -> Callable[..., None]:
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
    def loop(states: Array, row: int, seat: int, key: int) -> None:
        flow.resample(rules, states[row], seat, key)

    return loop


@kernel
def bots_noise(rules: Rules) -> Callable[..., None]:
    def loop(states: Array, rows: Array, noise: Array) -> None:
        for index in range(len(rows)):
            noise[index] = flow.bots_noise(states[rows[index]].table)

    return loop
