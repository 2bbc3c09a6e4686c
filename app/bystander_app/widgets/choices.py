"""Rows of options. Streamlit writes the chosen one in the buttons' colour, which is too faint on a dark page."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")


def one_of(label: str, names: Mapping[T, str] | Sequence[T], default: T, key: str, as_pills: bool = False) -> T:
    """`names` has each option's Markdown, where that is not the option itself."""
    shown = names if isinstance(names, Mapping) else {name: str(name) for name in names}
    control: Any = st.pills if as_pills else st.segmented_control
    chosen = control(
        label,
        list(shown),
        default=default,
        required=True,
        format_func=lambda option: f":gray[{shown[option]}]",
        key=key,
        label_visibility="collapsed",
    )
    return default if chosen is None else chosen


def tabs(names: Sequence[str]) -> Sequence[Any]:
    return st.tabs([f":gray[{name}]" for name in names])
