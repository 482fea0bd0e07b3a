"""A Stable-Baselines3 model as an agent. Loading one can run code."""

import hashlib
import pickle
import re
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from cardzoo.agents.base import Agent
from cardzoo.agents.pytorch.generators import global_generators_kept
from cardzoo.envs.core.records import Array
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.support.errors import CardzooError

STATISTICS = "vecnormalize.pkl"


class Sb3Agent(Agent):
    """Plays the legal action that a MaskablePPO, PPO, A2C, TRPO, DQN or QRDQN model rates highest."""

    def __init__(self, path: str | Path, seed: int | None = None) -> None:
        super().__init__(f"sb3:{path}", seed)
        self._zip = Path(path).read_bytes() if Path(path).is_file() else b""
        if not self._zip:
            raise CardzooError(f"{self.name}: there is no model in {path}")
        self._policy, data = self._load()
        self._normalizer, self._statistics = self._find_normalizer(Path(path), data)
        self.sha256 = hashlib.sha256(self._zip + self._statistics).hexdigest()
        if hasattr(self._policy, "lstm_actor"):
            raise CardzooError(f"{self.name} is recurrent: wrap it in a cardzoo.Policy with memory")

    def check(self, spec: Spec) -> None:
        has = (self._policy.observation_space.shape, getattr(self._policy.action_space, "n", None))
        needs = ((spec.game.observation_layout.size,), spec.game.rules.NUM_ACTIONS)
        if has != needs:
            raise CardzooError(
                f"{self.name} cannot play {spec.game.env_id}: it has observations of shape {has[0]} and "
                f"{has[1]} actions, not {needs[0]} and {needs[1]}"
            )

    def choose(self, games: Engine, rows: Array, noise: Array) -> Array:
        observations, masks = games.observe(rows, games.movers(rows), "features")
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        policy, inputs = self._policy, torch.from_numpy(observations)
        with torch.no_grad():
            if hasattr(policy, "q_net"):
                scores = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(inputs).mean(dim=1)
            else:
                scores = policy.get_distribution(inputs).distribution.logits
        actions: Array = np.where(masks, np.nan_to_num(scores.numpy()), -np.inf).argmax(axis=1)
        return actions

    def _load(self) -> tuple[Any, dict[str, Any]]:
        try:
            with global_generators_kept():
                data: Any
                data, parameters, _ = load_from_zip_file(BytesIO(self._zip), device="cpu")
                spaces = data["observation_space"], data["action_space"]
                policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
        except Exception as error:  # unpickling a foreign file can raise anything
            raise CardzooError(f"{self.name} is not a Stable-Baselines3 model ({error!r:.200})") from None
        return policy.eval(), data

    def _find_normalizer(self, model: Path, data: dict[str, Any]) -> tuple[Any, bytes]:
        """The `VecNormalize` that the model was trained behind, if any, and its file's contents."""
        file = _statistics_beside(model)
        # Stable-Baselines3 keeps an unscaled observation only when it trains behind VecNormalize.
        was_behind, has_trained = (data.get(key) is not None for key in ("_last_original_obs", "_last_obs"))
        if file is None:
            if was_behind:
                warnings.warn(
                    f"{self.name} was trained behind VecNormalize, and gets unscaled observations. "
                    f"To scale them, save the statistics as {model.with_name(STATISTICS)}",
                    stacklevel=1,
                )
            return None, b""
        if has_trained and not was_behind:
            warnings.warn(
                f"{self.name} was trained without VecNormalize, so {file} is not used", stacklevel=1
            )
            return None, b""
        try:
            normalizer = pickle.loads(contents := file.read_bytes())
            normalizer.normalize_obs(np.zeros(self._policy.observation_space.shape, np.float32))
        except Exception as error:  # as above
            raise CardzooError(
                f"{file} holds no VecNormalize that fits {self.name} ({error!r:.200})"
            ) from None
        return normalizer, contents

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None, "_normalizer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._policy, _ = self._load()
        self._normalizer = pickle.loads(self._statistics) if self._statistics else None


def _statistics_beside(model: Path) -> Path | None:
    """`CheckpointCallback`'s file for that model, or else the usual name in either spelling."""
    own = re.sub(r"_(\d+_steps)$|$", r"_vecnormalize_\1", model.stem, count=1).rstrip("_")
    files = {file.name.lower(): file for file in model.parent.iterdir()}
    names = (f"{own}.pkl".lower(), STATISTICS, "vec_normalize.pkl")
    return next((files[name] for name in names if name in files), None)
