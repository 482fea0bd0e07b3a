"""All that the author of a game imports. docs/adding-a-game.md walks through an example."""

from cardzoo.envs.core import wording, zones
from cardzoo.envs.core.cards import NO_CARD, rank_of, suit_of
from cardzoo.envs.core.features import count, feature
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.positions import CommonKeys, Pack, card_names
from cardzoo.envs.core.table import NOBODY, allow, roll, seat_after, shuffle
from cardzoo.envs.jit.compiler import compiled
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
