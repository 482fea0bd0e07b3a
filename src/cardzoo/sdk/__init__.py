"""All that the author of a game imports. docs/adding-a-game.md walks through an example.

These optional parts of a game are compiled:

- `shown_by_move(state, action)` is asked before the move. It returns the action as everybody sees it, and the
  two cards that it shows, or `NO_CARD`.
- `shown_by_deal(state, index)` returns a seat and the next card that dealing showed, and then `NO_CARD`.
- `describe_actions(state, rows)` fills `as_struct(ActionFeatures, rows[i])` for each `state.table.legal[i]`.
- `shuffle_unseen(state)` deals again what nobody has seen, and returns whether any chance is left.
- `greedy(state, noise)` and `heuristic(state, noise)` return an action. `noise` is a random whole number.

These are plain Python, and raise `CardzooError` for bad input:

- `Options` has at least `players` and `match`, and `teams` if the even seats play against the odd ones.
- `Position` is a frozen dataclass of the game's own keys, derived from `CommonKeys`.
- `write_position(state, seat)` returns those keys, with None for the cards that the seat cannot see. For the
  seat None it shows all.
- `read_position(state, position, rng)` fills a blank state. A `Pack` checks the cards and fills the nulls.
- `SETTINGS` gives each algorithm the training settings that differ from the defaults.

A game's `zones` module has `TITLE`, `TABLES`, `lay_out`, `clicks`, `narrate` and `count`. From a view alone
they lay out the cards, say which clicks make each action, tell a move and explain the count. They
use the types of `sdk.zones`, as a `text` module uses those of `sdk.wording`.

Beside the entries below there are `rank_of(card)`, `suit_of(card)`, `card_names(cards, visible=True)`,
`scratch(Struct)` for zeroed working memory, and `NOBODY`, which `to_play` holds once an episode is over.
"""

from cardzoo.envs.core import wording, zones
from cardzoo.envs.core.cards import NO_CARD, rank_of, suit_of
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.positions import CommonKeys, Pack, card_names
from cardzoo.envs.core.table import NOBODY, allow, roll, seat_after, shuffle
from cardzoo.envs.jit.compiler import compiled_with_checks as compiled
from cardzoo.envs.jit.structs import Struct, as_struct, field, scratch
from cardzoo.sdk.assembly import game
from cardzoo.sdk.defaults import end_deal
from cardzoo.sdk.state import cards, numbers, pack
from cardzoo.support.errors import CardzooError

__all__ = [
    "NOBODY",
    "NO_CARD",
    "CardzooError",
    "CommonKeys",
    "Game",
    "Pack",
    "Struct",
    "allow",
    "as_struct",
    "card_names",
    "cards",
    "compiled",
    "count",
    "end_deal",
    "feature",
    "field",
    "game",
    "numbers",
    "pack",
    "rank_of",
    "roll",
    "scratch",
    "seat_after",
    "shuffle",
    "suit_of",
    "wording",
    "zones",
]
