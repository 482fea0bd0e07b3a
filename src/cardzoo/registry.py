"""The games by name, and their ids with Gymnasium and PettingZoo."""

import re
import sys
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from cardzoo.envs.core.ids import env_id
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.plug_ins import PlugIn, imported, plug_ins

if TYPE_CHECKING:
    from cardzoo.envs.core.game import Game

GAMES = ("six", "spite_and_malice", "krambambuli", "la_malilla")

_NAME = "[a-z][a-z0-9]*(_[a-z0-9]+)*"

_users_games: dict[str, "Game"] = {}


def register_game(game: "Game") -> None:
    """Adds a `Game` to every maker and command of this process. `sdk.game` does so by itself."""
    if not isinstance(game.name, str) or not re.fullmatch(_NAME, game.name):
        raise CardzooError(f"a game's name must be a lower-case identifier, not {game.name!r}")
    if _users_games.get(game.name) == game:
        return
    for name in (*GAMES, *_users_games):
        if _as_in_an_id(name) == _as_in_an_id(game.name):
            raise CardzooError(f"there is already a game named {name!r}")
    owners = [each.address for each in _plug_ins(game.name)]
    if owners and not any(re.split("[.:]", address)[0] in sys.modules for address in owners):
        raise CardzooError(f"there is already a game named {game.name!r}, installed as {owners[0]}")
    _users_games[game.name] = game
    _register_ids(game.name, game.version)


def game_names() -> list[str]:
    """Those that are built in, installed or registered. No game is loaded for it."""
    return list(dict.fromkeys([*GAMES, *(each.name for each in _plug_ins()), *_users_games]))


def find_game(name: str) -> "Game":
    """The game of that name or env id, or at `MODULE:GAME`."""
    if not isinstance(name, str) or ":" not in name:
        return game_named(name)
    game = _game_at(name)
    if game.name not in GAMES or game != game_named(game.name):
        register_game(game)
    return game


def game_named(name: str) -> "Game":
    """The game of that name or env id. It takes no address, so a file or a request cannot run code by it."""
    names, is_id = game_names(), re.fullmatch(r"cardzoo/(\w+)_v\d+", plain(str(name)))
    meant = next((each for each in names if is_id and _as_in_an_id(each) == is_id[1]), name)
    game = _loaded(match_name("game", meant, names))
    if is_id and plain(game.env_id) != is_id[0]:
        raise CardzooError(f"unknown game {name!r}: the version that is installed is {game.env_id}")
    return game


def address_of(game: "Game") -> str:
    """What a command calls the game: its name, or `MODULE:GAME` if it is not installed."""
    rules: Any = game.rules
    module = "" if game.name in GAMES or _plug_ins(game.name) else rules.__name__
    while module:
        for name, value in vars(sys.modules[module]).items():
            if isinstance(value, type(game)) and value == game:
                return f"{module}:{name}"
        module = module.rpartition(".")[0]
    return game.name


def _loaded(name: str) -> "Game":
    addresses = list(dict.fromkeys(each.address for each in _plug_ins(name)))
    if name in GAMES:
        for address in addresses:
            warnings.warn(f"the plug-in {address} is left out: {name!r} is a built-in game", stacklevel=1)
        built_in: Game = import_module(f"cardzoo.envs.{name}").GAME
        return built_in
    if len(addresses) > 1 and name not in _users_games:
        raise CardzooError(
            f"the plug-ins {' and '.join(addresses)} are each named {name!r}: "
            "uninstall one, or name the game by one of these addresses"
        )
    if len(addresses) == 1:
        if (game := _game_at(addresses[0])).name != name:
            raise CardzooError(
                f"the entry point {name!r} leads to {addresses[0]}, a game named {game.name!r}: "
                "give both one name"
            )
        register_game(game)
    return _users_games[name]


def _game_at(address: str) -> "Game":
    from cardzoo.envs.core.game import Game

    if not isinstance(game := imported(address), Game):
        raise CardzooError(f"{address} is not a game but a {type(game).__name__}: sdk.game makes one")
    return game


def _plug_ins(name: str | None = None) -> list[PlugIn]:
    return [each for each in plug_ins(tuple(map(str, sys.path))) if name in (None, each.name)]


def _as_in_an_id(name: str) -> str:
    return name.replace("_", "")


def _register_ids(name: str, version: int) -> None:
    if (known_as := env_id(name, version)) in gymnasium.registry:
        return
    # An entry point may promise a version that its game no longer has, which the id brings out.
    game = {"game": name if name in GAMES else known_as}
    gymnasium.register(
        known_as,
        entry_point="cardzoo.makers:make_gymnasium_env",
        vector_entry_point="cardzoo.makers:make_vector_env",
        kwargs=game,
        # The default wrappers would hide `action_masks`; the env makes their checks itself.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register("aec", known_as, "cardzoo.makers:make_env", kwargs=game)


for _name in GAMES:
    _register_ids(_name, 0)
for _name, _version, _ in _plug_ins():
    if re.fullmatch(_NAME, _name) and _as_in_an_id(_name) not in map(_as_in_an_id, GAMES):
        _register_ids(_name, _version)
