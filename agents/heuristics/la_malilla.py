"""La Malilla's baselines."""

import numpy as np

from cardzoo.envs.core.compiler import compiled
from cardzoo.envs.core.features import Layout
from cardzoo.envs.core.records import Array, Record, as_record, field, scratch
from cardzoo.envs.core.table import same_side
from cardzoo.envs.la_malilla.features import ActionFeatures, describe_action, describe_turn, points_in
from cardzoo.envs.la_malilla.odds import Odds
from cardzoo.envs.la_malilla.pack import HAND, STRENGTH, SUIT_CARDS
from cardzoo.envs.la_malilla.rules import NAME_FAVORITO
from cardzoo.envs.la_malilla.state import State, heads_trick, worth

WEIGHTS = {
    "points_won": 10.0,
    "points_caught": 5.0,
    "prospects_lost": -7.0,
    "is_trump": -1.5,
    "rank": -1.0,
    "shortens": 0.5,
    "trump_control": 3.0,
}

_LAYOUT = Layout(ActionFeatures)
_COLUMNS = np.array([next(each.start for each in _LAYOUT.fields if each.name == name) for name in WEIGHTS])
_WEIGHTS = np.array(list(WEIGHTS.values()))


class _Row(Record):
    features: Array = field(np.float32, _LAYOUT.size)


@compiled
def greedy(state: State, noise: int) -> int:
    """Adds its best card to a trick that its side would then head, and otherwise its worst."""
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
    features = as_record(ActionFeatures, row)
    describe_turn(state, odds, features)
    choice, most = 0, -np.inf
    for index in range(table.num_legal):
        describe_action(state, odds, index, features)
        value = features.suit_prospects * features.names
        for term in range(len(_COLUMNS)):
            value += _WEIGHTS[term] * row[_COLUMNS[term]]
        if value > most:
            choice, most = int(table.legal[index]), value
    return choice
