"""La Malilla in words."""

from cardzoo.envs.core.cards import CARD_NAMES, RANK_LETTERS, RANK_NAMES, SUIT_LETTERS, SUIT_NAMES
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.wording import NOTATION, Event, Move, listed, who
from cardzoo.envs.core.zones import View, counted
from cardzoo.envs.la_malilla.pack import HAND, LOW_TO_HIGH, RANK_POINTS, RANKS_BY_PLAYERS
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO, action_name, max_deals

SUITS_BY_LETTER = dict(zip(SUIT_LETTERS, SUIT_NAMES, strict=True))
RANKS_BY_LETTER = dict(zip(RANK_LETTERS, RANK_NAMES, strict=False))


def rules(spec: Spec) -> list[str]:
    blank, ranks = spec.blank_states(1)[0], RANKS_BY_PLAYERS[spec.players][::-1]
    side = "team" if spec.teams else "player"
    company = "in two teams, with partners opposite" if spec.teams else "each for themselves"
    values = [f"{RANKS_BY_LETTER[rank]} {RANK_POINTS[rank]}" for rank in ranks if rank in RANK_POINTS]
    paragraphs = [
        "The aim of La Malilla is to take tricks with valuable cards in them, and so to score more than "
        "your opponents, by as much as you can.",
        f"There are {spec.players} players, {company}. Each suit runs, from high to low: "
        f"{', '.join(RANKS_BY_LETTER[rank] for rank in ranks)}. Each player gets {HAND} cards"
        f"{f', and the other {HAND} are the stock' if spec.players == 2 else ''}.",
        "One of the dealer's cards is shown to all and stays in that hand. Its suit is trumps. The dealer "
        "then names the favorito, the suit whose cards count double. It may be the trump suit.",
        f"The player after the dealer leads. {_duties(spec)} You need not beat the trick. The highest trump "
        "wins it, or else the highest card of the suit led. The winner leads next.",
        "Each trick is worth 1 point, and the first and the last are worth 2. The cards in it add their "
        f"points, doubled in the favorito suit: {', '.join(values)}. Other cards are worth nothing.",
        f"A deal has {blank.deal_tricks} tricks and {blank.deal_points} points. A {side} scores the points "
        f"taken over {blank.threshold}, or 0. A {side} that takes every trick scores all the points.",
    ]
    if spec.options.match:
        extra = max_deals(spec.options) - blank.match_deals
        tie = f"After a tie, {extra} more deals are played, once." if extra else "A tie is shared."
        paragraphs.append(f"The match has {blank.match_deals} deals, and the highest total wins. {tie}")
    return paragraphs


def _duties(spec: Spec) -> str:
    blanks = spec.options.discard == "blank"
    if spec.options.must_trump or spec.players == 2:
        rest = "a card worth no points if you have one" if blanks else "any card"
        otherwise = f"you must play a trump, and without a trump you play {rest}"
    elif blanks:
        otherwise = "you must play a trump or a card worth no points, if you have either"
    else:
        otherwise = "you may play any card"
    duties = f"must follow suit if you can. If you cannot, {otherwise}."
    if spec.players > 2:
        return f"You {duties}"
    return (
        "While the stock lasts you may play any card, and after each trick the winner and then the loser "
        f"draws one. From the seventh trick on, you {duties}"
    )


def situation(view: View, seat: int, spec: Spec) -> list[str]:
    trump_card, gone = view["trump_card"], [*view["played"], *view["trick"]]
    where = "has been played" if trump_card in gone else "is in the dealer's hand"
    lines = [
        NOTATION,
        f"Trumps: {SUITS_BY_LETTER[trump_card[1]]}. The card that showed them, {trump_card}, {where}.",
        f"Favorito: {SUITS_BY_LETTER.get(view['favorito'], 'not named yet')}",
        f"Your hand: {_high_to_low(view['hands'][seat])}",
        f"Cards played so far: {_high_to_low(gone)}",
    ]
    if spec.players == 2:
        lines.append(f"Stock: {counted(len(view['stock']), 'card')}")
    lines += [_standing(view, other, who(other, seat, spec)) for other in range(spec.players)]
    if view["last_trick"]:
        cards = _trick(view["last_trick"], view["last_leader"], spec)
        lines.append(f"Last trick, won by seat {view['last_winner']}: {cards}")
    if view["to_play"] is not None:
        cards = _trick(view["trick"], view["leader"], spec) or f"seat {view['leader']} leads"
        lines.append(f"This trick: {cards}")
    return lines


def _high_to_low(cards: list[str]) -> str:
    return listed(sorted(cards, key=lambda card: (card[1], -LOW_TO_HIGH.index(card[0]))))


def _standing(view: View, seat: int, name: str) -> str:
    lacks = [SUITS_BY_LETTER.get(kind, "cards worth no points") for kind in view["voids"][seat]]
    return (
        f"{name} holds {counted(len(view['hands'][seat]), 'card')}, and has taken "
        f"{counted(view['tricks'][seat], 'trick')} worth {counted(view['taken'][seat], 'point')}."
        + (f" Has shown to have no {' and no '.join(lacks)}." if lacks else "")
    )


def _trick(cards: list[str], leader: int, spec: Spec) -> str:
    return ", ".join(f"{card} from seat {(leader + turn) % spec.players}" for turn, card in enumerate(cards))


def recount(events: list[Event], spec: Spec) -> list[str]:
    return [
        f"played {CARD_NAMES[event.action]}"
        if event.action < NAME_FAVORITO
        else f"named {SUIT_NAMES[event.action - NAME_FAVORITO]} as favorito"
        for event in events
    ]


def moves(view: View, legal: list[int], spec: Spec) -> list[Move]:
    return [
        Move(action_name(action), [RANKS_BY_LETTER[CARD_NAMES[action][0]]], "lead follow discard trump hand")
        if action < NAME_FAVORITO
        else Move(action_name(action), [SUIT_NAMES[action - NAME_FAVORITO]], "suit favorite favourite")
        for action in legal
    ]
