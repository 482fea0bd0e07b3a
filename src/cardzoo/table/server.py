"""The web server of `cardzoo play`. docs/playing.md states its limits."""

import functools
import io
import logging
import os
import re
import socket
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from flask import Blueprint, Flask, Response, current_app, request
from werkzeug.exceptions import Forbidden, HTTPException, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from cardzoo.arena.records import MAX_LINE_BYTES, read_line
from cardzoo.support.errors import CardzooError
from cardzoo.table.faces import face_sheet
from cardzoo.table.lobby import Lobby, rules_html
from cardzoo.table.sitting import Json, Sitting

HOST = "127.0.0.1"
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
MAX_REQUEST_BYTES = 10_000
FACE_WIDTH = 160
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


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


class _Hint(_Change):
    agent: str


T = TypeVar("T")
Change = TypeVar("Change", bound=_Change)

routes = Blueprint("table", __name__)
_lock = threading.Lock()


def make_app(lobby: Lobby) -> Flask:
    app = Flask(__name__)
    app.extensions["lobby"] = lobby
    app.register_blueprint(routes)
    return app


def listen(lobby: Lobby, port: int) -> BaseWSGIServer:
    """A server that waits for `serve_forever`. The port 0 stands for any free one."""
    # Werkzeug would end the process on a busy port, so it is handed an open socket.
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise CardzooError(f"cannot use port {port} ({cause}): choose another with --port") from None
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with listener:
        return make_server(HOST, listener.getsockname()[1], make_app(lobby), True, fd=listener.fileno())


@routes.before_app_request
def refuse_strangers() -> None:
    host = request.headers.get("Host", "")
    if not OWN_HOST.fullmatch(host):
        raise Forbidden(f"This table answers only as {HOST} or localhost, and the Host is another.")
    if request.headers.get("Origin") not in (None, f"http://{host}"):
        raise Forbidden("This table answers only its own page, and the Origin is another.")


@routes.after_app_request
def add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@routes.app_errorhandler(HTTPException)
def explain(error: HTTPException) -> tuple[Json, int]:
    return {"error": error.description}, error.code or 500


@routes.app_errorhandler(CardzooError)
def explain_bad_input(error: CardzooError) -> tuple[Json, int]:
    return {"error": str(error)}, 400


def _with_lobby(route: Callable[..., T]) -> Callable[..., T]:
    """One request at a time reaches the games. Its body is read first, so a slow one holds up none."""

    @functools.wraps(route)
    def locked(**arguments: Any) -> T:
        limit = MAX_LINE_BYTES if request.endpoint == "table.open_record" else MAX_REQUEST_BYTES
        request.max_content_length = limit
        try:
            request.get_data()
        except RequestEntityTooLarge:
            raise RequestEntityTooLarge(f"The request is larger than the limit of {limit:,} bytes.") from None
        with _lock:
            return route(current_app.extensions["lobby"], **arguments)

    return locked


def _body(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise CardzooError(f"malformed request: {error}") from None


def _change(lobby: Lobby, key: str, kind: type[Change]) -> tuple[Sitting, Change]:
    sitting, change = lobby.sitting(key), _body(kind)
    sitting.require_version(change.version)
    return sitting, change


def _shown(lobby: Lobby, key: str) -> Json:
    sitting = lobby.sitting(key)
    offer = lobby.agent_choices(sitting.spec)
    return {"key": key, "advisers": offer["agents"], "adviser": offer["adviser"]} | sitting.shown()


@routes.get("/")
def page() -> Response:
    return current_app.send_static_file("index.html")


@routes.get("/faces.png")
def faces() -> Response:
    return Response(_faces_png(), mimetype="image/png", headers={"Cache-Control": "max-age=600"})


@functools.cache
def _faces_png() -> bytes:
    file = io.BytesIO()
    face_sheet(FACE_WIDTH).save(file, "PNG", compress_level=1)
    return file.getvalue()


@routes.get("/api/choices")
@_with_lobby
def choices(lobby: Lobby) -> Json:
    return lobby.choices()


@routes.get("/api/rules/<game>")
def rules(game: str) -> Json:
    return {"html": rules_html(game)}


@routes.post("/api/games")
@_with_lobby
def start(lobby: Lobby) -> Json:
    wish = _body(_Start)
    return _shown(lobby, lobby.start(wish.game, wish.options, wish.opponent, wish.player))


@routes.post("/api/records")
@_with_lobby
def open_record(lobby: Lobby) -> Json:
    """The body is one line of a record."""
    try:
        episode = read_line(request.get_data())
    except CardzooError as error:
        raise CardzooError(f"cannot open that episode of the record: {error}") from None
    if episode is None:
        raise CardzooError("the record holds no episode")
    return _shown(lobby, lobby.replay(episode))


@routes.get("/api/games/<key>")
@_with_lobby
def show(lobby: Lobby, key: str) -> Json:
    return _shown(lobby, key)


@routes.delete("/api/games/<key>")
@_with_lobby
def close(lobby: Lobby, key: str) -> Json:
    lobby.close(key)
    return {}


@routes.post("/api/games/<key>/move")
@_with_lobby
def move(lobby: Lobby, key: str) -> Json:
    sitting, change = _change(lobby, key, _Move)
    sitting.move(change.action)
    return _shown(lobby, key)


@routes.post("/api/games/<key>/next")
@_with_lobby
def go_on(lobby: Lobby, key: str) -> Json:
    sitting, _ = _change(lobby, key, _Change)
    sitting.go_on()
    return _shown(lobby, key)


@routes.post("/api/games/<key>/jump")
@_with_lobby
def jump(lobby: Lobby, key: str) -> Json:
    sitting, change = _change(lobby, key, _Jump)
    sitting.go_to(change.step)
    return _shown(lobby, key)


@routes.post("/api/games/<key>/hint")
@_with_lobby
def hint(lobby: Lobby, key: str) -> Json:
    sitting, change = _change(lobby, key, _Hint)
    return sitting.hint(lobby.agent(change.agent))


@routes.get("/api/games/<key>/record")
@_with_lobby
def record(lobby: Lobby, key: str) -> Response:
    episode = lobby.sitting(key).record()
    disposition = {"Content-Disposition": f"attachment; filename={episode.spec.game.name}.jsonl"}
    return Response(f"{episode.to_json()}\n", mimetype="application/jsonl", headers=disposition)
