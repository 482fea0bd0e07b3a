"""`chat:MODEL` against a mock server."""

import json
import pickle
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import started

import cardzoo

pytest.importorskip("openai")

KEY = "sk-made-up-for-this-test"


def completion(content, finish_reason="stop"):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


class Mock(BaseHTTPRequestHandler):
    """Follows the server's script, and then takes the first legal move."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        first = re.search(r"legal moves:\n  (\d+)", request["messages"][-1]["content"])[1]
        step = self.server.script.pop(0) if self.server.script else completion(f"Answer: {first}")
        if step == "drop":
            return
        status, headers, body = step if isinstance(step, tuple) else (200, {}, step)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.script, server.requests, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield server
        server.shutdown()


def test_it_plays_without_a_key_and_sends_its_settings(server):
    name = f"chat:org/m:7b(temperature=0, extra_body={{'top_k': 5}}, retries=0, base_url='{server.url}/')"
    agent = pickle.loads(pickle.dumps(cardzoo.make_agent(name)))
    points = [
        cardzoo.evaluate("six", [each, "greedy"], deals=1).results[0].points
        for each in (agent, lambda view, legal_actions: min(legal_actions))
    ]
    assert points[0] == points[1] and agent.settings.retries == 0 and set(agent.counts) == {"calls"}
    path, _, request = server.requests[0]
    del request["messages"]
    assert (path, request) == ("/v1/chat/completions", {"model": "org/m:7b", "temperature": 0, "top_k": 5})


@pytest.mark.parametrize(
    "reply",
    [
        *(completion("Answer: 4", reason) for reason in ("length", "content_filter", "abort")),
        completion(None),
        completion([{"type": "thinking", "text": "Answer: 4"}]),
        {"choices": [{"message": {"reasoning_content": "Answer: 4"}}]},
        {"choices": []},
        b'{"choices": [{"message": {"content": "Answer: 4',
    ],
)
def test_a_reply_that_is_cut_off_or_missing_is_asked_again(server, reply):
    server.script = [reply, completion([{"type": "text", "text": text} for text in ("Answer:", " 3")])]
    agent = cardzoo.make_agent("chat:m")
    assert agent.act(started("six")) == 3
    assert agent.counts == {"calls": 2, "unusable": 1}


def test_it_survives_dropped_connections_and_waits_as_long_as_it_is_told(server, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("anyio.sleep", sleep)
    server.script = [(503, {"Retry-After": "17"}, {}), "drop", (200, {"Content-Length": "99"}, b"{"), "drop"]
    server.script += [(429, {"Retry-After": "0.01"}, {}), completion("Answer: 3")]
    agent = cardzoo.make_agent("chat:m")
    assert agent.act(started("six")) == 3
    assert agent.counts == {"calls": 1} and waits[0] == 17


@pytest.mark.parametrize("status", [401, 200])
def test_the_key_is_sent_and_is_neither_kept_nor_shown(server, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
    server.script = [(status, {}, {"error": {"message": f"{KEY} has expired"}})]
    agent = cardzoo.make_agent("chat:m")
    with pytest.raises(cardzoo.BotError, match="has expired") as error:
        agent.act(started("six"))
    assert server.requests[0][1] == f"Bearer {KEY}"
    assert KEY not in "".join(traceback.format_exception(error.value))
    assert KEY.encode() not in pickle.dumps(agent)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (f"api_key='{KEY}'", "OPENAI_API_KEY"),
        (f"extra_headers={{'Authorization': '{KEY}'}}", "OPENAI_API_KEY"),
        (f"base_url='http://me:{KEY}@127.0.0.1/v1'", "OPENAI_API_KEY"),
        ("base_url='127.0.0.1:8000'", "looks like http://"),
        ("temprature=0", "Did you mean 'temperature'"),
        ("stream=True", "sets stream itself"),
        ("concurrency=0", "concurrency"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(cardzoo.CardzooError, match=message) as error:
        cardzoo.make_agent(f"chat:m({settings})")
    assert KEY not in str(error.value)


def test_its_identity_is_the_model_the_settings_and_the_server(server, monkeypatch):
    def identity(name):
        return cardzoo.make_agent(f"chat:{name}").identity

    found = [identity(name) for name in ("m", "other", "m(temperature=0)", "m(retries=0)")]
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/other")
    assert len({*found, identity("m")}) == 5
    assert identity(f"m(concurrency=2, base_url='{server.url}')") == found[0]
    assert identity("m(seed=1, top_p=0.5)") == identity("m(top_p=0.5, seed=1)")
