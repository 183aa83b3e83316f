"""A real Chromium, on a page that must raise no error and ask no other server."""

import pytest

pytest.importorskip("playwright", reason='install the browser extra: pip install ".[browser]"')

from framekeep.viewer.server import serving
from tests.env_adapters.browser.conftest import chromium  # noqa: F401


# Playwright keeps an event loop on this thread, which other packages' tests must not find there.
@pytest.fixture(scope="package")
def browser(chromium):  # noqa: F811
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[offline])


@pytest.fixture(scope="package")
def address(sweep):
    with serving([sweep], port=0) as address:
        yield address


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")) for url in requests)
