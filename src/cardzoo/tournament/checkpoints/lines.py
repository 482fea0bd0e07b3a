"""A checkpoint's lines, and those of format 1 as lines of today's."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cardzoo.envs.core.spec import Spec
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Lineup, Pairing, round_robin, seat_pairs, seat_table

Values = dict[str, Any]


@dataclass(frozen=True)
class StoredBlock:
    """Some deals of one pairing. `lineups` and `played` know the agents by their place in `agents`."""

    table: int  # among the header's
    agents: list[str]  # their keys
    versions: list[str]  # their names, for a reader
    lineups: list[Lineup]
    first_deal: int
    played: Played
    judge: str | None = None  # the digest of the judge and the worlds behind its gains

    def as_values(self) -> Values:
        about = {name: each for name, each in vars(self).items() if name != "played" and each is not None}
        return about | self.played.as_lists()

    @classmethod
    def of(cls, values: Values) -> "StoredBlock":
        who = values["agents"], values["versions"], list(map(tuple, values["lineups"]))
        return cls(
            values["table"], *who, values["first_deal"], Played.from_lists(values), values.get("judge")
        )


def agent_keys(identities: Iterable[str]) -> list[str]:
    """A copy of an agent has results of its own, since two may differ in what cannot be seen."""
    seen: Counter[str] = Counter()
    keys = []
    for identity in identities:
        seen[identity] += 1
        keys.append(identity if seen[identity] == 1 else f"{identity}#{seen[identity]}")
    return keys


def first_format_keys(described: Iterable[Mapping[str, Any]]) -> list[str]:
    """Format 1 has no identities. What it knows of an agent stands in, until that agent is entered."""
    known = ("version", "sha256", "retries", "timeout")
    return agent_keys(json.dumps([agent.get(key) for key in known]) for agent in described)


def from_first_format(values: Values, tournament: Values, spec: Spec) -> Iterator[StoredBlock]:
    """A block of format 1 holds every pairing of its tournament."""
    played, count = Played.from_lists(values), len(tournament["agents"])
    if tournament["table"]:
        whole = seat_table(spec)
        pairings: tuple[Pairing, ...] = (Pairing(tuple(range(count)), whole),)
    else:
        pairs = [(one, other) for one in range(count) for other in range(count) if one != other]
        whole, pairings = seat_pairs(spec, pairs), round_robin(spec, count)
        if len(whole.lineups) != played.deals.shape[1]:  # a suite, in which the first meets the others
            whole, one_way = seat_pairs(spec, pairs[: count - 1]), seat_pairs(spec, [(0, 1)])
            pairings = tuple(Pairing(pair, one_way) for pair in pairs[: count - 1])
    keys, columns = first_format_keys(tournament["agents"]), {each: n for n, each in enumerate(whole.lineups)}
    for pairing in pairings:
        agents, lineups = list(pairing.agents), list(pairing.seating.lineups)
        its = played.only([columns[tuple(agents[each] for each in lineup)] for lineup in lineups], agents)
        # An agent's counts are of all its pairings together, and go to the first.
        played.decisions[agents], played.seconds[agents], played.answers[agents] = 0, 0, 0
        who = [keys[each] for each in agents], [tournament["agents"][each]["version"] for each in agents]
        yield StoredBlock(values["tournament"], *who, lineups, values["first_deal"], its)


def as_line(values: Values) -> bytes:
    return f"{json.dumps(values, separators=(',', ':'))}\n".encode()


def with_checksum(values: Values) -> bytes:
    return as_line(values | {"crc32": zlib.crc32(as_line(values))})


def parsed(line: bytes) -> Values:
    """Empty, if the line holds no JSON object."""
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def parsed_with_checksum(line: bytes) -> Values:
    """Empty, if the line is damaged."""
    values = parsed(line)
    return values if values.pop("crc32", None) == zlib.crc32(as_line(values)) else {}
