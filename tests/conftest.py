import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from bystander.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def unavailable(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """As in every pipeline."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("BYSTANDER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable("the real photos: set BYSTANDER_TEST_DATA")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run, since Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or unavailable("Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        yield context.new_page()


@pytest.fixture
def cli(monkeypatch, capsys):
    def invoke(*words):
        monkeypatch.setattr(sys, "argv", ["bystander", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return invoke
