"""`Scorer` and `Mlp` with PPO's loss, a tile of decisions at a time. `algorithms` has the same in torch."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cardzoo.envs.core.table import MAX_LEGAL, MAX_PLAYERS
from cardzoo.envs.jit.compiler import compiled, kernel
from cardzoo.envs.jit.structs import Array, Struct, as_matrix, field, scratch
from cardzoo.training.compiled import layers
from cardzoo.training.compiled.layers import Layer, Work, add, clear, copy

INLINE = False

TILE, TILE_ACTIONS = 64, 4 * MAX_LEGAL  # the most decisions in a tile, and the most legal actions
MAX_LAYERS = 32
POLICY_LOSS, VALUE_LOSS, ENTROPY, DIVERGENCE, CLIPPED, FIGURES = range(6)


class Shape(Struct):
    """The layers are the trunk, then `actions` or else `context` and the scorer, and then the critic."""

    layers: Array = field(Layer.dtype, MAX_LAYERS)
    head: int = field()  # the first after the trunk
    critic: int = field()
    depth: int = field()


class Seen(NamedTuple):
    """Decisions, by their numbers. The features of an `Mlp` have no columns."""

    scale: Array  # of the observations
    bounds: Array  # where each one's rows start in the last two, and where the last one's end
    observations: Array
    hidden: Array
    features: Array
    legal_actions: Array


class Step(Struct):
    """One game's, with the fields that `SelfPlay` calls DRAWN."""

    uniform: float = field(np.float64)  # draws the move
    numbers: int = field()
    choices: int = field()
    log_probabilities: float = field(np.float32)
    values: float = field(np.float32)
    log_total: float = field(np.float32)  # what the softmax takes from each logit
    rewards: Array = field(np.float32, MAX_PLAYERS)
    seat: int = field(np.int8)  # NOBODY unless the network decided
    is_ours: bool = field(np.bool_)
    done: bool = field(np.bool_)


class Targets(NamedTuple):
    """With an item for each decision of a minibatch."""

    numbers: Array
    choices: Array
    log_probabilities: Array
    advantages: Array
    returns: Array


class Loss(NamedTuple):
    clip_range: float
    value_weight: float
    entropy: float
    share: float  # of each decision in the mean


class _Tile(Struct):
    decisions: int = field()
    actions: int = field()
    bounds: Array = field(np.int64, TILE + 1)
    log_totals: Array = field(np.float32, TILE)
    owners: Array = field(np.int64, TILE_ACTIONS)  # the decision of each action
    rated: Array = field(np.int64, TILE_ACTIONS)  # the row that the policy's last layer reads for it
    action_numbers: Array = field(np.int64, TILE_ACTIONS)  # 0 for a scorer, whose last layer has one output
    log_policy: Array = field(np.float32, TILE_ACTIONS)
    policy: Array = field(np.float32, TILE_ACTIONS)
    zeros: Array = field(np.int64, TILE_ACTIONS)
    places: Array = field(np.int64, TILE_ACTIONS)  # 0, 1, 2 and so on


@kernel
def sample() -> Callable[..., int]:
    def loop(shape: Shape, work: Work, seen: Seen, numbers: Array, rows: Array, steps: Array) -> int:
        """Makes each of those decisions, and writes it to that row of `steps`. Returns their count."""
        tile, first = scratch(_Tile), 0
        while first < len(numbers):
            _forward(shape, work, seen, numbers[first:], tile)
            for row in range(tile.decisions):
                step, start, stop = steps[rows[first + row]], tile.bounds[row], tile.bounds[row + 1]
                step.choices = _draw(tile.policy[start:stop], step.uniform)
                step.log_probabilities, step.log_total = (
                    tile.log_policy[start + step.choices],
                    tile.log_totals[row],
                )
                step.values = work.values[shape.layers[shape.depth - 1].target, row]
            first += tile.decisions
        return first

    return loop


@kernel
def learn() -> Callable[..., None]:
    def loop(shape: Shape, work: Work, seen: Seen, targets: Targets, loss: Loss, figures: Array) -> None:
        """Writes the gradients, and adds to the FIGURES."""
        clear(work.gradients)
        for index in range(shape.depth - 1):
            if index != shape.critic - 1:
                layers.flip(shape.layers[index], work)
        tile, first = scratch(_Tile), 0
        while first < len(targets.numbers):
            _forward(shape, work, seen, targets.numbers[first:], tile)
            _slopes_of_loss(shape, work, tile, targets, first, loss, figures)
            _backward(shape, work, tile)
            first += tile.decisions

    return loop


@compiled
def _forward(shape: Shape, work: Work, seen: Seen, numbers: Array, tile: _Tile) -> None:
    """For as many of those decisions as fill the tile."""
    _fill(shape, work, seen, numbers, tile)
    head, last = shape.layers[shape.head], shape.layers[shape.critic - 1]
    _through(shape, work, 0, shape.head, tile.zeros[: tile.decisions])
    if _has_scorer(shape):
        scorer, contexts = shape.layers[shape.head + 1], work.values[head.target]
        layers.forward(head, work, work.parameters[head.bias :], tile.zeros[: tile.decisions], False)
        for row in range(tile.decisions):
            add(
                1, work.parameters[scorer.bias : scorer.bias + scorer.outputs], contexts[row * head.outputs :]
            )
        layers.forward(scorer, work, contexts, tile.owners[: tile.actions], True)
        _through(shape, work, shape.head + 2, shape.critic - 1, tile.zeros[: tile.actions])
    layers.last_forward(last, work, tile.rated[: tile.actions], tile.action_numbers)
    _softmax(work.values[last.target], tile)

    _show_critic(shape, work, seen, numbers, tile)
    _through(shape, work, shape.critic, shape.depth - 1, tile.zeros[: tile.decisions])
    layers.last_forward(shape.layers[shape.depth - 1], work, tile.places[: tile.decisions], tile.zeros)


@compiled
def _backward(shape: Shape, work: Work, tile: _Tile) -> None:
    head, critic = shape.layers[shape.head], shape.layers[shape.critic]
    layers.last_backward(shape.layers[shape.depth - 1], work, tile.places[: tile.decisions], tile.zeros)
    _back_through(shape, work, shape.critic, shape.depth - 1, tile.decisions)

    layers.last_backward(
        shape.layers[shape.critic - 1], work, tile.rated[: tile.actions], tile.action_numbers
    )
    if _has_scorer(shape):
        _back_through(shape, work, shape.head + 1, shape.critic - 1, tile.actions)
        of_sums = as_matrix(work.slopes[shape.layers[shape.head + 1].target], tile.actions, head.outputs)
        clear(work.slopes[head.target, : tile.decisions * head.outputs])
        for action in range(tile.actions):
            add(1, of_sums[action], work.slopes[head.target, tile.owners[action] * head.outputs :])
        layers.backward(head, work, tile.decisions)
    add(1, work.slopes[critic.source, : tile.decisions * critic.learned], work.slopes[head.source])
    _back_through(shape, work, 0, shape.head, tile.decisions)


@compiled
def _fill(shape: Shape, work: Work, seen: Seen, numbers: Array, tile: _Tile) -> None:
    trunk, scorer = shape.layers[0], shape.layers[shape.head + 1]
    tile.decisions = tile.actions = 0
    while tile.decisions < min(len(numbers), TILE) and tile.actions + MAX_LEGAL <= TILE_ACTIONS:
        number = numbers[tile.decisions]
        observation, scaled = (
            seen.observations[number],
            work.values[trunk.source, tile.decisions * trunk.inputs :],
        )
        for column in range(len(observation)):
            scaled[column] = np.float32(observation[column]) * seen.scale[column]
        start, stop = seen.bounds[number], seen.bounds[number + 1]
        if _has_scorer(shape):
            copy(
                seen.features[start:stop].reshape(-1),
                work.values[scorer.source, tile.actions * scorer.inputs :],
            )
        for action in range(start, stop):
            tile.owners[tile.actions], tile.places[tile.actions] = tile.decisions, tile.actions
            tile.rated[tile.actions] = tile.actions if _has_scorer(shape) else tile.decisions
            tile.action_numbers[tile.actions] = 0 if _has_scorer(shape) else seen.legal_actions[action]
            tile.actions += 1
        tile.decisions += 1
        tile.bounds[tile.decisions] = tile.actions


@compiled
def _show_critic(shape: Shape, work: Work, seen: Seen, numbers: Array, tile: _Tile) -> None:
    """It reads the situation, the hidden cards, and the features of the likely action."""
    critic, scorer, size = shape.layers[shape.critic], shape.layers[shape.head + 1], seen.features.shape[1]
    situations = as_matrix(work.values[shape.layers[shape.head].source], tile.decisions, critic.learned)
    for row in range(tile.decisions):
        given = work.values[critic.source, row * critic.inputs : (row + 1) * critic.inputs]
        copy(situations[row], given)
        copy(seen.hidden[numbers[row]], given[critic.learned :])
        expected = given[critic.inputs - size :]
        clear(expected)
        for action in range(tile.bounds[row], tile.bounds[row + 1]):
            add(
                tile.policy[action], work.values[scorer.source, action * size : (action + 1) * size], expected
            )


@compiled
def _softmax(logits: Array, tile: _Tile) -> None:
    for row in range(tile.decisions):
        start, stop = tile.bounds[row], tile.bounds[row + 1]
        best, total = logits[start], np.float32(0)
        for action in range(start, stop):
            best = max(best, logits[action])
        for action in range(start, stop):
            tile.policy[action] = math.exp(logits[action] - best)
            total += tile.policy[action]
        tile.log_totals[row] = best + math.log(total)
        for action in range(start, stop):
            tile.policy[action] /= total
            tile.log_policy[action] = logits[action] - tile.log_totals[row]


@compiled
def _slopes_of_loss(
    shape: Shape, work: Work, tile: _Tile, targets: Targets, first: int, loss: Loss, figures: Array
) -> None:
    of_logits = work.slopes[shape.layers[shape.critic - 1].target]
    values = shape.layers[shape.depth - 1].target
    for row in range(tile.decisions):
        start, stop = tile.bounds[row], tile.bounds[row + 1]
        chosen, advantage = start + targets.choices[first + row], targets.advantages[first + row]
        log_ratio = tile.log_policy[chosen] - targets.log_probabilities[first + row]
        ratio, entropy = math.exp(log_ratio), 0.0
        is_clipped = ratio > 1 + loss.clip_range if advantage > 0 else ratio < 1 - loss.clip_range
        gain = advantage * (1 + math.copysign(loss.clip_range, advantage) if is_clipped else ratio)
        pull = 0.0 if is_clipped else gain
        for action in range(start, stop):
            entropy -= tile.policy[action] * tile.log_policy[action]
        for action in range(start, stop):
            of_entropy = loss.entropy * (tile.log_policy[action] + entropy)
            of_logits[action] = loss.share * (
                tile.policy[action] * (pull + of_entropy) - pull * (action == chosen)
            )
        error = work.values[values, row] - targets.returns[first + row]
        work.slopes[values, row] = loss.share * loss.value_weight * 2 * error

        figures[POLICY_LOSS] -= loss.share * gain
        figures[VALUE_LOSS] += loss.share * error * error
        figures[ENTROPY] += loss.share * entropy
        figures[DIVERGENCE] += loss.share * (ratio - 1 - log_ratio)
        figures[CLIPPED] += loss.share * (abs(ratio - 1) > loss.clip_range)


@compiled
def _through(shape: Shape, work: Work, start: int, stop: int, zeros: Array) -> None:
    """With a ReLU after each layer, for as many inputs as `zeros`."""
    for index in range(start, stop):
        layers.forward(shape.layers[index], work, work.parameters[shape.layers[index].bias :], zeros, True)


@compiled
def _back_through(shape: Shape, work: Work, start: int, stop: int, count: int) -> None:
    for index in range(stop - 1, start - 1, -1):
        layers.backward(shape.layers[index], work, count)


@compiled
def _has_scorer(shape: Shape) -> bool:
    return shape.critic > shape.head + 1


@compiled
def _draw(policy: Array, uniform: float) -> int:
    """As `agents.base.draw` does."""
    total = reached = 0.0
    for place in range(len(policy)):
        total += policy[place]
    drawn = 0
    for place in range(len(policy)):
        reached += policy[place]
        drawn += reached <= min(uniform, 1 - 1e-12) * total
    return drawn
