import pytest
from playwright.sync_api import expect

import bystander
from bystander import BystanderError
from bystander.audit.demo import open_demo
from processes import serving
from worlds import pair

PLANTED = [("frisbee", "dog", "positive"), ("bird", "cat", "negative"), ("campfire", "smoke", "positive")]


def test_the_demo_from_an_empty_folder_to_a_repair(tmp_path, page):
    with serving(tmp_path / "demo", verb="demo") as server:
        page.goto(server.url)
        expect(page.get_by_role("progressbar").first).to_be_visible()
        expect(page.get_by_text("Strongest findings")).to_be_visible(timeout=600_000)
        audit = bystander.open(tmp_path / "demo")
        patterns = audit.patterns()
        for main, spurious, direction in PLANTED:
            row = pair(patterns.head(4), main, spurious)
            assert (row.significant, row.direction) == (True, direction)
        for harmless in (pair(patterns, "house", "tree"), pair(patterns, "tree", "house")):
            assert (harmless.status, harmless.significant) == ("tested", False)

        page.goto(f"{server.url}patterns?main=frisbee&spurious=dog")
        page.get_by_role("button", name="Spurious").click()
        expect(page.get_by_text("1 of ").first).to_be_visible()
        page.get_by_role("link", name="Mitigate").click()
        page.get_by_role("button", name="Start the repair").click()
        expect(page.get_by_text("clearly beats retraining alone")).to_be_visible(timeout=600_000)
    assert audit.repairs()[0].patterns[0]["after_minus_control"]["balanced_ap"]["interval"][0] > 0
    assert len(open_demo(tmp_path / "demo").verdicts()) == 1


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "audit.toml").write_text("mine")
    with pytest.raises(BystanderError, match="not a demo of"):
        open_demo(tmp_path)
    assert (tmp_path / "audit.toml").read_text() == "mine"
