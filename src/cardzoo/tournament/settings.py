"""How a tournament is played, whatever its game and agents."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from cardzoo.agents.custom.text import TIMEOUT, Concurrency, Retries, Timeout
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_DEALS
from cardzoo.tournament.judge import JudgeWorlds

Deals = Annotated[int, Meta(ge=1, le=MAX_DEALS)]
Seed = Annotated[int, Meta(ge=0)]

DEFAULT_DEALS = 1000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`cardzoo.evaluate` describes them."""

    deals: Deals = DEFAULT_DEALS
    seed: Seed = 0
    table: bool = False
    record: bool = False
    until_decided: bool = False
    worlds: JudgeWorlds | None = None
    on_error: Literal["stop", "disqualify"] = "stop"
    timeout: Timeout | None = None
    retries: Retries | None = None
    concurrency: Concurrency | None = None

    def __post_init__(self) -> None:
        if self.table and self.until_decided:
            raise CardzooError(
                "until_decided stops a pair, and a mixed table has none: leave one of them out"
            )
        if self.table and self.disqualifies:
            raise CardzooError("a mixed table needs all its agents, so on_error cannot disqualify one")

    @property
    def disqualifies(self) -> bool:
        return self.on_error == "disqualify"

    @property
    def seconds_a_decision(self) -> float:
        return self.timeout or TIMEOUT

    def for_text(self) -> dict[str, float]:
        """Those that were given, and replace a text agent's own."""
        given = {"concurrency": self.concurrency, "retries": self.retries, "timeout": self.timeout}
        return {name: value for name, value in given.items() if value is not None}
