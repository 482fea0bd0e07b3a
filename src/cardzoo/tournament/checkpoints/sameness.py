"""Checks that a checkpoint's agents still play as they did. An identity misses data files and variables."""

from collections.abc import Sequence

import numpy as np

from cardzoo.agents.base import Agent
from cardzoo.agents.failure import BotError
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Pairing
from cardzoo.support.errors import CardzooError
from cardzoo.tournament.blocks import Block, play_block
from cardzoo.tournament.checkpoints.checkpoint import Checkpoint
from cardzoo.tournament.checkpoints.lines import StoredBlock
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.schedule import Finished, batches_matter

Reused = tuple[TournamentPlan, Pairing, Finished]

CANNOT_BE_CHECKED = "cannot be checked against its results in {}, since no stored deal can be played again"
PLAYS_OTHERWISE = (
    "plays a deal in {} otherwise now: what it reads has changed, or it does not repeat its play"
)


def check_agents(plans: Sequence[TournamentPlan], checkpoint: Checkpoint) -> None:
    """Each user's bot with stored results replays one deal."""
    reused: dict[int, list[Reused]] = {}
    for plan, by_pairing in zip(plans, checkpoint.finished, strict=True):
        for pairing, finished in zip(plan.pairings, by_pairing, strict=True):
            for place in pairing.agents if finished else ():
                reused.setdefault(place, []).append((plan, pairing, finished))
    plan = plans[0]
    for place, (name, agent) in enumerate(zip(plan.names, plan.agents, strict=True)):
        if agent.is_built_in:
            continue
        try:
            if agent.checkable and place in checkpoint.samples:
                repeats = _makes_the_same_moves(agent, plan.env_seed, *checkpoint.samples[place])
                doubt = "" if repeats else PLAYS_OTHERWISE
            else:
                doubt = _doubt_by_points(reused[place]) if place in reused else ""
        except BotError as error:
            error.save_position(plan.seed)
            raise
        if doubt:
            raise CardzooError(
                f"{name} {doubt.format(checkpoint.path)}. If it is the same agent, vouch for it with "
                "--resume (resume=True). If not, edit its code to have it played anew, or name another file"
            )


def _makes_the_same_moves(agent: Agent, env_seed: int, spec: Spec, block: StoredBlock, owner: int) -> bool:
    """In the block's first deal. The others' moves are read, so that none of them is asked."""
    games = Engine(spec, 1, env_seed, history=agent.history)
    # Backwards, which finds out a bot that draws from a generator that it seeded when it was loaded.
    with one_numpy_thread():
        for lineup, actions in reversed(list(zip(block.lineups, block.played.actions, strict=False))):
            games.start(games.rows, np.array([block.first_deal], np.int64))
            for action in actions.astype(np.int64)[:, None]:
                is_its_turn = lineup[games.tables["to_play"][0]] == owner
                if is_its_turn and agent.choose(games, games.rows, games.bots_noise(games.rows)) != action:
                    return False
                games.step(games.rows, action)
    return True


def _doubt_by_points(reused: list[Reused]) -> str:
    """Without stored actions, a pairing plays again: one with the fewest other users' bots."""
    usable = [each for each in reused if all(agent.checkable for agent in each[0].agents_of(each[1]))]
    if not usable:
        return CANNOT_BE_CHECKED
    plan, pairing, finished = max(
        usable, key=lambda each: sum(agent.is_built_in for agent in each[0].agents_of(each[1]))
    )
    agents, first = plan.agents_of(pairing), min(finished, key=lambda deal: len(finished[deal]))
    stored: Played = finished[first] if batches_matter(agents) else finished[first][:1]
    deals = range(first, first + len(stored))
    again = play_block(Block(plan.spec, agents, pairing.seating.lineups, plan.env_seed, deals))
    return "" if np.array_equal(again.totals, stored.totals) else PLAYS_OTHERWISE
