"""Teaches a self-play network what `heuristic`'s rollouts say about its likeliest moves.

With three or more sides, a move's worth is small beside the luck of the others' turns, and self-play learns
slowly. Playing several moves out in the same sampled worlds cancels most of that luck.
"""

from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import torch
from rich.progress import Progress

from cardzoo.agents.baselines import Baseline, policy_of
from cardzoo.agents.network import draw
from cardzoo.agents.rollouts import play_out
from cardzoo.agents.search import tuning_of
from cardzoo.cli import PlainErrors
from cardzoo.cli.options import Count, game_argument, rule_options, seed_option
from cardzoo.envs.core.chance import MAX_KEY
from cardzoo.envs.core.records import Array
from cardzoo.registry import find_game
from cardzoo.support.limits import MAX_STEPS
from cardzoo.training.model import NO_ACTION, Inputs
from cardzoo.training.selfplay import SelfPlay
from cardzoo.training.settings import make_plan

MOVES, WORLDS = 3, 3  # for each decision
TEMPERATURE = 0.02  # the points that a unit of log-probability comes to stand for
LEARNING_RATE, MINIBATCH = 7e-4, 512
GAMES, STEPS_AN_UPDATE = 512, 16
REUSE = 2  # rollouts cost more than learning does, so each verdict serves in so many updates


class Verdicts(NamedTuple):
    """For some decisions, a few of their moves."""

    places: torch.Tensor  # among the legal actions
    margins: torch.Tensor
    exist: torch.Tensor  # a decision may have fewer than MOVES


class Pupil:
    def __init__(self, self_play: SelfPlay) -> None:
        self.self_play, self.games, self.rng = self_play, self_play.games, self_play.rng
        game = self_play.spec.game
        self.play_out = play_out(game.rules, policy_of(game, "heuristic"))
        self.turns = tuning_of(game).turns

    def train(self, decisions: int, progress: Progress) -> None:
        recent: deque[tuple[Inputs, Verdicts]] = deque(maxlen=REUSE * STEPS_AN_UPDATE)
        judged, task = 0, progress.add_task("Distilling", total=decisions)
        while judged < decisions:
            self.self_play.optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - judged / decisions)
            fresh = [step for _ in range(STEPS_AN_UPDATE) if (step := self.step())]
            judged += sum(len(inputs.counts) for inputs, _ in fresh)
            progress.update(task, completed=judged)
            recent.extend(fresh)
            inputs, verdicts = zip(*recent, strict=True)
            self.learn(Inputs.joined(inputs), Verdicts(*map(torch.cat, zip(*verdicts, strict=True))))

    def step(self) -> tuple[Inputs, Verdicts] | None:
        """Judges each game's decision, unless it is forced, and lets the network play on."""
        tables = self.games.tables
        actions, rows = tables["legal"][:, 0].astype(np.int64), np.flatnonzero(tables["num_legal"] > 1)
        lesson = None
        if len(rows):
            inputs = self.self_play.inputs(rows)
            with torch.inference_mode():
                log_policy = self.self_play.model(inputs._replace(widest=inputs.widest + MOVES))[0].numpy()
            lesson = inputs, self.judge(rows, log_policy)
            # Sharpened, since the finished network plays its best move.
            actions[rows] = tables["legal"][rows, draw(2 * log_policy, self.rng.random(len(rows)))]
        self.self_play.batch.step(actions)
        return lesson

    def judge(self, rows: Array, log_policy: Array) -> Verdicts:
        """Plays out the best move, and others that are drawn from a flattened policy."""
        tables = self.games.tables
        luck = log_policy / 2 + self.rng.gumbel(size=log_policy.shape)
        luck[np.arange(len(rows)), log_policy.argmax(axis=1)] = np.inf
        exist = np.arange(MOVES) < tables["num_legal"][rows, None]
        places = np.argsort(-luck, axis=1)[:, :MOVES] * exist
        actions = tables["legal"][rows[:, None], places].astype(np.int64)
        keys = self.rng.integers(MAX_KEY, size=len(rows)).tolist()
        margins = np.zeros(places.shape, np.float32)
        for index, (row, count) in enumerate(zip(rows.tolist(), exist.sum(axis=1).tolist(), strict=True)):
            state, results = self.games.states[row : row + 1], np.empty((WORLDS, count))
            self.play_out(state, keys[index], 0, actions[index, :count], self.turns, results)
            margins[index, :count] = results.sum(axis=0)
        return Verdicts(*map(torch.from_numpy, (places, margins / WORLDS, exist)))

    def learn(self, inputs: Inputs, verdicts: Verdicts) -> None:
        """Raises the policy's expected margin among the judged moves, with a bonus for entropy."""
        model, optimizer = self.self_play.model, self.self_play.optimizer
        starts = inputs.counts.cumsum(0) - inputs.counts
        for chosen in torch.from_numpy(self.rng.permutation(len(starts))).split(MINIBATCH):
            places, margins, exist = (tensor[chosen] for tensor in verdicts)
            log_policy, _ = model(inputs.pick(chosen, starts[chosen], int(inputs.counts[chosen].sum())))
            among = log_policy.gather(1, places).masked_fill(~exist, NO_ACTION).log_softmax(dim=1)
            optimizer.zero_grad()
            ((among.exp() * (TEMPERATURE * among - margins)).sum() / MINIBATCH).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()


@click.command(cls=PlainErrors, help=__doc__)
@game_argument
@click.argument("init")
@click.argument("out", type=Path)
@click.option("--steps", type=Count(1, MAX_STEPS), required=True, help="The decisions to judge.")
@seed_option
@rule_options
def main(game: str, init: str, out: Path, steps: int, seed: int, rules: dict[str, Any]) -> None:
    torch.set_num_threads(1)
    given = rules | {"init": init, "transfer": True, "num_envs": GAMES, "seed": seed}
    plan = make_plan(find_game(game), "selfplay", None, given)
    if out.exists():
        raise click.ClickException(f"{out} exists already")
    out.parent.mkdir(parents=True, exist_ok=True)
    self_play = SelfPlay(plan.spec, plan.settings, Baseline("heuristic"))
    self_play.set_weights(plan.first_weights())
    with Progress() as progress:
        Pupil(self_play).train(steps, progress)
    out.write_bytes(self_play.weights().to_bytes())


if __name__ == "__main__":
    main()
