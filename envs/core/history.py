"""Logs what everybody saw happen in a deal. The rows lie outside the state, so that copying one stays cheap.

A game's `log` is a ring of rows `(seat, action, card, card)`, of which `table.logged` have been written.
A log without rows keeps no history.
"""

from typing import Any

from cardzoo.envs.core import flow
from cardzoo.envs.core.cards import NO_CARD
from cardzoo.envs.core.game import History, Rules
from cardzoo.envs.core.table import Table
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array

SEAT, ACTION, CARD, SECOND_CARD = range(4)
COLUMNS = 4
DEALT = -1  # as the action of a row


@compiled
def write_row(table: Table, log: Array, seat: int, action: int, card: int, second_card: int) -> None:
    row = log[table.logged % len(log)]
    row[SEAT], row[ACTION], row[CARD], row[SECOND_CARD] = seat, action, card, second_card
    table.logged += 1


@compiled
def log_deal(history: History, state: Any, log: Array) -> None:
    """Starts the log again, with the cards that dealing showed."""
    table = state.table
    table.logged = 0
    while len(log):
        seat, card = history.shown_by_deal(state, table.logged)
        if card == NO_CARD:
            return
        write_row(table, log, seat, DEALT, card, NO_CARD)


@compiled
def play(rules: Rules, history: History, state: Any, action: int, log: Array) -> bool:
    """`flow.play`, with the move logged."""
    table = state.table
    if len(log):
        public_action, card, second_card = history.shown_by_move(state, action)
        write_row(table, log, table.to_play, public_action, card, second_card)
    paid = flow.play(rules, state, action)
    if table.actions == 0:  # a match has gone on to its next deal
        log_deal(history, state, log)
    return paid


@compiled
def write_latest(table: Table, log: Array, observer: int, out: Array) -> None:
    """Fills the end of `out` with the latest rows, their seats counted from the observer."""
    kept = min(table.logged, len(log), len(out))
    place = (table.logged - kept) % max(len(log), 1)
    for index in range(len(out) - kept, len(out)):
        for column in range(COLUMNS):
            out[index, column] = log[place, column]
        seat = log[place, SEAT] - observer
        out[index, SEAT] = seat + table.players if seat < 0 else seat
        place = place + 1 if place + 1 < len(log) else 0
