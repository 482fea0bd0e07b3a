"""The table of Spite and Malice, for drawing and for play by clicks."""

from dataclasses import replace

from cardzoo.envs.core.cards import ACE, JOKER_RANK, KING, RANK_NAMES
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.zones import (
    BUTTON,
    Area,
    Clicks,
    Guide,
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
from cardzoo.envs.spite_and_malice.text import a_card, rank_named

TITLE = "Spite and Malice"
TABLES = {f"{players} players": {"players": players} for players in (2, 3)}
ORDINALS = ("1st", "2nd", "3rd", "4th")


def lay_out(view: View, legal: list[int], spec: Spec) -> Zoning:
    centre = [
        place(f"Next: {RANK_NAMES[len(cards)]}", cards[-1] if cards else None, f"centre:{index}")
        for index, cards in enumerate(_centre(view))
    ]
    return Zoning(
        [Area(_zones(view, seat)) for seat in range(spec.players)],
        [[stock(view["stock"])], centre],
        _task(legal),
        match_length=f"of {counted(spec.options.deals, 'deal')}",
        house_rules=["every card that fits must be played"] * spec.options.must_play,
    )


def _task(legal: list[int]) -> str:
    plays = [action for action in legal if action < DISCARD]
    if len(plays) == len(legal):
        is_ace = any(_source(action) == (FROM_HAND, ACE) for action in plays)
        return (
            f"{'an ace in the hand' if is_ace else 'a card that fits'} must be played before the turn can end"
        )
    ending = "pass" if PASS in legal else "end the turn with a hand card on a side pile"
    return f"play to the centre, or {ending}" if plays else f"nothing fits the centre, so {ending}"


def _source(action: int) -> tuple[int, int]:
    """The pile and the rank that the action names."""
    return int(ACTION_PILES[action]), int(ACTION_RANKS[action])


def _centre(view: View) -> list[list[str]]:
    piles: list[list[str]] = view["centre"]
    return piles + [[]] * (CENTRE_PILES - len(piles))


def _zones(view: View, seat: int) -> list[Zone]:
    sides = [_side_pile(seat, index, cards) for index, cards in enumerate(view["side_piles"][seat])]
    return [pile("Main", view["main_piles"][seat], f"main:{seat}"), *sides, _hand(seat, view["hands"][seat])]


def _side_pile(seat: int, index: int, cards: list[str]) -> Zone:
    key = f"side:{seat}:{index}"
    zone = fan(f"{ORDINALS[index]} side", cards, {len(cards) - 1: key})
    return replace(zone, spots=[spot if spot.key else replace(spot, under=key) for spot in zone.spots])


def _hand(seat: int, cards: list[str]) -> Zone:
    """By rank. Of equal cards the rules take the one held longest, so it lies on the others."""
    zone = hand(seat, cards)
    if not cards or not all(cards):
        return zone
    spots, newest_first = [], zone.spots[::-1]
    for spot in sorted(newest_first, key=lambda spot: rank_named(spot.face)):
        top = _top_of_rank(seat, cards, rank_named(spot.face))
        spots.append(spot if spot.key == top else replace(spot, key="", under=top))
    return replace(zone, spots=spots)


def _top_of_rank(seat: int, cards: list[str], rank: int) -> str:
    return hand_key(seat, [rank_named(card) for card in cards].index(rank))


def clicks(view: View, legal: list[int], spec: Spec) -> dict[int, list[Clicks]]:
    return {action: _ways(view, action) for action in legal}


def _ways(view: View, action: int) -> list[Clicks]:
    """A card that can go to only one place takes one click. Any other takes a second, on its pile."""
    if action == PASS:
        return [(f"{BUTTON}Pass",)]
    seat, (source, rank) = view["to_play"], _source(action)
    side, cards = f"side:{seat}:{source}", view["hands"][seat]
    if action >= DISCARD:
        return [(_top_of_rank(seat, cards, rank), side)]
    if rank == NO_RANK:
        return [(f"main:{seat}" if source == FROM_MAIN else side,)]
    in_hand = JOKER_RANK if action >= HAND_JOKER else rank
    card = _top_of_rank(seat, cards, in_hand) if source == FROM_HAND else side
    # Piles that want the same rank are equal in play: each takes the click, and the oldest gets the card.
    return [(card, f"centre:{index}") for index, pile in enumerate(_centre(view)) if len(pile) == rank]


def guide(view: View, legal: list[int], spec: Spec) -> Guide:
    seat, wanted = view["to_play"], sorted(set(map(len, _centre(view))))
    misfit = f"The centre takes only {' or '.join(map(a_card, wanted))} now." + " A joker is no ace." * (
        wanted == [ACE]
    )
    reasons = {f"main:{seat}": misfit}
    for index, cards in enumerate(view["side_piles"][seat]):
        reasons[f"side:{seat}:{index}"] = misfit if cards else "To discard, first choose a hand card."
    for index in range(len(view["hands"][seat])):
        reasons[hand_key(seat, index)] = f"{misfit} You cannot discard yet: {_task(legal)}."
    reasons |= {f"centre:{index}": "First choose the card to play." for index in range(CENTRE_PILES)}
    return Guide({action: _move(view, action) for action in legal}, reasons)


def _move(view: View, action: int) -> str:
    if action == PASS:
        return "pass"
    source, rank = _source(action)
    if action >= DISCARD:
        return f"discard {a_card(rank)} onto the {ORDINALS[source]} side pile"
    return f"play {_play(view, action)}"


def _play(view: View, action: int) -> str:
    """A play's card and where it comes from."""
    source = _source(action)[0]
    where = {FROM_MAIN: "main pile", FROM_HAND: "hand"}.get(source) or f"{ORDINALS[source]} side pile"
    return f"{'a joker as ' * (action >= HAND_JOKER)}{a_card(_rank_played(view, action))} from the {where}"


def _rank_played(view: View, action: int) -> int:
    seat, (source, rank) = view["to_play"], _source(action)
    if rank != NO_RANK:
        return rank
    return rank_named(
        (view["main_piles"][seat] if source == FROM_MAIN else view["side_piles"][seat][source])[-1]
    )


def narrate(before: View, action: int, after: View) -> str:
    if action == PASS:
        return "passed"
    if action >= DISCARD:
        source = _source(action)[0]
        card = after["side_piles"][before["to_play"]][source][-1]
        return f"discarded {card} onto the {ORDINALS[source]} side pile"
    is_king = _rank_played(before, action) == KING
    return f"played {_play(before, action)}{', and the pile went under the stock' * is_king}"


def count(view: View, spec: Spec) -> list[str]:
    blocked = "the deal is blocked, with " if all(view["main_piles"]) else ""
    return [f"{blocked}{counted(len(cards), 'card')} left in the main pile" for cards in view["main_piles"]]
