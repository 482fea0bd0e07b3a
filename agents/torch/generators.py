"""The global random generators, which torch's layers and Stable-Baselines3 draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from cardzoo.envs.jit.structs import Array


def torch_generators(device: str) -> dict[str, Array]:
    """The states of the CPU's generator and of the device's."""
    states = {"torch_rng": torch.get_rng_state()}
    if (kind := torch.device(device).type) != "cpu":
        states[f"{kind}_rng"] = torch.get_device_module(kind).get_rng_state(device)
    return {name: state.numpy() for name, state in states.items()}


def set_torch_generators(device: str, states: dict[str, Array]) -> None:
    """A generator without a state stays as it is: a run may have been saved on another device."""
    if "torch_rng" in states:
        torch.set_rng_state(torch.tensor(states["torch_rng"]))
    if (name := f"{torch.device(device).type}_rng") in states:
        torch.get_device_module(torch.device(device).type).set_rng_state(torch.tensor(states[name]), device)


def seed_torch_generators(device: str, seed: int) -> None:
    """Unlike `torch.manual_seed`, this leaves the other devices' generators alone."""
    torch.default_generator.manual_seed(seed)
    if (kind := torch.device(device).type) != "cpu":
        seeded = torch.Generator(device).manual_seed(seed)
        torch.get_device_module(kind).set_rng_state(seeded.get_state(), device)


@contextmanager
def global_generators_kept(device: str = "cpu") -> Iterator[None]:
    """Puts the generators back, so that the caller's own random numbers are the same as without us."""
    python_state, numpy_state, torch_states = (
        random.getstate(),
        np.random.get_state(),
        torch_generators(device),
    )
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        set_torch_generators(device, torch_states)
