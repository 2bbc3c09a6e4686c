"""Finding known regions in photos."""

from collections.abc import Sequence

from bystander.data.generated_masks import MadeMask
from bystander.data.photos import Photo
from bystander.errors import BystanderError
from bystander.inference.patches import Patches, unit
from bystander.regions.detectors import Detector, outline
from bystander.verdicts import SavedRegion


def locate_regions(photos: Sequence[Photo], regions: Sequence[SavedRegion], patches: Patches) -> list[MadeMask]:
    """Each mask goes by its region's id, which no renaming changes."""
    detectors, masks = {region.id: Detector.from_text(region.detector) for region in regions}, []
    for photo, points in zip(photos, map(unit, patches.of(photos, "Outlining regions")), strict=True):
        for key, detector in detectors.items():
            if len(detector.weights) != points.shape[1] + 1:
                raise BystanderError(f"The definition of the region {key} is damaged. Reject it, and scan again.")
            if (scores := detector.scores(points)) is not None:
                masks.append(MadeMask.of_pixels(photo, key, outline(scores, photo.size), float(scores.clip(0).mean())))
    return masks
