"""The web server of `cardzoo play`. docs/playing.md states its limits."""

import functools
import io
import logging
import os
import re
import socket

from flask import Blueprint, Flask, Response, current_app, request
from werkzeug.exceptions import Forbidden, HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from cardzoo.envs.render.faces import face_sheet
from cardzoo.support.errors import CardzooError
from cardzoo.web import api
from cardzoo.web.lobby import Lobby
from cardzoo.web.offers import Json

HOST = "127.0.0.1"
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
FACE_WIDTH = 160
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


routes = Blueprint("table", __name__)


def make_app(lobby: Lobby) -> Flask:
    app = Flask(__name__)
    app.extensions["lobby"] = lobby
    app.register_blueprint(routes)
    app.register_blueprint(api.routes)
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
