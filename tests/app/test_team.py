"""What only a browser shows: two people, a reload, focus, popovers and contrast. One server serves them all."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

import bystander
from bystander.masks import makers
from dashboard import settled, settled_on
from processes import serving, wait_for
from stand_ins import ColourDetector, write_tiny_clip
from worlds import unannotated_audit

FAINT_TEXT = Path(__file__).with_name("faint_text.js").read_text()
CLIPPED = """() => [...document.querySelectorAll("[data-testid=stMain] :is(p, h1, h2, h3, label, input)")]
    .filter(each => each.checkVisibility() && each.clientWidth > 1 && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.textContent || each.value)"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("team") / "audits").mkdir()
    with serving(folder, "--no-worker") as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def audit(server, repaired_folder, request):
    return bystander.open(shutil.copytree(repaired_folder, server.folder / re.sub(r"\W", "", request.node.name)[-30:]))


def open_ball(server, audit, page, reviewer=None, more=""):
    server.sign_in(page, reviewer)
    page.goto(f"{server.url}patterns?audit={audit.path.name}&main=ball&spurious=person{more}")
    settled_on(page, "ball with person")


def given(audit):
    return audit.verdicts().query("main == 'ball'")[["author", "verdict", "note"]].values.tolist()


def test_two_fresh_browsers_are_two_reviewers_and_keep_their_names(server, audit, page, browser):
    with browser.new_context() as context:
        for own, name, verdict in ((page, 'Zoë "Z"; </script>', "Spurious"), (context.new_page(), "second", "Valid")):
            open_ball(server, audit, own)
            expect(own.get_by_role("button", name=verdict)).to_have_count(0)
            own.get_by_placeholder("Your name").fill(name)
            own.get_by_placeholder("Your name").press("Enter")
            own.get_by_role("button", name=re.compile(f"{verdict}$|{verdict} ")).click()
            wait_for(lambda name=name: [name] in [row[:1] for row in given(audit)])
    page.goto(f"{server.url}patterns?audit={audit.path.name}&judged=Disputed")
    settled_on(page, "ball with person")
    expect(page.get_by_role("button", name='Reviewing as Zoë "Z"; </script>')).to_be_visible()
    expect(page.get_by_text("Reviewers disagree")).to_be_visible()


def test_a_name_that_is_changed_back_is_the_one_that_is_kept(server, audit, page):
    open_ball(server, audit, page, "first")
    for name in ("second", "first"):
        page.get_by_role("button", name="Reviewing as").click()
        page.get_by_placeholder("Your name").fill(name)
        page.get_by_placeholder("Your name").press("Enter")
        page.wait_for_function("name => document.cookie.includes(`reviewer=${name}`)", arg=name)
        settled(page)
    page.reload()
    expect(page.get_by_role("button", name="Reviewing as first")).to_be_visible()


def test_a_double_click_or_a_held_key_judges_one_pair(server, audit, page):
    def is_on_another_than(heading):
        expect(page.locator("h2").first).not_to_have_text(heading)
        settled(page)
        return page.locator("h2").first.text_content()

    open_ball(server, audit, page, "first", "&show=All")
    page.get_by_role("button", name=re.compile("Valid$|Valid ")).click()
    second = is_on_another_than("ball with person")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.down("s")
    third = is_on_another_than(second)
    page.keyboard.down("s")
    page.keyboard.up("s")
    page.keyboard.press("n")
    fourth = is_on_another_than(third)
    page.get_by_role("button", name="Skip").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    is_on_another_than(fourth)
    assert audit.verdicts()["verdict"].tolist()[1:] == ["valid", "spurious"]


def test_enter_saves_a_note_and_gives_the_keys_back(server, audit, page):
    open_ball(server, audit, page, "first")
    page.get_by_placeholder("Note").fill("a ball is a ball")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your note is saved")).to_be_visible()
    settled(page)
    page.get_by_placeholder("Note").press("Enter")
    expect(page.get_by_placeholder("Note")).not_to_be_focused()
    page.keyboard.press("s")
    assert wait_for(lambda: given(audit)) == [["first", "spurious", "a ball is a ball"]]


def test_keys_do_nothing_behind_the_heat_map_and_a_square_opens_its_pair(server, audit, page):
    open_ball(server, audit, page, "first")
    page.get_by_role("button", name="Heat map").click()
    settled_on(page, "Every tested pair")
    page.keyboard.press("s")
    square = page.locator(".scatterlayer .point").last
    square.hover(force=True)
    name = page.locator(".hovertext").text_content().split(",")[0]
    square.click(force=True)
    settled_on(page, name)
    assert len(audit.verdicts()) == 1


def test_the_address_keeps_its_audit_and_a_link_beats_a_filter(server, audit, page):
    open_ball(server, audit, page, "first", "&search=net")
    page.get_by_placeholder("Class or cause").fill("bench")
    page.keyboard.press("Enter")
    settled_on(page, "bench with person")
    expect(page).to_have_url(re.compile(f"(?=.*audit={audit.path.name})(?=.*main=bench)"))
    page.get_by_role("link", name="Mitigate").click()
    expect(page).to_have_url(re.compile(f"mitigate.*audit={audit.path.name}"))


def test_the_top_bar_s_links_name_their_audit_though_the_script_is_late_or_they_are_drawn_anew(server, audit, page):
    held = []
    page.route("**/static/js/Html.*", lambda route: held.append(route))
    server.sign_in(page)
    page.goto(f"{server.url}jobs?audit={audit.path.name}")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    (link := page.get_by_role("link", name="Compare")).focus()
    wait_for(lambda: link.is_visible() and held)[0].continue_()
    address = f"{server.url}compare?audit={audit.path.name}"
    expect(link).to_have_attribute("href", address)
    page.set_viewport_size({"width": 500, "height": 900})
    expect(page.get_by_test_id("stTopNavLink")).to_have_count(0)
    page.set_viewport_size({"width": 1440, "height": 900})
    expect(link).to_have_attribute("href", address)


def test_the_top_bar_s_links_and_the_back_button_keep_to_their_audit(server, audit, page, repaired_folder):
    shutil.copytree(repaired_folder, server.folder / "another")
    open_ball(server, audit, page, "first")
    link = page.get_by_role("link", name="Mitigate", exact=True)
    expect(link).to_have_attribute("href", f"{server.url}mitigate?audit={audit.path.name}")
    address, entries = page.url, page.evaluate("history.length")
    page.get_by_role("combobox", name="Audit").click()
    page.get_by_role("option", name="another").click()
    settled_on(page, "another")
    expect(link).to_have_attribute("href", f"{server.url}mitigate?audit=another")
    page.get_by_role("link", name="Patterns").first.click()
    settled_on(page, "with person")
    page.evaluate("entries => history.go(entries - history.length)", entries)
    settled_on(page, "ball with person")
    expect(page.get_by_role("combobox", name="Audit")).to_have_value(audit.path.name)
    expect(link).to_have_attribute("href", f"{server.url}mitigate?audit={audit.path.name}")
    assert page.url == address


def test_a_second_click_on_discard_spares_the_next_object(server, page, monkeypatch):
    audit = bystander.open(unannotated_audit(server.folder / "masks"))
    monkeypatch.setattr(makers, "Detector", ColourDetector)
    audit.find(["ball", "person"], limit=20)
    server.sign_in(page)
    page.goto(f"{server.url}objects?audit=masks")
    page.get_by_role("button", name="Discard").click()
    page.get_by_role("button", name="Discard every mask of ball").dblclick()
    expect(page.get_by_text("ball was discarded")).to_be_visible()
    settled(page)
    expect(page.get_by_role("button", name="Discard every mask")).to_have_count(0)
    assert audit.objects()["name"].tolist() == ["person"]
    assert json.loads(audit.review.as_text())["author"] == "an unnamed reviewer"


def test_a_mistyped_path_leaves_the_page(server, audit, page):
    server.sign_in(page)
    page.goto(f"{server.url}mitigate?audit={audit.path.name}")
    page.get_by_text("Repair again").click()
    page.get_by_role("button", name="Settings").click()
    for link, label, stays in (
        (None, "A second test set", "Accuracy on unusual photos"),
        ("Release", "Hold these weights", "All the weights that were checked"),
        ("Compare", "Compare the audited model", "See what a repair"),
    ):
        if link:
            page.get_by_role("link", name=link).click()
        page.get_by_role("combobox", name=label).fill("nowhere.pt")
        page.get_by_role("option", name="nowhere.pt").click()
        expect(page.get_by_text("That path cannot be used")).to_be_visible()
        settled(page)
        expect(page.get_by_text(stays)).to_be_visible()


@pytest.fixture(scope="module")
def full_audit(server, repaired_folder, tmp_path_factory):
    audit = bystander.open(shutil.copytree(repaired_folder, server.folder / "full"))
    audit.compare()
    audit.slice(clip=write_tiny_clip(tmp_path_factory.mktemp("clip") / "clip"), captions=0)
    audit.ask("red")
    audit.keep("red", "racket")
    audit.label("ball", "person", "valid", author="first")
    return audit


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("dark", 1920)])
def test_every_page_is_legible_and_whole(server, full_audit, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    open_ball(server, full_audit, page, "first")
    assert page.get_by_alt_text("Control photo").first.bounding_box()["width"] > 240
    for link, last in (
        ("Patterns", "Reviewing as"),
        ("Findings", "Real photos where it does not go"),
        ("Overview", "The model and the data"),
        ("Slices", "Where the models look"),
        ("Objects", "A detector finds them"),
        ("Mitigate", "Repair again"),
        ("Compare", "The shift is how far"),
        ("Release", "Held on"),
        ("Jobs", "Compared with Repair 2"),
        ("New audit", "Files can come from"),
    ):
        page.get_by_role("link", name=link).first.click()
        expect(page.get_by_text(last)).to_be_visible()
        settled(page)
        # Colours fade in.
        for check in (FAINT_TEXT, CLIPPED):
            with suppress(AssertionError):
                wait_for(lambda check=check: not page.evaluate(check), 10)
            assert page.evaluate(check) == [], link
