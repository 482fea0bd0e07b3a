"""Makes a `Game` of one module with plain functions."""

import dataclasses
import inspect
import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.game import Game, Match
from cardzoo.envs.core.table import MAX_PLAYERS, Table, roll
from cardzoo.envs.jit.compiler import compiled, compiled_with_checks
from cardzoo.envs.jit.structs import Slot, Struct, field
from cardzoo.registry import register_game
from cardzoo.sdk import defaults
from cardzoo.sdk.state import Cards, DeclaredPositions
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value

MAX_ACTIONS = 2**15 - 1
MAX_LISTED_DEALS = 1_000_000
_FINEST = 2**31  # the most outcomes that one roll has

_REQUIRED = ("MAX_MARGIN", "State", "Observation", "deal", "list_legal", "apply", "observe", "resample")
_POSITIONS = ("Position", "write_position", "read_position")

Parts = dict[str, Any]


def game(
    name: str,
    module: str,
    *,
    version: int = 0,
    zones: ModuleType | None = None,
    text: ModuleType | None = None,
) -> Game:
    """Compiles a module's functions into a game, and registers it. Call it on the module's last line.

    Args:
        name: In lower case, such as "kuhn". It gives the env id, `cardzoo/Kuhn-v0`.
        module: That module's `__name__`. docs/adding-a-game.md lists what it must and may define.
        version: Raise it when the rules or the observation change. Old weights are then refused.
        zones: A module that lays the table out for pictures and the browser, with the types of `sdk.zones`.
        text: A module that words the game for text agents, as `sdk.wording.Wording` describes.

    Raises:
        CardzooError: A part is missing or malformed, or the name is in use.
    """
    source = sys.modules.get(module) if isinstance(module, str) and module != "__main__" else None
    if source is None or not getattr(source, "__file__", None):
        raise CardzooError(
            f"a game must lie in a file that is imported, as workers will import it, not in {module!r:.60}"
        )
    # Importing this name imports the author's module, which puts it there. So the game can be pickled.
    rules: Any = ModuleType(f"{module}._{name}_rules", source.__doc__)
    parts = {key: value for key, value in vars(source).items() if not key.startswith("__")}
    vars(rules).update(_completed(parts, module, rules.__name__), __file__=source.__file__)
    features = rules if _gives(parts, "ActionFeatures", "describe_actions") else None
    heuristics = rules if _gives(parts, "greedy", "heuristic") else None
    version = checked_value("version", version, Annotated[int, Meta(ge=0)])
    made = Game(name, rules, rules, features, rules, heuristics, zones, version, rules, text)
    register_game(made)
    sys.modules[rules.__name__] = rules
    return made


def _completed(parts: Parts, module: str, home: str) -> Parts:
    """The author's parts, with defaults for the others. What is made here belongs to the module `home`."""
    if missing := [name for name in _REQUIRED if name not in parts]:
        raise CardzooError(f"the game lacks {', '.join(missing)}")
    for part in parts.values():
        if inspect.isfunction(part) and part.__module__ == module and not hasattr(part, "dispatcher"):
            compiled_with_checks(part)  # nothing is compiled until compiled code calls it
    for name in ("Observation", "Hidden", "ActionFeatures"):
        if name in parts:
            _check_array(parts, name)
    whole = parts | {"Options": _options(parts, home)} | _actions(parts) | _state(parts)
    for group in defaults.GROUPS:
        whole |= {} if _gives(parts, *group) else group
    wanted = ("state", "cards") if "DEALS" in parts else ("state",)
    if len(inspect.signature(parts["deal"]).parameters) != len(wanted):
        raise CardzooError(f"deal must take ({', '.join(wanted)}): it gets the cards if the game has DEALS")
    if "DEALS" in parts:
        deals = _checked_deals(parts["DEALS"])
        whole.update(LISTED_DEALS=deals, deal_listed=parts["deal"], deal=_dealer(deals, parts["deal"], home))
    for name in ("MAX_MARGIN", "REWARD_SCALE"):
        whole[name] = checked_value(name, whole[name], Annotated[int, Meta(ge=1)])
    if not isinstance(parts.get("SETTINGS", {}), Mapping):
        raise CardzooError('SETTINGS must be a dict by algorithm, such as {"selfplay": {"entropy": 0.3}}')
    if whole["GAIN"] not in (1, -1):
        raise CardzooError(f"GAIN must be 1, or -1 if points are penalties, not {whole['GAIN']!r:.60}")
    return whole


def _gives(parts: Parts, *names: str) -> bool:
    """Whether the game has these parts, which go together."""
    given = [name for name in names if name in parts]
    if given and (missing := [name for name in names if name not in parts]):
        raise CardzooError(f"the game has {given[0]}, so it needs {' and '.join(missing)} too")
    return bool(given)


def _actions(parts: Parts) -> Parts:
    names = parts.get("ACTIONS")
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise CardzooError('the game needs ACTIONS, a name for each action, such as ("pass", "bet")')
    if not 1 <= len(set(names)) == len(names) <= MAX_ACTIONS:
        raise CardzooError(f"ACTIONS must hold 1 to {MAX_ACTIONS:,} names, each of them once")
    return {"NUM_ACTIONS": len(names), "action_name": tuple(names).__getitem__}


def _options(parts: Parts, home: str) -> Any:
    if "Options" in parts:
        is_frozen = getattr(getattr(parts["Options"], "__dataclass_params__", None), "frozen", False)
        if not is_frozen or not all(hasattr(parts["Options"], name) for name in ("players", "match")):
            raise CardzooError("Options must be a frozen dataclass, with defaults for players and match")
        if "PLAYERS" in parts:
            raise CardzooError(
                "the game has both PLAYERS and Options: give the seats in Options.players alone"
            )
        return parts["Options"]
    given = parts.get("PLAYERS", 2)
    sizes = range(given, given + 1) if isinstance(given, int) else given
    is_range = isinstance(sizes, range) and sizes.step == 1
    if not is_range or not 2 <= sizes.start < sizes.stop <= MAX_PLAYERS + 1:
        raise CardzooError(f"PLAYERS must be a number or a range, from 2 to {MAX_PLAYERS}, not {given!r:.60}")
    players = Annotated[int, Meta(ge=sizes[0], le=sizes[-1], description="the number of seats")]
    fields: list[Any] = [("players", players, sizes[0]), ("match", Match, False)]
    options = dataclasses.make_dataclass("Options", fields, frozen=True)
    options.__module__ = home
    return options


def _slots(parts: Parts, name: str) -> dict[str, Slot]:
    if not (isinstance(parts[name], type) and issubclass(parts[name], Struct)):
        raise CardzooError(f"{name} must be a class that is derived from sdk.Struct")
    return {key: slot for key, slot in vars(parts[name]).items() if isinstance(slot, Slot)}


def _check_array(parts: Parts, name: str) -> None:
    """Such a struct is laid over a flat array, so a field of another type would overwrite its neighbours."""
    slots, layout = _slots(parts, name), Layout(parts[name])
    kinds = {np.dtype(slot.dtype) for slot in slots.values()}
    may_count = name == "Observation"
    if len(layout.fields) != len(slots) or kinds != {layout.dtype if may_count else np.dtype(np.float32)}:
        made_by = "all by sdk.count, or all by sdk.feature" if may_count else "all by sdk.feature"
        raise CardzooError(f"{name} needs fields that are declared {made_by}")
    for each in layout.fields if layout.dtype == np.int8 else ():
        if not -128 <= each.low <= each.high <= 127:
            raise CardzooError(f"{name}.{each.name}: a count lies from -128 to 127. sdk.feature has no limit")


def _state(parts: Parts) -> Parts:
    """`State` with the table in front, and its positions."""
    slots = _slots(parts, "State")
    state: Parts = {"State": type("State", (Struct,), {"table": field(Table.dtype), **slots})}
    if _gives(parts, *_POSITIONS):
        return state
    if "PACK" not in parts and any(isinstance(slot, Cards) for slot in slots.values()):
        raise CardzooError('the game needs PACK, all its cards, such as sdk.pack("JS QS KS")')
    positions = DeclaredPositions(slots, _whole_numbers("PACK", parts.get("PACK", ())))
    return state | {name: getattr(positions, name) for name in _POSITIONS}


def _whole_numbers(name: str, given: Iterable[Any]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, given))
    except TypeError:
        raise CardzooError(f"{name} must be a tuple of whole numbers, not {given!r:.60}") from None


def _checked_deals(given: object) -> dict[tuple[int, ...], float]:
    if not isinstance(given, Mapping) or not given:
        raise CardzooError("DEALS must be a dict that gives each deal, a tuple of cards, its probability")
    if len(given) > MAX_LISTED_DEALS:
        raise CardzooError(f"DEALS has {len(given):,} deals, and the limit is {MAX_LISTED_DEALS:,}")
    deals = {_whole_numbers("each key of DEALS", cards): float(chance) for cards, chance in given.items()}
    if len(set(map(len, deals))) > 1:
        raise CardzooError("the keys of DEALS must all have one length")
    total = math.fsum(deals.values())
    if not (min(deals.values()) > 0 and abs(total - 1) < 1e-9):
        raise CardzooError(
            f"the probabilities in DEALS must be above 0 and add up to 1; their sum is {total}"
        )
    return deals


def _dealer(deals: Mapping[tuple[int, ...], float], deal_listed: Any, home: str) -> Callable[[Any], None]:
    """The `deal` of a game that lists its deals, so that the list cannot disagree with what is played."""
    listed = np.array(list(deals), np.int64)
    ends = np.rint(np.cumsum(list(deals.values())) * _FINEST).astype(np.int64)

    def deal(state: Any) -> None:
        drawn, low, high = roll(state.table, _FINEST), 0, len(ends) - 1
        while low < high:
            middle = (low + high) // 2
            if drawn < ends[middle]:
                high = middle
            else:
                low = middle + 1
        deal_listed(state, listed[low])

    deal.__qualname__ = f"{home}.deal"  # its compiled symbol, which no two games may share
    return compiled(deal)
