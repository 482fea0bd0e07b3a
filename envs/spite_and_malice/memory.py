"""Where the hidden cards can be, from public events alone. Resampling must agree with it.

Hidden cards come in lots. Lot 0 is the cards that nobody has seen, and each finished centre pile is a further
lot. They lie in the stock one under the other, so everybody knows how many cards of which lot a player draws.

A card that a player shows may have a twin in another of their lots. Which of the two it was is then a guess,
and recent guesses are revised when a later card contradicts them.
"""

from cardzoo.envs.jit.bits import bit, highest_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import copy_struct, scratch
from cardzoo.envs.spite_and_malice.state import FACES, GUESSES, LOTS, SEATS, Memory
from cardzoo.envs.spite_and_malice.tally import TALLIES

NEVER_SEEN = 0
NO_LOT = -1
OLDEST_HELD = -1  # as a card's `newest_lot`: it is known to be the oldest card of its hand
GUESSES_DROPPED = 8
MOST_REVISIONS = 500


@compiled
def count_card(memory: Memory, lot: int, card: int, change: int) -> None:
    memory.lot_cards[lot, card] += change
    memory.lot_ranks[lot] += int(change) * TALLIES[card]
    others = int(memory.lots_with[card]) & ~bit(lot)
    memory.lots_with[card] = others | int(memory.lot_cards[lot, card] > 0) << int(lot)


@compiled
def count_held(memory: Memory, holder: int, lot: int, change: int) -> None:
    memory.held[holder, lot] += change
    others = int(memory.lots_held[holder]) & ~bit(lot)
    memory.lots_held[holder] = others | int(memory.held[holder, lot] > 0) << int(lot)


@compiled
def lot_on_top(memory: Memory) -> int:
    """The lot that the next card will be drawn from."""
    lot = NEVER_SEEN
    while lot < memory.lots - 1 and memory.in_stock[lot] == 0:
        lot += 1
    return lot


@compiled
def note_draw(memory: Memory, seat: int) -> None:
    lot = lot_on_top(memory)
    memory.in_stock[lot] -= 1
    count_held(memory, seat, lot, 1)
    memory.fresh[seat] += 1


@compiled
def note_shown(memory: Memory, holder: int, card: int) -> None:
    """Strikes off a card that has come out of a hand, or to the top of a main pile."""
    newest = highest_bit(memory.lots_held[holder])
    if newest == NEVER_SEEN and memory.guesses == 0 and memory.lot_cards[NEVER_SEEN, card] > 0:
        count_card(memory, NEVER_SEEN, card, -1)
        count_held(memory, holder, NEVER_SEEN, -1)
        return
    for index in range(memory.guesses):
        # A wrong guess may have used up the holder's last card of a newer lot.
        if memory.shown_by[index] == holder:
            newest = max(newest, int(memory.newest_lot[index]))
    if memory.guesses == GUESSES:
        memory.guesses -= GUESSES_DROPPED
        for index in range(memory.guesses):
            kept = index + GUESSES_DROPPED
            memory.shown_by[index] = memory.shown_by[kept]
            memory.shown_card[index] = memory.shown_card[kept]
            memory.newest_lot[index] = memory.newest_lot[kept]
            memory.guessed_lot[index] = memory.guessed_lot[kept]
    explain(memory, holder, card, newest)


@compiled
def explain(memory: Memory, holder: int, card: int, newest: int) -> None:
    """Finds a lot for the card, and takes earlier guesses back as far as that needs."""
    index = memory.guesses
    memory.shown_by[index], memory.shown_card[index] = holder, card
    memory.newest_lot[index], memory.guessed_lot[index] = newest, NO_LOT
    memory.guesses += 1
    if guess_again(memory, index):
        return
    trial = scratch(Memory)
    copy_struct(trial, memory)
    for _ in range(MOST_REVISIONS):
        index += 1 if trial.guessed_lot[index] != NO_LOT else -1
        if index == trial.guesses:
            copy_struct(memory, trial)
            return
        if index < 0:
            break
        guess_again(trial, index)
    # Nothing explains it, as after an edit of the position. The counts at least stay right.
    holds, has_card = memory.lots_held[holder], memory.lots_with[card]
    count_card(memory, lowest_bit(holds & has_card or has_card), card, -1)
    count_held(memory, holder, lowest_bit(holds & has_card or holds), -1)
    memory.guesses = 0


@compiled
def guess_again(memory: Memory, index: int) -> bool:
    """Moves a guess on to the next possible lot, if there is one. The least likely, lot 0, comes last."""
    holder, card = memory.shown_by[index], memory.shown_card[index]
    tried, newest = int(memory.guessed_lot[index]), int(memory.newest_lot[index])
    if tried != NO_LOT:
        count_card(memory, tried, card, 1)
        count_held(memory, holder, tried, 1)
    if newest == OLDEST_HELD:
        newest = lowest_bit(memory.lots_held[holder])
    possible = int(memory.lots_held[holder] & memory.lots_with[card]) & bit(newest + 1) - 1
    untried = possible & -bit(max(tried, NEVER_SEEN) + 1) or possible & bit(NEVER_SEEN)
    if tried == NEVER_SEEN or not untried:
        memory.guessed_lot[index] = NO_LOT
        return False
    lot = memory.guessed_lot[index] = lowest_bit(untried)
    count_card(memory, lot, card, -1)
    count_held(memory, holder, lot, -1)
    return True


@compiled
def open_lot(memory: Memory) -> int:
    """Makes room for a new lot. If all are in use, the oldest, long since drawn, joins lot 0."""
    if memory.lots < LOTS:
        memory.lots += 1
        return memory.lots - 1
    for lot in range(1, LOTS):
        for card in range(FACES):
            copies = int(memory.lot_cards[lot, card])
            if copies:
                count_card(memory, lot, card, -copies)
                count_card(memory, lot - 1, card, copies)
        for seat in range(SEATS):
            count_held(memory, seat, lot - 1, memory.held[seat, lot])
            count_held(memory, seat, lot, -memory.held[seat, lot])
        memory.in_stock[lot - 1] += memory.in_stock[lot]
        memory.in_stock[lot] = 0
    for index in range(memory.guesses):
        memory.newest_lot[index] = max(memory.newest_lot[index] - 1, NEVER_SEEN)
        memory.guessed_lot[index] = max(memory.guessed_lot[index] - 1, NEVER_SEEN)
    return LOTS - 1
