"""What is known when a user's bot goes wrong."""

import json
import secrets
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardzoo.registry import address_of
from cardzoo.support.commands import as_command
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole

if TYPE_CHECKING:
    from cardzoo.envs.engine import Engine


class BotError(CardzooError):
    """A user's bot raised an exception, chose an illegal action, ran out of time or crashed.

    Attributes:
        position: The whole position in which it did, hidden cards included.
        episode: The number of the episode.
        advise: The arguments of `cardzoo advise` that name the game, the table and the bot.
        path: Where `save_position` put the position.
        partial: In a tournament, an `Evaluation` of the deals that were finished, if there are any.
    """

    def __init__(
        self, message: str, position: dict[str, Any], episode: int, advise: list[str], recipe: str = ""
    ) -> None:
        """A `recipe` says how to repeat a failure that `cardzoo advise` cannot."""
        super().__init__(message, position, episode, advise, recipe)
        self.position, self.episode, self.advise = position, episode, advise
        self.path: Path | None = None
        self.partial: Any = None
        self.place: int | None = None  # among a tournament's agents, if it was being watched
        self._message, self._recipe = message, recipe

    @classmethod
    def of(cls, games: "Engine", row: int, name: str, cause: str, recipe: str = "") -> "BotError":
        """The bot of that name has failed in that game. `cause` goes on from "the bot NAME"."""
        spec, episode = games.spec, int(games.episodes[row])
        if not recipe and ":" not in name:  # a Python object, which no command can name
            options = "".join(f", {key}={value!r}" for key, value in spec.options_dict().items())
            simulator = f"cardzoo.make_simulator({address_of(spec.game)!r}, error.position{options})"
            recipe = f"cardzoo.make_agent(bot).act({simulator})"
        where = f"It was seat {games.tables['to_play'][row]}'s move in episode {episode} of {spec}."
        advise = [address_of(spec.game), "--agent", name, *spec.flags()]
        return cls(f"the bot {name} {cause}\n{where}", games.position(row), episode, advise, recipe)

    def save_position(self, seed: int | None = None) -> None:
        """Writes a new temporary file, once. A tournament's `seed` also repeats the bot's random numbers."""
        if self.path is not None:
            return
        path = Path(tempfile.gettempdir()) / f"cardzoo-position-{secrets.token_hex(6)}.json"
        try:
            write_whole(path, json.dumps(self.position).encode())
        except CardzooError as error:  # which must not hide the bot's own
            self._message += f"\nThe position is not saved: {error}"
            return
        self.path = path
        game, *flags = self.advise
        chance = [] if seed is None else ["--seed", str(seed), "--episode", str(self.episode)]
        recipe = self._recipe or as_command(["cardzoo", "advise", game, str(path), *flags, *chance])
        self._message += f"\nThe position is saved in {path}\nTo reproduce it: {recipe}"

    def __str__(self) -> str:
        return self._message
