"""`cardzoo.Rollout`: turns the steps of a batch into each seat's own transitions. It needs only NumPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardzoo.support.errors import CardzooError, unknown_name

Array = NDArray[Any]
NONE = -1  # in place of a decision's number


class Experience:
    """Decisions whose outcome is known, oldest first. `data[name]` has a row for each.

    Attributes:
        rewards: All that the seat was paid from this decision until its next one.
        done: The episode ended before the seat's next decision.
    """

    def __init__(self, arrays: dict[str, Array], rewards: Array, following: Array, known: Array) -> None:
        self._arrays, self._known, self._following = arrays, known, following[known]
        self.rewards: Array = rewards[known]
        self.done: Array = self._following == NONE

    def __len__(self) -> int:
        return len(self._known)

    def __iter__(self) -> Iterator[str]:
        """The names of the arrays."""
        return iter(self._arrays)

    def __getitem__(self, name: str) -> Array:
        return self._whole(name)[self._known]

    def next(self, name: str) -> Array:
        """That array at the seat's next decision, and zeros where `done`."""
        rows: Array = self._whole(name)[self._following]
        rows[self.done] = 0
        return rows

    def advantages(self, values: str, gamma: float = 1.0, gae_lambda: float = 0.8) -> Array:
        """Generalised advantage estimates along each seat's decisions, from the array named `values`."""
        if (own := self[values]).size != len(self):
            raise CardzooError(f"{values} must hold one number for each decision, not {own.shape[1:]}")
        errors = self.rewards + gamma * self.next(values).reshape(-1) - own.reshape(-1)
        places = np.full(len(self._whole(values)) + 1, NONE)
        places[self._known] = np.arange(len(self))
        # Each round doubles the stretch of later decisions that every sum covers. The last row ends a chain.
        sums, later = np.append(errors, 0), np.append(places[self._following], NONE)
        weight = gamma * gae_lambda
        while (later != NONE).any():
            sums, later, weight = sums + weight * sums[later], later[later], weight * weight
        advantages: Array = sums[:-1].astype(np.float32)
        return advantages

    def _whole(self, name: str) -> Array:
        if name not in self._arrays:
            raise unknown_name("array", name, self._arrays)
        return self._arrays[name]


class Rollout:
    """Collects a batch's steps. A decision earns all that its seat is paid until that seat's next one."""

    def __init__(self) -> None:
        self._arrays: dict[str, list[Array]] = {}
        self._count = 0
        self._open: Array = np.empty((0, 0), np.int64)  # by game and seat: the decision that is still earning
        self._earned: Array = np.empty((0, 0), np.float32)
        self._closed: list[tuple[Array, Array, Array]] = []  # decisions, their rewards and their next ones

    @property
    def ready(self) -> int:
        """How many decisions `take` would give."""
        return sum(len(decisions) for decisions, _, _ in self._closed)

    def add(self, seats: ArrayLike, rewards: ArrayLike, done: ArrayLike, **arrays: ArrayLike) -> None:
        """One step: who moved in each game, what `batch.step` returned, and any arrays with a row a game.

        A seat of -1 leaves that game's move out, such as an opponent's, and its rewards still count.
        The arrays are kept as they are, so do not write to them afterwards. A batch never does.
        """
        seats, rewards, done = np.asarray(seats), np.asarray(rewards), np.asarray(done, np.bool_)
        named = {name: np.asarray(array) for name, array in arrays.items()}
        self._check(seats, rewards, done, named)
        if not self._open.size:
            self._open, self._earned = np.full(rewards.shape, NONE), np.zeros(rewards.shape, np.float32)
        games = np.flatnonzero(seats != NONE)
        movers, new = (games, seats[games]), self._count + games
        self._close(movers, new)
        self._open[movers] = new
        self._earned += rewards
        if done.any():
            ended = np.nonzero(np.broadcast_to(done[:, None], rewards.shape))
            self._close(ended, np.full(len(ended[0]), NONE))
        for name, array in named.items():
            self._arrays.setdefault(name, []).append(array)
        self._count += len(seats)

    def take(self) -> Experience:
        """Every decision whose outcome is known, once. The others wait for the next `take`."""
        arrays = {name: np.concatenate(parts) for name, parts in self._arrays.items()}
        rewards, following = np.zeros(self._count, np.float32), np.full(self._count, NONE)
        is_known = np.zeros(self._count, np.bool_)
        for decisions, earned, nexts in self._closed:
            is_known[decisions], rewards[decisions], following[decisions] = True, earned, nexts
        waiting = np.sort(self._open[self._open != NONE])
        self._arrays = {name: [array[waiting]] for name, array in arrays.items()}
        self._open = np.where(self._open == NONE, NONE, np.searchsorted(waiting, self._open))
        self._count, self._closed = len(waiting), []
        return Experience(arrays, rewards, following, np.flatnonzero(is_known))

    def _close(self, places: tuple[Array, ...], nexts: Array) -> None:
        decisions = self._open[places]
        were_open = decisions != NONE
        self._closed.append((decisions[were_open], self._earned[places][were_open], nexts[were_open]))
        self._open[places], self._earned[places] = NONE, 0

    def _check(self, seats: Array, rewards: Array, done: Array, named: dict[str, Array]) -> None:
        if rewards.ndim != 2 or (self._open.size and rewards.shape != self._open.shape):
            raise CardzooError(f"rewards must always have the shape (games, players), not {rewards.shape}")
        for name, array in {"seats": seats, "done": done, **named}.items():
            if array.shape[:1] != rewards.shape[:1]:
                raise CardzooError(
                    f"{name} must have a row for each of {len(rewards)} games, not {array.shape}"
                )
        is_list = seats.ndim == 1 and seats.dtype.kind in "iu"
        if not (is_list and NONE <= seats.min() <= seats.max() < rewards.shape[1]):
            raise CardzooError("seats must hold the seat that moved in each game")
        if self._open.size and named.keys() != self._arrays.keys():
            raise CardzooError(f"each step must name the same arrays: {', '.join(self._arrays) or 'none'}")
