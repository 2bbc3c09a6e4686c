"""The pages in this process, through Streamlit's AppTest; and what browser tests share."""

from pathlib import Path

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import bystander_app

MAIN = Path(bystander_app.__file__).with_name("main.py")
TEXTS = ("title", "header", "subheader", "markdown", "caption", "text", "info", "warning", "page_link")


class Tab:
    """A fresh session that opens an address."""

    def __init__(self, page="overview", reviewer="first", **query):
        self.app = AppTest.from_file(MAIN, default_timeout=120)
        self.app.session_state["reviewer"] = reviewer
        self.go(page, **query)

    def go(self, page, **query):
        if page != "overview" or "page" in self.app.session_state:
            self.app.switch_page(f"views/{page}.py")
        self.app.query_params = query
        return self.run()

    def run(self):
        assert not self.app.run().exception, self.app.exception
        return self

    def buttons(self, words):
        return [each for each in self.app.button if words in each.label]

    def click(self, words):
        self.buttons(words)[0].click()
        return self.run()

    def field(self, label):
        kinds = ("text_input", "selectbox", "number_input", "radio", "toggle", "segmented_control", "pills")
        return next(each for kind in kinds for each in self.app.get(kind) if each.label == label)

    def set(self, label, value):
        self.field(label).set_value(value)
        return self.run()

    @property
    def text(self):
        shown = [str(each.value) for kind in TEXTS for each in self.app.get(kind)]
        shown += [f"{each.label}: {each.value}" for each in self.app.metric]
        return "\n".join([*shown, *(each.text for each in self.app.progress)]).replace("**", "")

    @property
    def heading(self):
        return self.app.header[0].value if self.app.header else None

    @property
    def listed(self):
        return [each.key for each in self.app.button if (each.key or "").startswith("pair:")]


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    # Streamlit fetches the element that carries browser.js on demand, so it can come after the run's end.
    page.wait_for_function("window.bystanderListens")


def settled_on(page, heading):
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    settled(page)
