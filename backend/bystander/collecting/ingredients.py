"""What a user's own training loop needs to unlearn the spurious causes. It is plain data, and can be pickled."""

import os
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from PIL import Image

from bystander.edits.looks import FILTERS, STRENGTHS
from bystander.errors import BystanderError

# The chance that `edit` adds a cause to a photo that lacks it.
CHANCE = 0.5


@dataclass(frozen=True)
class AddCause:
    """A look by its name, or else one of some cut-outs, at the place where it stood."""

    cause: str
    cutouts: Sequence[Image.Image] = ()

    def __call__(self, image: Image.Image) -> Image.Image:
        # A DataLoader seeds this generator anew in each worker, and for each epoch.
        if not self.cutouts:
            return FILTERS[self.cause].apply(image, random.choice(STRENGTHS) / 100)
        return Image.alpha_composite(image.convert("RGBA"), random.choice(self.cutouts).resize(image.size)).convert(
            "RGB"
        )


@dataclass(frozen=True)
class Ingredients:
    # A row for each training photo: `path`, a flag for each cause, its weight, and its logit offsets.
    table: pd.DataFrame
    causes: Sequence[str]
    # The edits that the real photos bore out.
    edits: Sequence[AddCause]
    # From a photo's causes to its offsets, where it goes through `edit`. The last row is the bias.
    offset_weights: np.ndarray

    def edit(self, image: Image.Image, path: str | os.PathLike[str]) -> tuple[Image.Image, np.ndarray]:
        """The photo, perhaps with a cause added, and what to add to its logits in the loss, one for each output."""
        if (known := self._present.get(os.path.realpath(path))) is None:
            raise BystanderError(f"{path} is no training photo of the audit. Ask for the ingredients again.")
        present = dict(zip(self.causes, known, strict=True))
        for add in self.edits:
            if not present[add.cause] and random.random() < CHANCE:
                image, present[add.cause] = add(image.convert("RGB")), True
        return image, (np.array([*present.values(), 1]) @ self.offset_weights).astype(np.float32)

    @cached_property
    def _present(self) -> dict[str, list[bool]]:
        flags = self.table[[f"has {name}" for name in self.causes]].to_numpy().tolist()
        return dict(zip(map(os.path.realpath, self.table["path"]), flags, strict=True))
