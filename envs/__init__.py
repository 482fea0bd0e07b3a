"""The games, and the adapters that present any of them to PettingZoo, Gymnasium and Stable-Baselines3.

Each game is a module in PettingZoo's style: `cardzoo.envs.six.env(players=3)` is
`cardzoo.make_env("six", players=3)`.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    # `cardzoo.envs.six` works after `import cardzoo`, yet Numba is imported only when a game is used.
    if find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
