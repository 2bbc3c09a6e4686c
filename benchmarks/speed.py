"""SPIRE's procedure, our scan and the tuned forward pass alone, side by side. Each runs in a fresh process."""

import argparse
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

import bystander
from bystander.config import load_config
from bystander.data.formats.readers import read_dataset
from bystander.edits.edit import Edit, Picture
from bystander.edits.fills import GREY
from coco_patterns import PAPER
from common import audit_of, coco_data, loaded, report, trained_audit

CEILING_PHOTOS = 2048
RANDOM_MODEL = """
import timm

def model():
    return timm.create_model("resnet18", num_classes=9)
"""


def paper(folder: Path, share: float, device: str | None) -> dict:
    """Each photo, and one edit for each class in it: Pillow, eager float32, batches of 64, no controls."""
    import torch
    from torchvision.transforms import functional

    from bystander.inference.devices import choose_device
    from bystander.models.sources.loaders import load_classifier

    config, place = load_config(folder), choose_device(device)
    samples, classifier = read_dataset(config.data).samples, load_classifier(config.model, folder)
    module, batch, passes, began = classifier.module.to(place), [], 0, time.perf_counter()
    for sample in samples[:: round(1 / share)]:
        photo = Image.open(sample.path).convert("RGB")
        for name in (None, *sample.objects):
            edited = photo.copy()
            for each in (each for each in sample.instances if each.name == name):
                ImageDraw.Draw(edited).rectangle(each.box_xyxy, GREY)
            pixels = functional.to_tensor(classifier.preprocessing.geometry.fit_photo(edited).copy())
            batch.append(functional.normalize(pixels, classifier.preprocessing.mean, classifier.preprocessing.std))
            if len(batch) == 64:
                with torch.no_grad():
                    passes, batch = passes + len(module(torch.stack(batch).to(place)).cpu()), []
    whole = sum(1 + len(sample.objects) for sample in samples)
    return {"passes": whole, "seconds": (time.perf_counter() - began) * whole / passes}


def ours(folder: Path, exhaustive: bool, device: str | None) -> dict:
    """From a process that has imported nothing, as the command does."""
    audit, began = bystander.open(folder, device=device), time.perf_counter()
    audit.scan(force=True, exhaustive=exhaustive)
    return {"passes": audit.latest_scan().summary.forward_passes, "seconds": time.perf_counter() - began}


def ceiling(folder: Path, device: str | None) -> dict:
    """The tuned forward pass alone, on pictures that are on the device already."""
    from bystander.inference.lanes import feeding
    from bystander.models.inputs import on_device
    from bystander.progress import silent

    with loaded(bystander.open(folder), device) as model:
        engine, precision, place = model.features.engine, model.features.precision, model.device
        pixels = on_device([model.data.frames(photo.digest) for photo in model.data.photos[: engine.shard_size]], place)
        shards = range(CEILING_PHOTOS * (1 if place.type == "cpu" else 50) // len(pixels))
        for own in (shards[:8], shards):
            began = time.perf_counter()
            list(feeding(place, len, lambda _: engine.runner.features(pixels, precision), own, 1, "", silent))
        seconds = time.perf_counter() - began
        return {"passes": len(shards) * len(pixels), "seconds": seconds, "on": f"{engine.description}, {precision}"}


def with_memory(function, *arguments) -> dict:
    return function(*arguments) | {"peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2}


def in_fresh_process(function, *arguments) -> dict:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(with_memory, function, *arguments).result()


def float32_gap(folder: Path, device: str | None) -> float:
    """The largest change in a flip rate of the top ten pairs, when their very pictures run in float32."""
    audit, gaps = bystander.open(folder), []
    scan = audit.latest_scan()
    with loaded(audit, device) as model:
        for row in scan.pairs.head(10).to_dict("records"):
            cases = scan.cases(row)
            views = [
                map(Picture, cases["photo"]),
                map(Picture, cases["photo"], map(Edit.from_text, cases["edited_edit"])),
            ]
            column = model.outputs.classes.index(row["main"])
            before, after = (
                model.outputs.answers(model.logits(model.features.of(list(view), exact=True))).detected[:, column]
                for view in views
            )
            gaps.append(abs(np.mean(before != after) - row["flip_rate"]))
    return max(gaps)


def drawn_audit(folder: Path, count: int) -> None:
    from bystander.onboarding.demo import scenes
    from bystander.progress import silent

    if not (folder / "audit.toml").exists():
        scenes.SCENES.update(train=count, test=count // 4)
        scenes.write_scenes(folder / "scenes", silent)
        (folder / "model.py").write_text(RANDOM_MODEL)
        model = {
            "source": "python:model.py:model",
            "classes": list(scenes.PLACES),
            "task": "multilabel",
            "resize": "pad",
        }
        audit_of(folder, {"format": "coco", "path": "scenes"}, model)


def significant(folder: Path) -> set:
    found = bystander.open(folder).patterns().query("significant")
    return set(zip(found["main"], found["spurious"], found["probe"], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the COCO folder; without it, drawn photos and random weights"
    )
    parser.add_argument(
        "--audit", type=Path, required=True, help="a scratch audit, whose cache and results are deleted"
    )
    parser.add_argument("--drawn", type=int, default=8000, help="how many photos to draw")
    parser.add_argument("--paper-share", type=float, default=1, help="time the paper on this share, and scale up")
    parser.add_argument("--answers", action="store_true", help="also compare with float32 and the exhaustive scan")
    parser.add_argument("--device")
    options = parser.parse_args()
    folder, device = options.audit.resolve(), options.device
    trained_audit(folder, coco_data(options.data.resolve())) if options.data else drawn_audit(folder, options.drawn)
    for name in ("cache", "results"):
        shutil.rmtree(folder / name, ignore_errors=True)
    runs = {
        "paper": in_fresh_process(paper, folder, options.paper_share, device),
        "scan": in_fresh_process(ours, folder, False, device),
        "rescan": in_fresh_process(ours, folder, False, device),
        "ceiling": in_fresh_process(ceiling, folder, device),
    }
    hardware, table = runs["ceiling"].pop("on"), pd.DataFrame(runs).T
    table["per_second"] = table["passes"] / table["seconds"]
    print(table.round(1))
    report(
        hardware=hardware,
        faster_than_the_paper=table.at["paper", "seconds"] / table.at["scan", "seconds"],
        share_of_the_ceiling=table.at["scan", "per_second"] / table.at["ceiling", "per_second"],
        rescan_share=table.at["rescan", "seconds"] / table.at["scan", "seconds"],
    )
    if options.answers:
        gap, sampled = float32_gap(folder, device), significant(folder)
        more, strong = ours(folder, True, device), significant(folder)
        report(
            float32_gap=gap,
            further_passes_when_exhaustive=more["passes"],
            of_the_papers=sum(main in PAPER.get(other, "").split(", ") for main, other in {row[:2] for row in sampled}),
            exhaustive=len(strong),
            found=len(strong & sampled),
        )
