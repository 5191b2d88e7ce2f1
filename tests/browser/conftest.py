"""These run under `make test-browser` alone, which names a Chromium."""

import os
import shutil

import pytest

BROWSER = os.environ.get("SUREFOOT_TEST_BROWSER")
collect_ignore_glob = [] if BROWSER else ["test_*.py"]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(BROWSER))


@pytest.fixture
def visit(browser):
    """Open an address. The test fails on any error, or on a request for anything else."""
    contexts, faults = [], []

    def visit(address, **device):
        contexts.append(browser.new_context(**{"locale": "en-US", **device}))
        page = contexts[-1].new_page()
        page.addresses = []

        def requested(request):
            page.addresses.append(request.url)
            if request.url.partition("?")[0] != address and not request.url.startswith("data:"):
                faults.append(request.url)

        def logged(line):
            if line.type == "error" and "status of 401" not in line.text:
                faults.append(line.text)

        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("console", logged)
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
