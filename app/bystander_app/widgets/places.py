"""Links and choices that live in the address, and paths that a person types."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bystander import BystanderError
from bystander_app.session import audit_name, current_audit, just_arrived, workspace
from bystander_app.widgets.text import bold, problem

WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")


def link(page: str, label: str, icon: str = "arrow_forward", **query: str) -> None:
    """It names its audit, so that it can be copied."""
    query = {"audit": audit_name()} | query
    st.page_link(f"views/{page}.py", label=label, icon=f":material/{icon}:", query_params=query)


def go_to(page: str, **query: str) -> None:
    st.switch_page(f"views/{page}.py", query_params={"audit": audit_name()} | query)


def _kept_choice(noun: str, newest: str) -> str:
    """It is kept over pages, until a newer result is made."""
    newest_then, chosen = st.session_state.get(f"{noun}:{audit_name()}", (newest, newest))
    return str(chosen if newest_then == newest else newest)


def chosen_result(noun: str, names: Mapping[str, str], width: int) -> str | None:
    """One of `names`, which has the newest first. The address keeps it over a reload."""
    newest, key = next(iter(names)), f"{noun}:{audit_name()}"
    chosen = (just_arrived() and st.query_params.get(noun)) or _kept_choice(noun, newest)
    st.session_state[key], box = (newest, chosen), f"{key}:{newest}:{chosen}"

    def choose() -> None:
        st.session_state[key] = newest, st.session_state[box]

    if len(names) > 1 or chosen not in names:
        st.selectbox(
            noun.capitalize(),
            list(names),
            list(names).index(chosen) if chosen in names else None,
            format_func=names.__getitem__,
            key=box,
            on_change=choose,
            label_visibility="collapsed",
            width=width,
        )
    st.query_params[noun] = chosen
    if chosen not in names:
        st.warning(f"This audit has no {noun} {bold(chosen)}. Choose one of its own.", icon=":material/link_off:")
    return chosen if chosen in names else None


def path_choice(label: str, options: Sequence[str], hint: str, key: str) -> str | None:
    """The key keeps the choice when a new file changes the options."""
    return st.selectbox(label, options, None, key=key, placeholder=hint, accept_new_options=True)


def checked_path(typed: str, check: Callable[[str], Path]) -> str | None:
    """None for a mistyped one, which is explained where it stands, so that the rest of the page stays."""
    try:
        return str(check(typed))
    except BystanderError as error:
        problem(str(error), "That path cannot be used")
        return None


def model_choice(label: str, own: Mapping[str, dict], path_option: str) -> tuple[DeltaGenerator, dict | None]:
    """A repair, one of `own`, or a checkpoint. Gives its row, and the job's options if it is usable."""
    row = st.container(horizontal=True, vertical_alignment="bottom")
    repairs = current_audit().repairs()
    known = {f"Repair {repair.id}": {"repair": repair.id} for repair in repairs} | dict(own)
    first = f"Repair {_kept_choice('repair', str(repairs[0].id))}" if repairs else ""
    key = f"model:{path_option}:{audit_name()}"
    # It follows the repair that is chosen or newly made, but never gives up a path.
    if first in known and st.session_state.get(f"{key}:followed") != first:
        st.session_state[f"{key}:followed"] = first
        if (st.session_state.get(key) or first) in known:
            st.session_state[key] = first
    chosen = row.selectbox(
        label,
        [*known, *workspace().suggestions(WEIGHT_SUFFIXES, folders=False)],
        key=key,
        persist_state="session",
        placeholder="The path of a checkpoint",
        accept_new_options=True,
        width=520,
    )
    if chosen is None or chosen in known:
        return row, known.get(chosen or "")
    path = checked_path(chosen, workspace().checkpoint)
    return row, {path_option: path} if path else None
