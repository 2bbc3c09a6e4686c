"""Showing users' text. Labels and captions render Markdown, so every name and note goes through here."""

import html
import re
from collections.abc import Callable
from functools import wraps

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bystander import BystanderError
from bystander.data.synsets import words_for

# Words and ordinary punctuation, less what Streamlit turns into links, icons, arrows or lists.
HARMLESS = re.compile(r"(?!.*(--|www\.))(?!\d+[.)] )[^\W_](?:[\w ,.;'\"()/%?!+-]|: )*", re.IGNORECASE)


def literal(text: object) -> str:
    """Markdown that shows `text` as it is.

    Backslashes are not enough, since links, emoji and icons are found after they are removed. Code is literal.
    """
    flat = " ".join(str(text).split())
    if not flat or HARMLESS.fullmatch(flat):
        return flat.replace("_", r"\_")
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}"


def bold(text: object) -> str:
    return f"**{literal(text)}**"


def bold_name(name: str) -> str:
    """Of a class or a cause."""
    return bold(words_for(name))


def chart_text(text: object) -> str:
    """Plotly reads a little HTML in labels."""
    return html.escape(str(text), quote=False)


def problem(message: str, title: str = "Something needs your attention") -> DeltaGenerator:
    """Gives its box, for a button that mends it."""
    with (box := st.container(border=True)):
        st.markdown(f":red[:material/error: **{title}**]")
        st.text(message)
    return box


def explained(callback: Callable[..., object]) -> Callable[..., None]:
    """A widget's callback runs before the page does, outside the handler that explains errors."""

    @wraps(callback)
    def run(*arguments: object, **options: object) -> None:
        try:
            callback(*arguments, **options)
        except BystanderError as error:
            st.session_state["problem"] = str(error)

    return run
