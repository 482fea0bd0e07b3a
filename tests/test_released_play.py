"""A versioned env or bot never changes what it shows and plays, under any rule set or in a match."""

import functools
import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
from support import RULE_SETS, is_over, over, started

import cardzoo

pytestmark = pytest.mark.filterwarnings("ignore:.*was not trained with")

GOLDEN = Path(__file__).parent / "golden" / "released.json"
QUICK = ["heuristic-v0", "expert-v0", "greedy-v0", "random-v0"]
STEPS = 500
SHORT_MATCH = {"six": {"target": 40}, "krambambuli": {"target": 90}}
CASES = [
    (game, options | match)
    for game, options in RULE_SETS
    if game in cardzoo.GAMES
    for match in ({}, {"match": True} | ({} if "variant" in options else SHORT_MATCH.get(game, {})))
]


class Trace:
    """Exact digests of moves. Floats get a randomly weighted sum, as their last bit depends on the BLAS."""

    def __init__(self):
        self.sums, self.digests, self.used = {}, {}, {}
        self.rng = np.random.RandomState(0)  # unlike a Generator's, its stream is frozen

    def add_floats(self, name, array):
        rows = np.atleast_2d(array).astype(float)
        self.sums[name] = self.sums.get(name, 0) + float((rows * self.rng.uniform(-1, 1, rows.shape)).sum())
        self.used[name] = self.used.get(name, False) | rows.any(axis=0)

    def add_exact(self, name, values):
        self.digests.setdefault(name, hashlib.sha256()).update(json.dumps(values, sort_keys=True).encode())


def trace_batch(trace, game, options):
    rewards = ("score", "dense", "win")
    batches = [cardzoo.make_batch(game, 6, seed=3, reward=reward, **options) for reward in rewards]
    batch, bots = batches[0], {name: cardzoo.make_agent(name, seed=1) for name in QUICK}
    for _ in range(STEPS):
        trace.add_floats("observations", batch.observations)
        trace.add_floats("action_features", batch.action_features())
        trace.add_floats("state", batch.state())
        trace.add_exact("masks", batch.action_masks.tolist())
        moves = {name: bots[name].act_batch(batch) for name in QUICK}
        for name, actions in moves.items():
            trace.add_exact(name, actions.tolist())
        actions = np.choose(np.arange(6) % len(QUICK), [moves[name] for name in QUICK])
        for reward, each in zip(rewards, batches, strict=True):
            trace.add_floats(f"{reward} rewards", each.step(actions)[0])


def trace_waiting_seats(trace, game, options):
    env, bot = started(game, 5, **options), cardzoo.make_agent("heuristic-v0", seed=0)
    for step in range(STEPS):
        trace.add_floats("every seat", [env.observe(agent)["observation"] for agent in env.possible_agents])
        if step % 25 == 0 or is_over(env):
            for position in (env.position(), env.resample("player_1", seed=step).position()):
                trace.add_exact("positions", {key: position[key] for key in position if key != "history"})
        if is_over(env):
            return
        env.step(bot.act(env))


@functools.cache
def traced(game, options):
    trace = Trace()
    trace_batch(trace, game, json.loads(options))
    trace_waiting_seats(trace, game, json.loads(options))
    return trace


@over(CASES)
@pytest.mark.slow
def test_golden_play_is_as_released(game, options):
    trace, key = traced(game, json.dumps(options)), f"{game} {json.dumps(options)}"
    found = {name: round(total, 4) for name, total in trace.sums.items()}
    found |= {name: digest.hexdigest()[:12] for name, digest in trace.digests.items()}
    golden = json.loads(GOLDEN.read_text())
    if os.environ.get("UPDATE_GOLDEN") and key not in golden:
        golden[key] = found
        lines = (f"{json.dumps(case)}: {json.dumps(figures)}" for case, figures in golden.items())
        GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert found == pytest.approx(golden[key], abs=2e-3)


@pytest.mark.parametrize("game", cardzoo.GAMES)
@pytest.mark.slow
def test_the_goldens_set_every_field(game):
    """So that no block of an array can break unnoticed."""
    env = cardzoo.make_env(game)
    traces = [traced(game, json.dumps(options)) for name, options in CASES if name == game]
    for name, layout in (("state", env.state_layout), ("action_features", env.action_feature_layout)):
        used = np.any([trace.used[name] for trace in traces], axis=0)
        assert [field.name for field in layout.fields if not used[field.start : field.stop].any()] == []
