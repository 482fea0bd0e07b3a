"""Our opinion of Six: the `features` observation and the action features. Both are frozen."""

from cardzoo.envs.six.features.actions import ActionFeatures, describe_actions
from cardzoo.envs.six.features.observation import Observation, observe

__all__ = ["ActionFeatures", "Observation", "describe_actions", "observe"]
