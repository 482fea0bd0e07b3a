"""Random numbers. Every seed and stream is a 63-bit integer, scrambled as in SplitMix64."""

import operator
import secrets
from enum import IntEnum
from typing import SupportsIndex

import numpy as np

from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.core.errors import CardzooError

MAX_KEY = 2**63 - 1
_STEP = 0x1E3779B97F4A7C15


class Purpose(IntEnum):
    """The separate streams that one seed of a user's gives."""

    DEALS = 0
    AGENT = 1
    RESAMPLE = 2
    TRAINING = 3
    SELECTION = 4
    EVALUATION = 5


def key_from(seed: SupportsIndex | None, purpose: Purpose) -> int:
    """A well-mixed key from a user's seed, or from the system's entropy without one."""
    if seed is None:
        return secrets.randbits(63)
    if not hasattr(seed, "__index__") or operator.index(seed) < 0:
        raise CardzooError(f"a seed must be a whole number from 0, not {seed!r}")
    sequence = np.random.SeedSequence(operator.index(seed), spawn_key=(int(purpose),))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


@compiled
def scramble(number: int) -> int:
    # Masking each product makes Python's unbounded integers agree with the machine's.
    mixed = int(number)
    mixed = ((mixed ^ mixed >> 30) * 0x3F58476D1CE4E5B9) & MAX_KEY
    mixed = ((mixed ^ mixed >> 27) * 0x14D049BB133111EB) & MAX_KEY
    return mixed ^ mixed >> 31


@compiled
def advanced(stream: int) -> int:
    return (int(stream) + _STEP) & MAX_KEY


@compiled
def mix(key: int, number: int) -> int:
    """The key of stream `number` under `key`. Unlike a sum, no two pairs lead to related streams."""
    return scramble((scramble(key) + (int(number) + 1) * _STEP) & MAX_KEY)


@compiled
def below(noise: int, count: int) -> int:
    """Turns a scrambled number into one from 0 to `count - 1`."""
    return (int(noise) >> 32) * int(count) >> 31
