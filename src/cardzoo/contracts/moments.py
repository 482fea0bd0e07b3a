"""What must hold in any one position. Each check takes an engine of one game, and leaves it as it is."""

import json
from typing import Any, NamedTuple

import numpy as np

from cardzoo.agents.baselines.baseline import Baseline
from cardzoo.contracts.failure import broken
from cardzoo.contracts.playing import bots_of, observations_of
from cardzoo.envs.adapters.simulator import MAX_TURNS, Simulator
from cardzoo.envs.core.cards import CARD_NAMES, NO_CARD
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.history import CARD
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

Seen = dict[str, Any]

_IN_THE_VIEW = " in the view"
_CARDS = {name: card for card, name in enumerate(CARD_NAMES)}


class _Twin(NamedTuple):
    """A position that a seat should not be able to tell from the true one."""

    seat: int
    game: Engine
    position: Seen
    change: str  # what the seat is given that differs all the same, if anything


class Moment:
    """A position with two twins for each seat: its view with random cards for the nulls, and a `resample`."""

    def __init__(self, game: Engine, rng: np.random.Generator) -> None:
        self.game, self._rng = game, rng
        self._bots, self._noise = bots_of(game.spec.game), rng.integers(MAX_KEY, size=1)
        self._position, seats = game.position(0), range(game.spec.players)
        self._seen = [self._seen_by(seat, game) for seat in seats]
        self._keys = rng.integers(MAX_KEY, size=(len(seats), 1))
        self._worlds = [self._twin(seat, _resampled(game, seat, self._keys[seat])) for seat in seats]
        history, cards = {"history": self._position["history"]}, sorted(_cards_in(self._position))
        filled = [self._loaded(game.position(0, seat) | history, f"seat {seat}'s view") for seat in seats]
        # A game may leave cards that have been played out of its positions. A null must not get one of those.
        self._filled = [
            twin
            for twin in map(self._twin, seats, filled)
            if not twin.change or sorted(_cards_in(twin.position)) == cards
        ]

    def check_hidden_cards(self) -> None:
        for seat, _, position, change in self._filled + self._worlds:
            if change and not change.endswith(_IN_THE_VIEW):
                cause = f"{change} leaks what seat {seat} cannot see. It differs in {json.dumps(position)}"
                raise broken("hidden cards", cause, self.game)

    def check_history(self) -> None:
        """Dealing, and then a move, may name only the cards that all can see just before or after."""
        later = self.game.take(self.game.rows)
        rows = [] if self._position["actions"] else list(self._position["history"])
        if legal := later.legal_actions(0):
            later.step(later.rows, self._rng.choice(legal, 1))
            if later.tables["actions"][0]:  # otherwise the next deal has begun
                rows += later.position(0)["history"][-1:]
        shown = {card for row in rows for card in row[CARD:] if card != NO_CARD}
        if leaked := shown - _cards_in_sight(self.game) - _cards_in_sight(later):
            name = CARD_NAMES[card] if (card := min(leaked)) in _CARDS.values() else card
            raise broken("hidden cards", f"the history leaks {name}, which some seat cannot see", self.game)

    def check_resample(self) -> None:
        for seat, _, position, change in self._worlds:
            if change:
                raise broken("resample", f"for seat {seat}, it changes {change}", self.game)
            self._loaded(position, f"what it deals for seat {seat}", "resample")
        for seat, twin, position, _ in self._filled + self._worlds:
            again = _resampled(twin, seat, self._keys[seat]).position(0)
            if change := _difference(self._worlds[seat].position, again):
                cause = (
                    f"for seat {seat}, it depends on the hidden cards. The same random numbers give another "
                    f"`{change}` in {json.dumps(position)}"
                )
                raise broken("resample", cause, self.game)

    def hides_cards(self) -> bool:
        return any(_cards_differ(self._position, twin.position) for twin in self._filled)

    def resample_varies(self) -> bool:
        others = ((each, _resampled(self.game, each.seat, self._noise).position(0)) for each in self._worlds)
        return any(_cards_differ(world.position, other) for world, other in others)

    def check_position(self) -> None:
        for seat, _, _, change in self._filled:
            if change:
                raise broken("positions", f"loading seat {seat}'s view changes {change}", self.game)
        twin = self._loaded(self._position, "the position")
        changes = [_difference(seen, self._seen_by(seat, twin)) for seat, seen in enumerate(self._seen)]
        if change := max(changes) or _difference(self._position, twin.position(0)):
            raise broken("positions", f"loading the position changes {change}", self.game)
        if self._position["to_play"] is not None:
            twin.tables["points"][0, 0] += 1
            if change := _difference(self._played_out(self.game), self._played_out(twin)):
                cause = (
                    f"once it is loaded, the same moves lead to another `{change}`. A position must hold all "
                    "that decides play, and a deal must set the points of every seat"
                )
                raise broken("positions", cause, self.game)

    def check_deal(self) -> None:
        used, blank = self.game.take(self.game.rows), self.game.take(self.game.rows)
        blank.states[:] = blank.spec.blank_states(1)
        found = []
        for each in (used, blank):
            each.start(each.rows, each.episodes + 1)
            keys = {f"`{key}`": value for key, value in each.position(0).items()}
            found.append(keys | self._seen_by(int(each.tables["to_play"][0]), each))
        if change := _difference(*found):
            raise broken("dealing", f"after a new deal, {change} depends on the deal before", self.game)

    def _twin(self, seat: int, game: Engine) -> _Twin:
        return _Twin(seat, game, game.position(0), _difference(self._seen[seat], self._seen_by(seat, game)))

    def _loaded(self, position: Seen, what: str, contract: str = "positions") -> Engine:
        twin = self.game.take(self.game.rows)
        twin.tables["stream"] = self._rng.integers(MAX_KEY)  # it decides the nulls
        try:
            twin.load(0, json.loads(json.dumps(position)))
        except (CardzooError, TypeError) as error:
            raise broken(contract, f"{what} cannot be loaded: {error}", self.game) from None
        return twin

    def _played_out(self, game: Engine) -> Seen:
        later = game.take(game.rows)
        Baseline("random").play_out(later, np.array([MAX_TURNS]))
        return later.position(0)

    def _seen_by(self, seat: int, game: Engine) -> Seen:
        """All that the seat is given, by the name that a message calls it."""
        seen = {f"`{key}`{_IN_THE_VIEW}": value for key, value in game.position(0, seat).items()}
        for kind in observations_of(game.spec.game):
            observed, mask = game.observe(game.rows, np.array([seat]), kind)
            for name, values in game.spec.game.layout(kind).decode(observed).items():
                seen[f"`{name}` in the {kind} observation"] = values.tobytes()
        seen["the action mask"] = mask.tobytes()
        if game.tables["to_play"][0] != NOBODY:
            seen["`running_points`"] = Simulator(game).running_margins().tobytes()
        if game.tables["to_play"][0] == seat:
            seen["the action features"] = game.action_features(game.rows).tobytes()
            seen |= {f"{bot.name}'s move": bot.choose(game, game.rows, self._noise)[0] for bot in self._bots}
        return seen


def _resampled(game: Engine, seat: int, key: Any) -> Engine:
    world = game.take(game.rows)
    world.resample_all(np.array([seat]), key)
    return world


def _difference(one: Seen, other: Seen) -> str:
    """The first key under which they differ, if any."""
    return next((key for key in one | other if one.get(key) != other.get(key)), "")


def _cards_differ(one: Seen, other: Seen) -> bool:
    return one | {"random_state": None} != other | {"random_state": None}


def _cards_in_sight(game: Engine) -> set[int]:
    """Those that every seat's view names."""
    return set.intersection(*(set(_cards_in(game.position(0, seat))) for seat in range(game.spec.players)))


def _cards_in(position: Seen) -> list[int]:
    return [_CARDS[text] for text in json.dumps(position).split('"') if text in _CARDS]
