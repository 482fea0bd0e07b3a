"""Spite and Malice in words. Suits play no part, so cards are given by rank alone."""

from cardzoo.envs.core.cards import ACE, CARD_NAMES, EIGHT, NO_CARD, RANK_NAMES, rank_of
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.wording import Event, Move, listed, who
from cardzoo.envs.core.zones import View, counted
from cardzoo.envs.spite_and_malice.rules import (
    ACTION_PILES,
    ACTION_RANKS,
    DISCARD,
    FROM_HAND,
    FROM_MAIN,
    HAND_JOKER,
    MAX_ACTIONS,
    PASS,
    action_name,
)
from cardzoo.envs.spite_and_malice.state import CENTRE_PILES, MAIN_CARDS, NO_RANK

RANK_SIGNS = ("A", *map(str, range(2, 11)), "J", "Q", "K", "joker")


def rules(spec: Spec) -> list[str]:
    duty = (
        "You may not end your turn while you can play any card."
        if spec.options.must_play
        else "You may not end your turn with an ace in your hand while fewer than four centre piles are "
        "open. Every other play is voluntary."
    )
    paragraphs = [
        "The aim of Spite and Malice is to play off your main pile first, and to leave as many cards as you "
        "can in your opponents' main piles.",
        f"There are {spec.players} players, two packs and four jokers. Suits play no part. Each player has a "
        f"main pile of {MAIN_CARDS // spec.players} cards without jokers, of which only the top one is face "
        "up, a hand of five, and room for four side piles. The rest is the stock.",
        "Your turn starts by drawing until you hold five cards. You may then play cards one at a time onto "
        "the shared centre piles: from the top of your main pile, from your hand, or from the top of one of "
        "your side piles. Whenever you play your last hand card, you draw five more and go on.",
        "An ace opens a centre pile, and at most four are open at once. Each is built up one rank at a time, "
        "from ace to king. A joker stands for any rank but the ace. A card that fits two piles goes on the "
        "older one. A pile that reaches the king is shuffled and put under the stock.",
        "End your turn by discarding a hand card onto any of your own side piles, whose cards all lie open. "
        f"With an empty hand you pass instead. {duty}",
        "The deal ends as soon as a main pile is empty. It also ends, blocked, when all players in a row "
        f"have passed without playing a card, or after {MAX_ACTIONS:,} moves. Each player gets a penalty "
        "point for every card left in their main pile.",
    ]
    if spec.options.match:
        paragraphs.append(f"The match has {counted(spec.options.deals, 'deal')}, and the lowest total wins.")
    return paragraphs


def situation(view: View, seat: int, spec: Spec) -> list[str]:
    needs = [RANK_NAMES[len(pile)] for pile in view["centre"]]
    lines = [
        f"Open centre piles: {len(needs)} of {CENTRE_PILES}. They need: {', '.join(needs) or 'nothing'}.",
        f"Stock: {counted(len(view['stock']), 'card')}",
    ]
    if finished := sum(pile["in_stock"] for pile in view["recycled"]):
        lines[-1] += f", the bottom {finished} from finished centre piles"
    for owner, main in enumerate(view["main_piles"]):
        hand = view["hands"][owner]
        held = _signs(sorted(hand, key=rank_named)) if owner == seat else counted(len(hand), "card")
        lines += [
            f"{who(owner, seat, spec)}:",
            f"  main pile: {counted(len(main), 'card')}" + (f", {_signs(main[-1:])} on top" if main else ""),
            f"  hand: {held}",
        ]
        for index, pile in enumerate(view["side_piles"][owner]):
            lines.append(f"  side pile {index}: " + (f"{_signs(pile)} (top)" if pile else "empty"))
    if view["passes"]:
        lines.append(f"Passes in a row without a card played: {view['passes']}")
    return lines


def rank_named(card: str) -> int:
    return rank_of(CARD_NAMES.index(card))


def _signs(cards: list[str]) -> str:
    return listed(RANK_SIGNS[rank_named(card)] for card in cards)


def a_card(rank: int) -> str:
    return f"{'an' if rank in (ACE, EIGHT) else 'a'} {RANK_NAMES[rank]}"


def _shown(card: int) -> str:
    return "a card" if card == NO_CARD else a_card(rank_of(card))


def recount(events: list[Event], spec: Spec) -> list[str]:
    return [_recount(event) for event in events]


def _recount(event: Event) -> str:
    if event.action == PASS:
        return "passed"
    pile, card = int(ACTION_PILES[event.action]), _shown(event.card)
    if event.action >= DISCARD:
        return f"discarded {card} onto side pile {pile}"
    if event.action >= HAND_JOKER:
        card += f" as {a_card(ACTION_RANKS[event.action])}"
    told = f"played {card} from " + {FROM_MAIN: "the main pile", FROM_HAND: "the hand"}.get(
        pile, f"side pile {pile}"
    )
    return told if event.other_card == NO_CARD else f"{told} and turned up {_shown(event.other_card)}"


def moves(view: View, legal: list[int], spec: Spec) -> list[Move]:
    return [_move(view, action) for action in legal]


def _move(view: View, action: int) -> Move:
    name, seat = action_name(action), view["to_play"]
    if action == PASS:
        return Move(name, ["pass", "end turn"])
    pile, rank = ACTION_PILES[action], ACTION_RANKS[action]
    if HAND_JOKER <= action < DISCARD:
        return Move(name, ["joker"], "use top centre center pile")
    if rank != NO_RANK:
        cards = ", ".join(card for card in view["hands"][seat] if rank_named(card) == rank)
        more = "put hand" if action >= DISCARD else "centre center pile"
        return Move(name, [RANK_NAMES[rank]], f"{cards}, {more}")
    top = (view["main_piles"][seat] if pile == FROM_MAIN else view["side_piles"][seat][pile])[-1]
    keys = ["main" if pile == FROM_MAIN else f"play pile {pile}", RANK_NAMES[rank_named(top)]]
    return Move(f"{name} ({a_card(rank_named(top))})", keys, f"{top}, centre center pile")
