"""A raw observation as a grid of ranks and groups, and the network that shares its weights across it.

A group is a suit or a pile. All that is known of the game is what its fields' axes are named, in its
`Observation` and in `Actions`, the layout of its action mask. An axis such as `pile=3` runs over three
piles, several times in a row.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.weights import Weights
from cardzoo.envs.core.cards import RANKS, SUITS
from cardzoo.envs.core.features import Field, Layout
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.products import product
from cardzoo.envs.jit.sparse import LANES
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

ZERO, ONE = -2, -1  # the places of two constants, behind the observation and the mask
STEPS = (1, 2, 3)  # cells are only ever summed, so one that holds a large count also says if it exceeds these
CHUNK = 256  # so many games pass through the layers at once, and stay in the cache
_COUNTS = np.arange(256).astype(np.int8).astype(np.float32)
_SQUASHED = np.sign(_COUNTS) * np.log2(1 + np.abs(_COUNTS))  # by byte: 0 and 1 stay, and 100 becomes 6.7
# Rank r reads rank s through the weights of place `AHEAD[s, r]`. The ace follows the king.
AHEAD = (np.arange(RANKS)[:, None] - np.arange(RANKS)) % RANKS


class Seen(NamedTuple):
    """What the network reads of some decisions. The last three have a row for each legal action."""

    observations: Array
    cells: Array  # by decision, group, rank and plane
    ranks: Array  # by decision: each rank's planes, those of its cells summed over the groups
    groups: Array  # by decision and group: its own planes, and its cells
    views: Array  # the cells of the action's group from its rank on, and the action's kind and rank, one-hot
    decisions: Array
    units: Array  # its rank's and its group's, among all the decisions' ranks, groups and one blank each


class Grid:
    """Where each number of the observation and of the action mask lies."""

    def __init__(self, observation: Layout, actions: Layout) -> None:
        of_actions = [plane for field in actions.fields for plane in _planes(field)]
        planes = [plane for field in observation.fields for plane in _planes(field)]
        planes += [np.where(plane < 0, plane, plane + observation.size) for plane in of_actions]
        planes.append(np.array([[ONE, *[ZERO] * (RANKS - 1)]]))  # so that a rank can tell which it is
        self.groups = max(len(plane) for plane in planes)
        large = [plane for field in observation.fields if field.high > STEPS[-1] for plane in _planes(field)]
        large = [plane for plane in large if plane.shape == (self.groups, RANKS)]
        self._steps = _SQUASHED[np.repeat(STEPS, len(large))]
        planes = large * len(STEPS) + planes
        if self.groups == 1 or any(len(plane) not in (1, self.groups) for plane in planes):
            raise CardzooError(
                "a grid needs axes named card, suit or pile, with one number of suits or piles"
            )
        self._cells, self._ranks, self._groups = (
            np.array([plane for plane in planes if plane.shape == shape], np.int64)
            .reshape(-1, *shape)
            .transpose(1, 2, 0)
            for shape in ((self.groups, RANKS), (1, RANKS), (self.groups, 1))
        )
        self._place_actions(of_actions, actions.size)

    def _place_actions(self, planes: list[Array], count: int) -> None:
        """Each plane of the mask is one kind of action."""
        self._blank = RANKS + self.groups
        self._units = np.full((count, 2), self._blank)
        self._marks = np.zeros((count, RANKS + len(planes)), np.float32)
        for kind, plane in enumerate(planes):
            groups, ranks = np.nonzero(plane >= 0)
            numbers = plane[groups, ranks]
            self._marks[numbers, RANKS + kind] = 1
            if plane.shape[1] > 1:
                self._units[numbers, 0], self._marks[numbers, ranks] = ranks, 1
            if len(plane) > 1:
                self._units[numbers, 1] = RANKS + groups

    def see(self, observations: Array, masks: Array) -> Seen:
        count, constants = len(masks), np.broadcast_to(np.array([0, 1], np.int8), (len(masks), 2))
        numbers = _SQUASHED.take(np.hstack([observations, masks, constants]).view(np.uint8))
        cells, ranks, groups = (
            numbers.take(each, axis=1) for each in (self._cells, self._ranks, self._groups)
        )
        cells[..., : len(self._steps)] = cells[..., : len(self._steps)] > self._steps
        rows = cells.reshape(count, self.groups, -1)
        decisions, actions = np.nonzero(masks)
        units = self._units[actions]
        from_rank = sliding_window_view(np.tile(rows, 2), rows.shape[2], axis=2)[:, :, :: cells.shape[3]]
        at_cell = np.flatnonzero(units.max(axis=1) < self._blank)
        views = np.zeros((len(actions), rows.shape[2] + self._marks.shape[1]), np.float32)
        at_rank, in_group = units[at_cell].T
        views[at_cell, : rows.shape[2]] = from_rank[decisions[at_cell], in_group - RANKS, at_rank]
        views[:, rows.shape[2] :] = self._marks[actions]
        return Seen(
            np.ascontiguousarray(numbers[:, : observations.shape[1]]),
            cells,
            np.concatenate([ranks[:, 0], cells.sum(axis=1)], axis=2).reshape(count, -1),
            np.concatenate([groups[:, :, 0], rows], axis=2).reshape(count * self.groups, -1),
            views,
            decisions,
            (units + decisions[:, None] * (self._blank + 1)).ravel(),
        )


@functools.cache
def grid_of(game: Game) -> Grid:
    if (actions := getattr(game.observations, "Actions", None)) is None:
        raise CardzooError(f"{game.name} declares no grid: its observation's module has no struct Actions")
    observation, mask = game.layout("raw"), Layout(actions)
    if observation.dtype != np.int8 or mask.size != game.rules.NUM_ACTIONS:
        raise CardzooError(f"a grid needs counts, and Actions needs one for each of {game.name}'s actions")
    return Grid(observation, mask)


def _planes(field: Field) -> list[Array]:
    """The places of its numbers, as arrays by group and rank. An axis that it lacks has the length 1."""
    shape: list[int] = []
    axes: list[str] = []
    for axis, length in zip(field.axes or [""] * len(field.shape), field.shape, strict=True):
        name, _, period = axis.partition("=")
        shape += [length // int(period or length), int(period or length)]
        axes += ["", "group" if name in ("suit", "pile") else name]
    places = np.arange(field.start, field.stop).reshape(shape)
    if "card" in axes:  # of one pack, or of several in a row
        places = np.moveaxis(places, axes.index("card"), -1).reshape(-1, SUITS, RANKS)
        axes = ["", "group", "rank"]
    for axis in ("group", "rank"):
        if axis not in axes:
            places, axes = places[..., None], [*axes, axis]
    places = np.moveaxis(places, (axes.index("group"), axes.index("rank")), (-2, -1))
    places = places.reshape(-1, *places.shape[-2:])
    if 1 < (ranks := places.shape[2]) < RANKS:  # such an axis ends with the king
        places = np.pad(places, ((0, 0), (0, 0), (RANKS - ranks, 0)), constant_values=ZERO)
    jokers = [plane for beyond in range(RANKS, ranks) for plane in places[:, :, beyond, None]]
    return [*places[:, :, :RANKS], *jokers]


class GridAgent(Agent):
    """Plays the action that its grid network scores highest."""

    independent = explains = True

    def __init__(self, name: str, weights: Weights, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.weights = weights

    def makeup(self) -> tuple[object, ...]:
        return "grid", sorted(self.weights.tensors.items())

    def check(self, spec: Spec) -> None:
        self.weights.check_table(self.name, spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions: Array = self._logits(games, rows).argmax(axis=1)
        return actions

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        logits = self._logits(games, rows)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances: Array = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def _logits(self, games: Engine, rows: Array) -> Array:
        """With -inf for the illegal actions."""
        grid, (observations, masks) = grid_of(games.spec.game), games.observe(rows, games.movers(rows), "raw")
        chunks = [slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)]
        try:
            scores = np.concatenate(
                [self._scores(grid.see(observations[each], masks[each])) for each in chunks]
            )
        except (ValueError, IndexError):
            raise CardzooError(f"{self.name} is damaged: its layers do not fit {games.spec}") from None
        if not np.isfinite(scores).all():
            raise CardzooError(f"{self.name} has diverged: its logits are not finite")
        logits = np.full(masks.shape, -np.inf)
        logits[masks.view(np.bool_)] = scores
        return logits

    def _scores(self, seen: Seen) -> Array:
        """docs/formats.md describes the parts."""
        count, groups = seen.cells.shape[:2]
        trunk, (ranks,), (of_groups,), (context,), (first, *others, last) = self._layers
        situation = seen.observations
        for layer in trunk:
            situation = layer(situation)
        by_rank = ranks(seen.ranks).reshape(count, RANKS, -1)
        ((attention, bias),) = self.weights.layers("attention")
        attended = ((seen.cells @ attention[0] + bias) @ by_rank).reshape(count * groups, -1)
        by_group = of_groups(np.hstack([attended, seen.groups])).reshape(count, groups, -1)
        starts = context(np.hstack([situation, by_rank.mean(axis=1), by_group.mean(axis=1)]), relu=False)
        units = np.hstack([by_rank, by_group, np.zeros_like(by_rank[:, :1])]).reshape(-1, by_rank.shape[2])
        features = np.hstack([units[seen.units].reshape(len(seen.views), -1), seen.views])
        hidden = first(features, starts, seen.decisions)
        for layer in others:
            hidden = layer(hidden)
        return last(hidden, relu=False)[:, 0]

    @functools.cached_property
    def _layers(self) -> list[list["_Layer"]]:
        parts = {
            part: self.weights.layers(part) for part in ("trunk", "ranks", "groups", "context", "scorer")
        }
        ((weight, bias),) = parts["ranks"]
        for_all_ranks = weight.reshape(len(weight), RANKS, -1)[:, AHEAD.T].swapaxes(0, 1)
        parts["ranks"] = [(for_all_ranks.reshape(RANKS * len(weight), -1), np.tile(bias, RANKS))]
        return [[_Layer(*layer) for layer in layers] for layers in parts.values()]

    def __getstate__(self) -> dict[str, object]:
        return {name: each for name, each in vars(self).items() if name != "_layers"}


class _Layer:
    """Unlike NumPy's products, these round alike in a batch of any size."""

    def __init__(self, weight: Array, bias: Array) -> None:
        self._width, self._padding = len(bias), ((0, 0), (0, -len(bias) % LANES))
        self._weight = np.ascontiguousarray(np.pad(weight.reshape(len(bias), -1).T, self._padding))
        self._bias = bias[None]

    def __call__(
        self, inputs: Array, added: Array | None = None, rows: Array | None = None, relu: bool = True
    ) -> Array:
        """`added[rows]` is a second bias."""
        starts = np.pad(self._bias if added is None else self._bias + added, self._padding)
        if (inputs.shape[1], starts.shape[1]) != self._weight.shape:  # compiled code would read past the end
            raise ValueError
        out = np.empty((len(inputs), starts.shape[1]), np.float32)
        rows = np.zeros(len(out), np.int64) if rows is None else np.ascontiguousarray(rows)
        product()(np.ascontiguousarray(inputs), self._weight, starts, rows, relu, out)
        return out[:, : self._width]
