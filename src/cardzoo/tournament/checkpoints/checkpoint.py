"""Results by pairing and deal, as JSON Lines: what is played, and then a line for each block.

Lines are appended, since writing the whole file after each block would take ever longer.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from cardzoo.envs.core.spec import Spec
from cardzoo.stats.played import Played
from cardzoo.stats.seating import Lineup
from cardzoo.support.errors import CardzooError
from cardzoo.support.files import write_whole
from cardzoo.support.identity import digest
from cardzoo.support.settings import MAX_FILE_BYTES
from cardzoo.tournament.checkpoints import lines
from cardzoo.tournament.checkpoints.lines import StoredBlock, Values
from cardzoo.tournament.plan import TournamentPlan
from cardzoo.tournament.schedule import Finished

CHECKPOINT_FORMAT = 2
KIND = "cardzoo evaluate"
SECONDS_BETWEEN_SYNCS = 1.0

# An object may keep a count or a log as it plays. By file and identity, this is who it was before.
_before_play: dict[tuple[Path, str], str] = {}


class Kept(NamedTuple):
    """A pairing's stored blocks: those that can be used as they are, and those that need the judge."""

    finished: Finished
    unjudged: Finished


class Checkpoint:
    """Reads the file, and leaves it as it is until `accept`. The plans have the same agents and seed.

    Attributes:
        kept: For each plan and pairing, the blocks that the file holds.
        samples: For an agent's place in the plans: a block with the actions of its first deal, against
            whomever, with its table and its place in that block.
    """

    def __init__(self, path: str | os.PathLike[str], plans: Sequence[TournamentPlan]) -> None:
        self.path, self.plans = Path(path).absolute(), plans  # a bot may change the working folder
        identities = (each.identity for each in plans[0].entrants)
        self._identities = [_before_play.get((self.path, identity), identity) for identity in identities]
        self._keys = lines.agent_keys(self._identities)
        self._judge = digest((judge.agent.identity, judge.worlds)) if (judge := plans[0].judge) else None
        self._renamed = dict(
            zip(lines.first_format_keys(plans[0].described_agents()), self._keys, strict=True)
        )
        self._tables = [_table_of(plan) for plan in plans]
        self._first_format: list[Values] = []  # its tournaments, if the file has that format
        self._cut_off_at: int | None = None
        self._lacks_a_newline = False  # after a last line that is whole, as some editors save it
        self._last_sync = time.monotonic()
        self.samples: dict[int, tuple[Spec, StoredBlock, int]] = {}
        with self._opened("a+b", "use the checkpoint") as file:
            file.seek(0)
            first, header = file.readline(MAX_FILE_BYTES), self._header()
            self._is_new = first != header and header.startswith(first)
            if not self._is_new:
                self._check_header(first)
            self.kept = self._sorted_out(self._blocks(file))

    def accept(self) -> None:
        """Starts the file, migrates it, or drops a last line that was cut off in mid-write."""
        if self._is_new:
            write_whole(self.path, self._header())
        elif self._first_format:
            with self._opened("rb", "use the checkpoint") as file:
                file.readline()
                migrated = [lines.with_checksum(block.as_values()) for block in self._blocks(file)]
            write_whole(self.path, [self._header(), *migrated])
        elif self._cut_off_at is not None:
            with self._opened("ab", "write") as file:
                file.truncate(self._cut_off_at)
        elif self._lacks_a_newline:
            with self._opened("ab", "write") as file:
                file.write(b"\n")

    def add(self, tournament: int, pairing: int, first_deal: int, played: Played) -> None:
        plan = self.plans[tournament]
        its = plan.pairings[pairing]
        who = [self._keys[each] for each in its.agents], [plan.agents[each].name for each in its.agents]
        table = self._tables.index(_table_of(plan))
        block = StoredBlock(table, *who, list(its.seating.lineups), first_deal, played, self._judge)
        with self._opened("ab", "write") as file:
            file.write(lines.with_checksum(block.as_values()))
            if time.monotonic() > self._last_sync + SECONDS_BETWEEN_SYNCS:
                file.flush()
                os.fsync(file.fileno())
                self._last_sync = time.monotonic()

    @contextmanager
    def following_objects(self) -> Iterator[None]:
        """What a user's object does to itself within this makes it no other agent."""
        try:
            yield
        finally:
            for entrant, identity in zip(self.plans[0].entrants, self._identities, strict=True):
                if not entrant.agent.is_built_in and (now := entrant.agent.identity) != entrant.identity:
                    _before_play[self.path, now] = identity

    @contextmanager
    def _opened(self, mode: str, purpose: str) -> Iterator[Any]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise CardzooError(f"a checkpoint must be a plain file, and {self.path} is not")
            with self.path.open(mode) as file:
                yield file
        except OSError as error:
            raise CardzooError(f"cannot {purpose} {self.path}: {error.strerror}") from error

    def _header(self) -> bytes:
        seed = self.plans[0].seed
        return lines.as_line(
            {"format": CHECKPOINT_FORMAT, "checkpoint": KIND, "seed": seed, "tables": self._tables}
        )

    def _sorted_out(self, blocks: Iterable[StoredBlock]) -> list[list[Kept]]:
        # A pairing is known by who sits where, so the agents may come in any order.
        found: list[list[list[tuple[int, Played]]]] = [[[] for _ in plan.pairings] for plan in self.plans]
        wanted = {}
        for plan, by_pairing in zip(self.plans, found, strict=True):
            table = self._tables.index(_table_of(plan))
            for pairing, its_blocks in zip(plan.pairings, by_pairing, strict=True):
                keys = [self._keys[each] for each in pairing.agents]
                seats = _seated(keys, pairing.seating.lineups)
                wanted[table, frozenset(seats)] = keys, seats, its_blocks
        places = {key: place for place, key in enumerate(self._keys)}
        for block in blocks:
            if block.first_deal == 0 and block.played.actions:
                self._note_sample(block, places)
            theirs = _seated(block.agents, block.lineups)
            if (block.table, frozenset(theirs)) in wanted:
                keys, seats, its_blocks = wanted[block.table, frozenset(theirs)]
                played = block.played.only(
                    list(map(theirs.index, seats)), list(map(block.agents.index, keys))
                )
                if played.actions or not self.plans[0].record:
                    its_blocks.append((block.first_deal, self._as_needed(played, block.judge)))
        return [list(map(self._split, by_pairing)) for by_pairing in found]

    def _as_needed(self, played: Played, judge: str | None) -> Played:
        played = played if judge == self._judge else played.without_gains()
        return played if self.plans[0].record or self._lacks_the_judge(played) else played.without_moves()

    def _lacks_the_judge(self, played: Played) -> bool:
        return self._judge is not None and not played.gains.size

    def _split(self, blocks: list[tuple[int, Played]]) -> Kept:
        finished = [block for block in blocks if not self._lacks_the_judge(block[1])]
        unjudged = [block for block in blocks if self._lacks_the_judge(block[1]) and block[1].actions]
        return Kept(_without_overlaps(finished), _without_overlaps(unjudged))

    def _note_sample(self, block: StoredBlock, places: dict[str, int]) -> None:
        for owner, key in enumerate(block.agents):
            if key in places and places[key] not in self.samples:
                agent = self.plans[0].agents[places[key]]
                if agent.independent or len(block.played) == 1:  # or else it was asked in a larger batch
                    self.samples[places[key]] = (
                        self._spec(block.table),
                        replace(block, played=block.played[:1]),
                        owner,
                    )

    def _spec(self, table: int) -> Spec:
        return Spec.of(self.plans[0].spec.game, self._tables[table]["options"])

    def _blocks(self, file: BinaryIO) -> Iterator[StoredBlock]:
        """Those of the lines after the header."""
        for number, line in enumerate(iter(file.readline, b""), start=2):
            values, self._lacks_a_newline = lines.parsed_with_checksum(line), not line.endswith(b"\n")
            if self._lacks_a_newline and not values:
                self._cut_off_at = file.tell() - len(line)
                return
            if not line.strip():
                continue
            if not values:
                raise CardzooError(
                    f"{self.path} is damaged in line {number}. Delete that line to play its deals again"
                )
            if self._first_format:
                table = values["tournament"]
                blocks = lines.from_first_format(values, self._first_format[table], self._spec(table))
            else:
                blocks = iter([StoredBlock.of(values)])
            for block in blocks:
                yield replace(block, agents=[self._renamed.get(key, key) for key in block.agents])

    def _check_header(self, line: bytes) -> None:
        header = lines.parsed(line)
        if header.get("checkpoint") != KIND or not line.endswith(b"\n"):
            raise self._refusal(f"is not a checkpoint of {KIND}")
        if (version := header.get("format")) not in (1, CHECKPOINT_FORMAT):
            raise self._refusal(
                f"has another format: this cardzoo reads 1 to {CHECKPOINT_FORMAT}, not {version!r:.60}"
            )
        stored: Any = header.get("tournaments" if version == 1 else "tables")
        if not _are_objects(stored) or (
            version == 1 and not all(_are_objects(each.get("agents")) for each in stored)
        ):
            raise self._refusal("is damaged in line 1")
        self._first_format = stored if version == 1 else []
        self._tables = [{key: each.get(key) for key in ("env_id", "options")} for each in stored]
        seed = (stored[0] if version == 1 else header).get("seed")
        for plan in self.plans:
            ours = _table_of(plan)
            theirs = ours if ours in self._tables else self._tables[0]
            if theirs != ours or seed != plan.seed:
                cause = _difference(theirs | {"seed": seed}, ours | {"seed": plan.seed})
                raise self._refusal(f"is the checkpoint of another tournament: {cause}")

    def _refusal(self, cause: str) -> CardzooError:
        return CardzooError(f"{self.path} {cause}. Name another file, or delete it to start afresh")


def _table_of(plan: TournamentPlan) -> Values:
    return {"env_id": plan.spec.game.env_id, "options": plan.spec.options_dict()}


def _are_objects(values: object) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(each, dict) for each in values)


def _seated(keys: Sequence[str], lineups: Iterable[Lineup]) -> list[tuple[str, ...]]:
    return [tuple(keys[each] for each in lineup) for lineup in lineups]


def _without_overlaps(blocks: list[tuple[int, Played]]) -> Finished:
    """Deals are stored twice if they were judged or played again later, or by two commands at once."""
    finished, end = {}, 0
    for first, played in sorted(blocks, key=lambda block: block[0]):
        if first + len(played) > end:
            finished[max(first, end)] = played[max(end - first, 0) :]
            end = first + len(played)
    return finished


def _difference(theirs: Values, ours: Values, within: str = "") -> str:
    """The first part in which they differ."""
    key = next(each for each in ours | theirs if theirs.get(each, ...) != ours.get(each, ...))
    stored, given = theirs.get(key), ours.get(key)
    if isinstance(stored, dict) and isinstance(given, dict):
        return _difference(stored, given, f"{key}.")
    return f"it has {within}{key} = {json.dumps(stored):.300}, and this one {json.dumps(given):.300}"
