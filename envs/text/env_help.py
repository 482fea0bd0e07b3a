"""What `help(env)` shows: one game's spaces, rewards and options, from their declarations."""

import dataclasses
import itertools
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from gymnasium import spaces

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.text.prompts import rules_text
from cardzoo.support.settings import describe_field

WIDTH = 100
SHORTEST_RUN = 7  # of actions that are shown by the first and the last alone


class EnvHelp:
    """A class's `__doc__`, which for each of its envs describes that env's own game."""

    def __init__(self, general: str, spaces_of: Callable[[Any], tuple[Any, Any]]) -> None:
        """`spaces_of(env)` gives the observation space and the action space."""
        self._general, self._spaces_of = general, spaces_of

    def __get__(self, env: Any, owner: type) -> str:
        if env is None or "_games" not in vars(env):
            return self._general
        members = f"help({owner.__module__}.{owner.__name__}) lists its methods."
        return f"{env_help(env._spec, *self._spaces_of(env))}\n\n{members}"


def env_help(spec: Spec, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> str:
    sections = {
        spec.game.env_id: rules_text(spec).split("\n\n"),
        "Action space": [f"{action_space}. The action mask marks the legal ones.", *_actions(spec)],
        "Observation space": [_outline(observation_space), *_fields(spec)],
        "Rewards": list(_rewards(spec)),
        "Rule options": list(_options(spec)),
        "Version": [f"v{spec.game.version}. A versioned env never changes its rules, deals or observations."],
    }
    return "\n\n".join("\n".join([f"## {title}", *map(_wrapped, lines)]) for title, lines in sections.items())


def _wrapped(line: str) -> str:
    return textwrap.fill(line, WIDTH, subsequent_indent=" " * 6 * line.startswith(" "))


def _outline(space: spaces.Space[Any]) -> str:
    """Without the bounds, which a `Box` would print number by number."""
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_outline(part)}' for key, part in space.items())})"
    return f"{type(space).__name__}({space.shape}, {space.dtype})"


def _actions(spec: Spec) -> Iterator[str]:
    rules = spec.game.rules
    named = enumerate(map(rules.action_name, range(rules.NUM_ACTIONS)))
    for _, alike in itertools.groupby(named, lambda each: (each[1].split()[:1], len(each[1].split()))):
        if len(run := list(alike)) < SHORTEST_RUN:
            yield from (f"  {action}: {name}" for action, name in run)
        else:
            yield f"  {run[0][0]} to {run[-1][0]}: {run[0][1]}; {run[1][1]}; ...; {run[-1][1]}"


def _fields(spec: Spec) -> Iterator[str]:
    yield f"The {spec.observation!r} observation has these fields, which observation_layout.decode splits:"
    for field in spec.observation_layout.fields:
        shape = f" {list(field.shape)}" if field.shape else ""
        bounds = f"{field.low:g} to {field.high:g}"
        yield f"  [{field.start}:{field.stop}] {field.name}{shape}, {bounds}: {field.description}"


def _rewards(spec: Spec) -> Iterator[str]:
    scale = spec.game.rules.REWARD_SCALE
    yield f"This env has reward={spec.reward!r}. A margin is a side's gain less its opponents' mean gain."
    yield f"  score: at the end of each deal, the margin in points, divided by {scale}"
    yield "  dense: the same in total, paid move by move as the running margin changes"
    yield "  win: at the end of the episode, the margin in wins, where each winner has 1"
    yield f"An illegal action ends the episode and costs {spec.forfeit_penalty:g}, unless illegal='raise'."


def _options(spec: Spec) -> Iterator[str]:
    options = spec.game.rules.Options
    defaults = dataclasses.asdict(options())
    for name, value in dataclasses.asdict(spec.options).items():
        values, meaning = describe_field(options, name)
        about = ", ".join(filter(None, [values, f"by default {defaults[name]!r}"]))
        yield f"  {name}={value!r} ({about}){': ' * bool(meaning)}{meaning}"
