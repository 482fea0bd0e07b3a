"""Our opinion of Spite and Malice: the `features` observation and the action features. Both are frozen."""

from cardzoo.envs.spite_and_malice.features.actions import ActionFeatures, describe_actions
from cardzoo.envs.spite_and_malice.features.observation import Observation, observe

__all__ = ["ActionFeatures", "Observation", "describe_actions", "observe"]

VECTORISE = True  # see `compiler.kernel`
