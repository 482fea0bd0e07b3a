"""A large batch reuses memory, but never any that its caller can still reach."""

import copy

import numpy as np
import pytest

import cardzoo

HOLDS = {
    "the array": lambda array: array,
    "a view of a view": lambda array: array[100:].T[::2],
    "a memoryview": lambda array: np.asarray(memoryview(array[-1])),
}


def stepper():
    batch, agent = cardzoo.make_batch("six", 5000, seed=0), cardzoo.make_agent("random", seed=0)

    def step():
        batch.step(agent.act_batch(batch))
        return batch.observations

    return batch, step


@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
def test_observations_that_are_held_are_never_written_again(hold):
    _, step = stepper()
    held = hold(step())
    before = held.copy()
    for _ in range(6):
        step()
    assert np.array_equal(held, before)


def test_reused_memory_shows_nothing_of_earlier_steps():
    batch, step = stepper()
    memories = []
    for _ in range(6):
        step()[:] = 7
        memories.append(batch.observations.base.base.obj)
    assert len(set(map(id, memories))) == 2
    assert np.array_equal(step(), copy.deepcopy(batch).simulator().observations)
