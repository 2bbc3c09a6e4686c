"""What the benchmarks share."""

import argparse
import json
import platform
from pathlib import Path

import tomlkit

import bystander
from bystander.audit import Audit


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder of the data set")
    parser.add_argument("--audit", type=Path, required=True, help="a scratch audit; reusing one reuses its cache")
    return parser


def audit_of(folder: Path, data: dict, model: dict | None = None) -> Audit:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "audit.toml").exists():
        tables = {"data": {key: str(value) for key, value in data.items()}} | ({"model": model} if model else {})
        (folder / "audit.toml").write_text(tomlkit.dumps(tables))
    return bystander.open(folder)


def coco_data(folder: Path) -> dict:
    splits = {split: folder / "annotations" / f"instances_{split}.json" for split in ("train", "test")}
    return {"format": "coco", "images": folder / "images"} | splits


def report(**figures: object) -> None:
    print(json.dumps({"machine": platform.platform()} | figures, indent=1))
