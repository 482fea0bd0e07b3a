"""Positions of La Malilla."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.cards import NO_CARD, SUIT_LETTERS
from cardzoo.envs.core.positions import (
    Card,
    CommonKeys,
    Count,
    Pack,
    Pile,
    Seat,
    card_name,
    card_names,
    put,
    require,
    require_deal_of_match,
    require_length,
)
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.la_malilla import rules
from cardzoo.envs.la_malilla.pack import BLANKS, HAND, SAME_SUIT, SUIT_CARDS, card_set, cards_in
from cardzoo.envs.la_malilla.state import NO_SUIT, State, worth
from cardzoo.support.errors import match_name

BLANKS_NAME = "blanks"
_KINDS = dict(zip(SUIT_LETTERS, SUIT_CARDS.tolist(), strict=True)) | {BLANKS_NAME: BLANKS}


@dataclass(frozen=True, kw_only=True)
class Position(CommonKeys):
    hands: Annotated[list[Pile], Meta(description="each seat's cards, in any order")]
    trump_card: Annotated[Card, Meta(description="the card that the dealer showed, played since or not")]
    favorito: Annotated[
        Literal["C", "D", "H", "S"] | None, Meta(description="the doubled suit, or null until it is named")
    ]
    trick: Annotated[Pile, Meta(description="the unfinished trick, in the order played")]
    stock: Annotated[
        Pile | None,
        Meta(description="if left out: all the other cards while two players hold 12 each, otherwise none"),
    ] = None
    leader: Annotated[
        Seat | None, Meta(description="the seat that leads this trick; read only when the episode is over")
    ] = None
    taken: Annotated[list[Count] | None, Meta(description="the points in each seat's own tricks")] = None
    tricks: Annotated[list[Count] | None, Meta(description="how many tricks each seat has taken")] = None
    played: Annotated[
        list[str], Meta(description="the cards of finished tricks; read only to keep them out of nulls")
    ] = field(default_factory=list)
    voids: Annotated[
        list[list[str]] | None,
        Meta(description="what each seat has shown that it lacks: suit letters, and `blanks`"),
    ] = None
    last_trick: Annotated[
        list[str], Meta(description="this deal's last finished trick, in the order played")
    ] = field(default_factory=list)
    last_leader: Annotated[Seat | None, Meta(description="the seat that led it")] = None
    last_winner: Annotated[Seat | None, Meta(description="the seat that took it")] = None


def write_position(state: State, seat: int | None) -> dict[str, Any]:
    players = state.table.players
    trick = state.trick[: state.trick_size].tolist()
    has_last = state.last_winner != NOBODY
    return {
        "hands": [card_names(cards_in(state.hands[each]), seat in (None, each)) for each in range(players)],
        "stock": card_names(state.stock[: state.stock_size].tolist(), seat is None),
        "trump_card": card_name(state.trump_card),
        "favorito": None if state.favorito == NO_SUIT else SUIT_LETTERS[state.favorito],
        "trick": card_names(trick),
        "leader": int(state.leader),
        "taken": state.taken[:players].tolist(),
        "tricks": state.tricks[:players].tolist(),
        "played": card_names(cards_in(state.pack & ~state.unplayed & ~card_set(trick))),
        "voids": [
            [name for name, cards in _KINDS.items() if lacks & cards == cards]
            for lacks in state.lacks[:players].tolist()
        ],
        "last_trick": card_names(state.last_trick[:players].tolist()) if has_last else [],
        "last_leader": int(state.last_leader) if has_last else None,
        "last_winner": int(state.last_winner) if has_last else None,
    }


def read_position(state: State, position: Position, rng: np.random.Generator) -> None:
    table = state.table
    players, cards = int(table.players), cards_in(state.pack)
    require_deal_of_match(table, _deals_of_match(state))
    require_length("hands", position.hands, players, "hands, one for each seat")
    pack = Pack(cards, rng)
    hands = [pack.take("hands", hand) for hand in position.hands]
    trick = pack.take("trick", position.trick)
    stock = pack.take("stock", position.stock or [])
    played = Pack(cards, rng).take("played", position.played)
    (state.trump_card,) = Pack(cards, rng).take("trump_card", [position.trump_card])
    leader = _leader(position, players)

    listed = [card for pile in (*hands, trick, stock) for card in pile]
    if position.stock is None and players == 2 and len(listed) == players * HAND:
        stock = [NO_CARD] * (len(cards) - len(played) - len(listed))
        listed += stock
    require(players == 2 or not stock, "stock", "only two players have a stock")
    require(len(stock) % 2 == 0, "stock", f"both players draw, so it cannot hold {len(stock)} cards")
    require(len(listed) <= len(cards), "stock", f"too many cards: the pack has {len(cards)}")
    state.stock_size = len(stock)
    state.tricks_done = (len(cards) - len(listed)) // players

    # The cards for nulls, in random order but for the last resorts: the trump card, then those played.
    spare = [card for card in rng.permutation(cards).tolist() if card not in listed]
    spare.sort(key=lambda card: (card in played, card == state.trump_card))
    _place_trump_card(state, hands[table.dealer], spare, played, rng)
    _fill([(trick, 0)], spare, played)
    state.trumps = SAME_SUIT[state.trump_card]
    state.favorito = NO_SUIT if position.favorito is None else SUIT_LETTERS.index(position.favorito)
    state.doubled = 0 if position.favorito is None else SUIT_CARDS[state.favorito]
    _read_voids(state, position.voids)
    rules.start_trick(state, leader)
    for place, card in enumerate(trick):
        rules.add_to_trick(state, (leader + place) % players, card)
    _fill([*zip(hands, state.lacks[:players].tolist(), strict=True), (stock, 0)], spare, played)

    put(state.hands, [card_set(hand) for hand in hands])
    put(state.stock, stock)
    state.unplayed = card_set(card for pile in (*hands, stock) for card in pile)
    _read_winnings(state, position, cards_in(state.pack & ~state.unplayed & ~card_set(trick)))
    _read_last_trick(state, position, Pack(cards, rng))


def _deals_of_match(state: State) -> int:
    """With the deals that break a tie, whatever the totals: people edit those."""
    two_sides = state.table.teams or state.table.players == 2
    return int(state.match_deals) + (rules.TIE_BREAK_DEALS if two_sides else 0)


def _leader(position: Position, players: int) -> int:
    """The seat that leads the trick, once the hands' sizes agree with it."""
    size, sizes = len(position.trick), [len(hand) for hand in position.hands]
    require(size < players, "trick", f"an unfinished trick has at most {players - 1} cards, not {size}")
    if position.favorito is None:
        require(not size, "favorito", "it must be named before a card is played")
        require(position.to_play in (None, position.dealer), "to_play", "the dealer must name the favorito")
        leaders = [(position.dealer + 1) % players]
    elif position.to_play is not None:
        leaders = [(position.to_play - size) % players]
    else:
        leaders = [seat for seat in range(players) if position.leader in (None, seat)]
        require(leaders, "leader", f"the seats are 0 to {players - 1}, not {position.leader}")
    most = max(sizes)
    require(most <= HAND, "hands", f"a hand holds at most {HAND} cards, not {most}")
    require(most or position.to_play is None, "hands", "all are empty, so the deal is over")
    fitting = [
        leader
        for leader in leaders
        if sizes == [most - ((seat - leader) % players < size) for seat in range(players)]
    ]
    require(fitting, "hands", f"with its card in the trick, each seat needs as many as the others: {sizes}")
    return fitting[0]


def _place_trump_card(
    state: State, hand: list[int], spare: list[int], played: list[int], rng: np.random.Generator
) -> None:
    """Fills a null for the trump card, and puts that card in the dealer's hand if it can still be there."""
    if state.trump_card == NO_CARD:
        candidates = [spare[0] if card == NO_CARD else card for card in hand] or spare or cards_in(state.pack)
        state.trump_card = int(rng.choice(candidates))
    if NO_CARD in hand and state.trump_card in spare and state.trump_card not in played:
        hand[hand.index(NO_CARD)] = int(state.trump_card)
        spare.remove(state.trump_card)


def _fill(piles: list[tuple[list[int], int]], spare: list[int], played: list[int]) -> None:
    """Moves spare cards into the piles' nulls, avoiding the cards that a pile lacks as far as possible."""
    nulls = [(pile, at, lacks) for pile, lacks in piles for at, card in enumerate(pile) if card == NO_CARD]
    unplayed = [card for card in spare if card not in played]
    null_of: dict[int, int] = {}

    def find_card(null: int, tried: set[int]) -> bool:
        """Takes a free card, or one whose null can find another."""
        fitting = [card for card in unplayed if not nulls[null][2] >> card & 1]
        for card in sorted(fitting, key=null_of.__contains__):
            if card not in tried:
                tried.add(card)
                if card not in null_of or find_card(null_of[card], tried):
                    null_of[card] = null
                    return True
        return False

    unmatched = [null for null in range(len(nulls)) if not find_card(null, set())]
    null_of.update(zip([card for card in spare if card not in null_of], unmatched, strict=False))
    for card, null in null_of.items():
        pile, place, _ = nulls[null]
        pile[place] = card
        spare.remove(card)


def _read_voids(state: State, voids: list[list[str]] | None) -> None:
    if voids is not None:
        require_length("voids", voids, state.table.players, "lists, one for each seat")
        for seat, names in enumerate(voids):
            for name in names:
                state.lacks[seat] |= _KINDS[match_name("voids entry", name, _KINDS)]


def _read_winnings(state: State, position: Position, played: list[int]) -> None:
    done = int(state.tricks_done)
    points = sum(worth(state, card) for card in played) + done + (done > 0) + (done == state.deal_tricks)
    for key, counts, most, out in (
        ("taken", position.taken, points, state.taken),
        ("tricks", position.tricks, done, state.tricks),
    ):
        if counts is not None:
            require_length(key, counts, state.table.players, "numbers, one for each seat")
            require(sum(counts) <= most, key, f"the cards played make {most} in all, not {sum(counts)}")
            put(out, counts)


def _read_last_trick(state: State, position: Position, pack: Pack) -> None:
    state.last_leader = state.last_winner = NOBODY
    if position.last_trick:
        players = state.table.players
        require_length("last_trick", position.last_trick, players, "cards")
        put(state.last_trick, pack.take("last_trick", position.last_trick))
        for key in ("last_leader", "last_winner"):
            seat = getattr(position, key)
            require(seat in range(players), key, f"a last trick needs a seat from 0 to {players - 1}")
            setattr(state, key, seat)
