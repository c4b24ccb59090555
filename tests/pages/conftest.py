import shutil

import httpx
import pytest
from playwright.sync_api import sync_playwright

from benchgate.client import Client
from benchgate_gate.web.server import serving_pages
from tests.support.story import tell_story


@pytest.fixture(scope="session")
def story(host):
    with Client(host.address) as client:
        return tell_story(client)


@pytest.fixture(scope="session")
def site(host):
    with serving_pages(host, "127.0.0.1:0") as url:
        yield url


@pytest.fixture
def web(site):
    with httpx.Client(base_url=site, timeout=60, trust_env=False) as web:
        yield web


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is missing; `make test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, site):
    """A tab that fails its test on a script's error, a breach of the policy, or a request to elsewhere."""
    context, trouble = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append("a dialog"), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith((site, "file:")) or trouble.append(request.url))
    yield page
    context.close()
    assert trouble == []
