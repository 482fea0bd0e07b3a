"""What policies remember. It is kept with the games, so it follows each game and seat through any copy."""

import numpy as np

from cardzoo.envs.jit.structs import Array


class Memories:
    """For each policy's token, float32 numbers by game and seat."""

    def __init__(self, arrays: dict[str, Array] | None = None) -> None:
        self._arrays = arrays or {}

    def of(self, token: str, shape: tuple[int, int, int]) -> Array:
        if token not in self._arrays:
            self._arrays[token] = np.zeros(shape, np.float32)
        return self._arrays[token]

    def forget(self, rows: Array) -> None:
        """For games that start an episode. `rows` are numbers, or a truth value for each game."""
        for token, memory in list(self._arrays.items()):
            if len(memory) == 1 and len(memory[rows]):  # an env that meets ever new agents must not grow
                del self._arrays[token]
            else:
                memory[rows] = 0

    def drop_blank(self) -> None:
        """Frees what policies that have left the games once used."""
        self._arrays = {token: memory for token, memory in self._arrays.items() if memory.any()}

    def keep_only(self, seats: Array) -> None:
        """Clears all but one seat in each game."""
        for memory in self._arrays.values():
            memory[np.arange(memory.shape[1]) != seats[:, None]] = 0

    def take(self, rows: Array) -> "Memories":
        return Memories({token: memory[rows] for token, memory in self._arrays.items()})
