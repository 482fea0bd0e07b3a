"""Plays tournaments block by block, and keeps what is finished."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial

from cardzoo.agents.failure import BotError
from cardzoo.stats.played import Played
from cardzoo.support.errors import CardzooError
from cardzoo.support.extras import needs_extra
from cardzoo.support.guards import Guards
from cardzoo.support.settings import checked_value
from cardzoo.support.workers import LocalWorkers, Workers, as_finished
from cardzoo.tournament.blocks import Block, guarded, play_block
from cardzoo.tournament.checkpoints.checkpoint import Checkpoint
from cardzoo.tournament.checkpoints.sameness import check_agent
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.results import Evaluation
from cardzoo.tournament.schedule import Course, Schedule, is_quick

Progress = Callable[[int], object]

BLOCKS_A_WORKER = 4  # under way at once, so that no process waits for its next


def executor_for(
    workers: int | Executor, cluster: str | None = None, local: Callable[[int], Executor] = LocalWorkers
) -> AbstractContextManager[Executor | None]:
    """An executor that is handed in stays open afterwards."""
    if cluster is not None:
        if workers != 1:
            raise CardzooError("give --workers or --cluster, not both: a cluster has its own workers")
        with needs_extra("cluster"):
            from cardzoo.support.cluster import cluster_at
        return cluster_at(cluster)
    if isinstance(workers, Executor):
        return nullcontext(workers)
    count = checked_value("workers", workers, Workers)
    return nullcontext() if count == 1 else local(count)


class Tournaments:
    """One tournament, or the several of a suite. However `play` ends, `so_far` has the results."""

    def __init__(
        self,
        plans: Sequence[TournamentPlan],
        checkpoint: str | os.PathLike[str] | None,
        resume: bool = False,
        workers: int | Executor = 1,
        cluster: str | None = None,
    ) -> None:
        if resume and checkpoint is None:
            raise CardzooError(
                "--resume (resume=True) vouches for a checkpoint's agents: name the checkpoint"
            )
        # A guard is a process already, so a thread is enough to wait for it.
        is_guarded = plans[0].guard_timeout is not None
        self._workplace = executor_for(workers, cluster, ThreadPoolExecutor if is_guarded else LocalWorkers)
        self._ahead = None
        if cluster is None and not isinstance(workers, Executor):
            count = checked_value("workers", workers, Workers)
            self._ahead = count if count == 1 or is_guarded else count * BLOCKS_A_WORKER
        self._tournaments = [_Tournament(plan) for plan in plans]
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, plans)
        if self._checkpoint is not None:
            self._restore(self._checkpoint, resume)

    def _restore(self, checkpoint: Checkpoint, resume: bool) -> None:
        first = self._tournaments[0]
        with checkpoint.following_objects(), Guards() as guards:
            for place in () if resume else range(len(first.plan.agents)):
                with first.judging_failures():
                    check_agent(place, checkpoint, guards)
        checkpoint.accept()
        for tournament, by_pairing in zip(self._tournaments, checkpoint.kept, strict=True):
            for pairing, kept in enumerate(by_pairing):
                tournament.courses[pairing].unjudged = kept.unjudged
                for first_deal, played in kept.finished.items():
                    tournament.add(pairing, first_deal, played)

    @property
    def deals_finished(self) -> int:
        return sum(tournament.deals_finished for tournament in self._tournaments)

    @property
    def has_results(self) -> bool:
        return any(course.finished for tournament in self._tournaments for course in tournament.courses)

    def play(self, tell: Progress) -> None:
        """`tell` hears first of the checkpoint's deals, if any, and then of what each block adds."""
        following = self._checkpoint.following_objects() if self._checkpoint else nullcontext()
        with following, self._workplace as executor, Guards() as guards:
            if restored := self.deals_finished:
                tell(restored)
            for number, tournament in enumerate(self._tournaments):
                schedule = Schedule(tournament.plan, tournament.courses, self._ahead, bool(self._checkpoint))
                task = partial(_played_or_failed, guards, tournament.plan.disqualifies)
                with tournament.judging_failures(), closing(as_finished(task, schedule, executor)) as results:
                    for block, outcome in results:
                        before = tournament.deals_finished
                        self._take(number, block, outcome)
                        schedule.note(block, None if isinstance(outcome, BotError) else outcome)
                        tell(tournament.deals_finished - before)

    def _take(self, number: int, block: Block, outcome: Played | BotError) -> None:
        if isinstance(outcome, BotError):
            self._tournaments[number].disqualify(outcome)
            return
        self._tournaments[number].add(block.pairing, block.episodes.start, outcome)
        if self._checkpoint is not None:
            self._checkpoint.add(number, block.pairing, block.episodes.start, outcome)

    def so_far(self) -> list[Evaluation]:
        evaluations = []
        for tournament in self._tournaments:
            if (evaluation := tournament.so_far()) is not None:
                evaluations.append(evaluation)
            if evaluation is None or evaluation.partial:
                break
        return evaluations


def _played_or_failed(guards: Guards, disqualifies: bool, block: Block) -> Played | BotError:
    try:
        return guarded(guards, play_block, block)
    except BotError as error:
        if disqualifies and error.place is not None:  # a judge has no place
            return error
        raise


class _Tournament:
    """The course of each pairing of one plan, and who is out."""

    def __init__(self, plan: TournamentPlan) -> None:
        self.plan = plan
        self.courses = [Course(plan, pairing) for pairing in plan.pairings]
        self._reasons: dict[int, str] = {}  # by the agent's place
        slow = {each for each in self.courses if not is_quick(plan.agents_of(each.pairing))}
        self._pacemakers = slow or set(self.courses)
        self._their_deals = 0

    @property
    def deals_finished(self) -> int:
        """On average, in the pairings that take the time. One that needs no more counts in full."""
        return self._their_deals // len(self._pacemakers)

    def add(self, pairing: int, first_deal: int, played: Played) -> None:
        course = self.courses[pairing]
        before = course.progress
        course.add(first_deal, played)
        self._their_deals += (course.progress - before) * (course in self._pacemakers)

    @contextmanager
    def judging_failures(self) -> Iterator[None]:
        """A bot's failure disqualifies it, or else goes on with its position saved."""
        try:
            yield
        except BotError as error:
            if not self.plan.disqualifies or error.place is None:
                error.save_position(self.plan.seed)
                raise
            self.disqualify(error)

    def disqualify(self, error: BotError) -> None:
        assert error.place is not None
        self._reasons.setdefault(error.place, str(error))
        for course in self.courses:
            course.is_over |= error.place in course.pairing.agents
        self._their_deals = sum(course.progress for course in self._pacemakers)
        if not self._still_in():
            self.plan.without(self._reasons)  # which refuses, with the reasons

    def _still_in(self) -> list[Course]:
        return [each for each in self.courses if self._reasons.keys().isdisjoint(each.pairing.agents)]

    def so_far(self) -> Evaluation | None:
        """Cut to the deals that all unfinished pairings have."""
        courses = self._still_in()
        unfinished = [course.deals for course in courses if not course.is_over]
        if not courses or not (reach := min(unfinished, default=self.plan.deals)):
            return None
        plan, deals = self.plan.without(self._reasons), [min(course.goal, reach) for course in courses]
        played = dict(zip(plan.pairings, map(Course.first, courses, deals), strict=True))
        return Evaluation(plan, played, bool(unfinished), all(map(Course.is_repeatable, courses, deals)))
