"""Rule options, given as `rules={...}`, as keywords, or both."""

from collections.abc import Mapping
from typing import Any

from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game
from cardzoo.support.errors import CardzooError, plain


def merged_rules(
    game: str, rules: Mapping[str, Any] | None, options: Mapping[str, Any], **own: object
) -> dict[str, Any]:
    """All the rule options of a call. `own` are the function's arguments that a rule may be named like."""
    if not isinstance(rules, Mapping | None):
        raise CardzooError(f"rules must be a dict of rule options, not {rules!r:.60}")
    merged = dict(options)
    for name, value in (rules or {}).items():
        if plain(str(name)) in map(plain, merged):
            raise CardzooError(f"the rule option {name!r} is given twice")
        merged[str(name)] = value
    for name, value in own.items():
        if _are_all_the_rules(game, {**options, name: value}):
            raise CardzooError(
                f"{name}={value} may be the game's rule {name!r}, since all its other rules are keywords "
                f"too. Give the rules apart: rules=env.rule_options, or rules={dict(options)}"
            )
    return merged


def _are_all_the_rules(game: str, options: Mapping[str, Any]) -> bool:
    """Whether they could have come from `**env.rule_options`."""
    try:
        return Spec.of(find_game(game), options).options_dict().keys() == options.keys()
    except CardzooError:
        return False
