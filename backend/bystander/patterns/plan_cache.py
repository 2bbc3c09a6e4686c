"""Planning through the cache. A plan does not depend on the model, so the gate reuses it for every checkpoint."""

import json
from collections.abc import Mapping, Sequence

from bystander.blobs import blob_key
from bystander.edits.choosing import LeftOut
from bystander.edits.edit import Edit
from bystander.loading.data import LoadedData
from bystander.patterns.probes.probe import ControlledEdit
from bystander.patterns.trials import PlannedTrial, plan_photo


def plan_photos(data: LoadedData, plans: Mapping[int, Sequence[PlannedTrial]]) -> dict[int, list[PlannedTrial]]:
    """What `plan_photo` gives for each photo, by its place."""
    photo_set = data.photo_set
    keys = {index: [_key(data, index, plan) for plan in own] for index, own in plans.items()}
    cached = data.cache.get([key for own in keys.values() for key in own if key])
    planned: dict[int, list[PlannedTrial]] = {}
    new: dict[bytes, bytes] = {}
    for index, own in plans.items():
        missing = [plan for plan, key in zip(own, keys[index], strict=True) if key not in cached]
        made = iter(
            plan_photo(photo_set.photos[index], photo_set.geometry, photo_set.subject, missing) if missing else ()
        )
        planned[index] = [
            _decoded(plan, cached[key]) if key in cached else next(made)
            for plan, key in zip(own, keys[index], strict=True)
        ]
        new |= {
            key: _encoded(plan)
            for plan, key in zip(planned[index], keys[index], strict=True)
            if key and key not in cached
        }
    data.cache.put(new)
    return planned


def _key(data: LoadedData, index: int, plan: PlannedTrial) -> bytes:
    """Empty for a probe that has no version."""
    trial = plan.trial
    if trial.probe.version is None:
        return b""
    donors = [[donor.name for donor in donors] for donors in (trial.donors, trial.control_donors)]
    test = trial.probe.name, trial.probe.version, trial.main, trial.spurious, trial.fill
    return blob_key("plan", data.layout_digest, data.photos[index].name, test, donors, plan.edit is None)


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
