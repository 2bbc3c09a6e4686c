"""A scan at the size of COCO train, and at a tenth of it, with a tiny model; then the dashboard on it in Chromium."""

import io
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from common import arguments, audit_of, report
from speed import in_fresh_process, ours

PHOTOS, OBJECTS = 120_000, 850_000
SIDE = 32
TINY_MODEL = """
from torch import nn

def model():
    head = nn.Linear(192, 80)
    # Mostly no, so that it flips about as often as a trained model does.
    nn.init.constant_(head.bias, -1)
    return nn.Sequential(nn.AvgPool2d(4), nn.Flatten(), head)
"""


def write_audit(source: Path, folder: Path, count: int) -> None:
    """The real photos again and again, shrunk and made distinct, with a seeded share of their objects."""
    document, rng = json.loads((source / "annotations/instances_train.json").read_text()), np.random.default_rng(0)
    objects: dict[int, list] = {image["id"]: [] for image in document["images"]}
    for each in document["annotations"]:
        objects[each["image_id"]].append(each)
    share = OBJECTS / PHOTOS * len(objects) / len(document["annotations"])
    small, images, annotations = {}, [], []
    (folder / "images").mkdir(parents=True)
    for number in range(count):
        image = document["images"][number % len(objects)]
        if image["id"] not in small:
            photo, buffer = Image.open(source / "images" / image["file_name"]), io.BytesIO()
            photo.thumbnail((4 * SIDE, 4 * SIDE))
            photo.save(buffer, "JPEG")
            small[image["id"]] = buffer.getvalue()
        (folder / "images" / f"{number}.jpg").write_bytes(small[image["id"]] + str(number).encode())
        images.append(image | {"id": number, "file_name": f"{number}.jpg"})
        annotations += [each | {"image_id": number} for each in objects[image["id"]] if rng.random() < share]
    (folder / "train.json").write_text(json.dumps(document | {"images": images, "annotations": annotations}))
    (folder / "model.py").write_text(TINY_MODEL)
    names = [category["name"] for category in document["categories"]]
    model = {"source": "python:model.py:model", "classes": names, "task": "multilabel", "size": SIDE, "resize": "pad"}
    audit_of(folder, {"format": "coco", "images": "images", "train": "train.json"}, model)


def browse(folder: Path) -> dict:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "bystander", "serve", folder, "--port", str(port), "--no-worker", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as playwright:
        try:
            token = server.stdout.readline().decode().split("token=")[1].strip()
            time.sleep(2)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            cookies = {f"bystander_{port}": token, "bystander_reviewer": "benchmark"}.items()
            page.context.add_cookies(
                [{"name": name, "value": value, "url": f"http://127.0.0.1:{port}"} for name, value in cookies]
            )
            page.goto(f"http://127.0.0.1:{port}/patterns?show=Tested")
            heading, loads, verdicts = page.locator("h2").first, [], []
            expect(page.get_by_role("button", name="Spurious")).to_be_visible(timeout=60_000)
            for _ in range(5):
                for name, mark in (
                    ("Overview", "text=The model and the data"),
                    ("Patterns", "button:has-text('Undo')"),
                ):
                    time.sleep(1)
                    began = time.perf_counter()
                    page.get_by_role("link", name=name).first.click()
                    page.locator(mark).first.wait_for()
                    loads.append(time.perf_counter() - began)
                time.sleep(1)
                shown, began = heading.text_content(), time.perf_counter()
                page.keyboard.press("v")
                page.wait_for_function("old => document.querySelector('h2')?.textContent !== old", arg=shown)
                verdicts.append(time.perf_counter() - began)
        finally:
            server.terminate()
    return {
        "overview_seconds": np.median(loads[::2]),
        "patterns_seconds": np.median(loads[1::2]),
        "verdict_seconds": np.median(verdicts),
    }


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    runs = {}
    for name, count in (("tenth", PHOTOS // 10), ("whole", PHOTOS)):
        folder = options.audit.resolve() / name
        if not folder.exists():
            write_audit(options.data, folder, count)
        for part in ("cache", "results"):
            shutil.rmtree(folder / part, ignore_errors=True)
        runs[name] = in_fresh_process(ours, folder, False, None)
        report(**{name: runs[name]})
    report(
        objects=len(json.loads((folder / "train.json").read_text())["annotations"]),
        growth=runs["whole"]["seconds"] / runs["tenth"]["seconds"],
        **browse(folder),
    )
