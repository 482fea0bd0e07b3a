"""Cuts the deals that a tournament lacks into blocks, and says when a pairing has had enough."""

import bisect
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cardzoo.agents.base import Agent
from cardzoo.agents.custom.text import TextAgent
from cardzoo.stats.played import Played
from cardzoo.stats.scores import is_decided
from cardzoo.stats.seating import Pairing
from cardzoo.tournament.blocks import Block
from cardzoo.tournament.plan import TournamentPlan

Finished = dict[int, Played]  # a pairing's blocks, by their first deal
Gap = tuple[int, int, float]  # its first deal, its pairing's number, and its end

SECONDS_A_BLOCK = 2.0
# A short tournament is cut into at least so many blocks, so that workers share it and a stop loses little.
QUICK_BLOCKS, SLOW_BLOCKS = 8, 128
# Where moves depend on the batch, blocks end here whatever `deals` is. They start small, so that a slow agent
# saves early, and end at round numbers, so that few tournaments play beyond their last deal. Changing them
# changes such agents' figures.
ENDS = (
    *(0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 30, 40, 50, 60, 80, 100),
    *(120, 160, 200, 250, 300, 400, 500, 600, 800, 1000, 1200, 1500, 2000),
)
FIRST_LOOK = 10
# An executor of unknown size gets so many blocks at first, which show how slow the agents are.
TIMED_BLOCKS = 256


def is_quick(agents: Sequence[Agent]) -> bool:
    """Whether they are ours, take microseconds a move, and play a deal alike in any block."""
    return all(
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


def next_look(deals: int) -> int:
    """Fixed, so that where a pair stops depends on neither the blocks nor the workers."""
    if deals < ENDS[-1]:
        return max(ENDS[bisect.bisect(ENDS, deals)], FIRST_LOOK)
    return deals + deals // ENDS[-1] * 500


class Course:
    """How far one pairing has come.

    Attributes:
        finished: Its blocks.
        unjudged: Stored blocks that lack only the judge's verdict.
        deals: Those before the first gap. The ones after it would favour the deals that are over quickly.
        goal: The deals that it needs, at least until the next look at its interval.
        is_over: It has all its deals, is decided, or has lost an agent.
    """

    def __init__(self, plan: TournamentPlan, pairing: Pairing) -> None:
        self._plan, self.pairing = plan, pairing
        self.finished: Finished = {}
        self.unjudged: Finished = {}
        self.deals, self.is_over, self._counted = 0, False, 0
        self.goal = min(next_look(0), plan.deals) if plan.until_decided else plan.deals

    @property
    def progress(self) -> int:
        """Out of the planned deals."""
        return self._plan.deals if self.is_over else self._counted

    def add(self, first_deal: int, played: Played) -> None:
        plan = self._plan
        self.finished[first_deal] = played if plan.record else played.without_moves()
        self._counted += len(range(first_deal, plan.deals)[: len(played)])
        while self.deals in self.finished:
            self.deals += len(self.finished[self.deals])
        while not self.is_over and self.deals >= self.goal:
            if self.goal == plan.deals or is_decided(plan.spec, self.first(self.goal), self.pairing.seating):
                self.is_over = True
            else:
                self.goal = min(next_look(self.goal), plan.deals)

    def first(self, deals: int) -> Played:
        parts = [self.finished[start] for start in sorted(self.finished) if start < deals]
        return (parts[0] if len(parts) == 1 else Played.joined(parts))[:deals]

    def is_repeatable(self, deals: int) -> bool:
        """Whether a new tournament would cut those deals alike. A checkpoint of format 1 has other blocks."""
        agents = self._plan.agents_of(self.pairing)
        return not batches_matter(agents) or all(
            start + len(played) == fixed_end(agents, start)
            for start, played in self.finished.items()
            if start < deals
        )

    def gaps(self) -> list[tuple[int, float]]:
        """The stretches of deals that are missing. The last one has no end."""
        firsts = sorted(self.finished)
        starts = [0, *(first + len(self.finished[first]) for first in firsts)]
        return [(start, end) for start, end in zip(starts, [*firsts, math.inf], strict=True) if start < end]


class Schedule:
    """The blocks to play, earliest deals first, so that all pairings advance together.

    A block is sized only when it is asked for, by the time that those before it took.
    """

    def __init__(
        self, plan: TournamentPlan, courses: Sequence[Course], ahead: int | None, kept: bool
    ) -> None:
        """`ahead`: the most blocks under way, if the workers' number is known. `kept`: for a checkpoint."""
        self._plan, self._courses, self._ahead, self._kept = plan, courses, ahead, kept
        self._waiting = [(start, at, end) for at, each in enumerate(courses) for start, end in each.gaps()]
        heapq.heapify(self._waiting)
        self._after_a_look: dict[int, list[Gap]] = defaultdict(list)  # by pairing
        self._seconds_a_deal: dict[int, float] = {}  # by agent
        self._under_way = self._ended = 0

    def __iter__(self) -> Iterator[Block | None]:
        """None, where the next block must wait for one that is under way."""
        while self._waiting or self._under_way:
            if not self._waiting or self._under_way >= (self._ahead or TIMED_BLOCKS + self._ended):
                yield None
                continue
            start, number, end = gap = heapq.heappop(self._waiting)
            if self._courses[number].is_over:
                continue
            if start >= self._courses[number].goal:
                self._after_a_look[number].append(gap)
                continue
            block = self._block(number, start, end)
            if block.episodes.stop < end:
                heapq.heappush(self._waiting, (block.episodes.stop, number, end))
            self._under_way += 1
            yield block

    def note(self, block: Block, played: Played | None) -> None:
        """The block has ended, and its course knows of that."""
        self._under_way, self._ended = self._under_way - 1, self._ended + 1
        for gap in self._after_a_look.pop(block.pairing, ()):
            heapq.heappush(self._waiting, gap)
        if played is not None:
            seconds = (played.seconds + played.seconds_judging / len(block.agents)) / len(played)
            self._seconds_a_deal.update(zip(block.places, seconds.tolist(), strict=True))

    def _block(self, number: int, start: int, end: float) -> Block:
        plan, course = self._plan, self._courses[number]
        stop, stored = int(min(self._end_of_block(course, start), end)), None
        for first, played in course.unjudged.items():
            if first <= start < first + len(played):
                stop = min(stop, first + len(played))
                stored = played[start - first : stop - first]
            elif start < first:
                stop = min(stop, first)
        # A checkpoint keeps the moves that are dear to have again, to check a bot by and for a later judge.
        keep_actions = plan.record or (self._kept and not self._is_quick(course.pairing))
        block = plan.block(course.pairing, range(start, stop))
        return replace(block, pairing=number, keep_actions=keep_actions, judge=plan.judge, stored=stored)

    def _is_quick(self, pairing: Pairing) -> bool:
        return self._plan.judge is None and is_quick(self._plan.agents_of(pairing))

    def _end_of_block(self, course: Course, start: int) -> int:
        plan, pairing = self._plan, course.pairing
        if batches_matter(agents := plan.agents_of(pairing)):
            return fixed_end(agents, start)  # also past the last deal, so that more can be added
        size, in_all = min(agent.block_deals for agent in agents), plan.deals * len(plan.pairings)
        if (texts := _texts(agents)) and (start or all(agent.independent for agent in agents)):
            # Just enough deals to keep the calls going.
            size = math.ceil(max(agent.games_at_once for agent in texts) / len(pairing.seating.lineups))
        elif self._is_quick(pairing):
            size = size if self._ahead == 1 else min(size, in_all // QUICK_BLOCKS)
        elif start == 0:
            size = 1
        else:  # until they are timed, agents count as slow
            seconds = sum(self._seconds_a_deal.get(agent, math.inf) for agent in pairing.agents)
            size = int(min(size, in_all // SLOW_BLOCKS, SECONDS_A_BLOCK / max(seconds, 1e-9)))
        return min(start + max(size, 1), course.goal)


def _texts(agents: Sequence[Agent]) -> list[TextAgent]:
    return [agent for agent in agents if isinstance(agent, TextAgent)]
