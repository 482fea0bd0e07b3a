"""Playing at the table's server through HTTP requests."""

import random
from pathlib import Path

from cardzoo.web.catalogue import Catalogue
from cardzoo.web.lobby import Lobby
from cardzoo.web.server import make_app

FOLDER = Path("games")  # in each test's own working folder


def lobby_of(*opponents, seed=0):
    return Lobby(Catalogue(opponents), FOLDER, seed)


def client_of(*opponents, seed=0):
    """A new server. All of one test share a folder."""
    return make_app(lobby_of(*opponents, seed=seed)).test_client()


def start(client, game="six", opponent="greedy", **wish):
    return client.post("/api/games", json={"game": game, "opponent": opponent, **wish})


def post(client, state, path, **details):
    return client.post(f"/api/games/{state['key']}/{path}", json={"version": state["version"], **details})


def current(client, state):
    return client.get(f"/api/games/{state['key']}").json


def listed(client):
    return client.get("/api/games").json["games"]


def review_of(client, state, number, **details):
    return client.post(f"/api/games/{state['key']}/review", json={"deal": number, **details})


def played(client, state):
    """Every state to the end of the episode, with random moves for the person."""
    rng = random.Random(0)
    yield state
    while state["waits_for"]:
        if state["waits_for"] == "you":
            state = post(client, state, "move", action=rng.choice(state["moves"])["action"]).json
        else:
            state = post(client, state, "next").json
        yield state


def until(client, state, waits_for):
    return next(each for each in played(client, state) if each["waits_for"] == waits_for)


def at_my_turn(client, game="six", **wish):
    return until(client, start(client, game, **wish).json, "you")
