"""Digests of what a run depends on, and its config only names."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.weights import Weights
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.training.runs.config import RunConfig

INIT = "init_sha256"
_OLDER = "opponent_sha256"  # what older checkpoints hold in place of its identity
_KEYS = ("opponent_identity", _OLDER, "model_sha256", INIT)


@dataclass(frozen=True)
class Origins:
    """They are taken before the first move, since an opponent may change as it plays.

    `known` has a name and a digest under each key. A resumed run does not read its `init` again.
    """

    known: dict[str, tuple[str, str | None]]

    @classmethod
    def of(cls, config: RunConfig, opponent: Agent, init: Weights | None) -> "Origins":
        known = {
            "opponent_identity": (f"the opponent {opponent.name}", opponent.identity),
            _OLDER: (f"the opponent {opponent.name}", opponent.sha256),
            "model_sha256": (f"the model {config.model_name}", config.model.sha256 if config.model else None),
        }
        if init is not None:
            known[INIT] = f"the init {config.settings.init}", checksum(init.tensors).tobytes().hex()
        return cls(known)

    def to_store(self) -> dict[str, str | None]:
        return {key: digest for key, (_, digest) in self.known.items() if key != _OLDER}

    def check(self, stored: dict[str, Any]) -> None:
        """Older runs hold fewer digests, and are compared by those."""
        for key, (name, digest) in self.known.items():
            if stored.get(key, digest) != digest:
                raise CardzooError(
                    f"cannot resume: {name} has changed since the run began. "
                    "Put it back as it was, or start a new run from this one with --init"
                )


def origins_in(checkpoint: dict[str, Any]) -> dict[str, str | None]:
    return {key: checkpoint[key] for key in _KEYS if key in checkpoint}


def checksum(arrays: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
