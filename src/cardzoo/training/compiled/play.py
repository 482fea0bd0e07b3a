"""Many steps of self-play in one call: observing, deciding and moving."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cardzoo.envs.core import flow
from cardzoo.envs.core import history as logged
from cardzoo.envs.core.game import History, Observations, Observer, Rules
from cardzoo.envs.core.table import NOBODY
from cardzoo.envs.engine.bots import NOT_COMPILED, Running, seated_move
from cardzoo.envs.jit.calls import call
from cardzoo.envs.jit.compiler import kernel
from cardzoo.envs.jit.structs import Array
from cardzoo.training.compiled.layers import Work, clear
from cardzoo.training.compiled.passes import Seen, Shape

_NO_CODE = NOT_COMPILED.code


class Games(NamedTuple):
    """An engine's arrays, with an item for each game."""

    key: int
    states: Array
    logs: Array
    episodes: Array
    is_learner: Array  # by seat
    against_opponent: int  # so many come first
    others_moves: Array  # for the one next step, unless the others are compiled
    hidden_columns: Array


class Share(NamedTuple):
    """One thread's games."""

    rows: Array
    deciding: Array  # room for as many rows, and for their decisions' numbers
    revealed: Array  # room for a `Hidden`


class Players(NamedTuple):
    sample: int  # the address of `passes.sample`
    shape: Shape
    work: Work
    others: tuple[Running, ...]  # the opponent, and a past self


@kernel
def play(
    rules: Rules,
    history: History,
    observer: Observer,
    observations: Observations,
    describe: Callable[[Any, Array], None],
) -> Callable[..., tuple[int, int]]:
    def loop(
        games: Games, share: Share, players: Players, seen: Seen, kept: int, steps: Array
    ) -> tuple[int, int]:
        """Fills a row of `steps` after another, and adds to the `kept` decisions, while `seen` has room.

        Returns how many steps and decisions there are.
        """
        for played in range(len(steps)):
            row_of_steps, count, actions = steps[played], 0, 0
            for row in share.rows:
                actions += games.states[row].table.num_legal
            if kept + len(share.rows) > len(seen.hidden) or seen.bounds[kept] + actions > len(seen.features):
                return played, kept

            for row in share.rows:
                state, step = games.states[row], row_of_steps[row]
                table, start = state.table, seen.bounds[kept]
                step.is_ours = games.is_learner[row, table.to_play]
                step.seat = table.to_play if step.is_ours and table.num_legal > 1 else NOBODY
                if step.seat == NOBODY:
                    continue
                stop = seen.bounds[kept + 1] = start + table.num_legal
                flow.write_row(observer, state, table.to_play, seen.observations[kept])
                flow.write_hidden(
                    observations, state, games.hidden_columns, share.revealed, seen.hidden[kept]
                )
                clear(seen.features[start:stop].reshape(-1))
                describe(state, seen.features[start:stop])
                for place in range(table.num_legal):
                    seen.legal_actions[start + place] = table.legal[place]
                share.deciding[0, count], share.deciding[1, count], step.numbers = row, kept, kept
                count, kept = count + 1, kept + 1

            rows, numbers = share.deciding[0, :count], share.deciding[1, :count]
            call(players.sample, (players.shape, players.work, seen, numbers, rows, row_of_steps))

            for row in share.rows:
                state, step, log = games.states[row], row_of_steps[row], games.logs[row]
                table, other = state.table, players.others[int(row >= games.against_opponent)]
                if step.is_ours:
                    action = table.legal[step.choices]
                elif other[0] == _NO_CODE:
                    action = games.others_moves[row]
                else:
                    action = seated_move(rules, other, state)
                logged.play(rules, history, state, action, log)
                for seat in range(table.players):
                    step.rewards[seat] = table.rewards[seat]
                    table.rewards[seat] = 0
                step.done = table.to_play == NOBODY
                if step.done:
                    games.episodes[row] += len(games.episodes)
                    flow.start_episode(rules, state, games.key, games.episodes[row])
                    logged.log_deal(history, state, log)
        return len(steps), kept

    return loop
