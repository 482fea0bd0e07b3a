"""Arrays of games, and the compiled loops over them."""

from cardzoo.envs.engine.engine import Engine as Engine
