"""A built-in network's forward pass in NumPy."""

import numpy as np

from cardzoo.agents.networks.weights import SCALE, Weights
from cardzoo.envs.jit.structs import Array


class Linear:
    def __init__(self, weight: Array, bias: Array, dtype: type) -> None:
        self.weight: Array = np.ascontiguousarray(weight.T, dtype)
        self.bias: Array = bias.astype(dtype)

    def __call__(self, inputs: Array) -> Array:
        outputs: Array = inputs @ self.weight
        outputs += self.bias
        return outputs


class Layers:
    """The policy's part of some weights, laid out for products in one type of number."""

    def __init__(self, weights: Weights, dtype: type) -> None:
        self._dtype, self._is_relu = dtype, weights.header.activation == "relu"
        self._trunk, self._context, self._scorer, self._actions = (
            [Linear(weight, bias, dtype) for weight, bias in weights.layers(part)]
            for part in ("trunk", "context", "scorer", "actions")
        )
        self.reads_features = bool(self._scorer)
        if SCALE in weights.tensors:
            self._trunk[0].weight = self._trunk[0].weight * weights.tensors[SCALE][:, None]
        if self.reads_features:  # added once for each decision, and not for each of its actions
            self._context[0].bias += self._scorer[0].bias

    def logits(self, observations: Array, masks: Array) -> Array:
        """Of each legal action, from a network with an output for each action number."""
        (actions,) = self._actions
        logits: Array = actions(self._situation(observations))[masks.view(np.bool_)]
        return logits

    def feature_logits(self, observations: Array, features: Array, num_legal: Array) -> Array:
        """The same, from a network that scores each action's features."""
        (context,), (first, *others) = self._context, self._scorer
        hidden: Array = features.astype(self._dtype, copy=False) @ first.weight
        hidden += np.repeat(context(self._situation(observations)), num_legal, axis=0)
        for layer in others:
            hidden = layer(self._activate(hidden))
        return hidden[:, 0]

    def _situation(self, observations: Array) -> Array:
        situation: Array = observations.astype(self._dtype, copy=False)
        for layer in self._trunk:
            situation = self._activate(layer(situation))
        return situation

    def _activate(self, values: Array) -> Array:
        zeros = np.zeros(values.shape[1], values.dtype)  # twice as fast as a single zero
        activated: Array = (
            np.maximum(values, zeros, out=values) if self._is_relu else np.tanh(values, out=values)
        )
        return activated
