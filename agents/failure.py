"""What is known when a user's bot goes wrong."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

from cardzoo.support.errors import CardzooError


class BotError(CardzooError):
    """A user's bot raised an exception or chose an illegal action.

    Attributes:
        position: The whole position in which it did, hidden cards included.
        episode: The number of the episode.
        advise: The arguments of `cardzoo advise` that name the game, the table and the bot.
        path: Where `save_position` put the position.
    """

    def __init__(self, message: str, position: dict[str, Any], episode: int, advise: list[str]) -> None:
        super().__init__(message, position, episode, advise)
        self.position, self.episode, self.advise = position, episode, advise
        self.path: Path | None = None
        self._message = message

    def save_position(self, seed: int | None = None) -> None:
        """Writes a new temporary file, once. A tournament's `seed` also repeats the bot's random numbers."""
        if self.path is not None:
            return
        with tempfile.NamedTemporaryFile(
            "w", prefix="cardzoo-position-", suffix=".json", delete=False
        ) as file:
            json.dump(self.position, file)
        self.path = Path(file.name)
        game, *flags = self.advise
        chance = [] if seed is None else ["--seed", str(seed), "--episode", str(self.episode)]
        command = shlex.join(["cardzoo", "advise", game, file.name, *flags, *chance])
        self._message += f"\nThe position is saved in {self.path}\nTo reproduce it: {command}"

    def __str__(self) -> str:
        return self._message
