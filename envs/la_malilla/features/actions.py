"""What each legal action of La Malilla would do, as far as the mover can tell.

No feature names a suit or a card, so what is learned about one suit holds for all.
"""

import numpy as np

from cardzoo.envs.core.cards import suit_of
from cardzoo.envs.core.features import feature
from cardzoo.envs.core.table import same_side
from cardzoo.envs.jit.bits import bit, count_bits, has_bit, lowest_bit
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, copy_struct, scratch
from cardzoo.envs.la_malilla.features.odds import (
    Odds,
    can_play,
    count_cards,
    holds_at_most_one,
    holds_none,
    holds_on_average,
    top_card,
)
from cardzoo.envs.la_malilla.pack import ABOVE, BLANKS, HAND, SAME_SUIT, STRENGTH, SUIT_CARDS
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO
from cardzoo.envs.la_malilla.state import (
    State,
    cards_beating,
    heads_trick,
    shown_in_hand,
    side_total,
    worth,
)

PARTNER = 2  # the place opposite, in teams
TRICK_VALUE = 3  # what a trick brings beside the card that takes it: its own point, and others' cards

# The chance that a card takes a trick, by the unseen cards above it: with a lower card for each, and without.
GUARDED = np.array([0.6**above for above in range(HAND)])
BARE = np.array([0.25**above for above in range(HAND)])


class ActionFeatures(Struct):
    names: float = feature("the action names the favorito")
    leads: float = feature("the mover leads")
    plays_last: float = feature("the mover plays last to the trick")
    partner_heads: float = feature("the partner heads the trick")
    trick_points: float = feature("the trick's points so far / 10", high=3.0)
    tricks_left: float = feature("the tricks still to finish / the tricks in a deal")
    stock_lasts: float = feature("there is a stock")
    surplus: float = feature("the side's points over the threshold / 40", low=-1.1, high=1.7)
    own_slam: float = feature("the mover's side has taken every trick so far")
    no_trick_yet: float = feature("the mover's side has taken none")
    own_trumps: float = feature("the mover's trumps / 6", high=2.0)
    opposing_trumps: float = feature("the most trumps that an opponent holds on average / 6", high=2.0)
    partner_trumps: float = feature("the trumps that the partner holds on average / 6", high=2.0)

    is_trump: float = feature("the action's suit is trumps")
    is_favorito: float = feature("it is the favorito")
    suit_length: float = feature("the mover's cards in it / 6", high=2.0)
    suit_points: float = feature("their points / 10", high=3.0)
    suit_prospects: float = feature("the points that they should win, estimated / 10", high=7.0)
    suit_masters: float = feature("those of them that no unseen card of the suit beats / 3", high=4.0)
    suit_unseen: float = feature("its unseen cards / 6", high=2.0)
    suit_unseen_points: float = feature("their points / 10", high=3.0)
    opponent_ruffs: float = feature("the chance that an opponent lacks the suit and holds a trump")
    opponent_ruffs_next: float = feature("the same after one more round of the suit")
    partner_ruffs: float = feature("the chance that the partner lacks the suit and holds a trump")
    partner_has_top: float = feature("the chance that the partner holds its highest unseen card")
    trump_control: float = feature("for trumps: `own_trumps` - `opposing_trumps`", low=-2.0, high=2.0)
    wasted_trump: float = feature("for trumps: the chance that no opponent has one")

    points: float = feature("the card's points / 10")
    rank: float = feature("its rank: from 1 / 12 for a two to 1 for a nine")
    unseen_above: float = feature("the unseen cards of its suit above it / 6", high=2.0)
    own_above: float = feature("the mover's cards of its suit above it / 6", high=2.0)
    is_master: float = feature("no unseen card of its suit beats it")
    is_lowest: float = feature("it is the mover's lowest card of the suit")
    is_shown: float = feature("it is the trump card, which all have seen")
    prospects_lost: float = feature("by how much `suit_prospects` falls without it", low=-7.0, high=7.0)
    prospects_left: float = feature("`suit_prospects` without it, unless it is a master", high=7.0)
    shortens: float = feature("outside trumps, if the mover has one: 1 / the mover's cards in the suit")
    ruffs: float = feature("it is a trump on another suit")
    discards: float = feature("it neither follows suit nor trumps")
    heads: float = feature("it heads the trick")
    overtakes: float = feature("it heads the trick in the partner's place")
    stands: float = feature("the chance that the side heads the trick and no opponent can beat that")
    wins: float = feature("the chance that the side takes the trick, with the partner's help")
    points_won: float = feature("`wins` times the trick's points with this card / 10", high=4.0)
    points_risked: float = feature("(1 - `wins`) times the card's points / 10")
    points_caught: float = feature("`stands` times the points that should fall after it / 10", high=3.0)
    trump_spent: float = feature("for a trump: (1 - `wins`)")

    partner_named: float = feature("the suit is the favorito, and the partner named it")
    opponent_named: float = feature("the suit is the favorito, and an opponent named it")
    trump_masters: float = feature("for trumps: `suit_masters`", high=4.0)
    trump_cover: float = feature("for trumps: the mover's points in other suits / 20", high=3.0)
    trump_prospects: float = feature("for a trump: `prospects_left`", high=7.0)
    prospects_exposed: float = feature("`prospects_left` times `opponent_ruffs_next`", high=7.0)
    points_exposed: float = feature("`points` times `opponent_ruffs_next`")
    points_to_catch: float = feature("for a master: `suit_unseen_points`", high=3.0)
    points_to_ruff: float = feature("`shortens` times `suit_unseen_points`", high=3.0)


@compiled
def describe_actions(state: State, rows: Array) -> None:
    odds, shared = scratch(Odds), scratch(ActionFeatures)
    describe_turn(state, odds, shared)
    for index in range(state.table.num_legal):
        describe_action(state, odds, index, shared)
        copy_struct(as_struct(ActionFeatures, rows[index]), shared)


@compiled
def describe_turn(state: State, odds: Odds, out: ActionFeatures) -> None:
    """Fills zeroed odds, and the features that all actions share."""
    table = state.table
    seat = table.to_play
    count_cards(state, odds)
    out.names = table.legal[0] >= NAME_FAVORITO
    out.leads = state.trick_size == 0 and not out.names
    out.plays_last = state.trick_size == table.players - 1
    out.partner_heads = state.trick_size > 0 and same_side(table, seat, state.best_seat)
    out.trick_points = state.trick_points * 0.1
    out.tricks_left = 1 - state.tricks_done / state.deal_tricks
    out.stock_lasts = state.stock_size > 0
    out.surplus = (side_total(table, state.taken, seat) - state.threshold) * 0.025
    tricks = side_total(table, state.tricks, seat)
    out.own_slam, out.no_trick_yet = tricks == state.tricks_done, tricks == 0
    out.own_trumps = count_bits(state.hands[seat] & state.trumps) * (1 / 6)
    for place in range(1, table.players):
        trumps = holds_on_average(odds, place, state.trumps) * (1 / 6)
        if is_partner(state, place):
            out.partner_trumps = trumps
        else:
            out.opposing_trumps = max(out.opposing_trumps, trumps)


@compiled
def describe_action(state: State, odds: Odds, index: int, out: ActionFeatures) -> None:
    """Turns the features of the legal action before, or of the turn, into those of this one."""
    legal = state.table.legal
    if out.names:
        describe_suit(state, odds, SUIT_CARDS[legal[index] - NAME_FAVORITO], out)
        return
    if index == 0 or suit_of(legal[index]) != suit_of(legal[index - 1]):
        describe_suit(state, odds, SAME_SUIT[legal[index]], out)
    describe_card(state, odds, legal[index], out)
    describe_trick(state, odds, legal[index], out)


@compiled
def is_partner(state: State, place: int) -> bool:
    return state.table.teams and place == PARTNER


@compiled
def describe_suit(state: State, odds: Odds, suit: int, out: ActionFeatures) -> None:
    seat = state.table.to_play
    own, unseen = state.hands[seat] & suit, odds.unseen & suit
    is_trump = suit == state.trumps
    out.is_trump, out.is_favorito = is_trump, suit == state.doubled
    out.suit_length, out.suit_points = count_bits(own) * (1 / 6), points_in(state, own) * 0.1
    out.suit_unseen, out.suit_unseen_points = count_bits(unseen) * (1 / 6), points_in(state, unseen) * 0.1
    top = top_card(unseen) if unseen else 0
    out.suit_masters = count_bits(own & ABOVE[top] if unseen else own) * (1 / 3)

    safe_now = safe_next = no_trumps = 1.0
    for place in range(1, state.table.players):
        trumpless = holds_none(odds, place, state.trumps)
        ruffs = 0.0 if is_trump else max(can_play(odds, place, suit, state.trumps), 0.0)
        if is_partner(state, place):
            out.partner_ruffs = ruffs
            out.partner_has_top = max(1 - holds_none(odds, place, bit(top) & unseen), 0.0)
        else:
            no_trumps *= trumpless
            safe_now *= 1 - ruffs
            if not is_trump:
                safe_next *= 1 - holds_at_most_one(odds, place, suit) * (1 - trumpless)
    out.opponent_ruffs, out.opponent_ruffs_next = 1 - safe_now, max(1 - safe_next, 0.0)
    out.trump_control = is_trump * (out.own_trumps - out.opposing_trumps)
    out.wasted_trump = is_trump * no_trumps
    out.trump_masters = is_trump * out.suit_masters
    out.trump_cover = points_in(state, state.hands[seat] & ~suit) * 0.05 if is_trump else 0.0
    named_by_us = same_side(state.table, seat, state.table.dealer)
    out.partner_named = out.is_favorito * (named_by_us and seat != state.table.dealer)
    out.opponent_named = out.is_favorito * (not named_by_us)
    out.suit_prospects = prospects(state, own, unseen, out)


@compiled
def points_in(state: State, cards: int) -> int:
    cards &= ~BLANKS
    points = 0
    while cards:
        points += worth(state, lowest_bit(cards))
        cards &= cards - 1
    return points


@compiled
def prospects(state: State, own: int, unseen: int, suit: ActionFeatures) -> float:
    """The points / 10 that a holding in one suit should win."""
    points, cards, length = 0.0, own, count_bits(own)
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        unseen_above, own_above = count_bits(unseen & ABOVE[card]), count_bits(own & ABOVE[card])
        rounds_before = unseen_above + own_above
        chance = GUARDED[unseen_above] if rounds_before < length else BARE[unseen_above]
        chance *= 1 - (suit.opponent_ruffs_next if rounds_before > 0 else suit.opponent_ruffs)
        chance *= 1 - (suit.opponent_ruffs_next if rounds_before > 1 else 0.0)
        points += chance * (worth(state, card) + TRICK_VALUE)
    return points * 0.1


@compiled
def describe_card(state: State, odds: Odds, card: int, out: ActionFeatures) -> None:
    seat = state.table.to_play
    rest = state.hands[seat] & SAME_SUIT[card] & ~bit(card)
    out.points, out.rank = worth(state, card) * 0.1, STRENGTH[card] * (1 / HAND)
    out.unseen_above = count_bits(odds.unseen & ABOVE[card]) * (1 / 6)
    out.own_above = count_bits(rest & ABOVE[card]) * (1 / 6)
    out.is_master, out.is_lowest = odds.unseen & ABOVE[card] == 0, rest & ~ABOVE[card] == 0
    out.is_shown = has_bit(shown_in_hand(state, seat), card)
    left = prospects(state, rest, odds.unseen, out)
    out.prospects_lost, out.prospects_left = out.suit_prospects - left, (1 - out.is_master) * left
    out.shortens = (1 - out.is_trump) * (out.own_trumps > 0) / (count_bits(rest) + 1)
    out.trump_prospects = out.is_trump * out.prospects_left
    out.prospects_exposed = out.prospects_left * out.opponent_ruffs_next
    out.points_exposed = out.points * out.opponent_ruffs_next
    out.points_to_catch = out.is_master * out.suit_unseen_points
    out.points_to_ruff = out.shortens * out.suit_unseen_points


@compiled
def describe_trick(state: State, odds: Odds, card: int, out: ActionFeatures) -> None:
    heads = heads_trick(state, card)
    suit_led = SAME_SUIT[state.trick[0] if state.trick_size > 0 else card]
    off_suit = not has_bit(suit_led, card)
    out.ruffs, out.discards = off_suit * out.is_trump, off_suit * (1 - out.is_trump)
    out.heads, out.overtakes = heads, heads * out.partner_heads

    beating = cards_beating(state, card if heads else state.best_card) & odds.unseen
    to_follow = suit_led if state.stock_size == 0 else 0
    unseen_led = odds.unseen & suit_led
    later = state.table.players - 1 - state.trick_size
    stands = 1.0 if heads or out.partner_heads else 0.0
    rescue, unruffed = 0.0, 1.0
    for place in range(1, later + 1):
        if is_partner(state, place):
            top = bit(top_card(unseen_led)) if unseen_led else 0
            rescue = can_play(odds, place, suit_led, beating & (top | ~suit_led))
        else:
            stands *= 1 - can_play(odds, place, to_follow, beating)
            if state.table.teams:
                unruffed *= 1 - can_play(odds, place, suit_led, beating & ~suit_led)
    stands = min(max(stands, 0.0), 1.0)
    wins = min(max(stands + (1 - stands) * rescue * unruffed, 0.0), 1.0)
    out.stands, out.wins = stands, wins
    out.points_won = wins * (out.trick_points + out.points)
    out.points_risked, out.trump_spent = (1 - wins) * out.points, (1 - wins) * out.is_trump
    falling = points_in(state, unseen_led & ~beating) * later / max(count_bits(unseen_led), later, 1)
    out.points_caught = stands * falling * 0.1
