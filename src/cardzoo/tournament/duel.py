"""One agent against another and nothing more, for callers that ask often."""

from cardzoo.agents.base import Agent
from cardzoo.envs.core.chance import Purpose, key_from
from cardzoo.envs.core.spec import Spec
from cardzoo.stats.played import Played
from cardzoo.stats.scores import Score, score
from cardzoo.stats.seating import seat_pairs
from cardzoo.tournament.blocks import Block, play_block

# Nobody watches a duel's progress, and networks are quicker on large batches.
BLOCK_DEALS = 2000


def duel(
    spec: Spec, agent: Agent, opponent: Agent, deals: int, seed: int, purpose: Purpose = Purpose.EVALUATION
) -> Score:
    """The agent's score from each side in turn. Each `purpose` has its own deals of one seed."""
    agent.check(spec)
    opponent.check(spec)
    seating, env_seed = seat_pairs(spec, [(0, 1)]), key_from(seed, purpose)
    parts = (range(first, deals)[:BLOCK_DEALS] for first in range(0, deals, BLOCK_DEALS))
    blocks = (Block(spec, (agent, opponent), seating.lineups, env_seed, part) for part in parts)
    played = Played.joined(list(map(play_block, blocks)))
    return score(spec, played, seating.matchups[0])
