"""A Stable-Baselines3 model as an agent. Loading one can run code."""

import hashlib
import pickle
import re
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from stable_baselines3.common.save_util import load_from_zip_file

from cardzoo.agents.base import Agent, draw
from cardzoo.agents.failure import BotError
from cardzoo.agents.torch.generators import global_generators_kept
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.game import OBSERVATIONS
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError

STATISTICS = "vecnormalize.pkl"


class Sb3Agent(Agent):
    """Plays the legal action that a model of Stable-Baselines3 or sb3-contrib rates highest.

    An LSTM's state and stacked frames are kept for each game and seat, as a `Policy`'s memory is.
    """

    is_built_in = False

    def __init__(self, path: str | Path, seed: int | None = None) -> None:
        super().__init__(f"sb3:{path}", seed)
        self._zip = Path(path).read_bytes() if Path(path).is_file() else b""
        if not self._zip:
            raise CardzooError(f"{self.name}: there is no model in {path}")
        self._policy, data = self._load()
        self._normalizer, self._statistics = self._find_normalizer(Path(path), data)
        self.sha256 = hashlib.sha256(self._zip + self._statistics).hexdigest()
        self.explains = hasattr(self._policy, "get_distribution")
        self.unfit_for_sampling = "" if self.explains else "it has action values, and no probabilities"

    def makeup(self) -> tuple[object, ...]:
        return self._zip, self._statistics

    def check(self, spec: Spec) -> None:
        self._observation(spec)

    def decide(self, games: Engine, rows: Array, noise: Array) -> Array:
        actions: Array = self._rate(games, rows, remember=True).argmax(axis=1)
        return actions

    def sample(self, games: Engine, rows: Array, noise: Array) -> Array:
        return draw(softmax(self._rate(games, rows, remember=True), axis=1), noise / MAX_KEY)

    def distribution(self, games: Engine, rows: Array, noise: Array) -> Array:
        if not self.explains:
            return super().distribution(games, rows, noise)
        return softmax(self._rate(games, rows, remember=False), axis=1)

    def memory_size(self, spec: Spec) -> int:
        """The earlier frames, and then the LSTM's hidden and cell states."""
        frames: int = self._policy.observation_space.shape[0] - spec.game.layout(self._observation(spec)).size
        lstm = getattr(self._policy, "lstm_actor", None)
        return frames + (2 * lstm.num_layers * lstm.hidden_size if lstm else 0)

    def _rate(self, games: Engine, rows: Array, remember: bool) -> Array:
        """Each action's logit or value, or -inf if it is illegal."""
        seats = games.movers(rows)
        observations, masks = games.observe(rows, seats, self._observation(games.spec))
        width, memory = self._policy.observation_space.shape[0], self.memory_in(games)[rows, seats]
        earlier_frames, lstm_state = np.split(memory, [width - observations.shape[1]], axis=1)
        scales_stack = self._normalizer is not None and self._normalizer.observation_space.shape == (width,)
        if self._normalizer is not None and not scales_stack:
            observations = self._normalizer.normalize_obs(observations)
        stack = np.concatenate([earlier_frames, observations], axis=1, dtype=np.float32)
        earlier_frames[:] = stack[:, observations.shape[1] :]
        with torch.no_grad():
            inputs = torch.from_numpy(self._normalizer.normalize_obs(stack) if scales_stack else stack)
            scores = np.where(masks, self._scores(inputs, torch.from_numpy(lstm_state)), -np.inf)
        if (is_nan := np.isnan(scores).any(axis=1)).any():
            raise BotError.of(games, int(rows[is_nan.argmax()]), self.name, "rated an action as NaN")
        if remember:
            self.memory_in(games)[rows, seats] = memory
        return np.where(masks, np.nan_to_num(scores).astype(np.float64), -np.inf)

    def _observation(self, spec: Spec) -> str:
        """The one whose size fits the model. Of two that do, the one of the model's type of number."""
        space, actions = self._policy.observation_space, getattr(self._policy.action_space, "n", None)
        layouts = {name: spec.game.layout(name) for name in OBSERVATIONS}
        is_flat = len(space.shape or ()) == 1
        fitting = [name for name, layout in layouts.items() if is_flat and space.shape[0] % layout.size == 0]
        if not fitting or actions != spec.game.rules.NUM_ACTIONS:
            sizes = " or ".join(f"{layout.size} ({name})" for name, layout in layouts.items())
            raise CardzooError(
                f"{self.name} cannot play {spec.game.env_id}: it has observations of shape {space.shape} and "
                f"{actions} actions, not rows of {sizes} and {spec.game.rules.NUM_ACTIONS} actions"
            )
        return max(fitting, key=lambda name: layouts[name].dtype == space.dtype)

    def _scores(self, inputs: torch.Tensor, lstm_state: torch.Tensor) -> Any:
        """`lstm_state` is moved on in place."""
        policy = self._policy
        if hasattr(policy, "q_net"):
            return policy.q_net(inputs)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(inputs).mean(dim=1)
        if hasattr(policy, "lstm_actor"):
            states = lstm_state.reshape(len(inputs), 2, policy.lstm_actor.num_layers, -1).permute(1, 2, 0, 3)
            policy_now, after = policy.get_distribution(
                inputs, tuple(states.contiguous()), torch.zeros(len(inputs))
            )
            states.copy_(torch.stack(after))
            return policy_now.distribution.logits
        if hasattr(policy, "get_distribution"):
            return policy.get_distribution(inputs).distribution.logits
        raise CardzooError(f"{self.name} has a {type(policy).__name__}, which gives no score for each action")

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
        seen, space = data.get("_last_obs"), data["observation_space"]
        # Stable-Baselines3 keeps an original observation only behind VecNormalize, which may scale just the
        # rewards. Scaled observations fall below the space's bounds.
        if seen is not None and (data.get("_last_original_obs") is None or (seen >= space.low).all()):
            return None, b""
        if file is None:
            if seen is None:
                return None, b""
            raise CardzooError(
                f"{self.name} was trained behind VecNormalize, and cannot play without its statistics: "
                f"save them as {model.with_name(STATISTICS)}"
            )
        try:
            normalizer = pickle.loads(contents := file.read_bytes())
            normalizer.normalize_obs(np.zeros(shape := normalizer.observation_space.shape, np.float32))
            if self._policy.observation_space.shape[0] % shape[0]:
                raise ValueError(f"it is for observations of shape {shape}")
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
