import shutil

import pytest

from support.studio import CHROMIUM_ARGUMENTS, TIMEOUT_SECONDS, StudioServer, StudioTab


@pytest.fixture
def start_server():
    """Return a function that starts `ladle studio` with the given arguments."""
    pytest.importorskip("nicegui")
    servers = []

    def start_process(*arguments, **options):
        servers.append(StudioServer(*arguments, **options))
        return servers[-1]

    yield start_process
    for server in servers:
        assert "Traceback" not in server.stop()


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (executable_path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    sync_api.expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def open_tab(browser, start_server):
    """Return a function that opens a server's page. A script error, or a request to another host, fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    errors, urls = [], []
    context.on("weberror", lambda event: errors.append(event.error))
    context.on("request", lambda request: urls.append(request.url))
    yield lambda server: StudioTab(context.new_page(), server.url)
    context.close()
    assert errors == []
    assert [url for url in urls if not url.startswith(("http://127.0.0.1:", "data:"))] == []
