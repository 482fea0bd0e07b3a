"""The arguments and options that commands share."""

import functools
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

import click

from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.limits import MAX_WORKERS

Command = Callable[..., Any]

MAX_SEED = 2**63 - 1


class Whole(click.types.IntParamType):
    """A whole number within limits, written as 1000000, 1_000_000 or 1e6."""

    def __init__(self, low: int = 1, high: int = 10**12) -> None:
        self._low, self._high = low, high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            number = Decimal(str(value))
            if self._low <= number <= self._high and number == int(number):
                return int(number)
        except InvalidOperation:
            pass
        wanted = f"a whole number from {self._low:,} to {self._high:,}"
        raise click.BadParameter(f"must be {wanted}, not {value!r:.60}", ctx, param)


game_argument = click.argument("game")

seed_option = click.option("--seed", type=Whole(0, MAX_SEED), default=0, help="Decides all chance.")

workers_option = click.option(
    "--workers", type=Whole(1, MAX_WORKERS), default=1, help="Processes; the figures stay the same."
)

cluster_option = click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, in place of --workers.")


def rule_options(command: Command) -> Command:
    """Adds `--players`, `--match` and `--rule`. The command gets those that were given as `rules`, a dict."""

    @click.option("--players", metavar="INTEGER", help="The number of seats.  [default: the game's]")
    @click.option("--match", is_flag=True, default=None, help="Play whole matches, not single deals.")
    @click.option("--rule", multiple=True, metavar="KEY=VALUE", help="A rule option; give it once for each.")
    @functools.wraps(command)
    def with_rules(
        *args: Any, players: str | None, match: bool | None, rule: list[str], **others: Any
    ) -> Any:
        flags = {name: value for name, value in (("players", players), ("match", match)) if value is not None}
        return command(*args, rules=key_values("--rule", rule, flags), **others)

    return with_rules


def key_values(flag: str, settings: list[str], given: dict[str, Any] | None = None) -> dict[str, Any]:
    """Adds the `key=value` settings of a repeated flag to those already given. Values stay text."""
    values = dict(given or {})
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise CardzooError(f"{flag} takes key=value, not {setting!r:.60}")
        if plain(key) in values:
            raise CardzooError(f"{plain(key)} is given twice")
        values[plain(key)] = value.strip()
    return values
