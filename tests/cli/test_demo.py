import re

import pytest
from playwright.sync_api import expect

import bystander
from bystander import BystanderError
from bystander.cli.demo import open_demo
from bystander.onboarding.demo import scenes
from bystander.patterns.selection import Selection
from bystander.slices import pooling
from processes import serving, wait_for
from worlds import pair

PLANTED = [("frisbee", "dog", "positive"), ("bird", "cat", "negative"), ("campfire", "smoke", "positive")]
SPURIOUS = {("frisbee", "dog"), ("bird", "cat")}


def test_the_demo_from_an_empty_folder_to_a_repair_that_passes_the_gate(tmp_path, page, cli, monkeypatch):
    with serving(tmp_path / "demo", verb="demo", page=page) as server:
        page.goto(server.url)
        expect(page.get_by_role("progressbar").first).to_be_visible()
        audit = bystander.open(tmp_path / "demo")
        # Embedding every training scene is slow, so it is sliced here with fewer.
        (slicing_job,) = (run for run in audit.jobs.recent() if run.kind == "slice")
        audit.jobs.cancel(slicing_job.id)
        monkeypatch.setattr(pooling, "MAX_SEEN", 200)
        expect(page.get_by_text("still to judge")).to_be_visible(timeout=600_000)
        wait_for(audit.latest_scan, 600)
        audit.slice(**slicing_job.options)
        patterns = audit.patterns()
        for main, spurious, direction in PLANTED:
            row = pair(patterns.query("probe == 'hide'").head(10), main, spurious)
            assert (row.significant, row.direction) == (True, direction)
        assert pair(patterns.head(4), "frisbee", "dog").excess > 0.25
        harmless = pair(patterns, "house", "tree")
        assert (harmless.status, harmless.significant) == ("tested", False)

        page.goto(f"{server.url}patterns?main=frisbee&spurious=dog")
        page.get_by_role("button", name="Spurious").click()
        expect(page.get_by_text(re.compile(r"^1 of \d+ significant pairs judged"))).to_be_visible()
        audit.label("bird", "cat", "spurious")
        findings = audit.findings().query("major")
        assert len(findings) <= 8 and {each[:2] for each in PLANTED} <= {
            *zip(findings["classes"].str[0], findings["name"], strict=True)
        }
        for finding in findings[findings["verdict"].isna()].itertuples():
            audit.label_finding(finding.id, "valid")
        page.get_by_role("link", name="Mitigate").click()
        page.get_by_role("button", name="Start the repair").click()
        expect(page.get_by_text("The gate, on the repaired weights")).to_be_visible(timeout=600_000)
        expect(page.get_by_text("the gate passes this pattern").first).to_be_visible()
        code, out, _ = cli("check", audit.path, "--weights", audit.export(tmp_path / "repaired.safetensors"))
        assert code == 0, out
        audit.label_finding(findings.query("name == 'on grass'")["id"].item(), None)
        judged = len(audit.verdicts())

        page.get_by_role("link", name="Slices").click()
        expect(page.get_by_role("heading", name="rabbit: on grass")).to_be_visible()
        page.get_by_role("tab", name="Where the models look").click()
        page.get_by_role("button", name="Draw Grad-CAM").click()
        expect(page.get_by_alt_text("Grad-CAM of the amplified model")).to_have_count(4)
        page.get_by_role("tab", name="Map of the class").click()
        point = page.locator(".scatterlayer .point").last
        point.hover(force=True)
        expect(page.locator(".hovertext")).to_be_visible()
        point.click(force=True)
        expect(page.get_by_text("Click a point")).to_have_count(0)
        page.get_by_role("button", name="Spurious").click()
        wait_for(lambda: len(audit.verdicts()) == judged + 1)
    assert audit.slices().iloc[0][["confirmed", "verdict"]].tolist() == [True, "spurious"]
    slicing = audit.results.slicing()
    first = slicing.slices()["photos"].iloc[0][:1]
    audit.jobs.run("describe", lambda *_: None, label="rabbit", photos=first)
    assert [(len(text.split()) > 2, generated) for text, generated in slicing.captions(first).values()] == [
        (True, True)
    ]
    repaired = {(each.main, each.spurious): each for each in audit.repairs()[0].patterns}
    assert {names: each.conclusion for names, each in repaired.items()} == dict.fromkeys(SPURIOUS, "improved")
    assert repaired["frisbee", "dog"].after_minus_control["balanced_ap"].interval[0] > 0
    assert len(open_demo(tmp_path / "demo").verdicts()) == judged + 1


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "audit.toml").write_text("mine")
    with pytest.raises(BystanderError, match="not a demo of"):
        open_demo(tmp_path)
    assert (tmp_path / "audit.toml").read_text() == "mine"


def test_the_negative_pattern_is_found_though_the_two_never_meet(tmp_path, monkeypatch):
    chosen = scenes._choose_things
    monkeypatch.setattr(
        scenes,
        "_choose_things",
        lambda rng, _: (things := chosen(rng, True)) - ({"bird"} if "cat" in things else set()),
    )
    monkeypatch.setattr(scenes, "SCENES", {"train": 300, "test": 10})
    monkeypatch.setattr(
        Selection,
        "tests",
        lambda *given, every=Selection.tests: [test for test in every(*given) if test.main == "bird"],
    )
    audit = open_demo(tmp_path / "demo")
    audit.jobs.run("demo", lambda *_: None)
    row = pair(audit.patterns(), "bird", "cat", "paste")
    assert (row.both_images, row.significant, row.direction) == (0, True, "negative")
