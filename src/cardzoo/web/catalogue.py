"""The games and agents that the page can choose from."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence

import msgspec

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines.baseline import has_heuristics
from cardzoo.agents.networks.expert import Expert, network_for, untrained_rules
from cardzoo.agents.registry import make_agent
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.spec import Spec
from cardzoo.envs.render.faces import FACES
from cardzoo.envs.render.scene import zones_of
from cardzoo.registry import game_named, game_names
from cardzoo.support.errors import CardzooError
from cardzoo.support.settings import field_types
from cardzoo.web.offers import Json

BUILT_IN = {
    "random": "Plays any legal move.",
    "greedy": "Takes what gains most at once, and never plans ahead.",
    "heuristic": "Follows rules of thumb that were written for this game.",
    "search": "The heuristic, trying its moves out with many guesses at the hidden cards.",
    "random+search": "Tries its moves out at random, with many guesses at the hidden cards.",
    "expert": "A neural network that learned by playing against itself.",
    "expert+search": "The expert, trying its moves out with many guesses at the hidden cards.",
}
USERS_OWN = "Named with --opponent when the table was started."
MATCH_OPTIONS = ("target", "deals")  # without a match they have no effect
# The first of each that can play the table is preselected.
DEFAULT_OPPONENTS = ("expert", "heuristic", "random")
DEFAULT_ADVISERS = ("expert", "search", "random+search")


class Catalogue:
    """`opponents` are the user's own names for agents. Neither the page nor a kept game can add one."""

    def __init__(self, opponents: Sequence[str] = (), first_game: str | None = None) -> None:
        self._agents = {name: make_agent(name) for name in (*opponents, *BUILT_IN)}
        self._favourites, self._first_game = (*opponents, *DEFAULT_OPPONENTS), first_game

    def choices(self) -> Json:
        games = []
        for name in game_names():
            try:
                games.append(self._game_choices(game_named(name)))
            except Exception as error:  # a plug-in's fault must cost no other game
                warnings.warn(f"the table leaves out the game {name}: {error}", stacklevel=1)
        first = min(games, key=lambda game: self._favourites.index(game["opponent"]))
        return {
            "games": games,
            "first_game": self._first_game or first["name"],
            "is_first_game_named": bool(self._first_game),
            "meanings": {name: BUILT_IN.get(name, USERS_OWN) for name in self._agents},
            "pictures": len(FACES),
        }

    def agent_choices(self, *specs: Spec) -> Json:
        """The agents that can play any of those tables, and those to start with."""
        able = [name for name in self._agents if any(self.player(name, spec) for spec in specs)]
        if has_heuristics(specs[0].game) and "random+search" not in self._favourites:
            able.remove("random+search")
        opponent = next(name for name in self._favourites if name in able)
        adviser = next(
            name for name in (opponent, *DEFAULT_ADVISERS) if name in able and self._agents[name].explains
        )
        return {"agents": able, "opponent": opponent, "adviser": adviser}

    def caveats(self, spec: Spec) -> dict[str, str]:
        """For each agent that plays by an expert, the rules of this table that it was not trained with."""
        caveats = {}
        for name, agent in self._agents.items():
            if not (expert := _expert_in(agent)) or not self.player(name, spec):
                continue
            if rules := untrained_rules(network_for(spec, expert.name).weights, spec):
                words = ", ".join(rules).replace("=True", "").replace("=", " = ").replace("_", " ")
                caveats[name] = f"{name} was not trained for these rules ({words}), and may play less well"
        return caveats

    def agent(self, name: str) -> Agent:
        if name not in self._agents:
            raise CardzooError(
                f"unknown agent {name!r:.60}. Choose from: {', '.join(self._agents)}. "
                "Any other must be named when the table starts, with --opponent"
            )
        return self._agents[name]

    def player(self, name: str, spec: Spec) -> Agent | None:
        """The agent, if it is on offer and can play that table."""
        try:
            self.agent(name).check(spec)
        except CardzooError:
            return None
        return self._agents[name]

    def reload(self, name: str) -> None:
        """Reads the file of an agent that is on offer again, for all games."""
        self.agent(name)
        self._agents[name] = make_agent(name)

    def _game_choices(self, game: Game) -> Json:
        zones = zones_of(game)
        specs = [Spec.of(game, options) for options in zones.TABLES.values()]
        tables = [
            {"title": title, "options": dict(options)} | self.agent_choices(spec)
            for (title, options), spec in zip(zones.TABLES.items(), specs, strict=True)
        ]
        about = {"name": game.name, "title": zones.TITLE, "tables": tables, "house_rules": _house_rules(game)}
        choices: Json = msgspec.to_builtins(about | self.agent_choices(*specs))
        return choices


def spec_of(game: str, options: Mapping[str, object]) -> Spec:
    return Spec.of(game_named(game), options)


def _expert_in(agent: Agent) -> Expert | None:
    """The agent itself, or the one that it searches with or samples from."""
    if isinstance(agent, Expert):
        return agent
    parts = agent.makeup() if agent.is_built_in else ()
    return next((_expert_in(part) for part in parts if isinstance(part, Agent)), None)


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
