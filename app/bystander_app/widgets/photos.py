"""Photos with the model's answer under them."""

import io

import numpy as np
import streamlit as st
from PIL import Image

HEAT_COLOUR = np.array([255, 170, 0])


def photo(frame: np.ndarray, description: str) -> None:
    # Lossless, so that the browser gets the very pixels that the model was given.
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "PNG", compress_level=1)
    st.image(buffer.getvalue(), width="stretch", output_format="PNG", alt=description)


def with_heat(frame: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The photo, dimmed but for where the heat is, which glows."""
    share = np.asarray(Image.fromarray(heat).resize(frame.shape[1::-1], Image.Resampling.BICUBIC))[..., None] / 255
    return (frame * (0.25 + 0.75 * share) * (1 - 0.4 * share) + 0.4 * share * HEAT_COLOUR).astype(np.uint8)


def page_of(count: int, size: int, key: str) -> slice:
    """Draw a pager where one is needed, and give the items of the page that is chosen."""
    pages = -(-count // size)
    page = st.pagination(pages, key=f"{key}:{pages}", max_visible_pages=5) if pages > 1 else 1
    return slice((page - 1) * size, page * size)
