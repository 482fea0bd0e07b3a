"""Starts games from the deals that a small game lists, so that its whole tree can be walked."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.game import History, ListingRules
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.envs.jit.compiler import kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

UNUSED_STREAM = 0  # any roll or shuffle moves it on


def lists_deals(spec: Spec) -> bool:
    """Whether one listed deal is all the chance in an episode. A match has further deals."""
    return bool(spec.game.listed_deals) and not spec.options.match


def dealt(spec: Spec, deals: Sequence[tuple[int, ...]], dealer: int) -> Engine:
    """A game for each of these deals."""
    games = Engine(spec, len(deals), seed=0, history=WHOLE_DEAL)
    games.start_next(games.rows)
    loop = _deal_again(cast(ListingRules, spec.game.rules), spec.game.history)
    loop(games.states, games.logs, dealer, np.array(deals, np.int64))
    return games


def refuse_later_chance(games: Engine) -> None:
    """For games that `dealt` began."""
    if (games.tables["stream"] != UNUSED_STREAM).any():
        raise CardzooError(
            f"{games.spec.game.name} lists its deals, yet rolls or shuffles in `deal` or `apply`. "
            "Put all chance into DEALS, the order of the stock too"
        )


@kernel
def _deal_again(rules: ListingRules, history: History) -> Callable[..., None]:
    def loop(states: Array, logs: Array, dealer: int, deals: Array) -> None:
        for row in range(len(states)):
            state = states[row]
            table = state.table
            table.dealer, table.to_play, table.stream = dealer, seat_after(table, dealer, 1), UNUSED_STREAM
            rules.deal_listed(state, deals[row])
            flow.list_legal(rules, state)
            logged.log_deal(history, state, logs[row])

    return loop
