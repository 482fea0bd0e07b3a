"""Opens games, and finds them again in memory or on disk."""

import random
import secrets
import threading
from collections.abc import Mapping
from pathlib import Path

import msgspec

from cardzoo.envs.render.course import Course
from cardzoo.envs.render.naming import PERSON
from cardzoo.records.episodes import Episode
from cardzoo.web.bots import Bots
from cardzoo.web.catalogue import Catalogue, spec_of
from cardzoo.web.coach import IN_RECORDS
from cardzoo.web.kept import Shelf
from cardzoo.web.offers import Json
from cardzoo.web.restoring import restored
from cardzoo.web.sitting import Sitting
from cardzoo.web.warm_up import WarmUp

GAMES_IN_MEMORY = 100
PERSONS_SEAT = 0


class Lobby:
    def __init__(self, catalogue: Catalogue, folder: Path, seed: int | None = None) -> None:
        self.catalogue, self.shelf, self.warm_up = catalogue, Shelf(folder), WarmUp()
        self._seeds = secrets.SystemRandom() if seed is None else random.Random(seed)
        self._sittings: dict[str, Sitting] = {}  # the longest unused first
        self._lock = threading.Lock()

    def start(self, game: str, options: Mapping[str, object], opponent: str, player: str | None) -> str:
        """Opens a game. A `player` takes the person's place, and in a team their partner's too."""
        spec = spec_of(game, options)
        own = range(PERSONS_SEAT, spec.players, 2) if spec.teams else [PERSONS_SEAT]
        names = [player if player and seat in own else opponent for seat in range(spec.players)]
        agents = [self.catalogue.agent(name) for name in names]
        for agent in agents:
            agent.check(spec)
        recorded_names = [agent.name for agent in agents]
        if not player:
            names[PERSONS_SEAT], recorded_names[PERSONS_SEAT] = PERSON, IN_RECORDS
        course = Course(spec, self._seeds.getrandbits(63), 0, None if player else PERSONS_SEAT, names)
        return self._add(course, Bots(self.catalogue, spec), recorded_names)

    def replay(self, episode: Episode) -> str:
        course = Course(episode.spec, episode.seed, episode.episode, None, episode.agents)
        course.go_to(episode.actions)
        return self._add(course, None, list(episode.agents))

    def sitting(self, key: str) -> Sitting:
        """The game as its file has it, which another server may have changed."""
        if sitting := self._sittings.get(key):
            with sitting.lock:
                if sitting.file.has_changed():
                    sitting.close()
                    sitting = None
        sitting = sitting or restored(self.shelf.file(key), self.catalogue)
        self._hold(key, sitting)
        return sitting

    def summaries(self) -> list[Json]:
        """Those whose files could not be written come first."""
        unkept = {}
        for key, sitting in self._sittings.copy().items():
            if sitting.why_not_kept:
                with sitting.lock:
                    unkept[key] = {"key": key} | msgspec.structs.asdict(sitting.summary())
        return [*unkept.values(), *(game for game in self.shelf.summaries() if game["key"] not in unkept)]

    def delete(self, key: str) -> None:
        self.shelf.file(key).delete()
        self._hold(key, None)

    def _add(self, course: Course, bots: Bots | None, recorded_names: list[str]) -> str:
        key = self.shelf.new_key()
        sitting = Sitting(course, bots, recorded_names, self.shelf.file(key))
        sitting.begin()
        self._hold(key, sitting)
        return key

    def _hold(self, key: str, sitting: Sitting | None) -> None:
        """Makes it the latest in memory, and lets go of the one that it replaces or crowds out."""
        with self._lock:
            dropped = self._sittings.pop(key, None)
            if sitting:
                self._sittings[key] = sitting
            on_disk = [name for name, each in self._sittings.items() if not each.why_not_kept]
            if len(on_disk) > GAMES_IN_MEMORY:
                dropped = self._sittings.pop(on_disk[0])
        if dropped and dropped is not sitting:
            with dropped.lock:
                dropped.close()
