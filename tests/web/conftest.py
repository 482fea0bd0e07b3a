import shutil
import threading

import pytest
from playwright.sync_api import sync_playwright
from web.browsing import CLOCK, LAPTOP, RUN

from cardzoo.web.lobby import Lobby
from cardzoo.web.server import listen

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000  # a game may have to be compiled first
REFUSAL = "Failed to load resource"  # the browser logs each, although the page deals with it


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("the browser tests need `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def open_table(browser):
    """Opens a page at a table of its own. It must ask no other address, and log no error."""
    context, servers, problems = browser.new_context(viewport=LAPTOP, has_touch=True), [], []
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(f"if (location.host) localStorage.pace ??= 0; {CLOCK}")
    context.on(
        "console",
        lambda said: said.type == "error" and REFUSAL not in said.text and problems.append(said.text),
    )
    context.on("weberror", lambda failure: problems.append(failure.error))

    def open_with(*opponents):
        servers.append(server := listen(Lobby(opponents, seed=0), port=0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.port}/"
        context.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_with
    context.close()
    for server in servers:
        server.shutdown()
    assert problems == []


@pytest.fixture
def page(open_table):
    return open_table(RUN, "search:8")
