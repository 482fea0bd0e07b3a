"""Plays tournaments block by block, and keeps what is finished."""

import itertools
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace

from cardzoo.agents.failure import BotError
from cardzoo.stats.played import Played
from cardzoo.support.errors import CardzooError
from cardzoo.support.workers import as_finished
from cardzoo.tournament.blocks import Block, play_block
from cardzoo.tournament.checkpoints.checkpoint import Checkpoint
from cardzoo.tournament.checkpoints.sameness import check_agents
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.results import Evaluation
from cardzoo.tournament.schedule import Finished, Schedule, batches_matter, fixed_end, is_quick

Progress = Callable[[int], object]

# Workers are handed blocks far ahead. The rest wait for these first ones, which show how slow the agents are.
TIMED_BLOCKS = 256


class Tournaments:
    """One tournament, or the several of a suite. However `play` ends, `so_far` has the results."""

    def __init__(
        self, plans: Sequence[TournamentPlan], checkpoint: str | os.PathLike[str] | None, resume: bool = False
    ) -> None:
        if resume and checkpoint is None:
            raise CardzooError(
                "--resume (resume=True) vouches for a checkpoint's agents: name the checkpoint"
            )
        self._tournaments = [_Tournament(plan) for plan in plans]
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, plans)
        if self._checkpoint is not None:
            if not resume:
                check_agents(plans, self._checkpoint)
            self._checkpoint.accept()
            for tournament, finished in zip(self._tournaments, self._checkpoint.finished, strict=True):
                for pairing, blocks in enumerate(finished):
                    for first_deal, played in blocks.items():
                        tournament.add(pairing, first_deal, played)

    @property
    def deals_finished(self) -> int:
        return sum(tournament.deals_finished for tournament in self._tournaments)

    @property
    def has_results(self) -> bool:
        return any(any(tournament.finished) for tournament in self._tournaments)

    def play(self, executor: Executor | None, tell: Progress) -> None:
        """`tell` hears first of the checkpoint's deals, if any, and then of what each block adds."""
        if restored := self.deals_finished:
            tell(restored)
        for number, tournament in enumerate(self._tournaments):
            plan, kept = tournament.plan, self._checkpoint is not None
            schedule = Schedule(plan, tournament.finished, executor is None, kept)
            try:
                with closing(_results(schedule, executor)) as results:
                    for block, played in results:
                        before = tournament.deals_finished
                        tournament.add(block.pairing, block.episodes.start, played)
                        if self._checkpoint is not None:
                            self._checkpoint.add(number, block.pairing, block.episodes.start, played)
                        tell(tournament.deals_finished - before)
            except BotError as error:
                error.save_position(plan.seed)
                raise

    def so_far(self) -> list[Evaluation]:
        evaluations = []
        for tournament in self._tournaments:
            if (evaluation := tournament.so_far()) is not None:
                evaluations.append(evaluation)
            if evaluation is None or evaluation.partial:
                break
        return evaluations


def _results(schedule: Schedule, executor: Executor | None) -> Generator[tuple[Block, Played]]:
    blocks = iter(schedule)
    for some in (itertools.islice(blocks, TIMED_BLOCKS), blocks):
        with closing(as_finished(play_block, some, executor)) as results:
            for block, played in results:
                schedule.note(block, played)
                yield block, played


class _Tournament:
    """The finished blocks of one plan, by pairing."""

    def __init__(self, plan: TournamentPlan) -> None:
        self.plan = plan
        self.finished: list[Finished] = [{} for _ in plan.pairings]
        slow = {number for number, each in enumerate(plan.pairings) if not is_quick(plan.agents_of(each))}
        self._pacemakers = slow or set(range(len(plan.pairings)))
        self._their_deals = 0

    @property
    def deals_finished(self) -> int:
        """On average, in the pairings that take the time."""
        return self._their_deals // len(self._pacemakers)

    def add(self, pairing: int, first_deal: int, played: Played) -> None:
        self.finished[pairing][first_deal] = played if self.plan.record else replace(played, actions=[])
        if pairing in self._pacemakers:
            self._their_deals += len(range(first_deal, self.plan.deals)[: len(played)])

    def so_far(self) -> Evaluation | None:
        """Of the deals before the first gap. Those after it would favour the deals that are over quickly."""
        plan, played, repeatable = self.plan, {}, True
        for pairing, finished in zip(plan.pairings, self.finished, strict=True):
            parts, deals, agents = [], 0, plan.agents_of(pairing)
            while deals in finished and deals < plan.deals:
                parts.append(finished[deals])
                start, deals = deals, deals + len(parts[-1])
                # A checkpoint of format 1 has other blocks.
                repeatable &= not batches_matter(agents) or deals == fixed_end(agents, start)
            if not parts:
                return None
            played[pairing] = parts[0] if len(parts) == 1 else Played.joined(parts)
        deals = min(plan.deals, *map(len, played.values()))
        in_common = {pairing: each[:deals] for pairing, each in played.items()}
        return Evaluation(plan, in_common, deals < plan.deals, repeatable)
