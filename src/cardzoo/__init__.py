"""Reinforcement-learning environments, bots and benchmarks for four card games.

The names in `__init__.pyi` are public, with the members that docs/api.md lists. All else is private.
"""

from pathlib import Path

import lazy_loader

__version__ = "0.2.0"

# A checkout keeps envs/, agents/ and configs/ at its top. Where git made no symlinks to them, look there.
if not (Path(__file__).parent / "envs").is_dir():
    __path__.append(str(Path(__file__).parents[2]))

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

import cardzoo.registry  # noqa: E402, F401 (it registers the env ids)
