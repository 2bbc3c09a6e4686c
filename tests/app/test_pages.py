"""The pages beyond the first loop, in Chromium."""

import re

import pytest
from playwright.sync_api import expect
from test_readers import PHOTO, write

import bystander
from bystander.masks import makers
from dashboard import settled_on
from processes import serving, wait_for
from stand_ins import ColourDetector, write_tiny_clip
from worlds import NAMES, change_json, correlated, shortcut_audit, unannotated_audit, write_data

HOSTILE = "![x](http://127.0.0.1:9/x) <b>$a$</b>"


def test_a_hostile_name_is_text_on_every_page_and_fetches_nothing(tmp_path, page, monkeypatch):
    audit = bystander.open(shortcut_audit(tmp_path / "audit", classes=[f"{HOSTILE}!", HOSTILE, *NAMES[2:]]))
    for split in ("train", "test"):
        change_json(
            audit.path / f"{split}.json",
            lambda own: [own["categories"][at].update(name=HOSTILE + "!" * (1 - at)) for at in (0, 1)],
        )
    audit.scan()
    audit.label(f"{HOSTILE}!", HOSTILE, "spurious", note=HOSTILE, author=HOSTILE)
    audit.mitigate()
    audit.compare()
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"), captions=0)
    audit.ask(HOSTILE)
    kept = audit.keep(HOSTILE, f"{HOSTILE}!")
    monkeypatch.setattr(makers, "Segmenter", ColourDetector)
    audit.refine([HOSTILE])
    with pytest.raises(bystander.BystanderError):
        audit.jobs.run("find", lambda *_: None, names=[HOSTILE])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving(audit.path, "--no-worker", page=page) as server:
        for path in ("", "patterns", f"slices?id={kept}", "objects", "mitigate", "compare", "release", "jobs"):
            page.goto(server.url + path)
            expect(page.get_by_test_id("stMain")).to_contain_text(HOSTILE)
            expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
            expect(page.get_by_test_id("stException").or_(page.locator(".katex, img[alt=x]"))).to_have_count(0)
        page.goto(server.url)
        page.get_by_role("button", name="Report").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="as one HTML file").click()
        assert all(url.startswith((server.url, "blob:", "data:")) for url in requested)
    page.set_content(download.value.path().read_text())
    expect(page.locator("body")).to_contain_text(HOSTILE)


def test_masks_are_made_by_colour_rejected_and_scanned(tmp_path, page, monkeypatch):
    audit = bystander.open(unannotated_audit(tmp_path / "audit"))
    monkeypatch.setattr(makers, "Detector", ColourDetector)
    audit.jobs.run("find", lambda *_: None, names=["person"], sample=True)
    colours = audit.colours(8)
    blue = min(
        colours.summary.names,
        key=lambda group: colours.summary.shades[colours.summary.groups.index(int(group))][2],
    )
    with serving(audit.path, page=page) as server:
        page.goto(f"{server.url}objects")
        expect(page.get_by_alt_text("A sample photo with what was found")).to_have_count(12)
        page.get_by_role("button", name="Find them in the rest").wait_for()
        page.get_by_text("By colour").click()
        page.get_by_text(re.compile(f"^Group {blue} in")).click()
        page.get_by_placeholder("sticker").fill("figure")
        page.get_by_placeholder("sticker").press("Enter")
        page.get_by_role("button", name="Make the masks").click()
        page.get_by_text("Reject", exact=True).first.click()
        expect(page.get_by_role("checkbox", name="Reject").first).to_be_checked()
        page.get_by_role("button", name="Scan with these masks").click()
        wait_for(audit.latest_scan)
        page.get_by_role("link", name="Patterns").click()
        expect(page.get_by_text("model-made masks")).to_be_visible()
    assert audit.objects()[["name", "rejected"]].values.tolist() == [["figure", 1]]


def test_an_audit_is_made_in_the_browser_and_another_is_switched_to(tmp_path, page):
    write_data(tmp_path / "root" / "shapes", correlated, {"train": 40, "test": 20})
    pets = {"all.csv": "photo,breed,home\na,pug,in\nb,pug,out\nc,lab,in\nd,lab,out"}
    write(tmp_path / "root" / "pets", pets | {f"{name}.jpg": PHOTO for name in "abcd"})
    (tmp_path / "audits").mkdir()
    with serving(tmp_path / "audits", "--root", tmp_path / "root", page=page) as server:
        page.goto(server.url)
        page.get_by_label("Name of the audit").fill("first")
        page.get_by_role("combobox", name="Data").click()
        page.get_by_role("option", name=re.compile("shapes$")).click()
        page.get_by_role("spinbutton", name="Input size").fill("32")
        page.get_by_role("spinbutton", name="Input size").press("Enter")
        page.get_by_role("button", name="Make it and train a baseline").click()
        expect(page.get_by_text("Read as coco: 40 train, 20 test")).to_be_visible(timeout=300_000)
        expect(page.get_by_text("The model is multilabel, at 32 by 32")).to_be_visible()
        expect(page.get_by_role("button", name="Run the audit")).to_be_enabled()
        page.get_by_role("button", name="Change its settings").click()
        settled_on(page, "Settings of first")
        expect(page.get_by_role("spinbutton", name="Input size")).to_have_value("32")
        page.get_by_role("link", name="New audit").click()
        settled_on(page, "New audit")
        expect(page.get_by_role("spinbutton", name="Input size")).to_have_value("")
        page.get_by_role("link", name="Overview").click()
        settled_on(page, "first")
        shortcut_audit(tmp_path / "audits" / "second")
        page.reload()
        page.get_by_role("combobox", name="Audit").click()
        page.get_by_role("option", name="second").click()
        expect(page.get_by_role("button", name="Only scan for patterns")).to_be_visible()
        page.get_by_role("link", name="New audit").click()
        settle_a_table_with_two_readings(page)
        wait_for((tmp_path / "audits" / "pets" / "audit.toml").exists)
    assert bystander.open(tmp_path / "audits" / "pets").config.data.label_column == "breed"


def settle_a_table_with_two_readings(page):
    page.get_by_label("Name of the audit").fill("pets")
    page.get_by_role("combobox", name="Data").click()
    page.get_by_role("option", name=re.compile("pets$")).click()
    page.get_by_role("button", name="Make it and train").click()
    expect(page.get_by_text("the classes could be in 'breed', 'home'")).to_be_visible()
    page.get_by_text("If the data is misread").click()
    page.get_by_role("textbox", name="Label column").fill("breed")
    page.get_by_role("textbox", name="Label column").press("Enter")
    page.get_by_role("button", name="Make it and train").click()
