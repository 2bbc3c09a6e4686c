"""Setting up the example audit."""

from pathlib import Path

from bystander.audit.audit import Audit
from bystander.config import FILE_NAME
from bystander.errors import BystanderError
from bystander.files import read_text, write_text
from bystander.progress import Progress

SETTINGS = """# The Bystander demo: drawn scenes, and a classifier trained on them.
[data]
format = "coco"
images = "scenes/images"
train = "scenes/train.json"
test = "scenes/test.json"

[model]
source = "timm:resnet18.tv_in1k"
size = 128
"""
COCO_SETTINGS = """# The Bystander demo on COCO val2017.
[data]
format = "coco"
images = "coco/val2017"
path = "coco/annotations/instances_val2017.json"
captions = "coco/annotations/captions_val2017.json"

[model]
source = "timm:resnet18.tv_in1k"
"""


def open_demo(folder: Path, device: str | None = None, coco: bool = False) -> Audit:
    """A new demo, or the one that is there already, with its verdicts."""
    settings, text = folder / FILE_NAME, COCO_SETTINGS if coco else SETTINGS
    if not (settings.is_file() and read_text(settings).startswith(text.splitlines()[0])):
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise BystanderError(f"{folder} is in use, and is not a demo of this kind. Name a new folder.")
        write_text(settings, text)
    return Audit(folder, device=device)


def build_demo(audit: Audit, progress: Progress) -> None:
    for kind in _unfinished(audit):
        audit.jobs.run(kind, progress)


def queue_demo(audit: Audit) -> None:
    active = {run.kind for run in audit.jobs.recent() if run.active}
    for kind in _unfinished(audit):
        if kind not in active:
            audit.jobs.start(kind)


def _unfinished(audit: Audit) -> list[str]:
    return [kind for kind, done in (("demo", audit.latest_scan()), ("slice", audit.results.slicing())) if not done]
