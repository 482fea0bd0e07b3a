"""Both trainers' decisions a second with their shipped configs, and the VecEnv's share of the time."""

import time
from typing import Any

from timing import median_rates, use_one_core


class Stopwatch:
    """Adds up the time that an object spends in some of its methods."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def watch(self, owner: object, name: str) -> None:
        method = getattr(owner, name)

        def timed(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            result = method(*args, **kwargs)
            self.seconds += time.perf_counter() - start
            return result

        setattr(owner, name, timed)


def measure(game: str) -> str:
    import cardzoo
    from cardzoo.registry import find_game
    from cardzoo.training.runs.config import resolve_config
    from cardzoo.training.runs.run import make_learner

    ppo, selfplay = (
        make_learner(resolve_config(find_game(game), algo, None, {}), cardzoo.make_agent("heuristic"))
        for algo in ("maskable-ppo", "selfplay")
    )
    ppo.learn(0.0)  # compiles
    in_env, in_all = Stopwatch(), Stopwatch()
    in_env.watch(ppo.env, "step")
    in_env.watch(ppo.env, "env_method")
    in_all.watch(ppo, "learn")
    rates = median_rates(
        {"ppo": lambda: ppo.learn(0.0).steps, "self": lambda: selfplay.learn(0.0).steps}, 5, 0.7
    )
    return (
        f"| {game} | {rates['ppo']:,.0f} | {in_env.seconds / in_all.seconds:.1%} "
        f"| {rates['self']:,.0f} | {rates['self'] / rates['ppo']:.1f} |"
    )


if __name__ == "__main__":
    use_one_core()
    from cardzoo import GAMES

    print(
        "| Game | MaskablePPO | Its time in the VecEnv | Self-play | Self-play / MaskablePPO |\n|"
        + " --- |" * 5
    )
    for game in GAMES:
        print(measure(game))
