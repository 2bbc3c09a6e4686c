"""What the mask jobs give."""

from bystander.loading.results import MasksSummary


class PaletteSummary(MasksSummary):
    """Its `names` are the groups' numbers, the rarest first, since an artefact's colour is seldom the commonest."""

    shades: list[list[float]]
    # The group of each shade.
    groups: list[int]
    photo_counts: dict[str, int]
