"""The fields of the settings. Each is named as its key in audit.toml, and keeps what was typed for a later change."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

WORKED_OUT = "Worked out"


class Form:
    def __init__(self, name: str, earlier: Mapping[str, Any]) -> None:
        self._name, self._earlier = name, earlier
        self.typed: dict[str, Any] = {}

    def text(self, key: str, label: str, hint: str | None = None, placeholder: str = WORKED_OUT) -> str | None:
        typed = st.text_input(
            label, self._earlier.get(key) or "", key=self._key(key), placeholder=placeholder, help=hint
        )
        return self._noted(key, typed.strip() or None)

    def number(self, key: str, label: str, least: int, hint: str, most: int | None = None) -> int | None:
        earlier = self._earlier.get(key)
        return self._noted(
            key, st.number_input(label, least, most, earlier, key=self._key(key), placeholder=WORKED_OUT, help=hint)
        )

    def choice(
        self,
        key: str,
        label: str,
        options: Sequence[str],
        hint: str | None = None,
        placeholder: str = WORKED_OUT,
        is_open: bool = False,
    ) -> str | None:
        """With `is_open`, anything may be typed. The key keeps the choice when a new file changes the options."""
        earlier = self._earlier.get(key)
        options = list(dict.fromkeys([*options, *([] if earlier is None else [earlier])]))
        chosen = st.selectbox(
            label,
            options,
            None if earlier is None else options.index(earlier),
            format_func=lambda name: name or "There is none",
            key=self._key(key),
            placeholder=placeholder,
            help=hint,
            accept_new_options=is_open,
        )
        return self._noted(key, chosen)

    def _key(self, key: str) -> str:
        return f"form:{self._name}:{key}"

    def _noted(self, key: str, value: Any) -> Any:
        self.typed[key] = value
        return value


def data_overrides(form: Form) -> dict[str, object]:
    before, (left, right) = set(form.typed), st.columns(2)
    with left:
        form.choice("format", "Format", ["coco", "voc", "yolo", "labelme", "folders", "names", "csv"])
        form.text("image_column", "Image column")
        form.text("label_column", "Label column")
        form.text("class_columns", "Class columns", "Columns of yes and no, as a,b,c")
        form.choice("split_column", "Split column", [""], "Type its name", is_open=True)
        form.text("split_names", "Split names", "What the split column's values mean, as 1=train,0=test")
    with right:
        form.choice("group_column", "Group column", [""], "Type its name", is_open=True)
        form.choice("label_separator", "Label separator", ["space", "comma", "none"])
        form.choice("minus_one", "Minus one", ["no", "unknown"], "What a label of -1 means")
        form.choice("blank", "Blank", ["no", "unknown"], "What an empty label means")
        form.choice("annotated_on", "Annotated on", ["stored", "upright"], "Which pixels, where EXIF turns a photo")
        form.number("white_level", "White level", 1, "In photos of more than 8 bits")
    return {key: value for key, value in form.typed.items() if key not in before}


def model_overrides(form: Form) -> dict[str, object]:
    return {
        "task": form.choice("task", "Task", ["multiclass", "multilabel"]),
        "resize": form.choice("resize", "Resizing", ["pad", "crop", "stretch"]),
        "weights_key": form.text("weights_key", "Weights key", "The checkpoint's key or prefix, such as state_dict"),
        "scaling": form.choice("scaling", "Scaling", ["imagenet", "0..1", "-1..1", "0..255", "caffe"]),
        "channels": form.choice("channels", "Channels", ["rgb", "bgr", "grey"]),
    }
