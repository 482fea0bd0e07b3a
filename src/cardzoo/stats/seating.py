"""Who sits where. Agents are known here by their place in a list."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from cardzoo.envs.core.spec import Spec

Lineup = tuple[int, ...]  # the agent in each seat


@dataclass(frozen=True)
class Matchup:
    """One agent in one company. `places` holds its (lineup, seat) in each rotation."""

    agent: int
    partner: int | None
    opponents: tuple[int, ...]
    places: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Seating:
    """Every deal is played once in each lineup. Matchups share lineups where they can."""

    lineups: tuple[Lineup, ...]
    matchups: tuple[Matchup, ...]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Agents that meet: two, or all of a mixed table. It is played and stored apart from any other.

    Attributes:
        agents: Their places among the tournament's agents.
        seating: It knows them by their place in `agents`.
    """

    agents: tuple[int, ...]
    seating: Seating

    def among_all(self, matchup: Matchup) -> Matchup:
        """One of its matchups, with the agents numbered as in the tournament."""
        partner = None if matchup.partner is None else self.agents[matchup.partner]
        opponents = tuple(self.agents[each] for each in matchup.opponents)
        return Matchup(self.agents[matchup.agent], partner, opponents, matchup.places)


def round_robin(spec: Spec, agents: int) -> tuple[Pairing, ...]:
    both_ways = seat_pairs(spec, [(0, 1), (1, 0)])
    return tuple(Pairing(pair, both_ways) for pair in itertools.combinations(range(agents), 2))


def sides(spec: Spec) -> list[list[int]]:
    """The seats of each team, or of each player alone. Seat i is the first of side i."""
    count = 2 if spec.teams else spec.players
    return [list(range(side, spec.players, count)) for side in range(count)]


def seat_pairs(spec: Spec, pairs: Iterable[tuple[int, int]]) -> Seating:
    """The first agent of each pair takes each side in turn, and the second all the others."""
    lineups: dict[Lineup, int] = {}
    matchups = []
    for agent, opponent in pairs:
        places = []
        for side in sides(spec):
            lineup = tuple(agent if seat in side else opponent for seat in range(spec.players))
            places.append((lineups.setdefault(lineup, len(lineups)), side[0]))
        matchups.append(Matchup(agent, None, (opponent,), tuple(places)))
    return Seating(tuple(lineups), tuple(matchups))


def seat_table(spec: Spec) -> Seating:
    """One agent for each seat, in every rotation of their order."""
    seats = range(spec.players)
    lineups = tuple(tuple((seat - turn) % spec.players for seat in seats) for turn in seats)
    matchups = []
    for agent in seats:
        partner = (agent + 2) % spec.players if spec.teams else None
        opponents = tuple(other for other in seats if other not in (agent, partner))
        places = tuple((turn, lineup.index(agent)) for turn, lineup in enumerate(lineups))
        matchups.append(Matchup(agent, partner, opponents, places))
    return Seating(lineups, tuple(matchups))
