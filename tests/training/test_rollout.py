"""`cardzoo.Rollout`, against the same bookkeeping done one decision at a time."""

import numpy as np
import pytest
from support import every_game

import cardzoo


def outcomes(steps):
    """By each decision's number: its reward, and the seat's next decision or None."""
    found, waiting = {}, {}
    for seats, rewards, done, numbers in steps:
        for game, seat in enumerate(seats):
            if (game, seat) in waiting:
                number, earned = waiting[game, seat]
                found[number] = earned, numbers[game]
            waiting[game, seat] = numbers[game], 0.0
            for each, reward in enumerate(rewards[game]):
                if (game, each) in waiting:
                    number, earned = waiting.pop((game, each))
                    if done[game]:
                        found[number] = earned + reward, None
                    else:
                        waiting[game, each] = number, earned + reward
    return found


@every_game
def test_each_decision_is_taken_once_with_all_that_its_seat_earned(game):
    batch, agent = cardzoo.make_batch(game, 5, seed=0, reward="dense"), cardzoo.make_agent("heuristic", 0)
    rollout, steps, takes = cardzoo.Rollout(), [], []
    for step in range(400):
        seats, numbers = batch.seats, 1 + 5 * step + np.arange(5)
        rewards, done = batch.step(agent.act_batch(batch))
        rollout.add(seats, rewards, done, numbers=numbers, values=np.sin(numbers))
        steps.append((seats, rewards, done, numbers))
        if step % 57 in (0, 1):
            takes.append(rollout.take())
    right = outcomes(steps)
    assert sorted(number for data in takes for number in data["numbers"]) == sorted(right)
    assert any(data.done.any() for data in takes)
    for data in takes:
        numbers, advantages = data["numbers"].tolist(), {}
        assert data.rewards == pytest.approx([right[number][0] for number in numbers], abs=1e-5)
        assert data.next("numbers").tolist() == [right[number][1] or 0 for number in numbers]
        assert data.done.tolist() == [right[number][1] is None for number in numbers]
        for number in reversed(numbers):
            reward, following = right[number]
            error = reward + 0.9 * np.sin(following or 0) - np.sin(number)
            advantages[number] = error + 0.9 * 0.7 * advantages.get(following, 0)
        assert data.advantages("values", 0.9, 0.7) == pytest.approx([*map(advantages.get, numbers)], abs=1e-4)


def test_a_move_that_is_left_out_still_pays_the_decisions_before_it():
    rollout = cardzoo.Rollout()
    steps = [(0, 1, 0), (-1, 9, 0), (0, 2, 1), (1, -3, 4), (-1, 9, 8), (0, 7, 9)]
    for number, (seat, value, reward) in enumerate(steps):
        rollout.add([seat], [[reward, -reward]], [number == 4], values=[value])
    assert rollout.ready == 3
    assert rollout.take().advantages("values", 1, 0.5).tolist() == [2 - 1 + 0.5 * 11, 1 + 4 + 8 - 2, -12 + 3]
    rollout.add([-1], [[1, -1]], [True], values=[0])
    assert rollout.take().rewards.tolist() == [10]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": np.zeros(3)}, r"the shape \(games, players\)"),
        ({"values": np.zeros(4)}, "values must have a row for each of 3 games"),
        ({"seats": [0, 1, 2]}, "the seat that moved"),
        ({"more": np.zeros(3)}, "the same arrays: values"),
    ],
)
def test_a_step_that_does_not_fit_is_refused(changes, message):
    rollout = cardzoo.Rollout()
    step = {"seats": [0, 1, 0], "rewards": np.zeros((3, 2)), "done": [0, 0, 1], "values": np.zeros(3)}
    rollout.add(**step)
    with pytest.raises(cardzoo.CardzooError, match=message):
        rollout.add(**step | changes)
    assert len(rollout.take()) == 1
