"""New audit: choose data and a model. The Overview then shows the preflight, and starts the work."""

import streamlit as st

import bystander
from bystander_app.session import shelf
from bystander_app.widgets.overrides import data_overrides, model_overrides
from bystander_app.widgets.text import literal

KINDS = {
    None: "None yet: train a baseline",
    "timm": "timm",
    "torchvision": "torchvision",
    "hf": "Hugging Face",
    "clip": "Zero-shot CLIP",
    "onnx": "ONNX",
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


def path_choice(label: str, suffixes: tuple[str, ...], hint: str, folders: bool = False) -> str | None:
    return st.selectbox(label, shelf().suggestions(suffixes, folders), None, placeholder=hint, accept_new_options=True)


st.title("New audit", anchor=False)
st.caption(f"Files can come from {', '.join(literal(root) for root in (*shelf().roots, shelf().folder))}.")
data_column, model_column = st.columns(2, gap="large", border=True)
with data_column:
    st.subheader("Data", anchor=False)
    name = st.text_input("Name of the audit")
    paths = {
        "path": path_choice(
            "Data", (".json", ".yaml", ".yml", *TABLES), "COCO, VOC, YOLO, Labelme, class folders or a table", True
        ),
        "labels": path_choice("Labels", TABLES, "Optional: a table of classes, where they are not the objects"),
    }
    with st.expander("If the data is misread"):
        paths["images"] = path_choice("Images", (), "The photos' folder, where it is elsewhere", True)
        settings = data_overrides()
with model_column:
    st.subheader("Model", anchor=False)
    kind, model = st.selectbox("Kind", list(KINDS), format_func=KINDS.__getitem__), ""
    if kind:
        model = st.text_input("Model name", placeholder=EXAMPLES[kind])
        paths["weights"] = path_choice(
            "Weights", (".safetensors", ".pt", ".pth", ".ckpt", ".bin"), "Optional: your checkpoint"
        )
        paths["classes"] = path_choice("Classes", (".txt", ".json"), "Optional: a list, in the order of the outputs")
        settings |= {
            "trained_on": TRAINED_ON[st.selectbox("Trained on", list(TRAINED_ON))],
            "task": st.segmented_control("Task", ["multiclass", "multilabel"], help="Worked out if you choose none."),
            "resize": st.segmented_control("Resizing", ["pad", "crop", "stretch"], help="The model's own, if none."),
        }
        with st.expander("If the model is misread"):
            settings |= model_overrides()
if st.button("Make it and check it", type="primary", icon=":material/play_arrow:"):
    folder = shelf().create(name.strip(), paths, kind, model, settings)
    bystander.open(folder).jobs.start("preflight")
    st.session_state["audit"] = folder.name
    st.session_state["go_to_overview"] = True
    st.rerun()
