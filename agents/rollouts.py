"""The compiled part of `search`: plays moves out in sampled worlds, in any game."""

from collections.abc import Callable
from typing import Any

from cardzoo.agents.baselines import Chooser
from cardzoo.envs.core import flow
from cardzoo.envs.core.chance import mix
from cardzoo.envs.core.compiler import compiled, kernel
from cardzoo.envs.core.game import Rules
from cardzoo.envs.core.records import Array, copy_record, scratch
from cardzoo.envs.core.table import NOBODY, SCORE

# The streams under a world's key.
CARDS, MOVES = range(2)


@kernel
def play_out(rules: Rules, policy: Chooser) -> Callable[..., None]:
    def loop(states: Array, key: int, first_world: int, actions: Array, turns: int, margins: Array) -> None:
        """Fills `margins[world, i]` with the mover's margin after `actions[i]` and at most `turns` turns.

        The policy plays every seat from what that seat sees, so nobody profits from knowing the world.
        """
        seat = states[0].table.to_play
        world: Any = scratch(rules.State)
        state: Any = scratch(rules.State)
        for number in range(len(margins)):
            world_key = mix(key, first_world + number)
            copy_record(world, states[0])
            flow.resample(rules, world, seat, mix(world_key, CARDS))
            world.table.match, world.table.reward = False, SCORE
            for index in range(len(actions)):
                copy_record(state, world)
                table, action, noise, turns_left = state.table, actions[index], mix(world_key, MOVES), turns
                while True:
                    mover = table.to_play
                    flow.play(rules, state, action)
                    turns_left -= table.to_play != mover
                    if table.to_play == NOBODY or turns_left == 0:
                        break
                    action = table.legal[0]
                    if table.num_legal > 1:
                        action = policy(state, mix(noise, table.actions))
                margins[number, index] = margin_so_far(rules, state, seat)

    return loop


@compiled
def margin_so_far(rules: Rules, state: Any, seat: int) -> float:
    """The deal's margin if it is over, and otherwise the running margin."""
    table = state.table
    gains = scratch(flow.BySeat).gains
    if table.to_play == NOBODY:
        for other in range(table.players):
            gains[other] = rules.GAIN * table.points[other]
    else:
        flow.add_running_gains(rules, state, gains, 1.0)
    return flow.margin(table, gains, seat)
