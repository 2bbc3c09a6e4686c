"""New audit: choose data and a model. The Overview then shows the preflight, and starts the work."""

import streamlit as st

import bystander
from bystander_app.session import open_audit, shelf
from bystander_app.widgets.audit_form import Form, data_overrides, model_overrides
from bystander_app.widgets.places import WEIGHT_SUFFIXES
from bystander_app.widgets.text import bold, explained, literal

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


def path_field(key: str, label: str, suffixes: tuple[str, ...], hint: str, folders: bool = False) -> str | None:
    return form.choice(key, label, shelf().suggestions(suffixes, folders), placeholder=hint, is_open=True)


def restore(name: str) -> None:
    open_audit(shelf().restore(name))


earlier = shelf().form(edited := st.query_params.get("edit", ""))
form = Form(edited, earlier)
st.title(f"Settings of {literal(edited)}" if earlier else "New audit", anchor=False)
if edited and not earlier:
    st.info(f"The settings of {bold(edited)} can be changed here only until it has findings. This makes a new audit.")
for removed in shelf().removed():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"The audit {bold(removed)} was removed.", width="content")
        st.button("Restore it", key=f"restore:{removed}", on_click=explained(restore), args=(removed,))
st.caption(f"Files can come from {', '.join(literal(root) for root in (*shelf().roots, shelf().folder))}.")
data_column, model_column = st.columns(2, gap="large", border=True)
with data_column:
    st.subheader("Data", anchor=False)
    name = edited if earlier else st.text_input("Name of the audit").strip()
    formats = "COCO, VOC, YOLO, Labelme, class folders or a table"
    paths = {
        "path": path_field("path", "Data", (".json", ".yaml", ".yml", *TABLES), formats, True),
        "labels": path_field(
            "labels", "Labels", TABLES, "Optional: a table of classes, where they are not the objects"
        ),
    }
    with st.expander("If the data is misread"):
        paths["images"] = path_field("images", "Images", (), "The photos' folder, where it is elsewhere", True)
        settings = data_overrides(form)
with model_column:
    st.subheader("Model", anchor=False)
    kind, model = KINDS[form.choice("kind", "Kind", list(KINDS), placeholder=BASELINE) or BASELINE], None
    if kind:
        model = form.text("model", "Model name", placeholder=EXAMPLES[kind])
        paths["weights"] = path_field(
            "weights", "Weights", WEIGHT_SUFFIXES, "Your checkpoint; else the published weights"
        )
        paths["classes"] = path_field(
            "classes", "Classes", (".txt", ".json"), "Optional: a list, in the order of the outputs"
        )
        trained_on = form.choice("trained_on", "Trained on", list(TRAINED_ON), placeholder="Unknown")
        settings["trained_on"] = TRAINED_ON[trained_on or "Unknown"]
    size = form.number(
        "size", "Input size", 8, "The side of the model's input, in pixels. The model's own, if empty.", 2048
    )
    if kind:
        with st.expander("If the model is misread"):
            settings |= {"size": size} | model_overrides(form)
label = f"{'Save' if earlier else 'Make'} it and {'check it' if kind else 'train a baseline'}"
if st.button(label, type="primary", icon=":material/play_arrow:"):
    jobs = bystander.open(shelf().create(name, paths, kind, model or "", settings, replace=bool(earlier))).jobs
    shelf().keep_form(name, form.typed)
    if not kind:
        jobs.start("train", size=size)
    jobs.start("preflight")
    open_audit(name)
    st.rerun()
