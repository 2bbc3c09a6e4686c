"""From pictures to features, on this machine."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from bystander.data.geometry import Frame
from bystander.edits.edit import FrameOf, Picture
from bystander.inference.devices import describe_device
from bystander.inference.lanes import feeding
from bystander.inference.runner import Runner
from bystander.inference.staging import Staged
from bystander.progress import Progress


class Engine:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.half_precision = runner.half_precision
        self.description = describe_device(runner.device)
        self.device_type = runner.device.type
        self.shard_size = max(runner.batch_size, 32)

    def half_precision_agrees(self, frames: Sequence[Frame]) -> bool:
        return self.runner.half_precision_agrees(frames)

    def features(
        self, pictures: Sequence[Picture], frame_of: FrameOf, precision: torch.dtype, stage: str, progress: Progress
    ) -> Iterator[np.ndarray]:
        """Shard by shard."""
        device, runner = self.runner.device, self.runner

        def prepare(shard: Sequence[Picture]) -> Staged | list[Frame]:
            return (
                [each.render(frame_of) for each in shard]
                if device.type == "cpu"
                else Staged.of(shard, frame_of, device)
            )

        def run(prepared: Staged | list[Frame]) -> np.ndarray:
            return runner.features(prepared.render(device) if isinstance(prepared, Staged) else prepared, precision)

        return feeding(device, prepare, run, pictures, self.shard_size, stage, progress)
