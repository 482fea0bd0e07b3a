"""Our opinion of La Malilla: the `features` observation and the action features. Both are frozen."""

from cardzoo.envs.la_malilla.features.actions import ActionFeatures, describe_actions
from cardzoo.envs.la_malilla.features.observation import Observation, observe

__all__ = ["ActionFeatures", "Observation", "describe_actions", "observe"]
