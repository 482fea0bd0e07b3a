"""A search of one's own: each legal move is played out in the same sampled worlds.

cardzoo evaluate la_malilla examples/search.py:Search greedy --deals 100
"""

import numpy as np

import cardzoo


class Search(cardzoo.Policy):
    worlds, rollouts = 24, "greedy"

    def decide(self, turn):
        decisions, actions = np.nonzero(turn.action_masks)
        # A copy of each of a decision's worlds for each of its moves, so that the luck cancels.
        games = turn.sample(self.worlds)[(decisions[:, None] * self.worlds + np.arange(self.worlds)).ravel()]
        movers, deal = games.seats, games.deals_done
        rewards, _ = games.step(actions.repeat(self.worlds))
        turns = np.where(games.deals_done == deal, 1000, 0)  # in a match, leave the next deal alone
        rewards += games.play_out(self.rollouts, seed=turn.rng.integers(2**62), turns=turns)

        values = np.full(turn.action_masks.shape, -np.inf)
        values[decisions, actions] = (
            rewards[np.arange(len(games)), movers].reshape(-1, self.worlds).mean(axis=1)
        )
        return values.argmax(axis=1)
