# The public names. Each is imported on first use, so that `import cardzoo` needs no Numba.
from . import envs as envs
from . import sdk as sdk
from .agents.base import Agent as Agent
from .agents.custom.policy import Policy as Policy
from .agents.custom.policy import Turn as Turn
from .agents.custom.text import text_agent as text_agent
from .agents.failure import BotError as BotError
from .agents.registry import make_agent as make_agent
from .agents.registry import with_search as with_search
from .contracts.check import check_game as check_game
from .contracts.failure import ContractError as ContractError
from .envs.adapters.aec import CardEnv as CardEnv
from .envs.adapters.batch import Batch as Batch
from .envs.adapters.simulator import Simulator as Simulator
from .makers import make_batch as make_batch
from .makers import make_env as make_env
from .makers import make_openspiel as make_openspiel
from .makers import make_sb3_env as make_sb3_env
from .makers import make_simulator as make_simulator
from .makers import rules_text as rules_text
from .records.episodes import read_records as read_records
from .registry import GAMES as GAMES
from .registry import register_game as register_game
from .reviews.review import review as review
from .support.errors import CardzooError as CardzooError
from .support.errors import IllegalActionError as IllegalActionError
from .tournament.evaluate import evaluate as evaluate
from .tournament.results import Evaluation as Evaluation
from .training.algorithms.rollout import Rollout as Rollout
from .training.api import Run as Run
from .training.api import train as train
from .training.exploit import exploit as exploit
from .training.studies.study import study as study

__version__: str
