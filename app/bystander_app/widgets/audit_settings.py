"""Choosing an audit's data and model. The Overview then shows the preflight, and starts the work."""

from typing import Any

import streamlit as st

import bystander
from bystander_app.session import open_audit, workspace
from bystander_app.widgets.audit_form import Form, data_overrides, model_overrides
from bystander_app.widgets.places import WEIGHT_SUFFIXES
from bystander_app.widgets.text import literal

BASELINE = "None yet: train a baseline"
KINDS = {
    BASELINE: None,
    "timm": "timm",
    "torchvision": "torchvision",
    "Hugging Face": "hf",
    "Zero-shot CLIP": "clip",
    "ONNX": "onnx",
}
EXAMPLES = {
    "timm": "resnet18.tv_in1k, or a folder",
    "torchvision": "resnet50",
    "hf": "microsoft/resnet-50, or a folder",
    "clip": "ViT-B-32-quickgelu/openai, if left empty",
    "onnx": "The path of the .onnx file",
}
TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
TRAINED_ON = {"Unknown": None, "The train split": ["train"], "Train and val": ["train", "val"], "None of this data": []}


def audit_settings(edited: str = "") -> None:
    """Of a new audit, or of the one that is `edited`."""
    form = Form(edited, workspace().form(edited))
    st.caption(f"Files can come from {', '.join(literal(root) for root in (*workspace().roots, workspace().folder))}.")
    data_column, model_column = st.columns(2, gap="large", border=True)
    with data_column:
        st.subheader("Data", anchor=False)
        name = edited or st.text_input("Name of the audit").strip()
        paths, settings = _data_fields(form)
    with model_column:
        st.subheader("Model", anchor=False)
        kind, model = KINDS[form.choice("kind", "Kind", list(KINDS), placeholder=BASELINE) or BASELINE], None
        if kind:
            model = form.text("model", "Model name", placeholder=EXAMPLES[kind])
            paths["weights"] = _path_field(
                form, "weights", "Weights", WEIGHT_SUFFIXES, "Your checkpoint; else the published weights"
            )
            paths["classes"] = _path_field(
                form, "classes", "Classes", (".txt", ".json"), "Optional: a list, in the order of the outputs"
            )
            trained_on = form.choice("trained_on", "Trained on", list(TRAINED_ON), placeholder="Unknown")
            settings["trained_on"] = TRAINED_ON[trained_on or "Unknown"]
        size = form.number(
            "size", "Input size", 8, "The side of the model's input, in pixels. The model's own, if empty.", 2048
        )
        if kind:
            with st.expander("If the model is misread"):
                settings |= {"size": size} | model_overrides(form)
    label = f"{'Save' if edited else 'Make'} it and {'check it' if kind else 'train a baseline'}"
    if st.button(label, type="primary", icon=":material/play_arrow:"):
        jobs = bystander.open(workspace().create(name, paths, kind, model or "", settings, replace=bool(edited))).jobs
        workspace().keep_form(name, form.typed)
        if not kind:
            jobs.start("train", size=size)
        jobs.start("preflight")
        open_audit(name)
        st.rerun()


def _data_fields(form: Form) -> tuple[dict[str, str | None], dict[str, Any]]:
    """The paths, and the other settings."""
    formats = "COCO, VOC, YOLO, Labelme, class folders or a table"
    paths = {
        "path": _path_field(form, "path", "Data", (".json", ".yaml", ".yml", *TABLES), formats, True),
        "labels": _path_field(
            form, "labels", "Labels", TABLES, "Optional: a table of classes, where they are not the objects"
        ),
    }
    with st.expander("If the data is misread"):
        paths["images"] = _path_field(form, "images", "Images", (), "The photos' folder, where it is elsewhere", True)
        return paths, data_overrides(form)


def _path_field(
    form: Form, key: str, label: str, suffixes: tuple[str, ...], hint: str, folders: bool = False
) -> str | None:
    return form.choice(key, label, workspace().suggestions(suffixes, folders), placeholder=hint, is_open=True)
