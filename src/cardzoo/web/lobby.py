"""What the page can choose from, and the games that are open."""

import dataclasses
import random
import secrets
import threading
import time
from collections.abc import Mapping, Sequence

import msgspec
from werkzeug.exceptions import NotFound, TooManyRequests

from cardzoo.agents.base import Agent
from cardzoo.agents.registry import BUILT_IN, make_agent
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.course import Course
from cardzoo.envs.render.faces import FACES
from cardzoo.envs.render.naming import PERSON
from cardzoo.envs.render.scene import zones_of
from cardzoo.records.episodes import Episode
from cardzoo.registry import GAMES, find_game
from cardzoo.support.errors import CardzooError, match_name
from cardzoo.support.settings import field_types
from cardzoo.web.offers import Json
from cardzoo.web.sitting import Sitting

MAX_GAMES = 100
IDLE_SECONDS = 3600
PERSONS_SEAT = 0
MATCH_OPTIONS = ("target", "deals")  # without a match they have no effect
# The first of each that can play the table is preselected.
DEFAULT_OPPONENTS, DEFAULT_ADVISERS = ("expert", "heuristic"), ("expert", "search", "random+search")


class Lobby:
    """`opponents` are the user's own names for agents. The page can add none."""

    def __init__(self, opponents: Sequence[str] = (), seed: int | None = None) -> None:
        self._agents = {name: make_agent(name) for name in (*opponents, *BUILT_IN)}
        self._favourites = (*opponents, *DEFAULT_OPPONENTS)
        self._seeds = secrets.SystemRandom() if seed is None else random.Random(seed)
        self._sittings: dict[str, Sitting] = {}
        self._lock = threading.RLock()

    def choices(self) -> Json:
        games = [self._game_choices(name) for name in GAMES]
        first = min(games, key=lambda game: self._favourites.index(game["opponent"]))
        return {"games": games, "first_game": first["name"], "pictures": len(FACES)}

    def agent_choices(self, *specs: Spec) -> Json:
        """The agents that can play any of those tables, and those to start with."""
        able = [name for name, agent in self._agents.items() if any(_plays(agent, spec) for spec in specs)]
        opponent = next(name for name in self._favourites if name in able)
        adviser = next(
            name for name in (opponent, *DEFAULT_ADVISERS) if name in able and self._agents[name].explains
        )
        return {"agents": able, "opponent": opponent, "adviser": adviser}

    def agent(self, name: str) -> Agent:
        if name not in self._agents:
            raise CardzooError(
                f"unknown agent {name!r:.60}. Choose from: {', '.join(self._agents)}. "
                "Any other must be named when the table starts, with --opponent"
            )
        return self._agents[name]

    def reload(self, name: str) -> None:
        """Reads the agent's file again, for all games from now on."""
        self._agents[name] = make_agent(name)

    def start(self, game: str, options: Mapping[str, object], opponent: str, player: str | None) -> str:
        """Opens a game. A `player` takes the person's place, and in a team their partner's too."""
        spec = spec_of(game, options)
        own = range(PERSONS_SEAT, spec.players, 2) if spec.teams else [PERSONS_SEAT]
        names = [player if player and seat in own else opponent for seat in range(spec.players)]
        bots = [self.agent(name) for name in names]
        for bot in bots:
            bot.check(spec)
        seat = None if player else PERSONS_SEAT
        names = [PERSON if each == seat else name for each, name in enumerate(names)]
        return self._open(Sitting(Course(spec, self._seeds.getrandbits(63), 0, seat, names), bots))

    def replay(self, episode: Episode) -> str:
        course = Course(episode.spec, episode.seed, episode.episode, None, episode.agents)
        course.go_to(episode.actions)
        sitting = Sitting(course, bots=())
        sitting.go_to(0, past_count=False)
        return self._open(sitting)

    def sitting(self, key: str) -> Sitting:
        if (sitting := self._sittings.get(key)) is None:
            raise NotFound("That game is no longer open. Games last only as long as `cardzoo play` runs.")
        sitting.last_used = time.monotonic()
        return sitting

    def still_open(self, keys: Sequence[str]) -> dict[str, Sitting]:
        return {key: sitting for key in keys if (sitting := self._sittings.get(key))}

    def close(self, key: str) -> None:
        with self._lock:
            sitting = self._sittings.pop(key, None)
        if sitting:
            with sitting.lock:
                sitting.close()

    def _open(self, sitting: Sitting) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            if len(self._sittings) >= MAX_GAMES:
                self._make_room()
            self._sittings[key] = sitting
        return key

    def _make_room(self) -> None:
        for key, sitting in sorted(self._sittings.items(), key=lambda item: item[1].last_used):
            if sitting.is_over or time.monotonic() - sitting.last_used > IDLE_SECONDS:
                return self.close(key)
        raise TooManyRequests(f"{MAX_GAMES} games are being played, which is the limit. Finish or close one.")

    def _game_choices(self, name: str) -> Json:
        game = find_game(name)
        zones = zones_of(game)
        specs = [Spec.of(game, options) for options in zones.TABLES.values()]
        tables = [
            {"title": title, "options": options} | self.agent_choices(spec)
            for (title, options), spec in zip(zones.TABLES.items(), specs, strict=True)
        ]
        about = {"name": name, "title": zones.TITLE, "tables": tables, "house_rules": _house_rules(game)}
        return about | self.agent_choices(*specs)


def spec_of(game: str, options: Mapping[str, object]) -> Spec:
    return Spec.of(find_game(match_name("game", game, GAMES)), options)


def _plays(agent: Agent, spec: Spec) -> bool:
    try:
        agent.check(spec)
    except CardzooError:
        return False
    return True


def _house_rules(game: Game) -> list[Json]:
    """The options that the choice of a table leaves open."""
    of_tables = {key for table in zones_of(game).TABLES.values() for key in table}
    defaults = dataclasses.asdict(game.rules.Options())
    return [
        {
            "name": key,
            "default": defaults[key],
            "needs_match": key in MATCH_OPTIONS,
            "schema": msgspec.json.schema(hint),
        }
        for key, hint in field_types(game.rules.Options).items()
        if key not in of_tables
    ]
