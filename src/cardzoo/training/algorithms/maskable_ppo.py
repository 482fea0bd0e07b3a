"""sb3-contrib's MaskablePPO, in one seat against bots."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import FlattenExtractor

from cardzoo.agents.base import Agent
from cardzoo.agents.networks.network import NetworkAgent
from cardzoo.agents.networks.weights import SCALE, Header, Weights, input_scale
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.sb3 import OneSeatVecEnv
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms import learner
from cardzoo.training.algorithms.optimizer import optimizer_arrays, restore_optimizer
from cardzoo.training.settings import PpoSettings


class Scaled(FlattenExtractor):
    scale: torch.Tensor

    def __init__(self, observation_space: Any, scale: Array) -> None:
        super().__init__(observation_space)
        self.register_buffer(SCALE, torch.tensor(scale))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return observations * self.scale


class EvenMinibatches(MaskableRolloutBuffer):
    """The library's own buffer ends with whatever is left over, which may be a single sample."""

    def __init__(self, *arguments: Any, minibatches: int, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.minibatches = minibatches

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        (shuffled,) = super().get()
        for parts in zip(*(each.tensor_split(self.minibatches) for each in shuffled), strict=True):
            yield MaskableRolloutBufferSamples(*parts)


class MaskablePpo:
    def __init__(self, spec: Spec, settings: PpoSettings, opponent: Agent) -> None:
        self.spec, self.settings, self.opponent = spec, settings, opponent
        key = key_from(settings.seed, Purpose.TRAINING)
        self.engine = OneSeat(spec, settings.num_envs, key, 1, "raise", opponent, None)
        self.env = OneSeatVecEnv(self.engine)
        self.rollout_size = settings.num_envs * settings.rollout_steps
        # Stable-Baselines3 draws from the global generators. Its own `seed` would reseed the deals too.
        np.random.seed(key % 2**32)
        network: dict[str, Any] = {"net_arch": list(settings.trunk), "activation_fn": torch.nn.ReLU}
        if (scale := input_scale(spec)) is not None:
            network |= {"features_extractor_class": Scaled, "features_extractor_kwargs": {"scale": scale}}
        self.model = MaskablePPO(
            "MlpPolicy",
            self.env,
            n_steps=settings.rollout_steps,
            rollout_buffer_class=EvenMinibatches,
            rollout_buffer_kwargs={"minibatches": settings.minibatches},
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
            policy_kwargs=network,
            device=settings.device,
        )
        self.model.set_logger(Logger(None, []))

    def learn(self, progress: float) -> learner.Update:
        model = self.model
        model.lr_schedule = lambda _: self.settings.learning_rate_at(progress)
        model.ent_coef = self.settings.entropy_at(progress)
        try:
            model.learn(self.rollout_size, reset_num_timesteps=False, log_interval=10**18)
        except ValueError as error:
            # Torch's check of the logits meets a diverged network before any loss is reported.
            if "to satisfy the constraint" not in str(error):
                raise
            raise learner.DivergedError("the network's logits are not finite") from None
        self._check_outputs()
        logged = model.logger.name_to_value
        names = "policy_gradient_loss value_loss entropy_loss approx_kl clip_fraction explained_variance"
        update = learner.Update(
            self.rollout_size, *(float(logged[f"train/{name}"]) for name in names.split())
        )
        explained = float(np.nan_to_num(update.explained_variance))  # NaN where all returns are equal
        return update._replace(entropy=-update.entropy, explained_variance=explained)

    def weights(self) -> Weights:
        return Weights(Header.of(self.spec), learner.to_arrays(self._parameters()))

    def set_weights(self, weights: Weights) -> None:
        learner.load_arrays(self._parameters(), weights.tensors)

    def agent(self, weights: Weights) -> Agent:
        return NetworkAgent("learner", weights)

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        numpy_state: Any = np.random.get_state()
        arrays = optimizer_arrays(self.model.policy.optimizer) | {"numpy_rng": numpy_state[1]}
        arrays |= learner.memory_arrays(self.engine.games, opponent=self.opponent)
        games = self.engine.games.saved() if self.model.num_timesteps else None
        return arrays, {"numpy_rng_place": numpy_state[2], "games": games}

    def restore(self, arrays: dict[str, Array], data: dict[str, Any]) -> None:
        restore_optimizer(self.model.policy.optimizer, arrays)
        np.random.set_state(("MT19937", arrays["numpy_rng"], data["numpy_rng_place"], 0, 0.0))
        if data["games"] is not None:
            # With a last observation, Stable-Baselines3 goes on where it was instead of resetting the env.
            self.model._last_obs = self.env._restore(data["games"])
            learner.restore_memory(self.engine.games, arrays, opponent=self.opponent)
            self.model._last_episode_starts = np.zeros(self.settings.num_envs, np.bool_)
            self.model.num_timesteps = self.rollout_size

    def _check_outputs(self) -> None:
        policy: Any = self.model.policy
        observations: Any = self.model._last_obs
        with torch.no_grad():
            features = policy.extract_features(
                policy.obs_to_tensor(observations[: learner.CHECKED_DECISIONS])[0]
            )
            actor, critic = policy.mlp_extractor(features)
            learner.check_outputs(policy.action_net(actor).T, policy.value_net(critic))

    def _parameters(self) -> dict[str, torch.Tensor]:
        """The policy's parameters under the names of our weights file."""
        policy: Any = self.model.policy
        parts = {
            "trunk": list(policy.mlp_extractor.policy_net[::2]),
            "actions": [policy.action_net],
            "critic": [*policy.mlp_extractor.value_net[::2], policy.value_net],
        }
        return dict(policy.features_extractor.named_buffers()) | {
            f"{part}.{number}.{name}": parameter
            for part, layers in parts.items()
            for number, layer in enumerate(layers)
            for name, parameter in layer.named_parameters()
        }
