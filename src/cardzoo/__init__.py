"""Reinforcement-learning environments, bots and benchmarks for four card games.

The names in `__all__` are public, with the members that docs/api.md lists. Whatever it leaves out is private.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A checkout keeps envs/, agents/ and configs/ at its top. Where git made no symlinks to them, look there.
if not (Path(__file__).parent / "envs").is_dir():
    __path__.append(str(Path(__file__).parents[2]))

from cardzoo import envs
from cardzoo.agents.failure import BotError
from cardzoo.registry import GAMES, register_game
from cardzoo.support.errors import CardzooError, IllegalActionError

if TYPE_CHECKING:
    from cardzoo.agents.base import Agent
    from cardzoo.agents.policy import Policy, Turn
    from cardzoo.agents.text import text_agent
    from cardzoo.arena.records import read_records
    from cardzoo.arena.results import Evaluation
    from cardzoo.arena.review import review
    from cardzoo.arena.tournament import evaluate
    from cardzoo.envs.aec import CardEnv
    from cardzoo.envs.batch import Batch
    from cardzoo.envs.simulator import Simulator
    from cardzoo.makers import (
        make_agent,
        make_batch,
        make_env,
        make_openspiel,
        make_sb3_env,
        make_simulator,
        rules_text,
    )
    from cardzoo.training.api import Run, train
    from cardzoo.training.exploit import exploit
    from cardzoo.training.study import study

__version__ = "0.1.0"

__all__ = [
    "GAMES",
    "Agent",
    "Batch",
    "BotError",
    "CardEnv",
    "CardzooError",
    "Evaluation",
    "IllegalActionError",
    "Policy",
    "Run",
    "Simulator",
    "Turn",
    "envs",
    "evaluate",
    "exploit",
    "make_agent",
    "make_batch",
    "make_env",
    "make_openspiel",
    "make_sb3_env",
    "make_simulator",
    "read_records",
    "register_game",
    "review",
    "rules_text",
    "study",
    "text_agent",
    "train",
]

# Imported on first use, so that `import cardzoo` and `cardzoo --help` need no Numba.
_LAZY = {
    "Agent": "cardzoo.agents.base",
    "Batch": "cardzoo.envs.batch",
    "CardEnv": "cardzoo.envs.aec",
    "Evaluation": "cardzoo.arena.results",
    "Policy": "cardzoo.agents.policy",
    "Run": "cardzoo.training.api",
    "Simulator": "cardzoo.envs.simulator",
    "Turn": "cardzoo.agents.policy",
    "evaluate": "cardzoo.arena.tournament",
    "exploit": "cardzoo.training.exploit",
    "make_agent": "cardzoo.makers",
    "make_batch": "cardzoo.makers",
    "make_env": "cardzoo.makers",
    "make_openspiel": "cardzoo.makers",
    "make_sb3_env": "cardzoo.makers",
    "make_simulator": "cardzoo.makers",
    "read_records": "cardzoo.arena.records",
    "review": "cardzoo.arena.review",
    "rules_text": "cardzoo.makers",
    "study": "cardzoo.training.study",
    "text_agent": "cardzoo.agents.text",
    "train": "cardzoo.training.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
