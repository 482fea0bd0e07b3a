"""Six in words."""

from itertools import chain

from cardzoo.envs.core.cards import NO_CARD
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.wording import NOTATION, Event, Move, card_words, listed, who
from cardzoo.envs.core.zones import View, counted
from cardzoo.envs.six.rules import COLUMNS, DRAW, GOLF_DEALS, MAX_DEALS, SLOTS, TAKE, THROW, TURNS_A_PLAYER

PLACES = [f"{row} {column}" for row in ("top", "bottom") for column in ("left", "middle", "right")]


def rules(spec: Spec) -> list[str]:
    golf = spec.options.variant == "golf"
    values = (
        "A two counts -2, a king 0, an ace 1, three to ten their number, and a jack or queen 10."
        if golf
        else "A joker counts -2, a king -1, an ace 1, two to ten their number, and a jack or queen 10."
    )
    paragraphs = [
        f"The aim of {'Golf' if golf else 'Six'} is to end with six cards that are worth fewer points than "
        "the other players' cards, by as many as you can.",
        f"{values} Two cards of the same rank in one column count 0 together, even two "
        f"{'twos' if golf else 'jokers or two kings'}. Equal points make no pair: a ten pairs with a ten, "
        "but not with a jack or a queen.",
        f"There are {spec.players} players and 52 cards{'' if golf else ' with two jokers'}. Each player "
        "gets six cards face down, in two rows of three, and may not look at them. The rest is the stock"
        f"{', whose top card is turned up to start the discard pile' if golf else ''}. "
        "First each player turns up two of their own cards.",
        "On your turn, draw a card from the stock or take the top discard. Swap it for any of your cards, "
        "face up or face down: the new card lies face up, and the old one is discarded. A card from the "
        "stock may be thrown away instead"
        f"{', and then you must turn up one of your face-down cards' if golf else ''}. "
        "When the stock runs out, all discards but the top one are shuffled into a new one.",
        "The first player to have six cards face up closes the deal. Everybody else has one more turn"
        f"{'' if golf else ', in which they must draw from the stock'}. The deal also ends after "
        f"{TURNS_A_PLAYER} turns each. Then all cards are turned up and counted.",
    ]
    if spec.options.match:
        end = f"when a total reaches {spec.options.target}, or after {MAX_DEALS} deals"
        end = f"after {GOLF_DEALS} deals" if golf else end
        paragraphs.append(f"The match ends {end}. The lowest total wins.")
    return paragraphs


def situation(view: View, seat: int, spec: Spec) -> list[str]:
    has_joker = "JK" in chain(*view["grids"], view["discards"], view["recycled"], [view["held"]])
    lines = [
        f"{NOTATION} ?? is a face-down card{', and JK a joker' * has_joker}.",
        "Slots 0 1 2 are the top row, and slots 3 4 5 lie below them.",
    ]
    for owner, grid in enumerate(view["grids"]):
        slots = [f"{slot}:{card or '??'}" for slot, card in enumerate(grid)]
        lines += [
            f"{who(owner, seat, spec)}:",
            *(f"  {listed(slots[i : i + COLUMNS])}" for i in (0, COLUMNS)),
        ]
    lines.append(f"Discards, the top one last: {listed(view['discards'])}")
    lines.append(f"Stock: {counted(len(view['stock']), 'card')}")
    if view["recycled"]:
        lines.append(f"Discards that were shuffled into the stock, unseen since: {listed(view['recycled'])}")
    if view["to_play"] is None:
        return lines
    lines.append(f"Turns played: {view['turns']} of at most {TURNS_A_PLAYER * spec.players}")
    if closers := [owner for owner in _seats_after(view, spec) if all(view["face_up"][owner])]:
        lines.append(f"{who(closers[0], seat, spec)} has closed the deal, so this is the last round.")
    if view["held_from"]:
        mover = who(view["to_play"], seat, spec)
        lines.append(f"{mover} holds {view['held'] or 'a card'} from the {view['held_from']}.")
    return lines


def _seats_after(view: View, spec: Spec) -> list[int]:
    return [(view["to_play"] + steps) % spec.players for steps in range(1, spec.players)]


def recount(events: list[Event], spec: Spec) -> list[str]:
    return [_recount(event) for event in events]


def _recount(event: Event) -> str:
    card = card_words(event.card)
    if event.action >= SLOTS:
        told = {DRAW: "drew from the stock", TAKE: f"took the discard {card}", THROW: f"threw {card} away"}
        return told[event.action]
    if event.other_card == NO_CARD:
        return f"turned up {card} in slot {event.action}"
    return f"swapped {card} into slot {event.action} and discarded {card_words(event.other_card)}"


def moves(view: View, legal: list[int], spec: Spec) -> list[Move]:
    return [_move(view, action) for action in legal]


def _move(view: View, action: int) -> Move:
    held = view["held"]
    if action == DRAW:
        return Move("draw from the stock", ["draw", "stock", "deck"], "take top new pile")
    if action == TAKE:
        top = view["discards"][-1]
        keys = ["take", "discard", "discards", "discarded", top]
        return Move(f"take the discard {top}", keys, "top pile up")
    if action == THROW:
        return Move(f"throw {held} away", ["throw", "discard"], "held")
    keys = [f"slot {action}", PLACES[action]]
    if held is None:
        return Move(f"turn up slot {action}", keys, "flip reveal over face down")
    old = view["grids"][view["to_play"]][action]
    return Move(
        f"swap {held} into slot {action} for {old or 'the face-down card'}",
        [*keys, f"swap {old}", f"replace {old}"] if old and old != held else keys,
        "replace put place drawn held",
    )
