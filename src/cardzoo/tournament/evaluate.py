"""`cardzoo.evaluate`: checks a tournament, plays it and sums it up."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import BASELINES
from cardzoo.agents.custom.text import TextAgent
from cardzoo.agents.failure import BotError
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.envs.core.spec import Spec
from cardzoo.registry import find_game
from cardzoo.rule_options import merged_rules
from cardzoo.stats.seating import Pairing, round_robin, seat_table
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.extras import needs_extra
from cardzoo.support.limits import MAX_DEALS
from cardzoo.support.settings import checked_value
from cardzoo.support.workers import LocalWorkers, Workers
from cardzoo.tournament.plan import TournamentPlan, address_of
from cardzoo.tournament.playing import Progress, Tournaments
from cardzoo.tournament.results import Evaluation

Agents = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]

Deals = Annotated[int, Meta(ge=1, le=MAX_DEALS)]
Seed = Annotated[int, Meta(ge=0)]

DEFAULT_DEALS = 1000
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
    workers: int | Executor = 1,
    cluster: str | None = None,
    record: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Progress | None = None,
    concurrency: int | None = None,
    retries: int | None = None,
    timeout: float | None = None,
    **options: Any,
) -> Evaluation:
    """Plays agents against each other on the same deals, with the seats rotated.

    Args:
        game: One of `cardzoo.GAMES`.
        agents: Names, functions or agents, or a dict of them under the names to report. One alone plays
            the three baselines.
        deals: The number of deals (with `match=True`, of matches). Each is played in every rotation.
        seed: Decides the deals and all the agents' chance.
        rules: The game's rule options, also one that is named like an argument here.
        table: Seats the agents together, one in each seat, instead of in pairs.
        workers: A number of local processes, or any executor. The figures do not depend on it.
        cluster: The address of a Dask scheduler, in place of `workers`.
        record: Keeps the actions, for `write_records`.
        checkpoint: A file that keeps the results by pairing and deal. Only what it lacks is played.
        resume: Vouches that the checkpoint's agents are unchanged, where a replayed deal cannot show it.
        progress: Called with the number of deals that have been finished since, or are in the checkpoint.
        concurrency: With `retries` and `timeout`, replaces that setting of every text agent.
        **options: Rule options, as keywords.

    Raises:
        BotError: A user's function failed, or chose an illegal action. Its `partial` is an `Evaluation`
            of the finished deals, or None.
        KeyboardInterrupt: After Ctrl-C, with the same `partial`.
    """
    if checkpoint is not None and not isinstance(checkpoint, str | os.PathLike):
        raise CardzooError(f"checkpoint must be the path of a file, not {checkpoint!r:.60}")
    options = merged_rules(game, rules, options, deals=deals)
    text = {"concurrency": concurrency, "retries": retries, "timeout": timeout}
    with keeping_the_folder() as folder:
        plan = plan_tournament(game, agents, deals, seed, table, record, options, text)
        workplace = executor_for(workers, cluster)
        tournaments = Tournaments([plan], None if checkpoint is None else folder / checkpoint, resume)
        try:
            with workplace as executor:
                tournaments.play(executor, lambda deals: progress and deals and progress(deals))
        except KeyboardInterrupt:
            raise Interrupted(next(iter(tournaments.so_far()), None)) from None
        except BotError as error:
            error.partial = next(iter(tournaments.so_far()), None)
            raise
    return tournaments.so_far()[0]


@contextmanager
def keeping_the_folder() -> Iterator[Path]:
    """A bot may change the working folder to find its files. The caller's paths mean the one before."""
    folder = Path.cwd()
    try:
        yield folder
    finally:
        os.chdir(folder)


def plan_tournament(
    game: str,
    agents: Agents,
    deals: int,
    seed: int,
    table: bool,
    record: bool,
    options: Mapping[str, Any],
    text_settings: Mapping[str, object],
) -> TournamentPlan:
    """Refuses all that can be refused before a card is dealt."""
    deals, seed = checked_value("deals", deals, Deals), checked_value("seed", seed, Seed)
    entries = _entries(agents)
    if not 1 <= len(entries) <= MAX_AGENTS:
        raise CardzooError(f"a tournament takes 1 to {MAX_AGENTS} agents, not {len(entries)}")
    spec = _spec(game, options, len(entries) if table else None)
    if len(entries) == 1:
        entries += _entries(BASELINES)
    everybody = tuple(range(len(entries)))
    pairings = (Pairing(everybody, seat_table(spec)),) if table else round_robin(spec, len(entries))
    episodes = deals * sum(len(pairing.seating.lineups) for pairing in pairings)
    most = MAX_RECORDED_EPISODES if record else MAX_EPISODES
    if episodes > most:
        what = "record" if record else "tournament"
        raise CardzooError(
            f"{deals:,} deals make {episodes:,} episodes, and the limit for a {what} is {most:,}"
        )
    given = tuple(agent for _, agent in entries)
    made = make_agents(given, text_settings)
    for agent in made:
        agent.check(spec)
    names = tuple(name or agent.name for (name, _), agent in zip(entries, made, strict=True))
    identities = tuple(agent.identity for agent in made)
    return TournamentPlan(spec, names, made, identities, given, pairings, deals, seed, table, record)


def executor_for(
    workers: int | Executor, cluster: str | None = None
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
    return nullcontext() if count == 1 else LocalWorkers(count)


def make_agents(agents: Iterable[AgentLike], text_settings: Mapping[str, object]) -> tuple[Agent, ...]:
    """Each is looked for in the present folder. Play goes on in the one that a bot's file has moved to."""
    made, for_play = [], Path.cwd()
    for agent in agents:
        with keeping_the_folder() as folder:
            made.append(make_agent(agent))
            if Path.cwd() != folder:
                for_play = Path.cwd()
    os.chdir(for_play)
    given = {name: value for name, value in text_settings.items() if value is not None}
    if given and not any(isinstance(agent, TextAgent) for agent in made):
        raise CardzooError(f"{', '.join(given)}: only a text agent takes that, such as text:FILE.py:FUNCTION")
    # The results count each copy's answers apart, even where one agent is entered twice.
    return tuple(agent.with_settings(**given) if isinstance(agent, TextAgent) else agent for agent in made)


def _entries(agents: Agents) -> list[tuple[str | None, AgentLike]]:
    """Each agent, with the name that the caller knows it by."""
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    if isinstance(agents, str | os.PathLike | Agent) or not isinstance(agents, Iterable):
        return [(address_of(agents), agents)]
    return [(address_of(agent), agent) for agent in agents]


def _spec(game: str, options: Mapping[str, Any], seats: int | None) -> Spec:
    """`seats` is the size of a mixed table, and the number of players unless the options give one."""
    if seats is not None and "players" not in map(plain, options):
        options = {**options, "players": seats}
    spec = Spec.of(find_game(game), options)
    if seats not in (None, spec.players):
        raise CardzooError(f"a table of {spec.players} players takes {spec.players} agents, not {seats}")
    return spec
