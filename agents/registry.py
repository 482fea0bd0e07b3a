"""Agents by name. docs/agents.md lists the names."""

import os
import re
from pathlib import Path

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import BASELINES, Baseline
from cardzoo.agents.custom.arguments import is_bot, split_arguments
from cardzoo.agents.custom.folders import bot_in
from cardzoo.agents.custom.functions import wrap_code
from cardzoo.agents.custom.loading import Function, find_bot
from cardzoo.agents.custom.policy import Policy
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.networks.expert import EXPERTS, Expert
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.sampling import Sampled
from cardzoo.agents.search.agent import Searching, Worlds
from cardzoo.support.errors import CardzooError, match_name, plain
from cardzoo.support.extras import needs_extra
from cardzoo.support.settings import checked_value

AgentLike = str | os.PathLike[str] | Function | Policy | Agent

BUILT_IN = (*BASELINES, "search", "expert", "expert+search")
OTHER_FORMS = (
    "search:N, a run folder, AGENT+search, sample:AGENT, torch:RUN, sb3:MODEL.zip, "
    "FILE.py:NAME, MODULE:NAME, policy:FILE.py:FUNCTION, text:FILE.py:FUNCTION or chat:MODEL"
)
_EXPERTS = ("expert", *map(plain, EXPERTS))
_FIRST_VERSION = re.compile(r"_v0$")
_LABELLED = re.compile(r"(?P<label>[^=:(/\\]*)=(?P<agent>.*)", re.DOTALL)
_SEARCHING = re.compile(
    r"(?:(?P<agent>.+)\+)?\s*search(?:[-_\s]+v(?P<version>\d+))?\s*(?::(?P<budget>[^:]*))?", re.I
)


def make_agent(agent: AgentLike, seed: int | None = None) -> Agent:
    """An `Agent` from its name, a run's path, a function or a `Policy`.

    Args:
        agent: A built-in name such as "heuristic", "search:500" or "expert", a run folder or weights file,
            "FILE.py:NAME", "LABEL=FILE.py:NAME(ARGUMENTS)", a function, a torch module or a `Policy`.
            docs/agents.md lists every form.
        seed: Decides the agent's chance in `act` and `act_batch`. A tournament uses its own seed.

    Raises:
        CardzooError: The name is unknown, or its file cannot be read.
    """
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, os.PathLike):
        if Path(agent).suffix.lower() == ".py":
            return _from_name(os.fspath(agent), seed)
        return NetworkAgent.load(os.fspath(agent), seed=seed)
    if is_bot(agent):
        return wrap_code(agent, None, seed)
    if not isinstance(agent, str):
        raise CardzooError(f"an agent must be a name, a path, a function or a Policy, not {agent!r:.60}")
    label, name = split_label(agent)
    made = _from_name(name.strip(), seed)
    made.label = label
    return made


def split_label(name: str) -> tuple[str | None, str]:
    """The parts of `LABEL=AGENT`, unless the name starts with a file or a folder that has `=` in its own."""
    if not (found := _LABELLED.fullmatch(name := name.strip())):
        return None, name
    ends = (end.start() for end in re.finditer(r"[/\\:+]|$", name) if end.start() > found.end("label"))
    if any(_exists(name[:end]) for end in ends):
        return None, name
    if not found["label"].strip() or not found["agent"].strip():
        raise CardzooError(f"write a label as LABEL=AGENT, not {name!r:.100}")
    return found["label"].strip(), found["agent"].strip()


def with_search(agent: AgentLike, worlds: int | None = None, seed: int | None = None) -> Agent:
    """`AGENT+search:WORLDS`, for any agent that `make_agent` takes. By default, the worlds suit the game."""
    searcher, worlds = make_agent(agent), None if worlds is None else checked_value("worlds", worlds, Worlds)
    if searcher.name in EXPERTS[1:]:  # such a search takes its expert's version
        return Searching(searcher, searcher.name.replace("-", "+search-"), worlds, seed)
    return Searching(searcher, f"{searcher.name}+search-v1", worlds, seed)


def with_version(name: str) -> str:
    """A built-in agent's name as results give it, such as `greedy-v0`. Any other name stays as it is."""
    return make_agent(name).name if is_built_in(name) else name


def is_built_in(name: str) -> bool:
    if found := _searching(name):
        return found["version"] != "0" and is_built_in(found["agent"] or "heuristic")
    kind, colon, rest = name.partition(":")
    if _kind(kind) == "sample" and not _exists(rest.strip()):
        return is_built_in(rest)
    return not colon and _kind(kind) in (*BASELINES, *_EXPERTS)


def kind_of(name: str) -> str:
    """What comes before its first colon, such as "text"."""
    return _kind(name.partition(":")[0])


def _kind(prefix: str) -> str:
    return _FIRST_VERSION.sub("", plain(prefix))


def _exists(path: str) -> bool:
    # Unlike pathlib, os.path answers False for a name that is too long to be a file's.
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111


def _searching(name: str) -> re.Match[str] | None:
    """The parts of `AGENT+search`, unless that is really the name of a file or a folder."""
    found = None if name.endswith(")") else _SEARCHING.fullmatch(name.strip())  # arguments may hold anything
    if not found or not found["agent"]:  # `search:act` is a function in a module named search
        return None if found and (found["budget"] or "").strip().isidentifier() else found
    is_path = _exists(name) or _exists(name.partition(":")[2])
    return None if is_path and _kind(found["agent"]) != "expert" else found


def _with_search(agent: str, version: str | None, budget: str | None, seed: int | None) -> Agent:
    if plain(agent) == "expert" and f"expert-v{version}" in EXPERTS[1:]:
        agent = f"expert-v{version}"
    elif version not in (None, "1"):
        raise CardzooError(f"there is no search-v{version:.20} in this cardzoo. Write {agent:.200}+search")
    worlds = None if budget is None else checked_value("N in AGENT+search:N", budget, Worlds)
    return with_search(agent, worlds, seed)


def _from_name(name: str, seed: int | None) -> Agent:
    if found := _searching(name):
        return _with_search(found["agent"] or "heuristic", found["version"], found["budget"], seed)
    prefix, colon, rest = (part.strip() for part in name.partition(":"))
    match _kind(prefix), bool(colon):
        case kind, False if kind in BASELINES:
            return Baseline(kind, seed)
        case kind, False if kind in _EXPERTS:
            return Expert(
                EXPERTS[-1] if plain(prefix) == "expert" else match_name("agent", prefix, EXPERTS), seed
            )
        case kind, True if kind in _EXPERTS and rest.isdigit():
            raise CardzooError(f"expert takes no simulations: did you mean expert+search:{rest:.20}?")
        case "sample", True:
            return Sampled(make_agent(Path(rest).expanduser() if _exists(rest) else rest), seed)
        case "sb3", True:
            with needs_extra("train"):
                from cardzoo.agents.torch.sb3 import Sb3Agent
            return Sb3Agent(os.path.expanduser(rest), seed)  # noqa: PTH111
        case "torch", True:
            with needs_extra("train"):
                from cardzoo.agents.torch.agent import TorchAgent
            return TorchAgent.load(os.path.expanduser(rest), seed)  # noqa: PTH111
        case "chat", True:
            model, arguments = split_arguments(name)
            if arguments and arguments.positional:
                raise CardzooError(f"{name:.200}: name each setting, as in chat:MODEL(temperature=0)")
            with needs_extra("chat"):
                from cardzoo.agents.custom.chat import chat_agent
            settings = arguments.keywords if arguments else {}
            return chat_agent(model.partition(":")[2].strip(), settings, name, seed)
        case "text", True if not rest.isidentifier():
            return TextAgent(find_bot(rest, given=1), name, seed)
        case "policy", True if not rest.isidentifier():  # else a function in a module named policy
            return wrap_code(find_bot(rest, given=2), name, seed, batched=True)
    suffix = Path(name).suffix.lower()
    if suffix == ".py" and not os.path.isdir(name):  # noqa: PTH112
        return _from_name(f"{name}:{bot_in(name)}", seed)
    if suffix == ".zip":
        raise CardzooError(
            f"loading a Stable-Baselines3 model can run code; if you trust it, write sb3:{name}"
        )
    if os.path.exists(name):  # noqa: PTH110
        return NetworkAgent.load(name, seed=seed)
    if ":" in os.path.splitdrive(name)[1]:
        return wrap_code(find_bot(name, given=2), name, seed)
    if suffix or Path(name).name != name:
        raise CardzooError(f"unknown agent {name!r:.200}: there is no such run folder or checkpoint file")
    try:
        return make_agent(match_name("agent", name, BUILT_IN), seed)
    except CardzooError as error:
        raise CardzooError(f"{error}, {OTHER_FORMS}") from None
