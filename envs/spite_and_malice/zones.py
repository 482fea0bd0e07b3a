"""The table of Spite and Malice, for drawing and for play by clicks."""

from cardzoo.envs.core.cards import ACE, CARD_NAMES, JOKER_RANK, KING, RANK_NAMES, rank_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    BUTTON,
    Area,
    Clicks,
    View,
    Zone,
    Zoning,
    counted,
    fan,
    hand,
    hand_key,
    pile,
    place,
    stock,
)
from cardzoo.envs.spite_and_malice.rules import (
    ACTION_PILES,
    ACTION_RANKS,
    DISCARD,
    FROM_HAND,
    FROM_MAIN,
    HAND_JOKER,
    PASS,
)
from cardzoo.envs.spite_and_malice.state import CENTRE_PILES, NO_RANK

TITLE = "Spite and Malice"
TABLES = {f"{players} players": {"players": players} for players in (2, 3)}


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    centre = [
        place(f"Next: {RANK_NAMES[len(cards)]}", cards[-1] if cards else None, f"centre:{index}")
        for index, cards in enumerate(_centre(view))
    ]
    return Zoning(
        [Area(_zones(view, seat)) for seat in range(spec.players)],
        [[stock(view["stock"])], centre],
        "play to the centre, or end the turn " + ("by passing" if PASS in legal else "on a side pile"),
    )


def _centre(view: View) -> list[list[str]]:
    piles: list[list[str]] = view["centre"]
    return piles + [[]] * (CENTRE_PILES - len(piles))


def _zones(view: View, seat: int) -> list[Zone]:
    sides = [
        fan(f"Side {index}", cards, {len(cards) - 1: f"side:{seat}:{index}"})
        for index, cards in enumerate(view["side_piles"][seat])
    ]
    return [pile("Main", view["main_piles"][seat], f"main:{seat}"), *sides, hand(seat, view["hands"][seat])]


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    return {action: _ways(view, action) for action in legal}


def _ways(view: View, action: int) -> list[Clicks]:
    """A card that can go to only one place takes one click. Any other takes a second, on its pile."""
    if action == PASS:
        return [(f"{BUTTON}Pass",)]
    seat, source, rank = view["to_play"], ACTION_PILES[action], ACTION_RANKS[action]
    side = f"side:{seat}:{source}"
    if action >= DISCARD:
        return [(card, side) for card in _in_hand(view, rank)]
    if rank == NO_RANK:
        return [(f"main:{seat}" if source == FROM_MAIN else side,)]
    cards = _in_hand(view, JOKER_RANK if action >= HAND_JOKER else rank) if source == FROM_HAND else [side]
    piles = [f"centre:{index}" for index, built in enumerate(_centre(view)) if len(built) == rank]
    return [(card, target) for card in cards for target in piles]


def _in_hand(view: View, rank: int) -> list[str]:
    seat = view["to_play"]
    return [hand_key(seat, index) for index, card in enumerate(view["hands"][seat]) if _rank(card) == rank]


def _rank(card: str) -> int:
    return rank_of(CARD_NAMES.index(card))


def narrate(before: View, action: int, after: View) -> str:
    if action == PASS:
        return "passed"
    seat, source, rank = before["to_play"], ACTION_PILES[action], ACTION_RANKS[action]
    if action >= DISCARD:
        return f"discarded {after['side_piles'][seat][source][-1]} onto side pile {source}"
    where = {FROM_MAIN: "the main pile", FROM_HAND: "the hand"}.get(source, f"side pile {source}")
    if rank == NO_RANK:
        top = (before["main_piles"][seat] if source == FROM_MAIN else before["side_piles"][seat][source])[-1]
        rank = _rank(top)
    card = f"{'an' if rank == ACE or RANK_NAMES[rank] == 'eight' else 'a'} {RANK_NAMES[rank]}"
    told = f"played {'a joker as ' if action >= HAND_JOKER else ''}{card} from {where}"
    return told + (", and the pile went under the stock" if rank == KING else "")


def count(view: View, spec: Spec) -> list[str]:
    blocked = "the deal is blocked, with " if all(view["main_piles"]) else ""
    return [f"{blocked}{counted(len(cards), 'card')} left in the main pile" for cards in view["main_piles"]]
