"""The games by name, and their ids with Gymnasium and PettingZoo."""

from importlib import import_module
from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

from cardzoo.envs.core.ids import env_id
from cardzoo.support.errors import CardzooError, match_name, plain

if TYPE_CHECKING:
    from cardzoo.envs.core.game import Game

GAMES = ("six", "spite_and_malice", "krambambuli", "la_malilla")

_users_games: dict[str, "Game"] = {}


def register_game(game: "Game") -> None:
    """Adds a game to every maker and command. Provisional: what a game must offer may still change."""
    if not game.name.isidentifier() or game.name != plain(game.name):
        raise CardzooError(f"a game's name must be a lower-case identifier, not {game.name!r}")
    if _users_games.get(game.name) == game:
        return
    if game.name in (*GAMES, *_users_games):
        raise CardzooError(f"there is already a game named {game.name!r}")
    _users_games[game.name] = game
    _register_ids(game.name, game.version)


def find_game(name: str) -> "Game":
    """The game of that name or env id."""
    ids = {env_id(each, 0): each for each in GAMES} | {
        each.env_id: each.name for each in _users_games.values()
    }
    named = next((each for known, each in ids.items() if plain(known) == plain(str(name))), name)
    name = match_name("game", named, ids.values())
    game: Game = _users_games.get(name) or import_module(f"cardzoo.envs.{name}").GAME
    return game


def _register_ids(name: str, version: int) -> None:
    gymnasium.register(
        env_id(name, version),
        entry_point="cardzoo.makers:make_gymnasium_env",
        vector_entry_point="cardzoo.makers:make_vector_env",
        kwargs={"game": name},
        # The default wrappers would hide `action_masks`; the env makes their checks itself.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register("aec", env_id(name, version), "cardzoo.makers:make_env", kwargs={"game": name})


for _name in GAMES:
    _register_ids(_name, 0)
