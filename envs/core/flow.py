"""The course of an episode in any game: deals, matches and rewards.

Whatever touches a game's own struct takes the game's module first. Without it, two games would share one
compiled symbol, and games cached by different processes would run each other's code.
"""

from typing import Any

import numpy as np

from cardzoo.envs.core.chance import below, mix
from cardzoo.envs.core.game import Observations, Observer, Rules, ShufflingRules
from cardzoo.envs.core.table import DENSE, MAX_PLAYERS, NOBODY, WIN, Table, same_side, seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, clear_struct, field, scratch

# The streams under an env's key.
CARDS, BOTS, SEATING = range(3)


class BySeat(Struct):
    gains: Array = field(np.float64, MAX_PLAYERS)


@compiled
def start_episode(rules: Rules, state: Any, key: int, episode: int) -> None:
    table = state.table
    table.episode_key = mix(mix(key, CARDS), episode)
    table.bots_key = mix(mix(key, BOTS), episode)
    table.dealer = below(table.episode_key, table.players)
    table.deals_done = table.deals_cut_short = 0
    table.last_mover = NOBODY
    for seat in range(table.players):
        table.points[seat] = table.totals[seat] = table.rewards[seat] = 0
    start_deal(rules, state)
    list_legal(rules, state)


@compiled
def start_deal(rules: Rules, state: Any) -> None:
    table = state.table
    table.stream = mix(table.episode_key, table.deals_done)
    table.actions = 0
    table.to_play = seat_after(table, table.dealer, 1)
    rules.deal(state)


@compiled
def list_legal(rules: Rules, state: Any) -> None:
    state.table.num_legal = 0
    if state.table.to_play != NOBODY:
        rules.list_legal(state)


@compiled
def play(rules: Rules, state: Any, action: int) -> bool:
    """Plays a legal action, adds its rewards to `table.rewards`, and says whether there may be any."""
    table = state.table
    change = scratch(BySeat).gains
    dense = table.reward == DENSE
    # Nothing has been paid before the first action, even where the running margin starts off uneven.
    if dense and table.actions > 0:
        add_running_gains(rules, state, change, -1.0)
    table.actions += 1
    table.last_mover, table.last_action = table.to_play, action
    rules.apply(state, action)
    deal_is_over: bool = table.to_play == NOBODY
    if deal_is_over:
        settle_deal(rules, state, change)
    elif dense:
        add_running_gains(rules, state, change, 1.0)
        pay(table, change, rules.REWARD_SCALE)
    list_legal(rules, state)
    return deal_is_over or dense


@compiled
def add_running_gains(rules: Rules, state: Any, gains: Array, sign: float) -> None:
    for seat in range(state.table.players):
        gains[seat] += sign * rules.GAIN * rules.running_points(state, seat)


@compiled
def settle_deal(rules: Rules, state: Any, change: Array) -> None:
    table = state.table
    table.deals_done += 1
    for seat in range(table.players):
        table.totals[seat] += table.points[seat]
        change[seat] += rules.GAIN * table.points[seat]
    if table.reward != WIN:
        pay(table, change, rules.REWARD_SCALE)
    if table.match and not rules.match_is_over(state):
        table.dealer = seat_after(table, table.dealer, 1)
        start_deal(rules, state)
    elif table.reward == WIN:
        for seat in range(table.players):
            change[seat] = is_winner(table, seat, rules.GAIN)
        pay(table, change, 1)


@compiled
def is_winner(table: Table, seat: int, gain: int) -> bool:
    beaten = False
    for other in range(table.players):
        beaten |= gain * table.totals[other] > gain * table.totals[seat]
    return not beaten


@compiled
def margin(table: Table, gains: Array, seat: int) -> float:
    """The seat's gain minus the mean gain of its opponents."""
    opponents = 0
    their_gains = 0.0
    for other in range(table.players):
        if not same_side(table, seat, other):
            opponents += 1
            their_gains += gains[other]
    return float(gains[seat] - their_gains / opponents)


@compiled
def pay(table: Table, gains: Array, scale: int) -> None:
    for seat in range(table.players):
        table.rewards[seat] += margin(table, gains, seat) / scale


@compiled
def resample(rules: Rules, state: Any, seat: int, key: int) -> None:
    """Replaces the cards that the seat has not seen, and all future shuffles and deals."""
    replace_future(state.table, key)
    rules.resample(state, seat)
    list_legal(rules, state)


@compiled
def shuffle_unseen(rules: ShufflingRules, state: Any, key: int) -> bool:
    """The same for the cards that nobody has seen. Says whether any chance is left in the deal."""
    replace_future(state.table, key)
    return state.table.to_play != NOBODY and rules.shuffle_unseen(state)


@compiled
def replace_future(table: Table, key: int) -> None:
    table.episode_key = mix(key, 0)
    table.stream = mix(key, 1)


@compiled
def bots_noise(table: Table) -> int:
    """The random number for a seated bot's decision: its own for each episode, seat and step."""
    return mix(mix(mix(table.bots_key, table.to_play), table.deals_done), table.actions)


@compiled
def write_observation(observer: Observer, state: Any, seat: int, row: Array, mask: Array) -> None:
    write_row(observer, state, seat, row)
    write_mask(state.table, seat, len(mask), mask)


@compiled
def write_row(observer: Observer, state: Any, seat: int, row: Array) -> None:
    out = as_struct(observer.Observation, row)
    clear_struct(out)
    observer.observe(state, seat, out)


@compiled
def write_hidden(observations: Observations, state: Any, columns: Array, whole: Array, out: Array) -> None:
    """Those columns of what the mover does not see. `whole` has room for all of it."""
    if len(columns):
        hidden = as_struct(observations.Hidden, whole)
        clear_struct(hidden)
        observations.reveal(state, state.table.to_play, hidden)
        for place in range(len(columns)):
            out[place] = whole[columns[place]]


@compiled
def write_mask(table: Table, seat: int, num_actions: int, mask: Array) -> None:
    """A constant `num_actions` saves a call of `memset`."""
    over = table.to_play == NOBODY
    for action in range(num_actions):
        mask[action] = over
    if seat == table.to_play:
        for index in range(table.num_legal):
            mask[np.uint16(table.legal[index])] = 1
