"""From pictures to features, on this machine."""

from collections.abc import Sequence

import numpy as np
import torch

from bystander.data.geometry import Frame
from bystander.edits.edit import FrameOf, Hide, Picture
from bystander.edits.fills import GREY, GREY_FILL
from bystander.inference.devices import describe_device, lanes_for
from bystander.inference.runner import Runner
from bystander.models.inputs import on_device


class Engine:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.lanes = lanes_for(runner.device)
        self.half_precision = runner.half_precision
        self.description = describe_device(runner.device)
        self.shard_size = max(runner.batch_size, 64)

    def half_precision_agrees(self, frames: Sequence[Frame]) -> bool:
        return self.runner.half_precision_agrees(frames)

    def features(self, pictures: Sequence[Picture], frame_of: FrameOf, precision: torch.dtype) -> np.ndarray:
        if self.runner.device.type == "cuda":
            return self.runner.features(render_on_device(pictures, frame_of, self.runner.device), precision)
        return self.runner.features([picture.render(frame_of) for picture in pictures], precision)


def render_on_device(pictures: Sequence[Picture], frame_of: FrameOf, device: torch.device) -> torch.Tensor:
    """What each picture renders. A photo goes to the device once, and is greyed there for each of its pictures."""
    greyed = {
        at: each.edit for at, each in enumerate(pictures) if isinstance(each.edit, Hide) and each.edit.fill == GREY_FILL
    }
    bases = [Picture(each.photo) if at in greyed else each for at, each in enumerate(pictures)]
    places = {base: place for place, base in enumerate(dict.fromkeys(bases))}
    batch = on_device([base.render(frame_of) for base in places], device)[[places[base] for base in bases]]
    if greyed:
        regions = on_device(np.stack([edit.region.decode(*batch.shape[2:0:-1]) for edit in greyed.values()]), device)
        grey = torch.tensor(GREY, dtype=torch.uint8, device=device)
        batch[list(greyed)] = torch.where(regions[..., None], grey, batch[list(greyed)])
    return batch
