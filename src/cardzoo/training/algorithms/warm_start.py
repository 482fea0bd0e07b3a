"""Starting a run from earlier weights, whose network may be smaller than the run's."""

from dataclasses import replace
from typing import Any

import numpy as np

from cardzoo.agents.networks.weights import SCALE, Weights
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

Dense = tuple[Array, Array]


def settings_of(weights: Weights, spec: Spec, is_self_play: bool) -> dict[str, Any]:
    """The settings that give a built-in network these layers."""
    settings: dict[str, Any] = {"trunk": weights.widths("trunk")}
    if not is_self_play:
        return settings
    public, critic = settings["trunk"][-1], weights.layers("critic")
    grid = settings["grid"] = sum(weights.widths("ranks"))
    if weights.layers("scorer"):
        settings["scorer"] = weights.widths("scorer")[:-1]
        public += 2 * grid or spec.game.action_feature_layout.size
    if critic and (hidden := critic[0][0].shape[1] - public) in (0, len(hidden_columns(spec))):
        settings |= {"critic": weights.widths("critic")[:-1], "critic_sees_all": hidden > 0}
    return settings


def hidden_columns(spec: Spec) -> Array:
    """What a critic reads of the `Hidden` record: all but the long lists that are named `*_cards`."""
    kept = [field for field in spec.game.hidden_layout.fields if not field.name.endswith("_cards")]
    return np.array([column for field in kept for column in range(field.start, field.stop)], np.int64)


def grown(first: Weights, fresh: Weights) -> Weights:
    """A network of `fresh`'s shape that computes what `first` does.

    A new unit has its fresh inputs and no effect yet, and a new layer starts as the identity. A critic
    does not play, so one that cannot grow into the new shape is replaced.
    """
    if first.header.model is not None:
        return first
    if first.layers("ranks") or fresh.layers("ranks"):
        return _with_fitting_critic(first, fresh)
    tensors = fresh.tensors | {name: each for name, each in first.tensors.items() if name == SCALE}
    situation, new_situation = first.widths("trunk")[-1], fresh.widths("trunk")[-1]
    for part in ("trunk", "context", "scorer", "actions", "critic"):
        old, new = first.layers(part), fresh.layers(part)
        if part == "critic" and not (old := _fitting_critic(old, new, situation, new_situation)):
            continue
        if (layers := _grown_part(old, new, ends_activated=part == "trunk")) is not None:
            for number, (weight, bias) in enumerate(layers):
                tensors |= {f"{part}.{number}.weight": weight, f"{part}.{number}.bias": bias}
        elif part != "critic":
            raise CardzooError(
                f"the weights are of another network: their {part} has the widths {first.widths(part)}, and "
                f"this run's has {fresh.widths(part)}. Layers can be widened or added, but not cut"
            )
    return replace(fresh, tensors=tensors)


def _with_fitting_critic(first: Weights, fresh: Weights) -> Weights:
    """For a grid network, which does not grow."""
    old, new = ([weight.shape for weight, _ in each.layers("critic")] for each in (first, fresh))
    critics = first if old == new else fresh
    tensors = {name: each for name, each in first.tensors.items() if not name.startswith("critic.")}
    tensors |= {name: each for name, each in critics.tensors.items() if name.startswith("critic.")}
    return replace(fresh, tensors=tensors)


def _fitting_critic(old: list[Dense], new: list[Dense], situation: int, new_situation: int) -> list[Dense]:
    """Self-play's critic reads the trunk's output first, so a wider trunk moves its other inputs along."""
    if not old or (added := new[0][0].shape[1] - old[0][0].shape[1]) not in (0, new_situation - situation):
        return []
    (weight, bias), *others = old
    return [(np.insert(weight, [situation] * added, 0, axis=1) if added else weight, bias), *others]


def _grown_part(old: list[Dense], new: list[Dense], ends_activated: bool) -> list[Dense] | None:
    """None if the old layers do not fit into the new ones."""
    if len(old) > len(new) or (new and not old):
        return None
    while len(old) < len(new):
        # The identity goes behind a ReLU, where its own ReLU changes nothing.
        place = len(old) if ends_activated else len(old) - 1
        width = len(old[place - 1][1])
        old = [*old[:place], (np.eye(width), np.zeros(width)), *old[place:]]
    layers = []
    for (weight, bias), (fresh_weight, fresh_bias) in zip(old, new, strict=True):
        outputs, inputs = weight.shape
        if outputs > len(fresh_bias) or inputs > fresh_weight.shape[1]:
            return None
        new_weight, new_bias = fresh_weight.copy(), fresh_bias.copy()
        new_weight[:outputs] = 0
        new_weight[:outputs, :inputs], new_bias[:outputs] = weight, bias
        layers.append((new_weight, new_bias))
    return layers
