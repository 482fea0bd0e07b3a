"""`cardzoo.check_game`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cardzoo.agents.baselines.baseline import Baseline
from cardzoo.contracts import playing
from cardzoo.contracts.failure import ContractError, broken
from cardzoo.contracts.moments import Moment
from cardzoo.envs.adapters.listed_deals import dealt, lists_deals, refuse_later_chance
from cardzoo.envs.adapters.simulator import MAX_TURNS
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine import Engine
from cardzoo.envs.engine.history import WHOLE_DEAL
from cardzoo.registry import find_game
from cardzoo.rule_options import merged_rules
from cardzoo.support.errors import CardzooError, plain
from cardzoo.support.settings import checked_value

Episodes = Annotated[int, Meta(ge=16, le=100_000)]

EPISODES_A_MATCH = 4  # a match is long, and so stands for several episodes
EPISODES_A_MOMENT = 8  # checking one position takes far longer than playing an episode
ENOUGH_TO_VARY = 20  # positions with hidden cards, in which resampling would hardly repeat itself by chance


def check_game(
    game: str | Game,
    *,
    episodes: int = 1024,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Plays a game, and raises an error at the first broken contract. docs/adding-a-game.md lists them.

    Args:
        game: A game's name, `MODULE:GAME`, or the game itself.
        episodes: How many are played. More find rarer faults.
        seed: Decides the deals and the moves.
        rules: The rule options of the table to check. Without `match`, both deals and matches are checked.
        **options: Rule options, as keywords.

    Raises:
        ContractError: It names the contract, the cause and the position.
    """
    found = game if isinstance(game, Game) else find_game(game)
    options = merged_rules(found.name, rules, options)
    spec = Spec.of(found, options, "dense", ("episodes", "seed", "rules"))
    episodes = checked_value("episodes", episodes, Episodes)
    rng = np.random.default_rng(checked_value("seed", seed, Annotated[int, Meta(ge=0)]))
    _check_table(spec, episodes, rng)
    if "match" not in map(plain, options) and not spec.options.match:
        try:
            in_a_match = Spec.of(found, options | {"match": True}, "dense")
        except CardzooError:  # the game has no matches
            return
        _check_table(in_a_match, episodes // EPISODES_A_MATCH, rng)


def _check_table(spec: Spec, episodes: int, rng: np.random.Generator) -> None:
    try:
        games = Engine(spec, episodes, int(rng.integers(2**32)), history=WHOLE_DEAL)
        games.start_next(games.rows)
        if not spec.options.match:
            playing.check_stalling(games.take(games.rows[:4]))
        kept, wrong_number = _play(games, rng)
        _check_moments([Moment(each, rng) for each in kept], wrong_number)
        if lists_deals(spec):
            _check_listed_deals(spec, episodes, rng)
    except ContractError:
        raise
    except Exception as error:
        cause = f"the game's code does not compile, or raises an error:\n{type(error).__name__}: {error}"
        if isinstance(error, KeyError):  # all that Numba says of a misspelt field
            cause += "\nDoes it use a field that its struct lacks?"
        if isinstance(error, IndexError):
            cause += "\nWith NUMBA_DISABLE_JIT=1, the traceback shows the line."
        failure = ContractError(f'{spec} breaks the contract "running": {cause}')
        failure.contract = "running"
        raise failure from error


def _play(games: Engine, rng: np.random.Generator) -> tuple[list[Engine], ContractError | None]:
    """A position from anywhere in some episodes, a few first and last ones, and any number out of bounds."""
    some = games.rows[:: EPISODES_A_MOMENT**2, None]
    firsts, wrong_number = [games.take(row) for row in some], None
    kept: dict[int, Engine] = {}
    for step, rows in enumerate(playing.steps(games, rng), 1):
        # A reservoir, so that each of an episode's positions is as likely to be kept.
        live = rows[(games.tables["to_play"][rows] != NOBODY) & (rows * EPISODES_A_MOMENT < len(games.rows))]
        kept |= {row: games.take(np.array([row])) for row in live[rng.random(len(live)) < 1 / step].tolist()}
        seats = np.where(rng.random(len(rows)) < 0.5, games.movers(rows), step % games.spec.players)
        wrong_number = (
            wrong_number or playing.out_of_bounds(games, rows, seats) or playing.wrong_payment(games, rows)
        )
    return [*firsts, *kept.values(), *(games.take(row) for row in some)], wrong_number


def _check_moments(moments: list[Moment], wrong_number: ContractError | None) -> None:
    """The hidden cards come first, since a leak often breaks other contracts too."""
    for check in (Moment.check_hidden_cards, Moment.check_history, Moment.check_resample):
        for moment in moments:
            check(moment)
    hiding = [moment for moment in moments if moment.hides_cards()]
    if len(hiding) >= ENOUGH_TO_VARY and not any(moment.resample_varies() for moment in hiding):
        raise broken("resample", "it deals the same cards whatever it rolls", hiding[0].game)
    if wrong_number:
        raise wrong_number
    for moment in moments:
        moment.check_position()
        moment.check_deal()


def _check_listed_deals(spec: Spec, count: int, rng: np.random.Generator) -> None:
    deals = list(spec.game.listed_deals)
    games = dealt(spec, [deals[number] for number in rng.integers(len(deals), size=count)], dealer=0)
    Baseline("random").play_out(games, np.full(count, MAX_TURNS))
    try:
        refuse_later_chance(games)
    except CardzooError as error:
        raise broken("listed deals", str(error), games, int(games.tables["stream"].argmax())) from None
