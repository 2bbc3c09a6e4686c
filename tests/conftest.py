import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import bystander
from bystander.cli.main import main
from bystander_app import ROOTS_VARIABLE, SERVED_VARIABLE

# Or it asks PyPI for its newest version as it is imported.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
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


@pytest.fixture(scope="session")
def repaired_folder(tmp_path_factory):
    """Scanned, with (racket, person) labelled spurious by `owner`, and repaired twice. Tests take copies."""
    from worlds import shortcut_audit

    audit = bystander.open(shortcut_audit(tmp_path_factory.mktemp("repaired") / "audit"))
    audit.scan()
    audit.label("racket", "person", "spurious", author="owner")
    for strategy in ("reweight", "pair:0.1"):
        audit.mitigate(strategy, budget=0.5)
    return audit.path


@pytest.fixture
def repaired(repaired_folder, tmp_path, monkeypatch):
    """The one audit of a folder that AppTest serves, with tmp_path/root for a browser to name files in."""
    (tmp_path / "root").mkdir()
    monkeypatch.setenv(SERVED_VARIABLE, str(tmp_path / "audits"))
    monkeypatch.setenv(ROOTS_VARIABLE, json.dumps([str(tmp_path / "root")]))
    return bystander.open(shutil.copytree(repaired_folder, tmp_path / "audits" / "one"))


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
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def cli(monkeypatch, capsys):
    def invoke(*words):
        monkeypatch.setattr(sys, "argv", ["bystander", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return invoke


@pytest.fixture(scope="module")
def stand_in_models():
    """For DINOv2, CLIP's naming and the detector."""
    from bystander.inference import patches
    from bystander.masks import makers
    from bystander.regions import describing
    from stand_ins import ColourDescriber, ColourDetector, ColourPatches

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patches, "PatchModel", ColourPatches)
        patch.setattr(describing, "Describer", ColourDescriber)
        patch.setattr(makers, "Detector", ColourDetector)
        yield
