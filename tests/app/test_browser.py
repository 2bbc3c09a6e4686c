"""The dashboard in Chromium, against a real server and worker."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect
from safetensors.torch import load_file

import bystander
from dashboard import settled_on
from processes import serving, wait_for
from worlds import change_settings, make_audit, shortcut_audit

# Notes the heading that is on the screen as each key goes down.
KEY_LOG = """
window.pressed = [];
addEventListener("keydown", event => pressed.push([event.key, document.querySelector("h2")?.textContent]), true);
"""


def heading(row):
    return f"{row.main} with {row.spurious}"


def on(page, row):
    settled_on(page, heading(row))


def test_the_whole_loop_and_a_restart(tmp_path, page):
    audit = bystander.open(shortcut_audit(tmp_path / "audit"))
    change_settings(audit.path, "repair", budget=0.15)
    with serving(audit.path, SECONDS_PER_BATCH="0.02", page=page) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Only scan for patterns").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_text("still to judge")).to_be_visible()
        first, second, third = audit.patterns().drop_duplicates(["main", "spurious"]).head(3).itertuples()
        page.get_by_role("button", name="Next: Review").click()
        expect(page.get_by_role("heading", name="Takes person as a sign of")).to_be_visible()
        page.get_by_role("link", name="Patterns").click()
        on(page, first)
        expect(page.get_by_alt_text("Control photo")).to_have_count(3)
        page.get_by_placeholder("Note").fill("no person needed")
        page.get_by_role("button", name="Spurious").click()
        for key, lands_on in (("s", third), ("u", second), ("v", third)):
            on(page, second if lands_on is third else third)
            page.keyboard.press(key)
            on(page, lands_on)
        assert f"main={third.main}" in page.url
        page.get_by_role("link", name="Mitigate").click()
        page.get_by_role("button", name="Start the repair").click()
        expect(page.get_by_text("It clearly leans less than your model")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the weights").click()
        assert "1.weight" in load_file(download.value.path())
        page.get_by_role("link", name="Release").click()
        page.get_by_role("button", name="Run the check").click()
        expect(page.get_by_text("Release check done")).to_be_visible()
        expect(page.get_by_role("heading", name="Repair 1 fails the gate")).to_be_visible()
        expect(page.get_by_role("link", name="Judge the findings")).to_be_visible()
        page.get_by_role("button", name="Report").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="as one HTML file").click()
        assert "Release check:" in download.value.path().read_text()
        page.get_by_role("link", name="Jobs").click()
        expect(page.get_by_text("worker alive")).to_be_visible()
    assert server.process.returncode == 0
    assert audit.jobs.worker_device() is None
    assert "Traceback" not in server.log.read_text()

    with serving(audit.path, "--no-worker", page=page) as server:
        page.goto(f"{server.url}patterns?main={first.main}&spurious={first.spurious}")
        on(page, first)
        expect(page.get_by_text("no person needed")).to_be_visible()
        assert "probe=hide" in page.url
        page.get_by_role("button", name=heading(second)).click()
        on(page, second)
    assert audit.patterns().drop_duplicates(["main", "spurious"])["verdict"].tolist()[:3] == ["spurious", "valid", None]


def test_fast_keys_never_judge_a_pair_that_was_not_on_the_screen(repaired, page):
    audit = repaired
    audit.label("racket", "person", None, author="owner")
    earlier, ranked = len(audit.verdicts()), audit.patterns().drop_duplicates(["main", "spurious"])
    page.add_init_script(KEY_LOG)
    with serving(audit.path, "--no-worker", page=page) as server:
        page.goto(f"{server.url}patterns?show=All")
        on(page, next(ranked.itertuples()))
        for pause in (0, 10, 30, 60, 100, 150) * 40:
            if len(audit.verdicts()) >= earlier + 12:
                break
            for key in "svs":
                page.keyboard.press(key)
                page.wait_for_timeout(pause)
            page.wait_for_timeout(300)
        wait_for(lambda: page.get_by_test_id("stApp").get_attribute("data-test-script-state") == "notRunning")
        pressed = {tuple(each) for each in page.evaluate("pressed")}
    verdicts = audit.verdicts().iloc[earlier:]
    assert len(verdicts) >= 12
    assert {(row.verdict[0], heading(row)) for row in verdicts.itertuples()} <= pressed
    assert list(map(heading, verdicts.itertuples())) == list(map(heading, ranked.head(len(verdicts)).itertuples()))


def test_no_page_loads_torch_or_fails_empty_full_or_old(repaired, tmp_path):
    empty = make_audit(tmp_path / "empty", counts={"test": 1})
    stored = [
        shutil.copytree(folder, tmp_path / folder.name)
        for folder in Path(__file__).parents[1].glob("store/stored_audit*")
    ]
    code = """
import os, sys, pathlib, bystander_app
from streamlit.testing.v1 import AppTest
package = pathlib.Path(bystander_app.__file__).parent
for os.environ["BYSTANDER_SERVED"] in sys.argv[1:]:
    app = AppTest.from_file(package / "main.py", default_timeout=60).run()
    for view in (view for view in package.glob("views/[a-z]*.py") if view.stem not in ("new_audit", "settings")):
        assert not app.switch_page(f"views/{view.name}").run().exception, (view, app.exception)
        # main.py turns a BystanderError into this box.
        assert not any(":material/error:" in each.value for each in app.markdown), (view, app.text)
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", code, empty, repaired.path, *stored], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
