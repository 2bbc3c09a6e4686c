"""A field for each guess that Bystander makes about data and models. Each is named as its key in audit.toml."""

from collections.abc import Sequence

import streamlit as st

WORKED_OUT = "Worked out"


def data_overrides() -> dict[str, object]:
    left, right = st.columns(2)
    with left:
        settings: dict[str, object] = {
            "format": _choice("Format", ["coco", "voc", "yolo", "labelme", "folders", "csv"]),
            "image_column": _text("Image column"),
            "label_column": _text("Label column"),
            "class_columns": _text("Class columns", "Columns of yes and no, as a,b,c"),
            "split_column": _column("Split column"),
            "split_names": _text("Split names", "What the split column's values mean, as 1=train,0=test"),
        }
    with right:
        return settings | {
            "group_column": _column("Group column"),
            "label_separator": _choice("Label separator", ["space", "comma", "none"]),
            "minus_one": _choice("Minus one", ["no", "unknown"], "What a label of -1 means"),
            "blank": _choice("Blank", ["no", "unknown"], "What an empty label means"),
            "annotated_on": _choice("Annotated on", ["stored", "upright"], "Which pixels, where EXIF turns a photo"),
            "white_level": st.number_input(
                "White level", 1, value=None, placeholder=WORKED_OUT, help="In photos of more than 8 bits"
            ),
        }


def model_overrides() -> dict[str, object]:
    return {
        "weights_key": _text("Weights key", "The checkpoint's key or prefix, such as state_dict"),
        "scaling": _choice("Scaling", ["imagenet", "0..1", "-1..1", "0..255", "caffe"]),
        "channels": _choice("Channels", ["rgb", "bgr", "grey"]),
    }


def _text(label: str, hint: str | None = None) -> str | None:
    return st.text_input(label, placeholder=WORKED_OUT, help=hint).strip() or None


def _column(label: str) -> str | None:
    """One that a table need not have."""
    return st.selectbox(
        label,
        [""],
        None,
        format_func=lambda name: name or "There is none",
        placeholder=WORKED_OUT,
        accept_new_options=True,
        help="Type its name",
    )


def _choice(label: str, options: Sequence[str], hint: str | None = None) -> str | None:
    return st.selectbox(label, options, None, placeholder=WORKED_OUT, help=hint)
