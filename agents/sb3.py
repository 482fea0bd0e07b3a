"""A Stable-Baselines3 model as an agent. Loading one can run code."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from cardzoo.agents.base import Agent
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Stable-Baselines3 seeds and draws from the global generators; this puts them back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Sb3Agent(Agent):
    """Plays the legal action that a MaskablePPO, PPO, A2C or DQN model rates highest."""

    def __init__(self, path: str | Path, seed: int | None = None) -> None:
        super().__init__(f"sb3:{path}", seed)
        self._zip = Path(path).read_bytes() if Path(path).is_file() else b""
        if not self._zip:
            raise CardzooError(f"{self.name}: there is no model in {path}")
        self._policy = self._load()

    def check(self, spec: Spec) -> None:
        has = (self._policy.observation_space.shape, getattr(self._policy.action_space, "n", None))
        needs = ((spec.game.observation_layout.size,), spec.game.rules.NUM_ACTIONS)
        if has != needs:
            raise CardzooError(
                f"{self.name} cannot play {spec.game.env_id}: it has observations of shape {has[0]} and "
                f"{has[1]} actions, not {needs[0]} and {needs[1]}"
            )

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        observations, masks = games.observe(rows, np.maximum(games.tables["to_play"][rows], 0))
        policy, inputs = self._policy, torch.from_numpy(observations)
        with torch.no_grad():
            is_dqn = hasattr(policy, "q_net")
            scores = policy.q_net(inputs) if is_dqn else policy.get_distribution(inputs).distribution.logits
        actions: Array = np.where(masks, np.nan_to_num(scores.numpy()), -np.inf).argmax(axis=1)
        return actions

    def _load(self) -> Any:
        try:
            with global_generators_kept():
                data: Any
                data, parameters, _ = load_from_zip_file(BytesIO(self._zip), device="cpu")
                spaces = data["observation_space"], data["action_space"]
                policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
        except Exception as error:  # unpickling a foreign file can raise anything
            raise CardzooError(f"{self.name} is not a Stable-Baselines3 model ({error!r:.200})") from None
        return policy.eval()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._policy = self._load()
