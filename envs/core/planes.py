"""The parts that every game's raw observation writes alike. Seats are counted from the observer."""

from cardzoo.envs.core.table import NOBODY, Table, seat_after
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array

DIGITS = 5


@compiled
def place_of(table: Table, observer: int, seat: int) -> int:
    """How many places after the observer the seat sits."""
    return seat - observer + (table.players if seat < observer else 0)


@compiled
def mark_seat(table: Table, observer: int, seat: int, out: Array) -> None:
    if seat != NOBODY:
        out[place_of(table, observer, seat)] = 1


@compiled
def write_digits(number: int, out: Array) -> None:
    """A number too large for int8, as decimal digits from the units up. Each carries the number's sign."""
    sign, rest = -1 if number < 0 else 1, min(abs(int(number)), 10**DIGITS - 1)
    for place in range(DIGITS):
        out[place] = sign * (rest % 10)
        rest //= 10


@compiled
def write_totals(table: Table, observer: int, out: Array) -> None:
    for place in range(table.players):
        write_digits(table.totals[seat_after(table, observer, place)], out[place])
