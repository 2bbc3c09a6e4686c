"""The demo's work: draw the scenes or fetch COCO, then train and scan as for any other audit."""

from dataclasses import replace

from bystander.config import load_config
from bystander.loading.model import Work
from bystander.onboarding.baseline import train
from bystander.onboarding.demo.coco import fetch_coco
from bystander.onboarding.demo.scenes import write_scenes
from bystander.patterns.scanning import scan

# Strong, as the weight decay of a hurried training run often is. It makes the head take shortcuts.
PENALTY = 0.3


def demo(work: Work) -> None:
    is_drawn = work.config.data.path is None
    if not is_drawn and not (work.folder.path / "coco").exists():
        fetch_coco(work.folder.path / "coco", work.progress)
    if not all(path.exists() for path in work.config.data.split_paths.values()):
        write_scenes(work.folder.path / "scenes", work.progress)
    if work.model_config.weights is None:
        train(work, penalty=PENALTY if is_drawn else None)
    scan(replace(work, config=load_config(work.folder.path)))
