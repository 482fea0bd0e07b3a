"""Turns names into games and agents, and makes every kind of env from them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cardzoo.agents.baselines.baseline import has_heuristics
from cardzoo.agents.registry import AgentLike, make_agent
from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.adapters.batch import Batch
from cardzoo.envs.adapters.common import KEYWORDS
from cardzoo.envs.adapters.gymnasium_env import OneSeatEnv
from cardzoo.envs.adapters.one_seat import OneSeat
from cardzoo.envs.adapters.simulator import Simulator
from cardzoo.envs.adapters.vector import OneSeatVectorEnv
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine.history import WHOLE_DEAL, checked_length
from cardzoo.envs.text import prompts
from cardzoo.registry import find_game
from cardzoo.support.extras import needs_extra

if TYPE_CHECKING:
    from cardzoo.envs.adapters.sb3 import OneSeatVecEnv


def make_env(game: str, **options: Any) -> CardEnv:
    """A `CardEnv`: a PettingZoo AEC env, in which the caller plays every seat. Call `reset` first.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        **options: The game's rule options, such as `players` and `match`. Also `reward` ("score", "dense" or
            "win"), `observation` ("features" or "raw"), `illegal` ("forfeit" or "raise"), `render_mode`
            (None, "ansi", "human" or "rgb_array") and `show_all_cards` (False or True), of whose values the
            first is the default.

    Raises:
        CardzooError: The game or an option is unknown, or a value is out of range.
    """
    return CardEnv(find_game(game), **options)


def make_batch(
    game: str,
    num_envs: int = 1024,
    seed: int | None = None,
    *,
    reward: str = "score",
    observation: str = "features",
    history: int = 0,
    threads: int = 1,
    **options: Any,
) -> Batch:
    """A `Batch`: many games, already dealt, that step together with every seat in the caller's hands.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        num_envs: The number of games.
        seed: Decides all deals. Without one, they differ from run to run.
        reward: "score", "dense" or "win".
        observation: "features" or "raw".
        history: How many of each deal's latest moves `batch.history` holds.
        threads: Splits each step over threads, with the same results.
        **options: The game's rule options.
    """
    keywords = ("num_envs", "seed", "reward", "observation", "history", "threads")
    spec = Spec.of(find_game(game), options, reward, keywords, observation)
    return Batch(spec, num_envs, seed, threads, checked_length(history))


def make_simulator(
    game: str,
    positions: Iterable[Mapping[str, Any]] | Mapping[str, Any],
    seed: int | None = None,
    *,
    reward: str = "score",
    observation: str = "features",
    history: int | None = None,
    **options: Any,
) -> Simulator:
    """A `Simulator` with a game for each position or view.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        positions: Dicts such as `position()` and `view()` give. Nulls are filled with random cards.
        seed: Decides those cards, and replaces the positions' random states.
        reward: "score", "dense" or "win".
        observation: "features" or "raw".
        history: How many of each deal's latest moves are kept; by default all.
        **options: The game's rule options.
    """
    spec = Spec.of(
        find_game(game), options, reward, ("seed", "reward", "observation", "history"), observation
    )
    return Simulator.at(spec, positions, seed, None if history is None else checked_length(history))


def rules_text(game: str, **options: Any) -> str:
    """The rules of that table for a player, in plain paragraphs with the aim first."""
    return prompts.rules_text(Spec.of(find_game(game), options))


def make_openspiel(
    game: str, *, reward: str = "score", observation: str = "raw", history: int = 64, **options: Any
) -> Any:
    """A `pyspiel.Game`, whose `reward` is "score" or "win". It needs the extra `openspiel`."""
    with needs_extra("openspiel"):
        from cardzoo.envs.adapters.openspiel import load_game
    spec = Spec.of(find_game(game), options, reward, ("reward", "observation", "history"), observation)
    return load_game(spec, history)


def make_sb3_env(
    game: str,
    num_envs: int = 256,
    seed: int | None = None,
    *,
    history: int = 0,
    render_mode: str | None = None,
    show_all_cards: bool = False,
    **options: Any,
) -> "OneSeatVecEnv":
    """A Stable-Baselines3 VecEnv for one seat against bots. It needs the `train` extra.

    It resets a finished game in the same step, and has the `action_masks()` that MaskablePPO looks for.

    Args:
        game: A game's name, such as "six", or `MODULE:GAME`.
        num_envs: The number of games.
        seed: Decides all deals and the bots' play.
        history: How many of each deal's latest moves `history()` gives.
        render_mode: As for `make_env`.
        show_all_cards: Draws the hidden cards too.
        **options: The game's rule options, `opponent` and `partner` as for `make_agent` or as lists with
            one for each game, `reward`, `observation` and `illegal` as for `make_env`, and `threads` as for
            `make_batch`. The default opponent is "heuristic-v0", or "random-v0" without heuristics.
    """
    with needs_extra("train"):
        from cardzoo.envs.adapters.sb3 import OneSeatVecEnv
    history = checked_length(history)
    one_seat = _make_one_seat(game, num_envs, seed, history, ("num_envs", "seed"), **options)
    return OneSeatVecEnv(one_seat, render_mode, show_all_cards, history)


def make_gymnasium_env(
    game: str,
    *,
    history: int | None = None,
    render_mode: str | None = None,
    show_all_cards: bool = False,
    **options: Any,
) -> OneSeatEnv:
    """What `gymnasium.make` calls."""
    shown = WHOLE_DEAL if history is None else checked_length(history)
    one_seat = _make_one_seat(game, 1, None, WHOLE_DEAL, ("max_episode_steps",), **options)
    return OneSeatEnv(one_seat, render_mode, show_all_cards, shown)


def make_vector_env(
    game: str,
    num_envs: int = 1,
    *,
    autoreset_mode: Any = "NextStep",
    max_episode_steps: int | None = None,
    history: int = 0,
    render_mode: str | None = None,
    show_all_cards: bool = False,
    **options: Any,
) -> OneSeatVectorEnv:
    """What `gymnasium.make_vec` calls."""
    history, keywords = checked_length(history), ("num_envs", "autoreset_mode", "max_episode_steps")
    one_seat = _make_one_seat(game, num_envs, None, history, keywords, **options)
    return OneSeatVectorEnv(one_seat, autoreset_mode, render_mode, show_all_cards, history, max_episode_steps)


def _make_one_seat(
    game: str,
    num_envs: int,
    seed: int | None,
    history: int,
    makers_keywords: tuple[str, ...],
    /,
    *,
    opponent: AgentLike | Sequence[AgentLike] | None = None,
    partner: AgentLike | Sequence[AgentLike | None] | None = None,
    reward: str = "score",
    observation: str = "features",
    illegal: str = "forfeit",
    threads: int = 1,
    **options: Any,
) -> OneSeat:
    keywords = ("opponent", "partner", "history", "threads", *KEYWORDS, *makers_keywords)
    spec = Spec.of(find_game(game), options, reward, keywords, observation)
    if opponent is None:
        opponent = "heuristic-v0" if has_heuristics(spec.game) else "random-v0"
    return OneSeat(spec, num_envs, seed, threads, illegal, opponent, partner, history, make_agent)


# Gymnasium reads the render modes off the entry point.
vars(make_gymnasium_env)["metadata"] = OneSeatEnv.metadata
