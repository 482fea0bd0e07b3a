"""Positions of Spite and Malice."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import (
    ACE,
    CARD_NAMES,
    JOKER,
    NO_CARD,
    PACK,
    RANK_LETTERS,
    RANK_NAMES,
    RANKS,
    rank_of,
)
from cardzoo.envs.core.positions import (
    CommonKeys,
    Count,
    Pack,
    Pile,
    Seat,
    card_names,
    card_number,
    put,
    require,
    require_deal_of_match,
    require_length,
)
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.jit.structs import Array
from cardzoo.envs.spite_and_malice import memory, rules
from cardzoo.envs.spite_and_malice.memory import NEVER_SEEN
from cardzoo.envs.spite_and_malice.side_piles import put_on_side
from cardzoo.envs.spite_and_malice.state import (
    CENTRE_PILES,
    FACES,
    GUESSES,
    HAND,
    JOKERS,
    LOTS,
    MAIN_CARDS,
    MAIN_PILES,
    NO_RANK,
    PACKS,
    SIDE_PILES,
    State,
)
from cardzoo.envs.spite_and_malice.tally import count_of, one

_RANKS = (*RANK_LETTERS, "JK")
_FOR_EACH_SEAT = "lists, one for each seat"


@dataclass(frozen=True)
class Lot:
    cards: list[str]
    in_stock: Count
    in_hands: list[Count]


@dataclass(frozen=True, kw_only=True)
class Position(CommonKeys):
    main_piles: Annotated[list[Pile], Meta(description="each seat's main pile")]
    hands: Annotated[list[Pile], Meta(description="each seat's hand, in the order drawn")]
    side_piles: Annotated[list[list[Pile]], Meta(description="four side piles for each seat")]
    centre: Annotated[list[Pile], Meta(description="the open centre piles, oldest first")]
    stock: Annotated[Pile | None, Meta(description="the stock; if left out, all the other cards")] = None
    has_played: Annotated[bool, Meta(description="the mover has played a card in this turn")] = False
    passes: Annotated[Count, Meta(description="passes in succession without a card played")] = 0
    recycled: Annotated[
        list[Lot],
        Meta(
            description="the finished centre piles, oldest first: the `cards` not seen since, and how many "
            "of them are `in_stock` and, by seat, `in_hands`"
        ),
    ] = field(default_factory=list)
    guesses: Annotated[
        list[tuple[Seat | None, str, Count, Count]],
        Meta(
            description="the cards shown lately: the seat (null for a main pile), the card, the recycled "
            "pile that it is thought to be from, and the newest that it can be from (from 1; 0 for none)"
        ),
    ] = field(default_factory=list)
    lacks: Annotated[
        list[list[str]] | None,
        Meta(description="for each seat, the ranks that it showed it lacked by ending its turn"),
    ] = None
    drawn_since: Annotated[
        list[Count] | None, Meta(description="for each seat, the most hand cards that can be newer than that")
    ] = None


def write_position(state: State, seat: int | None) -> dict[str, Any]:
    everything = seat is None
    seats = range(state.table.players)
    main_piles = [_names(state.main_piles[owner], state.main_sizes[owner]) for owner in seats]
    if not everything:
        main_piles = [[None for _ in pile[:-1]] + pile[-1:] for pile in main_piles]
    return {
        "main_piles": main_piles,
        "hands": [
            _names(state.hands[owner], state.hand_sizes[owner], seat in (None, owner)) for owner in seats
        ],
        "side_piles": [
            list(map(_names, state.side_piles[owner], state.side_sizes[owner])) for owner in seats
        ],
        "centre": list(map(_names, state.centre, state.centre_sizes[: state.centre_count])),
        "stock": _names(state.stock, state.stock_size, everything),
        "has_played": bool(state.has_played),
        "passes": int(state.passes),
        **_write_memory(state),
    }


def _names(cards: Array, size: int, visible: bool = True) -> Pile:
    return card_names(cards[:size].tolist(), visible)


def _write_memory(state: State) -> dict[str, Any]:
    known, players = state.memory, state.table.players
    guesses = np.stack([known.shown_by, known.shown_card, known.guessed_lot, known.newest_lot], axis=1)
    return {
        "recycled": [
            {
                "cards": card_names(np.repeat(np.arange(FACES), known.lot_cards[lot]).tolist()),
                "in_stock": int(known.in_stock[lot]),
                "in_hands": known.held[:players, lot].tolist(),
            }
            for lot in range(1, known.lots)
        ],
        "guesses": [
            [None if holder == MAIN_PILES else holder, CARD_NAMES[card], lot, newest]
            for holder, card, lot, newest in guesses[: known.guesses].tolist()
        ],
        "lacks": [
            [name for rank, name in enumerate(_RANKS) if count_of(ranks, rank)]
            for ranks in known.lacks[:players].tolist()
        ],
        "drawn_since": known.fresh[:players].tolist(),
    }


def read_position(state: State, position: Position, rng: np.random.Generator) -> None:
    _check_sizes(position, int(state.table.players))
    pack = Pack([*range(PACK)] * PACKS + [JOKER] * JOKERS, rng)
    main_piles = [pack.take(f"main_piles[{seat}]", pile) for seat, pile in enumerate(position.main_piles)]
    hands = [pack.take(f"hands[{seat}]", hand) for seat, hand in enumerate(position.hands)]
    side_piles = [
        [pack.take(f"side_piles[{seat}]", pile) for pile in piles]
        for seat, piles in enumerate(position.side_piles)
    ]
    centre = [pack.take("centre", pile) for pile in position.centre]
    written_stock = None if position.stock is None else pack.take("stock", position.stock)
    # The nulls that not every card can fill come first.
    for pile in centre:
        _complete_centre_pile(pack, pile)
    for seat, pile in enumerate(main_piles):
        require(JOKER not in pile, f"main_piles[{seat}]", "a main pile holds no joker")
        pack.fill(f"main_piles[{seat}]", pile, range(PACK))
    stock = pack.whole_stock(written_stock)

    state.stock_size = put(state.stock, stock)
    state.centre_count = len(centre)
    state.wanted = sum(one(len(pile)) for pile in centre) + (CENTRE_PILES - len(centre)) * one(ACE)
    for index, pile in enumerate(centre):
        state.centre_sizes[index] = put(state.centre[index], pile)
    for seat, cards in enumerate(zip(main_piles, hands, side_piles, strict=True)):
        _put_seat(state, seat, *cards)
    state.has_played, state.passes = position.has_played, position.passes
    _check_turn(state)
    hidden = Counter(card for pile in (stock, *hands, *(pile[:-1] for pile in main_piles)) for card in pile)
    _read_lots(state, position, hidden)
    _read_guesses(state, position)
    _read_lacks(state, position)


def _check_sizes(position: Position, players: int) -> None:
    for key, piles, most in (
        ("main_piles", position.main_piles, MAIN_CARDS // players),
        ("hands", position.hands, HAND),
    ):
        require_length(key, piles, players, _FOR_EACH_SEAT)
        for seat, pile in enumerate(piles):
            require(len(pile) <= most, f"{key}[{seat}]", f"expected at most {most} cards, found {len(pile)}")
    require_length("side_piles", position.side_piles, players, _FOR_EACH_SEAT)
    for seat, piles in enumerate(position.side_piles):
        require_length(f"side_piles[{seat}]", piles, SIDE_PILES, "piles")
    require(len(position.centre) <= CENTRE_PILES, "centre", f"at most {CENTRE_PILES} piles can be open")
    for pile in position.centre:
        require(0 < len(pile) < RANKS, "centre", f"an open pile has 1 to {RANKS - 1} cards, not {len(pile)}")


def _complete_centre_pile(pack: Pack, pile: list[int]) -> None:
    for rank, card in enumerate(pile):
        fitting = range(rank, PACK, RANKS)
        if card == NO_CARD:
            filled = [NO_CARD]
            pack.fill("centre", filled, fitting)
            pile[rank] = filled[0]
        else:
            fits = card in fitting or (card == JOKER and rank != ACE)
            require(fits, "centre", f"{CARD_NAMES[card]} lies where a pile needs its {RANK_NAMES[rank]}")


def _put_seat(
    state: State, seat: int, main_pile: list[int], hand: list[int], side_piles: list[list[int]]
) -> None:
    state.main_sizes[seat] = put(state.main_piles[seat], main_pile)
    state.main_tops[seat] = rank_of(main_pile[-1]) if main_pile else NO_RANK
    state.hand_sizes[seat] = put(state.hands[seat], hand)
    state.hand_ranks[seat] = sum(one(rank_of(card)) for card in hand)
    for index, pile in enumerate(side_piles):
        for card in pile:
            put_on_side(state, seat, index, card)


def _check_turn(state: State) -> None:
    table = state.table
    over = table.to_play == NOBODY
    require_deal_of_match(table, state.deals)
    require(state.passes < table.players + over, "passes", "the deal is blocked once every player has passed")
    require(
        over or table.actions < rules.MAX_ACTIONS, "actions", f"a deal ends after {rules.MAX_ACTIONS} actions"
    )
    require(
        over or state.main_sizes[: table.players].all(), "main_piles", "one is empty, so the deal is over"
    )


def _read_lots(state: State, position: Position, hidden: Counter[int]) -> None:
    """Drops history that an edit has contradicted, but only where everybody can see the contradiction."""
    known, players = state.memory, int(state.table.players)
    require(len(position.recycled) < LOTS, "recycled", f"at most {LOTS - 1} piles are remembered")
    known.lots = len(position.recycled) + 1
    in_stock, in_hands = int(state.stock_size), state.hand_sizes[:players].tolist()
    never_seen = Lot([CARD_NAMES[card] for card in hidden.elements()], in_stock, in_hands.copy())
    for number, lot in reversed(list(enumerate([never_seen, *position.recycled]))):
        require_length("recycled", lot.in_hands, players, "numbers in `in_hands`, one for each seat")
        cards = Counter(card_number("recycled", name) for name in lot.cards) & hidden
        hidden -= cards
        for card, copies in cards.items():
            memory.count_card(known, number, card, copies)
        known.in_stock[number] = min(lot.in_stock, in_stock)
        in_stock -= int(known.in_stock[number])
        for seat in range(players):
            memory.count_held(known, seat, number, min(lot.in_hands[seat], in_hands[seat]))
            in_hands[seat] -= int(known.held[seat, number])
    memory.count_held(known, MAIN_PILES, NEVER_SEEN, int(np.maximum(state.main_sizes - 1, 0).sum()))


def _read_guesses(state: State, position: Position) -> None:
    known = state.memory
    require(len(position.guesses) <= GUESSES, "guesses", f"at most {GUESSES} are remembered")
    for seat, name, lot, newest in position.guesses:
        require(seat is None or seat < state.table.players, "guesses", f"there is no seat {seat}")
        require(lot <= newest, "guesses", f"pile {lot} is newer than the newest possible, {newest}")
        require(seat is not None or newest == NEVER_SEEN, "guesses", "a main pile holds no recycled card")
        card, index = card_number("guesses", name), known.guesses
        if newest < known.lots:
            known.shown_by[index], known.shown_card[index] = MAIN_PILES if seat is None else seat, card
            known.guessed_lot[index], known.newest_lot[index] = lot, newest
            known.guesses += 1


def _read_lacks(state: State, position: Position) -> None:
    known, players = state.memory, int(state.table.players)
    if position.lacks is not None:
        require_length("lacks", position.lacks, players, _FOR_EACH_SEAT)
        for seat, names in enumerate(position.lacks):
            for name in names:
                rank = name.strip().upper().replace("10", "T")
                require(
                    rank in _RANKS, "lacks", f"{name!r:.20} is not a rank; write A, 2 to 10, J, Q, K or JK"
                )
                known.lacks[seat] |= one(_RANKS.index(rank))
    if position.drawn_since is not None:
        require_length("drawn_since", position.drawn_since, players, "numbers, one for each seat")
        known.fresh[:players] = np.minimum(position.drawn_since, state.hand_sizes[:players])
