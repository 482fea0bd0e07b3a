"""The error that names a broken contract and its position."""

import json
from contextlib import suppress
from typing import Any

from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError


class ContractError(CardzooError):
    """A game breaks a contract. `cardzoo.check_game` raises it.

    Attributes:
        contract: Its name, such as "hidden cards".
        position: Where it broke, for `env.reset(options={"position": ...})`. None if it cannot be written.
    """

    contract: str = ""
    position: dict[str, Any] | None = None


def broken(contract: str, cause: str, games: Engine, row: int = 0) -> ContractError:
    position, where = None, ""
    with suppress(Exception):  # writing positions may be what is broken
        position = games.position(row)
        where = f"\nThe position: {json.dumps(position)}"
    error = ContractError(f'{games.spec} breaks the contract "{contract}": {cause}.{where}')
    error.contract, error.position = contract, position
    return error
