"""`run` on many real photos in 1,000 classes, with the stock ImageNet model. A class gets the photos most like it."""

import resource
import time

import numpy as np
import pandas as pd

from common import arguments, audit_of, loaded, report

SETS = ("imagenette", "contexts", "coco", "voc", "waterbirds")


def even_labels(scores: np.ndarray) -> np.ndarray:
    labels, scores = np.zeros(len(scores), int), scores - scores.mean(axis=0)
    for turn in range(len(scores)):
        photo = scores[:, turn % scores.shape[1]].argmax()
        labels[photo], scores[photo] = turn % scores.shape[1], -np.inf
    return labels


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--photos", type=int, default=12_000)
    options = parser.parse_args()
    kinds = (".jpg", ".jpeg", ".webp")
    paths = [path for name in SETS for path in sorted((options.data / name).rglob("*")) if path.suffix.lower() in kinds]
    table = pd.DataFrame({"image": [path.relative_to(options.data) for path in paths[: options.photos]]})
    table["split"] = np.random.default_rng(0).choice(["train", "val"], len(table))
    data, folder = {"format": "csv", "path": "labels.csv", "images": options.data}, options.audit.resolve()
    audit, began = audit_of(folder, data, {"source": "timm:resnet18.tv_in1k", "trained_on": ["train"]}), time.time()
    table.assign(label=np.resize(["tench", "goldfish"], len(table))).to_csv(folder / "labels.csv", index=False)
    with loaded(audit) as model:
        from bystander.data.synsets import _timm_file

        synsets = np.array(_timm_file("imagenet_synsets.txt"))
        labels = dict(
            zip((each.sample.path for each in model.data.photos), even_labels(model.original_logits()), strict=True)
        )
    table.assign(label=[synsets[labels[options.data / name]] for name in table["image"]]).to_csv(
        folder / "labels.csv", index=False
    )
    steps = {}
    audit.run(on_step=lambda kind: steps.update({kind: round(time.time() - began)}))
    own, workers = (resource.getrusage(whose) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    report(
        seconds_until=steps,
        cpu_seconds=round(sum(each.ru_utime + each.ru_stime for each in (own, workers))),
        peak_gb=own.ru_maxrss / 1024**2,
        classes=len(audit.latest_scan().summary.model.classes),
        tested=len(audit.patterns()),
        significant=int(audit.patterns()["significant"].sum()),
    )
