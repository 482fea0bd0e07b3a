"""Training runs of a few updates."""

from pathlib import Path

import cardzoo

TINY = {"num_envs": 8, "rollout_steps": 16, "minibatches": 2, "selection_deals": 4, "evaluations": 2}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]
NARROW = "--set=trunk=16"


def train(out, game="six", algo="selfplay", **settings):
    narrow = {} if "model" in settings else {"trunk": [16]}
    return cardzoo.train(
        game, algo=algo, out=out, progress=False, **TINY | narrow | {"steps": 256} | settings
    )


def weights(folder):
    return [(Path(folder) / f"{name}.safetensors").read_bytes() for name in ("best", "latest")]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def stopped_early(monkeypatch, *arguments, **settings):
    """Trains until the third update, as if the process were killed there."""
    from cardzoo.training.runs.loop import Loop

    updates, learn = iter(range(2)), Loop.learn

    def dying(loop):
        if next(updates, None) is None:
            raise KeyboardInterrupt
        return learn(loop)

    with monkeypatch.context() as patch:
        patch.setattr("cardzoo.training.runs.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr(Loop, "learn", dying)
        try:
            train(*arguments, **settings)
        except KeyboardInterrupt:
            return
    raise AssertionError("the run was too short to be stopped")
