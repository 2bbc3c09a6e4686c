"""Pictures on their way to a device. A photo goes there once, and is patched there for each of its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from bystander.edits.edit import Colour, FrameOf, InAnother, Picture


@dataclass(frozen=True)
class Staged:
    # Photos, pictures that only the host can render, and plain colours.
    frames: torch.Tensor
    # For each picture, its frame.
    bases: list[int]
    # For each picture with a patch: its place, the frame that the patch is taken from, and its region.
    patched: list[int]
    sources: list[int]
    regions: torch.Tensor

    @classmethod
    def of(cls, pictures: Sequence[Picture], frame_of: FrameOf, device: torch.device) -> "Staged":
        places: dict[Picture | Colour, int] = {}
        bases, patched, sources, runs = [], [], [], []
        for at, picture in enumerate(pictures):
            if isinstance(picture.edit, InAnother):
                picture = Picture(picture.edit.donor, picture.edit.edit)
            patch = picture.edit and picture.edit.patch
            bases.append(places.setdefault(Picture(picture.photo) if patch else picture, len(places)))
            if patch:
                source = patch.source if isinstance(patch.source, tuple) else Picture(patch.source)
                patched.append(at)
                sources.append(places.setdefault(source, len(places)))
                runs.append(patch.region)
        shape, is_pinned = frame_of(pictures[0].photo).shape, device.type == "cuda"
        frames = torch.empty((len(places), *shape), dtype=torch.uint8, pin_memory=is_pinned)
        regions = torch.empty((len(runs), *shape[:2]), dtype=torch.bool, pin_memory=is_pinned)
        for frame, each in zip(frames.numpy(), places, strict=True):
            frame[:] = each.render(frame_of) if isinstance(each, Picture) else each
        for region, own in zip(regions.numpy(), runs, strict=True):
            region[:] = own.decode(shape[1], shape[0])
        return cls(frames, bases, patched, sources, regions)

    def render(self, device: torch.device) -> torch.Tensor:
        """What each picture renders."""
        frames, regions = (each.to(device, non_blocking=device.type == "cuda") for each in (self.frames, self.regions))
        batch = frames[self.bases]
        if self.patched:
            batch[self.patched] = torch.where(regions[..., None], frames[self.sources], batch[self.patched])
        return batch
