"""Checks that a checkpoint's agents still play as they did. An identity misses data files and variables."""

from dataclasses import replace
from functools import partial

import numpy as np

from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.support.errors import CardzooError
from cardzoo.support.guards import Guards
from cardzoo.support.streams import prints_to_stderr
from cardzoo.tournament.blocks import Block, guarded, play_block
from cardzoo.tournament.checkpoints.checkpoint import Checkpoint
from cardzoo.tournament.schedule import batches_matter

CANNOT_BE_CHECKED = "cannot be checked against its results in {}, since no stored deal can be played again"
PLAYS_OTHERWISE = (
    "plays a deal in {} otherwise now: what it reads has changed, or it does not repeat its play"
)


def check_agent(place: int, checkpoint: Checkpoint, guards: Guards) -> None:
    """A user's bot with stored results replays one deal."""
    plan = checkpoint.plans[0]
    if (agent := plan.agents[place]).is_built_in:
        return
    if agent.checkable and place in checkpoint.samples:
        spec, sample, owner = checkpoint.samples[place]
        block = Block(
            spec, (agent,), tuple(sample.lineups), plan.env_seed, range(1), (place,), plan.guard_timeout
        )
        repeats = guarded(guards, partial(_makes_the_same_moves, owner), replace(block, stored=sample.played))
        doubt = "" if repeats else PLAYS_OTHERWISE
    else:
        doubt = _doubt_by_points(place, checkpoint, guards)
    if doubt:
        raise CardzooError(
            f"{plan.names[place]} {doubt.format(checkpoint.path)}. If it is the same agent, vouch for it "
            "with --resume (resume=True). If not, edit its code to have it played anew, or name another file"
        )


def _makes_the_same_moves(owner: int, block: Block) -> bool:
    """In the block's one deal. The others' moves are read, so that none of them is asked."""
    assert block.stored is not None
    games = Engine(block.spec, 1, block.env_seed, history=block.agents[0].history)
    # Backwards, which finds out a bot that draws from a generator that it seeded when it was loaded.
    with prints_to_stderr(), one_numpy_thread():
        for lineup, actions in reversed(list(zip(block.lineups, block.stored.actions, strict=True))):
            games.start(games.rows, np.array(block.episodes, np.int64))
            [agent] = block.watched(block.agents, games)
            for action in actions.astype(np.int64)[:, None]:
                is_its_turn = lineup[games.tables["to_play"][0]] == owner
                if is_its_turn and agent.choose(games, games.rows, games.bots_noise(games.rows)) != action:
                    return False
                games.step(games.rows, action)
    return True


def _doubt_by_points(place: int, checkpoint: Checkpoint, guards: Guards) -> str:
    """Without stored actions, a pairing plays again: one with the fewest other users' bots."""
    reused = [
        (plan, pairing, blocks)
        for plan, by_pairing in zip(checkpoint.plans, checkpoint.kept, strict=True)
        for pairing, kept in zip(plan.pairings, by_pairing, strict=True)
        if place in pairing.agents and (blocks := kept.finished or kept.unjudged)
    ]
    usable = [each for each in reused if all(agent.checkable for agent in each[0].agents_of(each[1]))]
    if not usable:
        return CANNOT_BE_CHECKED if reused else ""
    plan, pairing, blocks = max(
        usable, key=lambda each: sum(agent.is_built_in for agent in each[0].agents_of(each[1]))
    )
    first = min(blocks, key=lambda deal: len(blocks[deal]))
    stored = blocks[first] if batches_matter(plan.agents_of(pairing)) else blocks[first][:1]
    again = guarded(guards, play_block, plan.block(pairing, range(first, first + len(stored))))
    return "" if np.array_equal(again.totals, stored.totals) else PLAYS_OTHERWISE
