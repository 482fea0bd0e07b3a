"""`cardzoo.review`: the moves that a player could have known to be better, and what they would have won."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
from msgspec import Meta

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import has_heuristics
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.agents.search.rollouts import Budget
from cardzoo.envs.core.chance import Purpose, key_from, keys_under
from cardzoo.envs.engine.threads import one_numpy_thread
from cardzoo.records.episodes import Episode, each_record
from cardzoo.records.replaying import Replay, batches, check_choice, seats_held
from cardzoo.reviews.costs import Cost, budget_for, costs_of
from cardzoo.reviews.mistakes import Mistake, Review
from cardzoo.stats.intervals import Interval, around, margin_interval
from cardzoo.stats.seating import sides
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import checked_value
from cardzoo.support.workers import as_finished
from cardzoo.tournament.entries import keeping_the_folder
from cardzoo.tournament.evaluate import Interrupted
from cardzoo.tournament.playing import executor_for
from cardzoo.tournament.settings import Seed

ReviewWorlds = Annotated[int, Meta(ge=2, le=100_000)]

DECISIONS_AT_ONCE = 16


class Decision(NamedTuple):
    episode: int  # an index into the records
    step: int
    seat: int
    deal: int  # within a match


class Verdict(NamedTuple):
    cost: Cost
    mistake: Mistake | None


@dataclass(frozen=True)
class Task:
    """Some decisions at one table, each with its episode."""

    decisions: list[Decision]
    episodes: list[Episode]
    judge: Agent
    budget: Budget
    seed: int


def review(
    records: str | os.PathLike[str] | Episode | Iterable[Episode],
    agent: str | None = None,
    *,
    judge: AgentLike | None = None,
    worlds: int | None = None,
    steps: range | None = None,
    seed: int = 0,
    workers: int | Executor = 1,
    progress: Callable[[int, int], object] | None = None,
) -> Review:
    """Finds better moves from what an agent's seat could see, and measures their gain in the true deals.

    Args:
        records: A file of records, or episodes, all of one game.
        agent: The name that the records give the player. None reviews every seat.
        judge: The agent that proposes other moves and plays on from them. By default it is `expert`,
            or where none ships, the best baseline.
        worlds: The sampled worlds that confirm a better move, and as many that measure its gain. The
            default depends on the game.
        steps: Reviews only these steps of each episode, counted from 0.
        seed: Decides the sampled worlds.
        workers: A number of local processes, or any executor. The figures do not depend on it.
        progress: Called as `progress(done, total)` with numbers of decisions.

    Raises:
        KeyboardInterrupt: After Ctrl-C. Its `partial` is a `Review` of the finished episodes, or None.
    """
    seed, episodes = checked_value("seed", seed, Seed), _episodes(records)
    check_choice(episodes, agent)
    budget = budget_for(episodes[0].spec.game.name)
    worlds = budget.worlds if worlds is None else checked_value("worlds", worlds, ReviewWorlds)
    if not isinstance(steps, range | None):
        raise CardzooError(f"steps must be a range, not {steps!r:.60}")
    choices, sides_by_deal = _decisions(episodes, agent, steps)
    total, verdicts = sum(map(len, choices)), dict[Decision, Verdict]()
    tell, budget = progress or (lambda done, total: None), replace(budget, worlds=worlds)

    def so_far() -> Review | None:
        unfinished = {each.episode for at_a_table in choices for each in at_a_table if each not in verdicts}
        deals = {deal: sides for deal, sides in sides_by_deal.items() if deal[0] not in unfinished}
        whole = {each: verdicts[each] for each in sorted(verdicts) if each.episode not in unfinished}
        if unfinished and not whole:
            return None
        # An order by the measured costs would put the luckiest measurements first.
        worst_first = sorted(whole.values(), key=lambda each: -each.cost.clear_lead)
        points_lost, interval, different_deals = _points_lost(episodes, deals, whole, worlds)
        return Review(
            env_id=episodes[0].spec.game.env_id,
            agent=agent,
            judge=judging.name,
            worlds=worlds,
            seed=seed,
            deals=sum(map(len, deals.values())),
            different_deals=different_deals,
            decisions=len(whole),
            points_lost=points_lost,
            points_lost_ci=interval,
            mistakes=[each.mistake for each in worst_first if each.mistake],
            partial=bool(unfinished),
        )

    try:
        with keeping_the_folder(), executor_for(workers) as executor:
            judging = _judge_for(episodes, judge)
            tasks = (
                Task(some, [episodes[each.episode] for each in some], judging, budget, seed)
                for at_a_table in choices
                for start in range(0, len(at_a_table), DECISIONS_AT_ONCE)
                if (some := at_a_table[start : start + DECISIONS_AT_ONCE])
            )
            tell(0, total)
            with closing(as_finished(judge_task, tasks, executor)) as finished:
                for task, found in finished:
                    verdicts.update(zip(task.decisions, found, strict=True))
                    tell(len(verdicts), total)
    except KeyboardInterrupt:
        raise Interrupted(so_far() if verdicts else None) from None
    return cast(Review, so_far())


def judge_task(task: Task) -> list[Verdict]:
    replay = Replay(task.episodes, task.episodes[0].spec, task.judge.history)
    stops = np.array([decision.step for decision in task.decisions])
    for _ in replay.steps_until(stops):
        pass
    games, played = replay.games, replay.actions[replay.starts + stops]
    indices = np.array([decision.episode for decision in task.decisions])
    keys = keys_under(keys_under(key_from(task.seed, Purpose.RESAMPLE), indices), stops)
    with one_numpy_thread():
        costs = costs_of(games, played, keys, task.judge, task.budget)
    verdicts = []
    for row, (decision, action, cost) in enumerate(zip(task.decisions, played.tolist(), costs, strict=True)):
        where = decision.episode, decision.step, decision.seat, games.position(row, decision.seat)
        names = games.action_name(action), games.action_name(cost.better)
        mistake = Mistake(*where, action, cost.better, *names, cost.points, cost.interval)
        verdicts.append(Verdict(cost, mistake if cost.clear_lead else None))
    return verdicts


def _episodes(records: Any) -> list[Episode]:
    if isinstance(records, str | os.PathLike):
        return list(each_record(os.fspath(records), unfinished=True))
    episodes = list(records) if isinstance(records, Iterable) else [records]
    if strangers := [each for each in episodes if not isinstance(each, Episode)]:
        raise CardzooError(f"records must be a file's path or episodes, not {strangers[0]!r:.60}")
    return episodes


def _judge_for(episodes: Sequence[Episode], named: AgentLike | None) -> Agent:
    def checked(name: AgentLike) -> Agent:
        judge = make_agent(name)
        for batch in batches(episodes, len(episodes)):
            judge.check_rollouts(episodes[batch[0]].spec)
        return judge

    if named is not None:
        return checked(named)
    with suppress(CardzooError):
        return checked("expert")
    return checked("heuristic" if has_heuristics(episodes[0].spec.game) else "random")


def _decisions(
    episodes: Sequence[Episode], agent: str | None, steps: range | None
) -> tuple[list[list[Decision]], dict[tuple[int, int], set[int]]]:
    """The agent's choices, table by table, and for each episode and deal the sides that it moved for."""
    held, choices, sides_by_deal = seats_held(episodes, agent), [], defaultdict(set)
    for batch in batches(episodes):
        spec, found = episodes[batch[0]].spec, []
        replay, count = Replay([episodes[index] for index in batch], spec), len(sides(spec))
        for step, (rows, _) in enumerate(replay.steps()):
            if steps is None or step in steps:
                facts = (
                    replay.games.tables[key][rows].tolist() for key in ("to_play", "deals_done", "num_legal")
                )
                for row, seat, deal, legal in zip(rows.tolist(), *facts, strict=True):
                    if held[batch[row], seat]:
                        sides_by_deal[batch[row], deal].add(seat % count)
                        found += [Decision(batch[row], step, seat, deal)] * (legal > 1)
        choices.append(sorted(found))
    if not sides_by_deal:
        raise CardzooError("there is no move to review" + f" in the steps of {steps}" * (steps is not None))
    return choices, sides_by_deal


def _points_lost(
    episodes: Sequence[Episode],
    sides_by_deal: dict[tuple[int, int], set[int]],
    verdicts: dict[Decision, Verdict],
    worlds: int,
) -> tuple[float, Interval, int]:
    """A side's mean loss in a deal, and its samples. As in a tournament, plays of the same cards are one."""

    def cards(index: int, deal: int) -> tuple[int, int, int]:
        return episodes[index].seed, episodes[index].episode, deal

    plays, lost = Counter[tuple[int, int, int]](), defaultdict[tuple[int, int, int], float](float)
    for (index, deal), sides_played in sides_by_deal.items():
        plays[cards(index, deal)] += len(sides_played)
    variance = 0.0
    for decision, verdict in verdicts.items():
        sample = cards(decision.episode, decision.deal)
        lost[sample] += verdict.cost.points / plays[sample]
        variance += (verdict.cost.error / plays[sample] / len(plays)) ** 2
    samples = np.array([[lost[sample]] for sample in plays])
    mean = float(samples.mean())
    low, high = around(mean, math.sqrt(variance), worlds)
    if len(samples) > 1:
        below, above = margin_interval(samples, usual=episodes[0].spec.game.rules.REWARD_SCALE, most=math.inf)
        low, high = min(low, below), max(high, above)
    return mean, (low, high), len(samples)
