"""DAgger (Ross, Gordon and Bagnell, arXiv 1011.0686): a teacher labels the learner's own positions.

It is self-play with another loss. The critic learns as it does there, so that self-play can take over.
"""

import numpy as np
from torch import Tensor

from cardzoo.agents.base import Agent
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.jit.structs import Array
from cardzoo.training.algorithms.networks import Network
from cardzoo.training.algorithms.selfplay import SelfPlay
from cardzoo.training.settings import SelfPlaySettings

LEAST_CHANCE = 1e-5  # stands in for less, so that no move's charge is infinite


class Imitation(SelfPlay):
    def __init__(self, spec: Spec, settings: SelfPlaySettings, teacher: Agent, network: Network) -> None:
        # As an opponent with no share of the games, the teacher has its history and its memory kept.
        super().__init__(spec, settings, teacher, network)
        self.teacher = teacher

    def labels(self) -> dict[str, Array]:
        """The teacher's policy over each game's legal actions, or else its move."""
        games, teacher = self.games, self.teacher
        noise, num_legal = games.bots_noise(games.rows), games.tables["num_legal"]
        chances: Array = np.zeros(self.batch.action_masks.shape, np.float32)
        if teacher.explains and len(rows := np.flatnonzero(num_legal > 1)):
            chances[rows] = teacher.distribution(games, rows, noise[rows])
        if not teacher.explains:
            chances[games.rows, teacher.choose(games, games.rows, noise)] = 1
        elif teacher.memory_size(self.spec):
            teacher.choose(games, games.rows, noise)  # which moves its memory on
        legal = games.tables["legal"][:, : self.batch.num_actions]
        by_place = np.take_along_axis(chances, legal, axis=1)
        return {"teacher": by_place * (np.arange(legal.shape[1]) < num_legal[:, None])}

    def policy_loss(self, log_policy: Tensor, ratio: Tensor, targets: dict[str, Tensor]) -> Tensor:
        """The KL divergence, both ways.

        The cross-entropy alone learns each move's mean chance. Where the learner cannot tell which of several
        good moves is best, their chances split, and a bad move is left as the likeliest. The reverse
        divergence charges each move for how little the teacher thinks of it.
        """
        chances = targets["teacher"].T[: len(log_policy)]
        gaps = log_policy - chances.clamp(min=LEAST_CHANCE).log()
        return ((log_policy.softmax(dim=0) - chances) * gaps).sum(dim=0).mean()
