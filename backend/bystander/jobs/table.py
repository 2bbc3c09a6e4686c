"""The table of jobs. Their kinds, and their options' keys, are stored in the record of runs."""

from dataclasses import dataclass

from bystander.collecting.options import PoolOptions
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.masks.options import FindOptions, PaintOptions, PaletteOptions, RefineOptions
from bystander.onboarding.options import TrainOptions
from bystander.patterns.options import ScanOptions
from bystander.records import Options
from bystander.release.options import CheckOptions, CompareOptions
from bystander.repair.options import AugmentOptions, MitigateOptions
from bystander.slices.options import AskOptions, DescribeOptions, SliceOptions


@dataclass(frozen=True)
class Job:
    title: str
    options: type[Options]
    # It takes a JobContext and the options. It is named, so that listing and queueing jobs loads no torch.
    function: str


JOBS = {
    "demo": Job("Demo", Options, "bystander.onboarding.jobs:demo"),
    "preflight": Job("Preflight", Options, "bystander.onboarding.jobs:preflight"),
    "photos": Job("Listing photos", Options, "bystander.onboarding.jobs:photos"),
    "predict": Job("Predictions", PoolOptions, "bystander.onboarding.jobs:predict"),
    "train": Job("Training", TrainOptions, "bystander.onboarding.jobs:train"),
    "scan": Job("Scan", ScanOptions, "bystander.jobs.searching:scan_and_list"),
    "slice": Job("Slicing", SliceOptions, "bystander.jobs.searching:slice_and_list"),
    "describe": Job("Captions", DescribeOptions, "bystander.slices.jobs:describe"),
    "ask": Job("Search", AskOptions, "bystander.slices.jobs:ask"),
    "find": Job("Finding objects", FindOptions, "bystander.masks.jobs:find"),
    "palette": Job("Grouping colours", PaletteOptions, "bystander.masks.jobs:palette"),
    "paint": Job("Colour masks", PaintOptions, "bystander.masks.jobs:paint"),
    "refine": Job("Outlining boxes", RefineOptions, "bystander.masks.jobs:refine"),
    "mitigate": Job("Repair", MitigateOptions, "bystander.repair.jobs:mitigate"),
    "augment": Job("Edited photos", AugmentOptions, "bystander.repair.jobs:augment"),
    "collect": Job("Photos to add", PoolOptions, "bystander.collecting.jobs:collect"),
    "ingredients": Job("Ingredients", Options, "bystander.collecting.jobs:ingredients"),
    "compare": Job("Comparison", CompareOptions, "bystander.release.jobs:compare"),
    "check": Job("Release check", CheckOptions, "bystander.release.jobs:check"),
}


def job_of(kind: str) -> Job:
    if kind not in JOBS:
        raise BystanderError(f"There is no job called {kind!r}. Use one of: {listing(JOBS, len(JOBS))}.")
    return JOBS[kind]
