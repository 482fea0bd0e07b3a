"""The requests that the page makes. None holds a game's lock while it waits for an agent."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import msgspec
from flask import Blueprint, Response, current_app, request
from werkzeug.exceptions import Conflict, RequestEntityTooLarge

from cardzoo.envs.render.scene import title_of
from cardzoo.envs.text.prompts import rules_text
from cardzoo.records.episodes import MAX_LINE_BYTES, read_line
from cardzoo.registry import game_named
from cardzoo.support.errors import CardzooError
from cardzoo.web.catalogue import BUILT_IN, spec_of
from cardzoo.web.kept import MOVED_ON
from cardzoo.web.lobby import Lobby
from cardzoo.web.offers import Json
from cardzoo.web.sitting import Sitting

MAX_REQUEST_BYTES = 10_000
Seconds = Annotated[float, msgspec.Meta(ge=0, le=60)]


class _Start(msgspec.Struct, forbid_unknown_fields=True):
    game: str
    opponent: str
    options: dict[str, bool | int | str] = {}
    player: str | None = None


class _Change(msgspec.Struct, forbid_unknown_fields=True):
    version: int


class _Move(_Change):
    action: int


class _Jump(_Change):
    step: int
    past_count: bool = False


class _Hint(_Change):
    agent: str


class _Next(_Change):
    patience: Seconds | None = None


class _Review(msgspec.Struct, forbid_unknown_fields=True):
    deal: int
    patience: Seconds | None = None


class _Rescue(_Change):
    agent: str | None = None


T = TypeVar("T")

routes = Blueprint("api", __name__, url_prefix="/api")


@routes.before_request
def read_body() -> None:
    """Before any lock is taken, so that a slow request holds up no other."""
    limit = MAX_LINE_BYTES if request.endpoint == "api.open_record" else MAX_REQUEST_BYTES
    request.max_content_length = limit
    try:
        request.get_data()
    except RequestEntityTooLarge:
        raise RequestEntityTooLarge(f"The request is larger than the limit of {limit:,} bytes.") from None


def _lobby() -> Lobby:
    lobby: Lobby = current_app.extensions["lobby"]
    return lobby


def _body(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise CardzooError(f"malformed request: {error}") from None


@contextmanager
def _sitting(key: str, change: _Change | None = None) -> Iterator[Sitting]:
    """The game, locked, and still as the change found it."""
    sitting = _lobby().sitting(key)
    with sitting.lock:
        if change and change.version != sitting.version:
            raise Conflict(MOVED_ON)
        yield sitting


def _shown(key: str, sitting: Sitting) -> Json:
    catalogue = _lobby().catalogue
    offer, caveats = catalogue.agent_choices(sitting.spec), catalogue.caveats(sitting.spec)
    agents = {"advisers": offer["agents"], "adviser": offer["adviser"], "caveats": caveats}
    return {"key": key} | agents | sitting.shown()


@routes.get("/choices")
def choices() -> Json:
    return _lobby().catalogue.choices()


@routes.get("/caveats/<game>")
def caveats(game: str) -> Json:
    """Of the table whose options the query gives."""
    return _lobby().catalogue.caveats(spec_of(game, request.args))


@routes.post("/warm-up/<name>")
def warm_up(name: str) -> Json:
    _lobby().warm_up.start(game := game_named(name))
    return {"is_compiling": _lobby().warm_up.is_compiling(game)}


@routes.get("/rules/<game>")
def rules(game: str) -> Json:
    """Of the table whose options the query gives."""
    spec = spec_of(game, request.args)
    paragraphs = (f"<p>{html.escape(paragraph)}</p>" for paragraph in rules_text(spec).split("\n\n"))
    return {"title": title_of(spec), "html": "".join(paragraphs)}


@routes.post("/games")
def start() -> Json:
    wish = _body(_Start)
    return show(_lobby().start(wish.game, wish.options, wish.opponent, wish.player))


@routes.post("/records")
def open_record() -> Json:
    """The body is one line of a record."""
    if (episode := read_line(request.get_data(), unfinished=True)) is None:
        raise CardzooError("the record holds no episode")
    return show(_lobby().replay(episode))


@routes.get("/games")
def summaries() -> Json:
    return {"games": _lobby().summaries(), "folder": str(_lobby().shelf.folder)}


@routes.get("/games/<key>")
def show(key: str) -> Json:
    with _sitting(key) as sitting:
        return _shown(key, sitting)


@routes.delete("/games/<key>")
def delete(key: str) -> Json:
    _lobby().delete(key)
    return {}


@routes.post("/games/<key>/move")
def move(key: str) -> Json:
    change = _body(_Move)
    with _sitting(key, change) as sitting:
        sitting.move(change.action)
        return _shown(key, sitting)


@routes.post("/games/<key>/take-back")
def take_back(key: str) -> Json:
    with _sitting(key, _body(_Change)) as sitting:
        sitting.take_back()
        return _shown(key, sitting)


@routes.post("/games/<key>/next")
def go_on(key: str) -> Json:
    """If the bot outlasts `patience` seconds, the answer is the unchanged game, with `thinking`."""
    change = _body(_Next)
    with _sitting(key, change) as sitting:
        thought = sitting.think()
    if thought:
        thought.wait(change.patience)
    with _sitting(key, change) as sitting:
        if sitting.think() is not thought:
            raise Conflict(MOVED_ON)
        if thought and not thought.wait(0):
            bot = sitting.stuck_bot()
            is_compiling = bot in BUILT_IN and _lobby().warm_up.is_compiling(sitting.spec.game)
            thinking = {"overdue_bot": bot, "seconds": int(thought.seconds), "is_compiling": is_compiling}
            return _shown(key, sitting) | {"thinking": thinking}
        sitting.go_on()
        return _shown(key, sitting)


@routes.post("/games/<key>/rescue")
def rescue(key: str) -> Json:
    """Gives the seats of a bot that is stuck or absent to `agent`, or else to that bot as its file is now."""
    change = _body(_Rescue)
    with _sitting(key, change) as sitting:
        stuck = sitting.stuck_bot() or sitting.absent_bot()
    if stuck is None:
        raise Conflict("No bot is stuck.")
    if change.agent is None:
        _lobby().catalogue.reload(stuck)
    name = change.agent or stuck
    _lobby().catalogue.agent(name).check(sitting.spec)
    with _sitting(key, change) as sitting:
        sitting.replace_bot(stuck, name)
        return _shown(key, sitting)


@routes.post("/games/<key>/jump")
def jump(key: str) -> Json:
    change = _body(_Jump)
    with _sitting(key, change) as sitting:
        sitting.go_to(change.step, change.past_count)
        return _shown(key, sitting)


@routes.post("/games/<key>/hint")
def hint(key: str) -> Json:
    change = _body(_Hint)
    with _sitting(key, change) as sitting:
        job = sitting.hint(change.agent, _lobby().catalogue.agent(change.agent))
    job.wait()
    if job.is_stopped:
        raise Conflict(MOVED_ON)
    return job.result()


@routes.post("/games/<key>/review")
def review(key: str) -> Json:
    """If the review outlasts `patience` seconds, the answer says only how much is done."""
    wish = _body(_Review)
    with _sitting(key) as sitting:
        found = sitting.review(wish.deal)
    found.job.wait(wish.patience)
    return {"deal": wish.deal} | found.shown()


@routes.get("/games/<key>/record")
def record(key: str) -> Response:
    with _sitting(key) as sitting:
        episode = sitting.record()
    disposition = {"Content-Disposition": f"attachment; filename={episode.spec.game.name}.jsonl"}
    return Response(f"{episode.to_json()}\n", mimetype="application/jsonl", headers=disposition)
