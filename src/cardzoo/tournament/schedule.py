"""Cuts the deals that a tournament lacks into blocks."""

import bisect
import heapq
import math
from collections.abc import Iterator, Mapping, Sequence

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.text import TextAgent
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Pairing
from cardzoo.tournament.blocks import Block
from cardzoo.tournament.plan import TournamentPlan

Finished = dict[int, Played]  # a pairing's blocks, by their first deal

SECONDS_A_BLOCK = 2.0
SECONDS_OF_A_DEAR_DEAL = 0.1
# A short tournament is cut into at least so many blocks, so that workers share it and a stop loses little.
QUICK_BLOCKS, SLOW_BLOCKS = 8, 128
# Where moves depend on the batch, blocks end here whatever `deals` is. They start small, so that a slow agent
# saves early, and end at round numbers, so that few tournaments play beyond their last deal. Changing them
# changes such agents' figures.
ENDS = (
    *(0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 30, 40, 50, 60, 80, 100),
    *(120, 160, 200, 250, 300, 400, 500, 600, 800, 1000, 1200, 1500, 2000),
)


def is_quick(agents: Sequence[Agent]) -> bool:
    """Whether they are ours, take microseconds a move, and play a deal alike in any block."""
    return not _texts(agents) and all(
        agent.is_built_in and agent.independent and agent.block_deals >= Agent.block_deals for agent in agents
    )


def batches_matter(agents: Sequence[Agent]) -> bool:
    """Whether a move may depend on the games that are asked with it, by random numbers or by rounding."""
    return not _texts(agents) and not all(agent.independent for agent in agents)


def fixed_end(agents: Sequence[Agent], deal: int) -> int:
    """The end of that deal's block, where `batches_matter`."""
    place, most = bisect.bisect(ENDS, deal), min(agent.block_deals for agent in agents)
    first = ENDS[place - 1]
    end = deal + most - (deal - first) % most
    return min(end, ENDS[place]) if place < len(ENDS) else end


class Schedule:
    """The blocks to play, earliest deals first, so that all pairings advance together.

    A block is sized only when it is asked for, by the time that those before it took.
    """

    def __init__(self, plan: TournamentPlan, finished: Sequence[Finished], alone: bool, kept: bool) -> None:
        """`alone`: this process plays them all. `kept`: they go into a checkpoint."""
        self._plan, self._alone, self._kept = plan, alone, kept
        self._gaps = [_gaps(blocks) for blocks in finished]
        self._seconds_a_deal: dict[int, float] = {}  # by agent

    def __iter__(self) -> Iterator[Block]:
        plan = self._plan
        waiting = [(start, number, end) for number, gaps in enumerate(self._gaps) for start, end in gaps]
        heapq.heapify(waiting)
        while waiting and waiting[0][0] < plan.deals:
            start, number, end = heapq.heappop(waiting)
            pairing = plan.pairings[number]
            agents, stop = plan.agents_of(pairing), int(min(self._end_of_block(pairing, start), end))
            if stop < end:
                heapq.heappush(waiting, (stop, number, end))
            keep_actions, deals = plan.record or self._keeps_actions(pairing, start), range(start, stop)
            yield Block(
                plan.spec, agents, pairing.seating.lineups, plan.env_seed, deals, keep_actions, number
            )

    def note(self, block: Block, played: Played) -> None:
        agents = self._plan.pairings[block.pairing].agents
        self._seconds_a_deal.update(zip(agents, (played.seconds / len(played)).tolist(), strict=True))

    def _seconds(self, pairing: Pairing) -> float:
        """For a deal. Until they are timed, agents count as slow."""
        return sum(self._seconds_a_deal.get(agent, math.inf) for agent in pairing.agents)

    def _keeps_actions(self, pairing: Pairing, start: int) -> bool:
        """A checkpoint checks a bot by its first deal, and keeps the moves that are dear to have again."""
        if not self._kept or is_quick(agents := self._plan.agents_of(pairing)):
            return False
        return start == 0 or bool(_texts(agents)) or self._seconds(pairing) > SECONDS_OF_A_DEAR_DEAL

    def _end_of_block(self, pairing: Pairing, start: int) -> int:
        plan = self._plan
        if batches_matter(agents := plan.agents_of(pairing)):
            return fixed_end(agents, start)  # also past the last deal, so that more can be added
        size, in_all = min(agent.block_deals for agent in agents), plan.deals * len(plan.pairings)
        if (texts := _texts(agents)) and (start or all(agent.independent for agent in agents)):
            # Just enough deals to keep the calls going.
            size = math.ceil(max(agent.games_at_once for agent in texts) / len(pairing.seating.lineups))
        elif is_quick(agents):
            size = size if self._alone else min(size, in_all // QUICK_BLOCKS)
        elif start == 0:
            size = 1
        else:
            size = int(min(size, in_all // SLOW_BLOCKS, SECONDS_A_BLOCK / max(self._seconds(pairing), 1e-9)))
        return min(start + max(size, 1), plan.deals)


def _gaps(finished: Mapping[int, Played]) -> list[tuple[int, float]]:
    """The stretches of deals that are missing. The last one has no end."""
    firsts = sorted(finished)
    starts = [0, *(first + len(finished[first]) for first in firsts)]
    return [(start, end) for start, end in zip(starts, [*firsts, math.inf], strict=True) if start < end]


def _texts(agents: Sequence[Agent]) -> list[TextAgent]:
    return [agent for agent in agents if isinstance(agent, TextAgent)]
