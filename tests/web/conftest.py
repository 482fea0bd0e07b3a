import shutil
import threading

import pytest
from playwright.sync_api import sync_playwright
from web.browsing import CLOCK, LAPTOP, RUN
from web.visits import lobby_of

from cardzoo.web import warm_up
from cardzoo.web.server import listen

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000  # a game may have to be compiled first
REFUSAL = "Failed to load resource"  # the browser logs each, although the page deals with it


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    """No test touches the user's own games, or leaves a thread compiling."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "data" / name)
    monkeypatch.setattr(warm_up, "rehearsal", lambda game: ())


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("the browser tests need `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def context(browser):
    """Its pages must ask no other host, and log no error."""
    context, problems = browser.new_context(viewport=LAPTOP, has_touch=True), []
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(f"if (location.host) localStorage.pace ??= 0; {CLOCK}")
    context.on(
        "console",
        lambda said: said.type == "error" and REFUSAL not in said.text and problems.append(said.text),
    )
    context.on("weberror", lambda failure: problems.append(failure.error))
    context.on(
        "request", lambda asked: asked.url.startswith("http://127.0.0.1:") or problems.append(asked.url)
    )
    yield context
    context.close()
    assert problems == []


@pytest.fixture
def open_table(context):
    """Opens a page at a server of its own."""
    servers = []

    def open_with(*opponents):
        servers.append(server := listen(lobby_of(*opponents), port=0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{server.port}/")
        return page

    yield open_with
    for page in context.pages:
        page.close()
    for server in servers:
        server.shutdown()


@pytest.fixture
def page(open_table):
    return open_table(RUN, "search:8")
