"""Planning many photos: through the cache, and in worker processes.

A plan does not depend on the model, so the gate reuses it for every checkpoint.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import closing

# Or every fork would import them anew.
import cv2  # noqa: F401
import scipy.ndimage  # noqa: F401

from bystander.blobs import blob_key
from bystander.edits.choosing import LeftOut
from bystander.edits.edit import Edit
from bystander.inference.processes import in_processes
from bystander.loading.data import LoadedData
from bystander.patterns.probes.probe import ControlledEdit
from bystander.patterns.trials import PlannedTrial, plan_photo

# Fewer plans than this take less time than starting the processes.
MIN_FOR_PROCESSES = 500
PHOTOS_PER_TASK = 32
PLANS_PER_WRITE = 2000


def plan_photos(
    data: LoadedData, wanted: Sequence[tuple[int, list[PlannedTrial]]]
) -> Generator[list[PlannedTrial], None, None]:
    """What `plan_photo` gives for each photo, which goes by its place. The workers plan ahead of the caller."""
    photo_set = data.photo_set

    def planned(index: int, plans: list[PlannedTrial]) -> list[PlannedTrial]:
        return plan_photo(photo_set.photos[index], photo_set.geometry, photo_set.subject, plans) if plans else []

    keys = [[_key(data, index, plan) for plan in plans] for index, plans in wanted]
    cached = data.cache.get([key for own in keys for key in own if key])
    missing = [
        (index, [plan for plan, key in zip(plans, own, strict=True) if key and key not in cached])
        for (index, plans), own in zip(wanted, keys, strict=True)
    ]
    pays = sum(len(plans) for _, plans in missing) >= MIN_FOR_PROCESSES
    new: dict[bytes, bytes] = {}
    encoded = in_processes(lambda each: list(map(_encoded, planned(*each))), missing, PHOTOS_PER_TASK, pays)
    with closing(encoded):
        for (index, plans), own, contents in zip(wanted, keys, encoded, strict=True):
            made = dict(zip((key for key in own if key and key not in cached), contents, strict=True))
            # A probe with no version may make edits that have no stored form.
            here = iter(planned(index, [plan for plan, key in zip(plans, own, strict=True) if not key]))
            new |= made
            if len(new) >= PLANS_PER_WRITE or index == wanted[-1][0]:
                data.cache.put(new)
                new = {}
            yield [
                _decoded(plan, made.get(key) or cached[key]) if key else next(here)
                for plan, key in zip(plans, own, strict=True)
            ]


def _key(data: LoadedData, index: int, plan: PlannedTrial) -> bytes:
    """Empty for a probe that has no version."""
    trial = plan.trial
    if trial.probe.version is None:
        return b""
    test = trial.probe.name, trial.probe.version, trial.main, trial.spurious, trial.fill, trial.lenders_key
    return blob_key("plan", data.layout_digest, index, test, bool(plan.edit or plan.at_once))


def _encoded(plan: PlannedTrial) -> bytes:
    edit, controlled = plan.edit, plan.controlled
    if isinstance(edit, Edit):
        edits = [edit, controlled.test, controlled.control] if controlled else [edit]
        return json.dumps([each.to_text() for each in edits]).encode()
    return json.dumps(edit and edit.cause).encode()


def _decoded(plan: PlannedTrial, content: bytes) -> PlannedTrial:
    stored = json.loads(content)
    if isinstance(stored, str):
        return PlannedTrial(plan.trial, LeftOut(stored))
    edit, *controlled = map(Edit.from_text, stored)
    return PlannedTrial(plan.trial, edit, ControlledEdit(*controlled) if controlled else None)
