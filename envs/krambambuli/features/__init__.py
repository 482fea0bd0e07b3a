"""Our opinion of Krambambuli: the `features` observation and the action features. Both are frozen."""

from cardzoo.envs.krambambuli.features.actions import ActionFeatures, describe_actions
from cardzoo.envs.krambambuli.features.observation import Observation, observe

__all__ = ["ActionFeatures", "Observation", "describe_actions", "observe"]
