"""Whether a user's bot runs as fast as ours, and what copying and resampling cost."""

import argparse
import statistics
import time

import numpy as np

import cardzoo
from cardzoo.agents.base import games_of
from cardzoo.agents.networks.expert import network_for
from cardzoo.envs.engine.threads import one_numpy_thread

GAMES, COPIES = 1024, 100_000


def seconds(*calls, rounds):
    """The median processor time of each call, taken in turn after one round that compiles."""

    def timed(call):
        start = time.process_time()
        call()
        return time.process_time() - start

    times = [[timed(call) for call in calls] for _ in range(1 + rounds)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def under_way(game, count):
    batch, bot = cardzoo.make_batch(game, count, seed=0), cardzoo.make_agent("heuristic")
    for _ in range(10):
        batch.step(bot.act_batch(batch))
    return batch


class Network(cardzoo.Policy):
    """An expert's layers, called by a user."""

    def __init__(self, weights):
        self.trunk, (self.context,), self.scorer = map(weights.layers, ("trunk", "context", "scorer"))

    def decide(self, turn):
        situation, legal = turn.observations, turn.action_masks.view(bool)
        for weight, bias in self.trunk:
            situation = np.maximum(situation @ weight.T + bias, 0)
        (weight, bias), counts = self.scorer[0], legal.sum(axis=1)
        scores = turn.action_features() @ weight.T
        scores += (situation @ self.context[0].T + self.context[1] + bias).repeat(counts, axis=0)
        for weight, bias in self.scorer[1:]:
            scores = np.maximum(scores, 0, out=scores) @ weight.T + bias
        by_action = np.full(legal.shape, -np.inf)
        by_action[legal] = scores[:, 0]
        return by_action.argmax(axis=1)


def policy_ratio(game, rounds):
    batch = under_way(game, GAMES)
    ours = network_for(games_of(batch).spec)
    theirs = cardzoo.make_agent(Network(ours.weights))
    agreement = (theirs.act_batch(batch) == ours.act_batch(batch)).mean()
    assert agreement > 0.8, "they differ in more than ties"
    slow, fast = seconds(lambda: theirs.act_batch(batch), lambda: ours.act_batch(batch), rounds=4 * rounds)
    return slow / fast


def resampling_seconds(game):
    sim = under_way(game, 1).simulator()
    return seconds(lambda: sim[np.zeros(COPIES, int)].resample(0, seed=0), rounds=3)[0]


def open_spiel_seconds(name):
    import pyspiel

    state, rng = pyspiel.load_game(name).new_initial_state(), np.random.default_rng(0)
    decisions = 0
    while state.is_chance_node() or decisions < 1:
        decisions += not state.is_chance_node()
        state.apply_action(rng.choice(state.legal_actions()))
    sampler, player = pyspiel.UniformProbabilitySampler(0.0, 1.0), state.current_player()
    share = 100
    calls = range(COPIES // share)
    return (
        share * seconds(lambda: [state.resample_from_infostate(player, sampler) for _ in calls], rounds=3)[0]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    print(f"| Game | `Policy` / built-in | {COPIES:,} resampled copies |")
    print("| --- | --- | --- |")
    with one_numpy_thread():
        for game in cardzoo.GAMES:
            ratios = f"{policy_ratio(game, rounds):.2f}"
            print(f"| {game} | {ratios} | {resampling_seconds(game):.2f} s |", flush=True)
    for name in ("leduc_poker", "hearts"):
        print(f"| OpenSpiel's {name} | | {open_spiel_seconds(name):.2f} s |")
