"""Random numbers. Every seed and stream is a 63-bit integer, scrambled as in SplitMix64."""

import operator
import secrets
from enum import IntEnum
from typing import Any, SupportsIndex

import numpy as np

from cardzoo.envs.jit.compiler import JIT_ENABLED, compiled
from cardzoo.support.errors import CardzooError

MAX_KEY = 2**63 - 1
_STEP = 0x1E3779B97F4A7C15
_FIRST_FACTOR, _SECOND_FACTOR = 0x3F58476D1CE4E5B9, 0x14D049BB133111EB

# Compiled, signed overflow is undefined; uncompiled, NumPy's integers warn when they wrap.
_unsigned: Any = np.uint64 if JIT_ENABLED else int
_signed: Any = np.int64 if JIT_ENABLED else int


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
def _wrapped(number: int, factor: int, offset: int) -> int:
    """`number * factor + offset`, cut to 63 bits."""
    result: int = _signed((_unsigned(number) * _unsigned(factor) + _unsigned(offset)) & _unsigned(MAX_KEY))
    return result


@compiled
def scramble(number: int) -> int:
    mixed = _wrapped(number ^ number >> 30, _FIRST_FACTOR, 0)
    mixed = _wrapped(mixed ^ mixed >> 27, _SECOND_FACTOR, 0)
    return mixed ^ mixed >> 31


@compiled
def advanced(stream: int) -> int:
    return _wrapped(1, _STEP, stream)


@compiled
def mix(key: int, number: int) -> int:
    """The key of stream `number` under `key`. Unlike a sum, no two pairs lead to related streams."""
    return scramble(_wrapped(number + 1, _STEP, scramble(key)))


def keys_under(keys: Any, numbers: Any) -> Any:
    """`mix` for whole arrays, which broadcast."""

    def scrambled(array: Any) -> Any:
        array = (array ^ array >> 30) * _FIRST_FACTOR & MAX_KEY
        array = (array ^ array >> 27) * _SECOND_FACTOR & MAX_KEY
        return array ^ array >> 31

    keys, numbers = (np.atleast_1d(each).astype(np.uint64) for each in (keys, numbers))
    return scrambled((numbers + 1) * _STEP + scrambled(keys) & MAX_KEY).astype(np.int64)


@compiled
def below(noise: int, count: int) -> int:
    """Turns a scrambled number into one from 0 to `count - 1`."""
    return (int(noise) >> 32) * int(count) >> 31
