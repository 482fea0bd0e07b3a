"""What each legal action of Spite and Malice would do, as far as the mover can tell."""

from cardzoo.envs.core.cards import JOKER_RANK, KING, RANKS
from cardzoo.envs.core.chance import mix
from cardzoo.envs.core.features import feature
from cardzoo.envs.core.table import seat_after
from cardzoo.envs.jit.bits import count_bits
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, copy_struct, scratch
from cardzoo.envs.spite_and_malice import rules
from cardzoo.envs.spite_and_malice.features import discards, plan
from cardzoo.envs.spite_and_malice.features.discards import Spread
from cardzoo.envs.spite_and_malice.features.observation import FITS
from cardzoo.envs.spite_and_malice.features.plan import MAIN_CARD, NEXT_THREAT, Line, Outlook, Planner
from cardzoo.envs.spite_and_malice.rules import (
    ACTION_PILES,
    ACTION_RANKS,
    DISCARD,
    FROM_HAND,
    HAND_JOKER,
    PASS,
)
from cardzoo.envs.spite_and_malice.side_piles import side_rank, side_top
from cardzoo.envs.spite_and_malice.state import CENTRE_PILES, HAND, NO_RANK, SEATS, State
from cardzoo.envs.spite_and_malice.tally import count_of, rank_set, steps_between, total


class ActionFeatures(Struct):
    plays_main: float = feature("plays the main card")
    plays_hand: float = feature("plays a hand card")
    plays_side: float = feature("plays a side card")
    discards: float = feature("discards")
    blocks: float = feature("is the pass that blocks the deal")
    joker: float = feature("the card is a joker")

    rank: float = feature("the card's rank, or the one that a joker stands for / 13")
    on_run: float = feature("that rank is in the shortest run up to the own main card")
    on_next_run: float = feature("it is in the next player's")
    past_main: float = feature("its steps up from the own main card / 12")
    spare: float = feature("a second card of the rank is in the hand or on a side top")
    hand_twins: float = feature("hand cards of the rank / 2", high=2.5)
    side_twins: float = feature("own side cards of the rank / 4", high=2.0)
    next_holds: float = feature("the chance that the next player will have the rank in hand")

    run_length: float = feature("afterwards, the length of the own shortest run / 12")
    run_missing: float = feature("afterwards, 1 / (1 + its ranks that are not at hand)")
    next_closeness: float = feature("afterwards, 1 / (1 + the length of the next player's shortest run)")
    next_chance: float = feature("afterwards, the next player's chance to get a main card off")
    last_chance: float = feature("the same for the third player")
    threat_change: float = feature("the rise in those chances, weighted", low=-1.5, high=1.5)
    hand_left: float = feature("hand cards left / 5")
    open_ranks: float = feature("afterwards, the different ranks that the centre takes / 4")
    ranks_at_hand: float = feature("afterwards, the ranks in the hand and the side piles' top two cards / 13")
    finishes_pile: float = feature("finishes a centre pile")
    stock_low: float = feature("1 / (1 + the stock / 5)")

    reaches_main: float = feature("the turn can go on to the main card")
    jokers_needed: float = feature("the fewest jokers that this takes / 2", high=2.0)
    empties_hand: float = feature("the turn can go on to a new hand")
    most_cards: float = feature("the most cards that the turn can then play / 10", high=5.0)
    least_threat: float = feature("the lowest weighted chance that it can leave the others", high=1.5)
    line_worth: float = feature(
        "the best line's estimated gain over ending the turn, in main cards", low=-3.0, high=3.0
    )
    line_pays: float = feature("that gain is above 0")
    line_hand_cards: float = feature("hand cards that the best line plays / 5")
    line_cards: float = feature("all cards that it plays / 10", high=5.0)
    line_jokers: float = feature("jokers that it plays / 2", high=2.0)
    line_threat: float = feature("the weighted chance that it leaves the others", high=1.5)

    pile_size: float = feature(
        "the other cards in the side pile that is played from or discarded onto / 6", high=2.0
    )
    pile_empty: float = feature("there are none")
    pile_in_order: float = feature("the pile's cards from the top that lie in falling order / 6", high=2.0)
    fit: float = feature("how well the card fits the one beneath it", low=-1.0)
    same_rank: float = feature("the card beneath has the same rank")
    one_higher: float = feature("it is one rank higher")
    gap: float = feature("if it is higher, by how much / 13")
    lower: float = feature("it is lower")
    beneath_rank: float = feature("its rank / 13")
    beneath_joker: float = feature("it is a joker")
    beneath_on_run: float = feature("it is in the own run")
    beneath_spare: float = feature("its rank is at hand elsewhere")
    beneath_wait: float = feature("the cards that the centre needs before it takes it / 12")
    wait: float = feature("the same for the discarded card")
    buries_run: float = feature("the discard blocks the only card at hand for a rank of the own run")


@compiled
def describe_actions(state: State, rows: Array) -> None:
    table = state.table
    planner, spread, outlook = scratch(Planner), scratch(Spread), scratch(Outlook)
    now, line = scratch(Line), scratch(Line)
    plan.prepare(state, planner, now)
    discards.survey(state, spread)
    worth_now, threat_now = plan.worth_of(state, planner, now), plan.threat(state, planner, now.wanted)
    for index in range(table.num_legal):
        action, out = table.legal[index], as_struct(ActionFeatures, rows[index])
        if action < DISCARD:
            copy_struct(line, now)
            plan.extend_by_action(state, line, action)
            describe_play(state, planner, spread, action, out)
            describe_centre(state, planner, line, out)
            out.threat_change = (plan.threat(state, planner, line.wanted) - threat_now) / NEXT_THREAT
            if action != rules.PLAY_MAIN:
                planner.salt = mix(0, action)
                plan.explore(state, planner, line, outlook)
                describe_outlook(state, planner, outlook, outlook.worth - worth_now, out)
            continue
        if index > 0 and table.legal[index - 1] >= DISCARD:
            copy_centre(as_struct(ActionFeatures, rows[index - 1]), out)
        else:
            describe_centre(state, planner, now, out)
        if action == PASS:
            out.blocks = state.passes == table.players - 1 and not state.has_played
        else:
            describe_discard(state, planner, spread, action, out)


@compiled
def describe_play(state: State, planner: Planner, spread: Spread, action: int, out: ActionFeatures) -> None:
    seat, source, rank = state.table.to_play, ACTION_PILES[action], rules.rank_played(state, action)
    out.plays_main, out.plays_hand, out.plays_side = (
        action == rules.PLAY_MAIN,
        source == FROM_HAND,
        source < FROM_HAND,
    )
    out.joker, out.finishes_pile = action >= HAND_JOKER, rank == KING
    out.hand_left = (state.hand_sizes[seat] - (source == FROM_HAND)) / HAND
    describe_rank(state, planner, spread, rank, out)
    if source < FROM_HAND:
        beneath = side_rank(state, seat, source, 1)
        describe_beneath(state, spread, side_top(state, seat, source), beneath, out)
        out.pile_size = min((state.side_sizes[seat, source] - 1) / 6, 2.0)
        out.pile_in_order = min(spread.in_order[source] / 6, 2.0)
        out.beneath_spare = beneath != NO_RANK and count_of(spread.on_top, beneath) > 0


@compiled
def describe_discard(
    state: State, planner: Planner, spread: Spread, action: int, out: ActionFeatures
) -> None:
    seat, pile, rank = state.table.to_play, ACTION_PILES[action], ACTION_RANKS[action]
    top = side_top(state, seat, pile)
    out.discards, out.joker = 1, rank == JOKER_RANK
    out.hand_left = (state.hand_sizes[seat] - 1) / HAND
    describe_rank(state, planner, spread, rank, out)
    describe_beneath(state, spread, rank, top, out)
    out.pile_size = min(state.side_sizes[seat, pile] / 6, 2.0)
    out.pile_in_order = min(spread.in_order[pile] / 6, 2.0)
    out.beneath_spare = top != NO_RANK and discards.has_spare(spread, top)
    out.wait, out.buries_run = discards.wait_for(state, rank), discards.buries_run(spread, rank, top)


@compiled
def describe_rank(state: State, planner: Planner, spread: Spread, rank: int, out: ActionFeatures) -> None:
    seat = state.table.to_play
    out.rank = rank / RANKS
    out.on_run = count_of(spread.run, rank)
    out.on_next_run = count_of(plan.run_to_main(state, seat_after(state.table, seat, 1), state.wanted), rank)
    out.past_main = 0 if rank == JOKER_RANK else steps_between(state.main_tops[seat], rank) / (RANKS - 1)
    out.spare = discards.has_spare(spread, rank)
    out.hand_twins = count_of(state.hand_ranks[seat], rank) / 2
    out.side_twins = count_of(state.side_ranks[seat], rank) / 4
    out.next_holds = plan.chance_of_any(planner.expected[0, rank])
    out.stock_low = HAND / (HAND + state.stock_size)


@compiled
def describe_beneath(state: State, spread: Spread, card: int, beneath: int, out: ActionFeatures) -> None:
    out.fit, out.pile_empty = FITS[card, beneath], beneath == NO_RANK
    if beneath != NO_RANK:
        out.same_rank, out.one_higher, out.lower = beneath == card, beneath == card + 1, beneath < card
        out.gap, out.beneath_rank = max(beneath - card, 0) / RANKS, beneath / RANKS
        out.beneath_joker, out.beneath_on_run = beneath == JOKER_RANK, count_of(spread.run, beneath)
        out.beneath_wait = discards.wait_for(state, beneath)


@compiled
def describe_centre(state: State, planner: Planner, line: Line, out: ActionFeatures) -> None:
    seat = state.table.to_play
    run = plan.run_to_main(state, seat, line.wanted)
    out.run_length = count_bits(run) / (RANKS - 1)
    at_hand = plan.within_reach(state, line)
    out.run_missing = 1 / (1 + count_bits(run & ~at_hand))
    out.open_ranks, out.ranks_at_hand = (
        count_bits(rank_set(line.wanted)) / CENTRE_PILES,
        count_bits(at_hand) / RANKS,
    )
    next_run = plan.run_to_main(state, seat_after(state.table, seat, 1), line.wanted)
    out.next_closeness = 1 / (1 + count_bits(next_run))
    out.next_chance = plan.chance_of(state, planner, 0, line.wanted)
    if state.table.players == SEATS:
        out.last_chance = plan.chance_of(state, planner, 1, line.wanted)


@compiled
def copy_centre(source: ActionFeatures, out: ActionFeatures) -> None:
    """All discards leave the same centre."""
    out.run_length, out.run_missing = source.run_length, source.run_missing
    out.next_closeness, out.next_chance = source.next_closeness, source.next_chance
    out.last_chance = source.last_chance
    out.open_ranks, out.ranks_at_hand = source.open_ranks, source.ranks_at_hand


@compiled
def describe_outlook(
    state: State, planner: Planner, outlook: Outlook, gain: float, out: ActionFeatures
) -> None:
    best = outlook.best
    out.reaches_main, out.jokers_needed = outlook.reaches_main, outlook.fewest_jokers / 2
    out.empties_hand, out.most_cards = outlook.empties_hand, outlook.most_cards / 10
    out.least_threat = outlook.least_threat / NEXT_THREAT
    out.line_worth, out.line_pays = min(max(gain / MAIN_CARD, -3.0), 3.0), gain > 0
    out.line_hand_cards = (state.hand_sizes[state.table.to_play] - total(best.hand)) / HAND
    out.line_cards, out.line_jokers = best.cards / 10, best.jokers / 2
    out.line_threat = plan.threat(state, planner, best.wanted) / NEXT_THREAT
