"""One headless Chromium, and for each file one gateway, whose tests keep apart by event type or tenant."""

import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import ROOT, config, run
from harness.console import OUTBOUND
from harness.gateway import local_gateways

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    program = run(ROOT / "scripts/install-chromium").stdout.strip()
    # No name resolves, so the browser reaches nothing but the test's own servers.
    arguments = [*QUIET.split(), "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def new_page(browser):
    """`new_page(**options)` gives a tab in which a script error, an alert or a breach of its policy fails the test."""
    trouble = []
    with contextlib.ExitStack() as pages:

        def new_page(**options):
            page = browser.new_page(reduced_motion="reduce", timezone_id="Europe/Berlin", **options)
            pages.callback(page.close)
            page.set_default_timeout(20_000)
            page.clock.install()
            page.on("pageerror", trouble.append)
            page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
            return page

        yield new_page
    assert trouble == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="module")
def start(binary, tmp_path_factory):
    """As `dev`, but the gateway lasts to the file's end."""
    with local_gateways(binary, tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def gateway(start, receiver):
    """Its destination has no retries, so the first failure is the last."""
    return start(config(receiver.url(), f"retry = []\n{OUTBOUND}"))
