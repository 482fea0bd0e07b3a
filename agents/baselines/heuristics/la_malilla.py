"""La Malilla's baselines."""

import numpy as np

from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.table import same_side
from cardzoo.envs.jit.compiler import compiled
from cardzoo.envs.jit.structs import Array, Struct, as_struct, field, scratch
from cardzoo.envs.la_malilla.features.actions import ActionFeatures, describe_action, describe_turn, points_in
from cardzoo.envs.la_malilla.features.odds import Odds
from cardzoo.envs.la_malilla.pack import HAND, STRENGTH, SUIT_CARDS
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO
from cardzoo.envs.la_malilla.state import State, heads_trick, worth

INLINE = False

# The weights of action features, for each decision and each of these four kinds of play. They were fitted to
# the results of playing out every legal action, against this bot, `greedy` and `random`.
TEAMS, ALONE, TWO_WITH_STOCK, TWO_WITHOUT_STOCK = range(4)
NAMING = {
    "suit_prospects": (4.5, 8.3, 4.8, 4.8),
    "suit_points": (-0.7, -4.6, -0.8, -0.8),
    "suit_length": (-3.2, -5.3, -3.4, -3.4),
    "is_trump": (0.2, -0.5, -1.1, -1.1),
    "opponent_ruffs_next": (2.5, 0.8, 0.3, 0.3),
}
LEADING = {
    "points_won": (1.9, 3.0, -0.1, 3.7),
    "points_risked": (-24.6, -17.7, -3.1, -15.7),
    "points_caught": (-1.8, 4.5, 0.1, 7.5),
    "points_exposed": (12.6, 20.2, 3.3, 4.9),
    "points_to_catch": (-1.5, -4.6, -4.8, -22.1),
    "is_master": (3.1, 2.8, -1.8, 0.4),
    "unseen_above": (4.0, 2.0, 6.6, -4.0),
    "is_trump": (-1.3, -2.3, -7.4, 1.5),
    "trump_control": (25.4, 14.2, -3.1, 4.4),
    "wasted_trump": (-11.7, -18.8, -1.2, -13.9),
    "suit_length": (4.4, 13.8, 6.8, 6.2),
    "suit_unseen": (-4.6, -6.3, -7.1, -11.1),
    "shortens": (4.1, 3.3, 4.3, -1.0),
    "opponent_ruffs": (-5.8, -1.8, 1.8, 2.4),
    "partner_named": (4.4, 0.0, 0.0, 0.0),
    "opponent_named": (-3.3, -1.7, -4.2, 0.2),
    "prospects_lost": (0.7, -3.0, -11.2, 2.4),
    "prospects_left": (-2.3, -1.7, -3.1, -2.7),
    "prospects_exposed": (-9.7, -2.8, -11.6, -3.8),
}
FOLLOWING = {
    "points_won": (14.3, 14.2, 23.9, 12.2),
    "points_risked": (-17.4, -7.5, -0.8, -11.8),
    "points_caught": (2.3, 7.8, 0.0, 0.0),
    "points_exposed": (11.0, 7.2, 0.4, -0.1),
    "points_to_catch": (0.2, -1.0, -13.6, -16.5),
    "points_to_ruff": (6.6, 7.2, 7.1, 0.0),
    "points": (-2.4, -2.4, -2.3, 2.5),
    "wins": (4.0, 2.6, 0.5, 1.5),
    "heads": (2.3, 0.9, 0.5, 1.5),
    "overtakes": (-2.9, 0.0, 0.0, 0.0),
    "unseen_above": (2.8, 3.0, 4.7, 4.5),
    "is_trump": (-1.9, -3.1, -5.4, 0.0),
    "trump_spent": (3.2, 2.7, -1.2, -7.8),
    "suit_unseen": (-0.9, -0.1, -2.4, -6.2),
    "shortens": (3.1, 2.0, -2.8, 0.0),
    "prospects_lost": (-12.8, -13.2, -14.6, -11.8),
}

_LAYOUT = Layout(ActionFeatures)
_COLUMN_OF = {each.name: each.start for each in _LAYOUT.fields}
_TERMS = [term for decision in (NAMING, LEADING, FOLLOWING) for term in decision.items()]
_COLUMNS = np.array([_COLUMN_OF[name] for name, _ in _TERMS])
_WEIGHTS = np.array([weights for _, weights in _TERMS])
_FIRST_TERMS = np.cumsum([0, len(NAMING), len(LEADING), len(FOLLOWING)])


class _Row(Struct):
    features: Array = field(np.float32, _LAYOUT.size)


@compiled
def greedy(state: State, noise: int) -> int:
    """Plays its best card if its side then heads the trick, and otherwise its worst."""
    table = state.table
    choice, most = 0, -np.inf
    for index in range(table.num_legal):
        action = int(table.legal[index])
        if action >= NAME_FAVORITO:
            gain = float(points_in(state, state.hands[table.to_play] & SUIT_CARDS[action - NAME_FAVORITO]))
        else:
            ours = heads_trick(state, action) or same_side(table, table.to_play, state.best_seat)
            gain = (1 if ours else -1) * (worth(state, action) + STRENGTH[action] / HAND)
        if gain > most:
            choice, most = action, gain
    return choice


@compiled
def heuristic(state: State, noise: int) -> int:
    """Plays the action whose features weigh the most."""
    table = state.table
    if table.num_legal == 1:
        return int(table.legal[0])
    odds, row = scratch(Odds), scratch(_Row).features
    features = as_struct(ActionFeatures, row)
    describe_turn(state, odds, features)
    decision, kind = 0 if features.names else 1 if features.leads else 2, kind_of_play(state)
    choice, most = 0, -np.inf
    for index in range(table.num_legal):
        describe_action(state, odds, index, features)
        value = 0.0
        for term in range(_FIRST_TERMS[decision], _FIRST_TERMS[decision + 1]):
            value += _WEIGHTS[term, kind] * row[_COLUMNS[term]]
        if value > most:
            choice, most = int(table.legal[index]), value
    return choice


@compiled
def kind_of_play(state: State) -> int:
    if state.table.players > 2:
        return TEAMS if state.table.teams else ALONE
    return TWO_WITH_STOCK if state.stock_size > 0 else TWO_WITHOUT_STOCK
