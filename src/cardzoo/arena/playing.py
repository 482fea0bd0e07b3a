"""Plays tournaments block by block, and keeps what is finished."""

import bisect
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing

from cardzoo.agents.failure import BotError
from cardzoo.arena.blocks import Block, Played, play_block
from cardzoo.arena.checkpoint import Checkpoint
from cardzoo.arena.plan import TournamentPlan
from cardzoo.arena.results import Evaluation
from cardzoo.arena.workers import as_finished

Progress = Callable[[int], object]


class Tournaments:
    """One tournament, or the several of a suite. However `play` ends, `so_far` has the results."""

    def __init__(self, plans: Sequence[TournamentPlan], checkpoint: str | os.PathLike[str] | None) -> None:
        self._plans = plans
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, plans)
        # For each plan, the blocks by their first deal.
        self._finished = self._checkpoint.finished if self._checkpoint else [{} for _ in plans]

    @property
    def deals_finished(self) -> int:
        return sum(len(played.totals) for blocks in self._finished for played in blocks.values())

    def play(self, executor: Executor | None, progress: Progress | None) -> None:
        """`progress` hears first of the checkpoint's deals, if it has any, and then of each block's."""
        tell = progress or (lambda deals: None)
        if restored := self.deals_finished:
            tell(restored)
        for number, (plan, finished) in enumerate(zip(self._plans, self._finished, strict=True)):
            size = plan.block_size(plan.deals, alone=executor is None)
            blocks = (
                Block(plan.spec, plan.agents, plan.seating.lineups, plan.env_seed, episodes, plan.record)
                for episodes in _missing(finished, plan.deals, size)
            )
            try:
                with closing(as_finished(play_block, blocks, executor)) as results:
                    for block, played in results:
                        finished[block.episodes.start] = played
                        if self._checkpoint is not None:
                            self._checkpoint.add(number, block.episodes.start, played)
                        tell(len(block.episodes))
            except BotError as error:
                error.save_position(plan.seed)
                raise

    def so_far(self) -> list[Evaluation]:
        """Of the deals up to the first gap. Those after it would favour the deals that are over quickly."""
        evaluations = []
        for plan, finished in zip(self._plans, self._finished, strict=True):
            parts, deals = [], 0
            while deals in finished:
                parts.append(finished[deals])
                deals += len(parts[-1].totals)
            if parts:
                evaluations.append(Evaluation(plan, Played.joined(parts)))
            if deals < plan.deals:
                break
        return evaluations


def _missing(finished: dict[int, Played], deals: int, size: int) -> Iterator[range]:
    firsts, start = [*sorted(finished), deals], 0
    while start < deals:
        if start in finished:
            start += len(finished[start].totals)
        else:
            stop = min(start + size, firsts[bisect.bisect(firsts, start)])
            yield range(start, stop)
            start = stop
