"""What the benchmarks share."""

import argparse
import json
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import tomlkit
from threadpoolctl import threadpool_limits

import bystander
from bystander.audit import Audit
from bystander.progress import silent
from bystander.store.folder import AuditFolder

if TYPE_CHECKING:
    from bystander.findings.sources import Search
    from bystander.loading.context import JobContext
    from bystander.loading.model import LoadedModel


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


def trained_audit(folder: Path, data: dict) -> Audit:
    audit = audit_of(folder, data)
    if audit.config.model is None:
        audit.train()
    return audit


@contextmanager
def job_context(audit: Audit, device: str | None = None) -> Iterator["JobContext"]:
    from bystander.loading.context import JobContext

    with threadpool_limits(1, user_api="blas"), ExitStack() as resources:
        yield JobContext(AuditFolder(audit.path), audit.config, device, silent, resources)


@contextmanager
def loaded(audit: Audit, device: str | None = None) -> Iterator["LoadedModel"]:
    """The audited model, for the benchmarks that run a method on arrays, beside its rivals."""
    from bystander.loading.opening import load_model

    with job_context(audit, device) as context:
        yield load_model(context)


@contextmanager
def searching(audit: Audit) -> Iterator["Search"]:
    """As `loaded`, with what it takes to find a cause by its name."""
    from bystander.findings.jobs import search_of
    from bystander.loading.opening import load_model

    with job_context(audit) as context:
        yield search_of(context, load_model(context))


def coco_data(folder: Path) -> dict:
    splits = {split: folder / "annotations" / f"instances_{split}.json" for split in ("train", "test")}
    return {"format": "coco", "images": folder / "images"} | splits


def report(**figures: object) -> None:
    print(json.dumps({"machine": platform.platform()} | figures, indent=1), flush=True)
