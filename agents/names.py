"""Agents by name. docs/agents.md lists the names."""

import os
from pathlib import Path

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines import BASELINES, Baseline
from cardzoo.agents.expert import Expert
from cardzoo.agents.expert_search import ExpertSearch
from cardzoo.agents.functions import wrap_code
from cardzoo.agents.loading import Function, find_function
from cardzoo.agents.network import NetworkAgent
from cardzoo.agents.policy import Policy
from cardzoo.agents.sampling import Sampled
from cardzoo.agents.search import Search, Simulations
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import checked_value

AgentLike = str | os.PathLike[str] | Function | Policy | Agent

BUILT_IN = (*BASELINES, "search", "expert", "expert+search")
OTHER_FORMS = (
    "search:N, a run folder, sample:RUN, sb3:MODEL.zip, "
    "FILE.py:FUNCTION, MODULE:FUNCTION or policy:FILE.py:FUNCTION"
)


def make_agent(agent: AgentLike, seed: int | None = None) -> Agent:
    """An `Agent` from its name, a run's path or a function.

    Args:
        agent: A built-in name such as "heuristic", "search:500" or "expert", a run folder or weights file,
            "FILE.py:FUNCTION", or a function. docs/agents.md lists every form.
        seed: Decides the agent's chance in `act` and `act_batch`. A tournament uses its own seed.

    Raises:
        CardzooError: The name is unknown, or its file cannot be read.
    """
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        return NetworkAgent.load(os.fspath(agent), seed=seed)
    if callable(agent) or isinstance(agent, Policy):
        return wrap_code(agent, None, seed)
    if not isinstance(agent, str):
        raise CardzooError(f"an agent must be a name, a path, a function or a Policy, not {agent!r:.60}")
    return _from_name(agent.strip(), seed)


def with_version(name: str) -> str:
    """A built-in agent's name as results give it, such as `greedy-v0`. Any other name stays as it is."""
    return make_agent(name).name if _is_built_in(name) else name


def _is_built_in(name: str) -> bool:
    kind, colon, _ = name.partition(":")
    return plain(kind).replace("_v0", "") in (("search", "expert+search") if colon else BUILT_IN)


def _from_name(name: str, seed: int | None) -> Agent:
    prefix, colon, rest = (part.strip() for part in name.partition(":"))
    match plain(prefix).replace("_v0", ""), bool(colon):
        case kind, False if kind in BASELINES:
            return Baseline(kind, seed)
        case "search", False:
            return Search(seed=seed)
        case "search", True:
            return Search(checked_value("N in search:N", rest, Simulations), seed)
        case "expert", False:
            return Expert(seed)
        case "expert", True if rest.isdigit():
            raise CardzooError(f"expert takes no simulations: did you mean expert+search:{rest:.20}?")
        case "expert+search", False:
            return ExpertSearch(seed=seed)
        case "expert+search", True:
            return ExpertSearch(checked_value("N in expert+search:N", rest, Simulations), seed)
        case "sample", True:
            path = os.path.expanduser(rest)  # noqa: PTH111
            if not os.path.exists(path) and (":" in rest or _is_built_in(rest)):  # noqa: PTH110
                return Sampled(make_agent(rest), seed)
            return NetworkAgent.load(path, sample=True, seed=seed)
        case "sb3", True:
            with needs_extra("train"):
                from cardzoo.agents.sb3 import Sb3Agent
            return Sb3Agent(os.path.expanduser(rest), seed)  # noqa: PTH111
        case "policy", True if not rest.isidentifier():  # else a function in a module named policy
            return wrap_code(find_function(rest), name, seed, batched=True)
    suffix = Path(name).suffix.lower()
    if suffix == ".py":
        raise CardzooError(f"name the bot's function too, as in {name}:my_bot")
    if suffix == ".zip":
        raise CardzooError(
            f"loading a Stable-Baselines3 model can run code; if you trust it, write sb3:{name}"
        )
    # Unlike pathlib, os.path answers False for a name that is too long to be a file's.
    if os.path.exists(name):  # noqa: PTH110
        return NetworkAgent.load(name, seed=seed)
    if ":" in os.path.splitdrive(name)[1]:
        return wrap_code(find_function(name), name, seed)
    if suffix or Path(name).name != name:
        raise CardzooError(f"unknown agent {name!r:.200}: there is no such run folder or checkpoint file")
    try:
        return make_agent(match_name("agent", name, BUILT_IN), seed)
    except CardzooError as error:
        raise CardzooError(f"{error}, {OTHER_FORMS}") from None
