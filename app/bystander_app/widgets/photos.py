"""Photos with the model's answer under them."""

import io

import numpy as np
import streamlit as st
from PIL import Image

from bystander.audit.wording import percent


def photo(frame: np.ndarray, description: str) -> None:
    # Lossless, so that the browser gets the very pixels that the model was given.
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "PNG", compress_level=1)
    st.image(buffer.getvalue(), width="stretch", output_format="PNG", alt=description)


def answer(probability: float, detected: bool, changed: bool = False) -> str:
    words = f"{'yes' if detected else 'no'} {percent(probability)}"
    return f":red-badge[:material/swap_horiz: {words}]" if changed else f":gray-badge[{words}]"


def page_of(count: int, size: int, key: str) -> slice:
    """Draw a pager where one is needed, and give the items of the page that is chosen."""
    pages = -(-count // size)
    page = st.pagination(pages, key=f"{key}:{pages}", max_visible_pages=5) if pages > 1 else 1
    return slice((page - 1) * size, page * size)
