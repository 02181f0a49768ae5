"""Real Chromium. A script error, a blocked resource or a call to another site fails any test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)  # it only ends a failing test

EXPECTED_ERRORS = (
    "Failed to load resource",  # any 4xx of the API
    "Applying inline style",  # Plotly's style sheet for street maps, which the policy keeps out
)


@pytest.fixture(scope="module")
def browser():
    """A browser, not session-scoped: Playwright's event loop would block other tests' loops."""
    program = shutil.which("chromium")
    if not program:
        hint = "needs chromium on the PATH: `apt install chromium`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    faults = []

    def check_message(message):
        if message.type == "error" and not message.text.startswith(EXPECTED_ERRORS):
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            faults.append(request.url)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", check_message)
        page.on("request", check_request)
        yield page
    assert not faults
