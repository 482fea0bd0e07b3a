"""`cardzoo.evaluate`: checks a tournament, plays it and sums it up."""

import itertools
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from cardzoo.agents.baselines.baseline import BASELINES, has_heuristics
from cardzoo.agents.failure import BotError
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game
from cardzoo.rule_options import merged_rules
from cardzoo.stats.seating import Pairing, seat_pairs, seat_table
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.settings import checked, checked_value
from cardzoo.support.streams import prints_to_stderr
from cardzoo.tournament.entries import Agents, Entry, admit, entries_of, keeping_the_folder
from cardzoo.tournament.judge import Judge, worlds_for
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.playing import Progress, Tournaments
from cardzoo.tournament.results import Evaluation
from cardzoo.tournament.settings import DEFAULT_DEALS, Settings

MAX_AGENTS = 256
MAX_EPISODES = 50_000_000
MAX_RECORDED_EPISODES = 2_000_000


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a tournament or a review. `partial` is the result of what was finished, or None."""

    def __init__(self, partial: Any) -> None:
        super().__init__()
        self.partial = partial


def evaluate(
    game: str,
    agents: Agents,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    *,
    rules: Mapping[str, Any] | None = None,
    table: bool = False,
    against: Agents | None = None,
    until_decided: bool = False,
    judge: AgentLike | None = None,
    worlds: int | None = None,
    on_error: str = "stop",
    timeout: float | None = None,
    workers: int | Executor = 1,
    cluster: str | None = None,
    record: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Progress | None = None,
    concurrency: int | None = None,
    retries: int | None = None,
    **options: Any,
) -> Evaluation:
    """Plays agents against each other on the same deals, with the seats rotated.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        agents: Names, functions, agents or folders of bots, or a dict of them under the names to report. One
            alone plays the baselines.
        deals: The number of deals (with `match=True`, of matches). Each is played in every rotation.
        seed: Decides the deals and all the agents' chance.
        rules: The game's rule options, also one that is named like an argument here.
        table: Seats the agents together, one in each seat, instead of in pairs.
        against: Each of `agents` meets only these.
        until_decided: Stops a pair once its margin's interval excludes 0, or at `deals`. The intervals are
            then wider, so that they hold wherever it stops.
        judge: An agent whose rollouts take the luck of the cards out of the margins.
        worlds: The rollouts that the judge plays from a move. The default depends on the game.
        on_error: "stop", or "disqualify" to rank the others when a user's bot fails in any way.
        timeout: The seconds that a user's bot may take for a decision, and a text agent for a call. Under
            "disqualify" the default is 300. With either, bots play in other processes, as with `workers`.
        workers: A number of local processes, or any executor. The figures do not depend on it.
        cluster: The address of a Dask scheduler, in place of `workers`.
        record: Keeps the actions and the text agents' replies, for `write_records`.
        checkpoint: A file that keeps the results by pairing and deal. Only what it lacks is played.
        resume: Vouches that the checkpoint's agents are unchanged, where a replayed deal cannot show it.
        progress: Called with the number of deals that have been finished since, or are in the checkpoint.
        concurrency: With `retries`, replaces that setting of every text agent.
        **options: Rule options, as keywords.

    Raises:
        BotError: A user's bot failed, chose an illegal action or ran out of time. Its `partial` is an
            `Evaluation` of the finished deals, or None.
        KeyboardInterrupt: After Ctrl-C, with the same `partial`.
    """
    if checkpoint is not None and not isinstance(checkpoint, str | os.PathLike):
        raise CardzooError(f"checkpoint must be the path of a file, not {checkpoint!r:.60}")
    if progress and not callable(progress):
        raise CardzooError(f"progress must be a function of a number of deals, not {progress!r:.60}")
    resume = checked_value("resume", resume, bool)
    options = merged_rules(game, rules, options, deals=deals)
    given = {"deals": deals, "seed": seed, "table": table, "record": record, "until_decided": until_decided}
    patience = {"on_error": on_error, "timeout": timeout, "retries": retries, "concurrency": concurrency}
    settings = checked(Settings, given | patience | {"worlds": worlds}, "setting")
    with keeping_the_folder() as folder:
        plan = plan_tournament(game, entries_of(agents, against), options, judge, settings)
        tournaments = Tournaments([plan], checkpoint and folder / checkpoint, resume, workers, cluster)
        try:
            tournaments.play(lambda deals: progress and deals and progress(deals))
        except KeyboardInterrupt:
            raise Interrupted(next(iter(tournaments.so_far()), None)) from None
        except BotError as error:
            error.partial = next(iter(tournaments.so_far()), None)
            raise
    return tournaments.so_far()[0]


def plan_tournament(
    game: str, entries: list[Entry], options: Mapping[str, Any], judge: AgentLike | None, settings: Settings
) -> TournamentPlan:
    """Refuses all that can be refused before a card is dealt."""
    if not 1 <= len(entries) <= MAX_AGENTS:
        raise CardzooError(f"a tournament takes 1 to {MAX_AGENTS} agents, not {len(entries)}")
    if settings.table and not all(each.challenges and each.defends for each in entries):
        raise CardzooError("at a mixed table all agents meet, so leave out against")
    spec = _spec(game, options, len(entries) if settings.table else None)
    if len(entries) == 1:
        entries = entries + entries_of(BASELINES if has_heuristics(spec.game) else "random")
    episodes = settings.deals * sum(len(each.seating.lineups) for each in _pairings(spec, entries, settings))
    most, what = (MAX_RECORDED_EPISODES, "record") if settings.record else (MAX_EPISODES, "tournament")
    if episodes > most:
        raise CardzooError(
            f"{settings.deals:,} deals make {episodes:,} episodes, and the limit for a {what} is {most:,}"
        )
    judging = _judge(judge, spec, settings.worlds)
    entrants, disqualified = admit(entries, spec, settings)
    return TournamentPlan(
        **vars(settings),
        spec=spec,
        entrants=entrants,
        pairings=_pairings(spec, [each.entry for each in entrants], settings),
        judge=judging,
        judge_is_named=isinstance(judge, str | os.PathLike),
        disqualified=disqualified,
    )


def _pairings(spec: Spec, entries: Sequence[Entry], settings: Settings) -> tuple[Pairing, ...]:
    if settings.table:
        return (Pairing(tuple(range(len(entries))), seat_table(spec)),)
    both_ways, pairs = seat_pairs(spec, [(0, 1), (1, 0)]), itertools.combinations(range(len(entries)), 2)
    return tuple(
        Pairing((one, other), both_ways) for one, other in pairs if entries[one].meets(entries[other])
    )


def _judge(named: AgentLike | None, spec: Spec, worlds: int | None) -> Judge | None:
    if named is None:
        if worlds is not None:
            raise CardzooError("worlds are a judge's rollouts: name the judge too, such as heuristic")
        return None
    if spec.options.match:
        raise CardzooError("a judge works on single deals, since its own luck does not cancel in a match")
    with keeping_the_folder(), prints_to_stderr():
        agent = make_agent(named)
        agent.check_rollouts(spec)
    return Judge(agent, spec, worlds or worlds_for(spec.game.name))


def _spec(game: str, options: Mapping[str, Any], seats: int | None) -> Spec:
    """`seats` is the size of a mixed table, and the number of players unless the options give one."""
    if seats is not None and "players" not in map(plain, options):
        options = {**options, "players": seats}
    spec = Spec.of(find_game(game), options, keywords=["deals", "seed", *(evaluate.__kwdefaults__ or ())])
    if seats not in (None, spec.players):
        raise CardzooError(f"a table of {spec.players} players takes {spec.players} agents, not {seats}")
    return spec
