"""What a game must offer. docs/adding-a-game.md walks through it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Protocol, cast

import numpy as np
from msgspec import Meta

from cardzoo.envs.core import actions_only
from cardzoo.envs.core.features import Layout, feature
from cardzoo.envs.core.ids import env_id
from cardzoo.envs.core.table import MAX_PLAYERS
from cardzoo.envs.core.zones import Clicks, View, Zoning
from cardzoo.envs.jit.structs import Array, Struct

if TYPE_CHECKING:
    from cardzoo.envs.core.spec import Spec

OBSERVATIONS = ("features", "raw")

Match = Annotated[bool, Meta(description="play a whole match of several deals, not a single deal")]


class Rules(Protocol):
    """A game's rules. `State` is a struct whose first field is `table`."""

    @property
    def Options(self) -> type[Any]:  # noqa: N802
        """A frozen dataclass of the rule options, with at least `players` and `match`."""

    @property
    def State(self) -> type[Struct]: ...  # noqa: N802

    NUM_ACTIONS: int
    GAIN: int  # 1 if points are gains, -1 if they are penalties
    REWARD_SCALE: int  # the margin that pays a reward of 1
    MAX_MARGIN: int  # no deal is won by more points

    def configure(self, state: Any, options: Any, /) -> None:
        """Plain Python: writes the game's own options into a blank state."""

    def max_deals(self, options: Any, /) -> int:
        """Plain Python: the most deals that a match can have."""

    def action_name(self, action: int, /) -> str:
        """Plain Python: the action in words."""

    def deal(self, state: Any, /) -> None:
        """Starts a deal, whatever `state` held. `to_play` is already the seat after the dealer."""

    def list_legal(self, state: Any, /) -> None:
        """Calls `allow` for each legal action of the player to move."""

    def apply(self, state: Any, action: int, /) -> None:
        """Plays a legal action and all that follows automatically, then sets `to_play` or ends the deal."""

    def running_points(self, state: Any, seat: int, /) -> float:
        """A public estimate of the seat's points in this deal, for the dense reward."""

    def match_is_over(self, state: Any, /) -> bool:
        """Asked after each deal of a match, when `totals` and `deals_done` include it."""

    def resample(self, state: Any, seat: int, /) -> None:
        """Deals again what the seat has not seen. The result must not depend on where those cards were."""


class ShufflingRules(Rules, Protocol):
    """What rules may add. Without it, a judge measures in the true deal as it lies, with more noise."""

    def shuffle_unseen(self, state: Any, /) -> bool:
        """Deals again what nobody has seen, wherever it lay. False if no chance is left in the deal."""


class ListingRules(Rules, Protocol):
    """The rules of a game that lists its deals. `deal` draws one of them, and hands it to `deal_listed`."""

    LISTED_DEALS: Mapping[tuple[int, ...], float]  # each with its probability

    def deal_listed(self, state: Any, cards: Array, /) -> None:
        """Starts that deal. No chance may follow."""


class Observer(Protocol):
    """One kind of observation."""

    @property
    def Observation(self) -> type[Struct]: ...  # noqa: N802

    def observe(self, state: Any, seat: int, out: Any, /) -> None:
        """Fills a zeroed struct, relative to the seat."""


class Observations(Observer, Protocol):
    """The game's own, raw observation, and what a critic may know beyond it."""

    @property
    def Hidden(self) -> type[Struct]: ...  # noqa: N802

    def reveal(self, state: Any, seat: int, out: Any, /) -> None:
        """Fills a zeroed struct with all that the seat does not see."""


class Features(Protocol):
    """Our opinion of a game. If it is an `Observer` too, that is the observation "features"."""

    @property
    def ActionFeatures(self) -> type[Struct]: ...  # noqa: N802

    def describe_actions(self, state: Any, rows: Array, /) -> None:
        """Fills the zeroed `rows[i]` for each `table.legal[i]`, from what the mover has seen."""


class History(Protocol):
    """What everybody sees of a deal. NO_CARD stands where no card is shown."""

    def shown_by_move(self, state: Any, action: int, /) -> tuple[int, int, int]:
        """Before a legal action is applied: its public number, and the two cards that it will show."""

    def shown_by_deal(self, state: Any, index: int, /) -> tuple[int, int]:
        """After dealing: the seat and the card of each card shown, and then NO_CARD."""


class Positions(Protocol):
    """Plain Python, between a state and the game's own keys of a position."""

    @property
    def Position(self) -> type[Any]:  # noqa: N802
        """A dataclass of the keys, derived from `positions.CommonKeys`."""

    def write_position(self, state: Any, seat: int | None, /) -> dict[str, Any]:
        """The game's keys as the seat sees them, or with all cards shown."""

    def read_position(self, state: Any, position: Any, rng: np.random.Generator, /) -> None:
        """Fills a blank state whose `table` is set, or raises an error that names the key and the cause."""


class Zones(Protocol):
    """Plain Python: the table for people, from a view alone. Texts write cards by name, as in `TH`.

    They may add `guide(view, legal, spec)`, which gives a `Guide`, and `title(spec)` for a table's own title.
    """

    TITLE: str

    @property
    def TABLES(self) -> Mapping[str, Mapping[str, object]]:  # noqa: N802
        """The tables to choose from, by title. The options that none of them sets are house rules."""

    def lay_out(self, view: View, legal: list[int], spec: "Spec", /) -> Zoning:
        """`legal` is empty unless the view shows the mover's cards."""

    def clicks(self, view: View, legal: list[int], spec: "Spec", /) -> dict[int, list[Clicks]]:
        """The ways to make each legal action. No way may be the start of another."""

    def narrate(self, before: View, action: int, after: View, /) -> str:
        """What the owner of these views saw the mover do, as in "took the discarded 5H"."""

    def count(self, view: View, spec: "Spec", /) -> list[str]:
        """For each seat, how its points in the finished deal came about."""


class _Mover(Struct):
    to_play: Array = feature("the seat to play, one-hot; the other fields are relative to it", MAX_PLAYERS)


@dataclass(frozen=True)
class Game:
    """A game, as the modules that define it. `sdk.game` makes one, and fills in what a game leaves out.

    `heuristics` is a module with the compiled `greedy` and `heuristic`; the built-in games keep theirs
    in `cardzoo.agents`. A game without `zones` gets a plain table with its view's cards. Without
    `features`, both observations are the game's own, and its actions have no features. Without `history`,
    every action counts as public.
    """

    name: str
    rules: Rules
    observations: Observations
    features: Features | None
    positions: Positions
    heuristics: ModuleType | None = None
    zones: Zones | None = None
    version: int = 0
    history: History = actions_only
    text: ModuleType | None = None

    @property
    def env_id(self) -> str:
        return env_id(self.name, self.version)

    @property
    def listed_deals(self) -> Mapping[tuple[int, ...], float]:
        """Each deal with its probability. Most games have too many, and list none."""
        return getattr(self.rules, "LISTED_DEALS", {})

    def observer(self, observation: str) -> Observer:
        if observation == "features" and hasattr(self.features, "observe"):
            return cast(Observer, self.features)
        return self.observations

    def layout(self, observation: str) -> Layout:
        return _layout(self.observer(observation).Observation)

    def state_layout(self, observation: str) -> Layout:
        return _layout(self.observer(observation).Observation, self.observations.Hidden, _Mover)

    @property
    def observation_layout(self) -> Layout:
        return self.layout("features")

    @property
    def hidden_layout(self) -> Layout:
        return _layout(self.observations.Hidden)

    @property
    def action_feature_layout(self) -> Layout:
        return _layout(self.features.ActionFeatures) if self.features else _layout()

    def __reduce__(self) -> tuple[Any, ...]:
        # Modules do not pickle, but their names do.
        modules = (getattr(self, part) for part in _PARTS)
        return _import_game, (self.name, self.version, *(module and module.__name__ for module in modules))


_PARTS = ("rules", "observations", "features", "positions", "heuristics", "zones", "history", "text")
_layout: Callable[..., Layout] = functools.cache(Layout)


@functools.cache
def _import_game(name: str, version: int, *module_names: str | None) -> Game:
    modules: list[Any] = [module and import_module(module) for module in module_names]
    return Game(name, version=version, **dict(zip(_PARTS, modules, strict=False)))
