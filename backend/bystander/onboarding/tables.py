"""The photos as they were read, and the model's answers on them, to compare with the user's own code."""

import pandas as pd

from bystander.loading.data import LoadedData
from bystander.loading.model import LoadedModel


def photo_table(data: LoadedData) -> pd.DataFrame:
    samples = [photo.sample for photo in data.photos]
    table = pd.DataFrame(
        {
            "path": [str(sample.path) for sample in samples],
            "labels": [sorted(sample.labels) for sample in samples],
            "split": [sample.split for sample in samples],
            "split_drawn": data.dataset.splits_were_made,
            "group": [sample.group for sample in samples],
        }
    )
    if any(sample.unknown for sample in samples):
        table["unknown"] = [sorted(sample.unknown) for sample in samples]
    attributes = pd.DataFrame([sample.attributes for sample in samples])
    return table.join(attributes.rename(columns={name: f"{name} (attribute)" for name in table}))


def prediction_table(model: LoadedModel) -> pd.DataFrame:
    # In float32, as the user's own code would compute them.
    features = model.features.of(model.data.originals(), "Running the model", model.progress, exact=True)
    probabilities = model.outputs.answers(model.logits(features)).probability
    paths = pd.DataFrame({"path": [str(photo.sample.path) for photo in model.data.photos]})
    return paths.join(
        pd.DataFrame(probabilities, columns=model.outputs.classes).rename(columns={"path": "path (class)"})
    )
