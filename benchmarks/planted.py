"""Plant shortcuts on real photos, train on them, and see what a scan with default settings finds.

DATA has a labels.csv with `image` and `label`. A case is one plant, or two joined by "+", each for another class.
"""

import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import bystander
from bystander.audit import Audit
from common import arguments, audit_of, loaded, report, trained_audit
from plants import PLANTS

IN_CLASS, ELSEWHERE = 0.9, 0.03
CASES = [*PLANTS, "label+date", "cast+border", "date+blur"]


def draw_photos(data: Path, classes: list[str], count: int) -> pd.DataFrame:
    table = pd.read_csv(data / "labels.csv").query("label in @classes").groupby("label").sample(count, random_state=0)
    split = np.where(table.groupby("label").cumcount() < 0.6 * count, "train", "test")
    return table.assign(image=[str(data / name) for name in table["image"]], split=split)[["image", "label", "split"]]


def planted(path: str, names: list[str], folder: Path) -> str:
    """Every photo is saved alike, so that the saving is no clue."""
    out = folder / "photos" / f"{Path(path).stem}-{'-'.join(names)}.jpg"
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        photo, rng = Image.open(path).convert("RGB"), np.random.default_rng(list(Path(path).name.encode()))
        for name in names:
            photo = PLANTS[name][0](photo, rng)
        photo.save(out, quality=92)
    return str(out)


def audit_with(table: pd.DataFrame, root: Path, case: str, model: dict | None = None) -> Audit:
    """All cases share one cache."""
    folder = root / case
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (root / "cache").mkdir(exist_ok=True)
    (folder / "cache").symlink_to(root / "cache")
    table.to_csv(folder / "labels.csv", index=False)
    data = {"format": "csv", "path": "labels.csv", "images": root / "photos"}
    return audit_of(folder, data, model) if model else trained_audit(folder, data)


def use_of(audit: Audit, name: str, label: str, photos: pd.DataFrame, root: Path) -> dict:
    """What the plant itself does to unseen photos of the other classes."""
    others = photos.query("split == 'test' and label != @label")["image"]
    with loaded(audit) as model:
        geometry, column = model.data.frames.geometry, model.outputs.classes.index(label)
        answers = []
        for names in ([], [name]):
            frames = [geometry.fit_photo(Image.open(planted(path, names, root))) for path in others]
            features = model.features.runner.features(frames, model.features.precision)
            answers.append(model.outputs.answers(model.logits(features))[:, column])
    before, after = answers
    return {
        "log_odds": round(float((after.score - before.score).mean()), 2),
        "false_alarms": [round(float(each.detected.mean()), 2) for each in answers],
    }


def run_case(case: str, photos: pd.DataFrame, classes: list[str], root: Path) -> None:
    rng, owners = np.random.default_rng(0), dict(zip(case.split("+"), np.roll(classes, -len(case)), strict=False))
    names = [
        [name for name, owner in owners.items() if rng.random() < (IN_CLASS if label == owner else ELSEWHERE)]
        for label in photos["label"]
    ]
    audit = audit_with(
        photos.assign(image=[planted(*each, root) for each in zip(photos["image"], names, strict=True)]), root, case
    )
    began = time.process_time()
    findings = audit.scan().query("significant").reset_index()
    seconds, plants = time.process_time() - began, {}
    for name, owner in owners.items():
        named = findings[(findings["main"] == owner) & findings["spurious"].str.contains("|".join(PLANTS[name][1]))]
        rank = int(named.index[0]) + 1 if len(named) else None
        plants[name] = {"class": str(owner), "rank": rank} | use_of(audit, name, owner, photos, root)
    first = [f"{row.main}: {row.spurious} {row.shift:.2f}" for row in findings.head(6).itertuples()]
    report(case=case, plants=plants, findings=len(findings), first=first, cpu_seconds=round(seconds))


def run_null(photos: pd.DataFrame, root: Path, seeds: int) -> None:
    """Each photo has one plant or none, whatever its class. Each seed takes two thirds of them, and trains anew."""
    names = np.random.default_rng(0).choice([*PLANTS, ""], len(photos))
    pool = photos.assign(
        image=[planted(path, [name] * bool(name), root) for path, name in zip(photos["image"], names, strict=True)]
    )
    audit = audit_with(pool, root, "even")
    audit.scan()
    words = "|".join(word for _, accepted in PLANTS.values() for word in accepted)
    trained = (audit.path / "audit.toml").read_text().partition("[model]")[0]
    false: dict[str, list[str]] = {"even": [], "grey": [], "seams": []}
    for seed in range(seeds):
        pool.groupby("label").sample(frac=2 / 3, random_state=seed).to_csv(audit.path / "labels.csv", index=False)
        (audit.path / "audit.toml").write_text(trained)
        audit.train()
        rows = audit.scan().query("significant")
        rows = rows[rows["spurious"].str.contains(words)]
        false["even"] += [f"seed {seed}, {row.main}: {row.spurious} {row.shift:.2f}" for row in rows.itertuples()]
        for name in ("grey", "seams"):
            source = f"python:{Path(__file__).with_name('plants.py')}:reacts_to_{name}"
            settings = f'source = "{source}"\nclasses = {sorted(set(pool["label"]))}\ntask = "multiclass"\nsize = 224\n'
            (audit.path / "audit.toml").write_text(f"{trained}[model]\n{settings}mean = [0, 0, 0]\nstd = [1, 1, 1]\n")
            rows = audit.scan(force=True).query("significant")
            false[name] += [f"seed {seed}, {row.main}: {row.spurious} {row.shift:.2f}" for row in rows.itertuples()]
    report(seeds=seeds, false_findings=false, regions=bystander.open(audit.path).objects()["name"].tolist())


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--classes", default="bike,cat,dog,horse")
    parser.add_argument("--photos", type=int, default=120, help="of each class")
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--null", type=int, metavar="SEEDS", help="spread the plants evenly instead")
    options = parser.parse_args()
    chosen, scratch = options.classes.split(","), options.audit.resolve()
    drawn = draw_photos(options.data, chosen, options.photos)
    if options.null:
        run_null(drawn, scratch, options.null)
    for each in [] if options.null else options.cases.split(","):
        run_case(each, drawn, chosen, scratch)
