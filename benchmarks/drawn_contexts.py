"""Six drawn classes in six contexts, in the manner of NICO++: Precision@10 of FACTS and its rivals."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from bystander.models.answers import answers_of
from bystander.models.linear import choose_penalty, fit_linear
from bystander.onboarding.demo.sprites import draw_sprites
from bystander.slices.amplify import DECAYS, amplify_head, cross_validated_logits
from bystander.slices.backdrops import backdrop_partition
from bystander.slices.cohorts import Pool, cohorts_of
from bystander.slices.embedding import Embedder
from bystander.slices.facets import built_in_facets, facet_partitions
from bystander.slices.facts import components_of, settings_for
from bystander.slices.listing import find_slices
from bystander.slices.partitions import known_partitions
from common import audit_of, loaded
from slice_scores import precision_at

CLASSES = ("dog", "cat", "rabbit", "bird", "house", "tree")
# Each context is a ground colour and a kind of mark. Both are blurred by chance, and by marks of other contexts.
GROUNDS = np.array([(110, 150, 90), (90, 130, 170), (180, 165, 120), (125, 125, 125), (170, 115, 75), (70, 70, 100)])
SIZE = 128
# Photos of each class: in its own context, and in each other one.
DRAWN = {"train": (300, 16), "val": (120, 6), "test": (20, 20)}
USED = {"train": 300, "val": 120}
SEEDS = 5


def mark(draw: ImageDraw.ImageDraw, context: int, x: float, y: float, colour: tuple) -> None:
    if context < 3:
        across, down = ((2, -12), (22, 1), (7, 7))[context]
        draw.line((x, y, x + across, y + down), colour, 2)
    else:
        draw.regular_polygon((x, y, (8, 5, 2)[context - 3]), (5, 3, 8)[context - 3], fill=colour)


def drawn(rng: np.random.Generator, sprites: list[Image.Image], context: int) -> Image.Image:
    ground = GROUNDS[context] + rng.normal(0, 22, 3)
    scene = Image.new("RGB", (SIZE, SIZE), tuple(ground.clip(0, 255).astype(int)))
    for kind, count in ((context, rng.integers(3, 30)), (rng.integers(6), rng.integers(0, 12))):
        for x, y in rng.uniform(0, SIZE, (count, 2)):
            mark(ImageDraw.Draw(scene), kind, x, y, tuple((ground + rng.normal(0, 45)).clip(0, 255).astype(int)))
    side = int(rng.integers(22, 56))
    sprite = ImageOps.contain(sprites[rng.integers(len(sprites))], (side, side)).rotate(rng.normal(0, 25), expand=True)
    scene.paste(sprite, tuple(rng.integers(0, SIZE - np.array(sprite.size))), sprite)
    return scene


def write_photos(folder: Path) -> None:
    rng, sprites, rows = np.random.default_rng(0), draw_sprites(), []
    folder.mkdir(parents=True)
    for split, counts in DRAWN.items():
        for label, name in enumerate(CLASSES):
            for context in range(6):
                for _ in range(counts[context != label]):
                    drawn(rng, sprites[name], context).save(folder / f"{len(rows)}.png")
                    rows.append((f"{len(rows)}.png", name, split, label, context))
    pd.DataFrame(rows, columns=["image", "label", "split", "number", "context"]).to_csv(
        folder / "labels.csv", index=False
    )


def sample(rng: np.random.Generator, table: pd.DataFrame, split: str, correlation: float) -> np.ndarray:
    rows = []
    for (label, context), cell in table[table["split"] == split].groupby(["number", "context"]):
        share = correlation if label == context else (1 - correlation) / 5
        rows += rng.permutation(cell.index)[: round(share * USED[split])].tolist()
    return np.array(rows)


def domino(pool: Pool, predictions: np.ndarray, seed: int, gamma: float = 10) -> np.ndarray:
    """One mixture over all classes, with categorical terms for the label and the audited model's prediction."""
    fit = ~pool.held_out
    looks = PCA(128, random_state=seed).fit(pool.embeddings[fit]).transform(pool.embeddings).astype(float)
    cells = pool.labels[fit][:, :, None] * predictions[fit][:, None, :]
    shares = cells.reshape(-1, 36) + 1e-3 * np.random.default_rng(seed).random((fit.sum(), 36))
    for _ in range(100):
        shares /= shares.sum(axis=1, keepdims=True)
        sizes = shares.sum(axis=0)[:, None] + 1e-12
        means = shares.T @ looks[fit] / sizes
        variances = np.maximum(shares.T @ looks[fit] ** 2 / sizes - means**2, 0) + 1e-6
        distances = looks**2 @ (1 / variances).T - 2 * looks @ (means / variances).T
        scores = np.log(sizes[:, 0]) - (distances + (means**2 / variances + np.log(variances)).sum(axis=1)) / 2
        for each in (pool.labels, predictions):
            scores += gamma * np.log(each @ (shares.T @ each[fit] / sizes).T + 1e-16)
        shares = np.exp(scores - logsumexp(scores, axis=1, keepdims=True))[fit]
    return scores


def ranked_members(rows: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    assigned, order = scores.argmax(axis=1), np.argsort(-scores.max(axis=1))
    return [rows[order][assigned[order] == each] for each in np.unique(assigned)]


def rivals(pool: Pool, predictions: np.ndarray, falling: np.ndarray, seed: int) -> dict[str, list[np.ndarray]]:
    """Fitted on val, as in the paper."""
    found, rng = {}, np.random.default_rng(seed)
    amplifiers = {"FACTS": pool.amplified, "FACTS, falling decay": falling, "FACTS, not amplified": predictions}
    for name, amplified in amplifiers.items():
        cohorts = list(cohorts_of(replace(pool, amplified=amplified)))
        settings = settings_for(cohorts)
        found[name] = [part for each in cohorts for part in ranked_members(each.rows, components_of(each, settings))]
    found["Domino"] = ranked_members(np.arange(len(predictions)), domino(pool, predictions, seed))
    found["CLIP k-means"], found["Random"] = [], []
    for cohort in cohorts:
        embeddings, parts = pool.embeddings[cohort.rows], len(cohort.fitted()) // 8
        clusters = KMeans(parts, random_state=seed).fit(embeddings[cohort.fitted()])
        found["CLIP k-means"] += ranked_members(cohort.rows, -clusters.transform(embeddings))
        found["Random"] += ranked_members(cohort.rows, rng.random((len(embeddings), parts)))
    return found


def trial(table, features, embeddings, partitions, vocabulary, correlation: float, seed: int) -> dict[str, float]:
    rng, labels = np.random.default_rng(seed), np.eye(6, dtype=bool)[table["number"]]
    train, val = (sample(rng, table, split, correlation) for split in USED)
    rows = np.concatenate([val, np.flatnonzero(table["split"] == "test"), train])
    is_test, unseen = (table["split"] == "test").to_numpy()[rows], np.arange(len(rows)) < len(rows) - len(train)
    taught = features[train], labels[train], "multiclass"
    audited = answers_of(fit_linear(*taught, choose_penalty(*taught, train)).logits(features[rows]), "multiclass")
    head = amplify_head(*taught)
    logits = head.model.logits(features[rows])
    logits[~unseen] = cross_validated_logits(*taught[:2], np.ones_like(taught[1]), train, "multiclass", head.decay)
    amplified = answers_of(logits, "multiclass")
    detected = np.where(unseen[:, None], audited.detected, amplified.detected)
    arrays = embeddings[rows], labels[rows], detected, audited.score, amplified.probability, unseen, is_test, rows
    pool, own = Pool(*arrays, CLASSES, "multiclass"), [each.part(rows) for each in partitions]
    listed = find_slices(pool, own, vocabulary, np.zeros(len(rows), bool)).slices
    falling = amplify_head(*taught, decays=[max(DECAYS)], last_decay=min(DECAYS)).model.logits(features[rows][unseen])
    found = rivals(
        Pool(*(each[unseen] for each in arrays), CLASSES, "multiclass"),
        audited.probability[unseen],
        softmax(falling, axis=1),
        seed,
    )
    found["The list"] = [each.candidate.rows for each in listed]
    found["The list, confirmed only"] = [each.candidate.rows for each in listed if each.confirmed]
    cells = (6 * table["number"] + table["context"]).to_numpy()[rows]
    conflicting = [cell for cell in range(36) if cell % 7]
    return {
        name: precision_at([cells[part[is_test[part]]].tolist() for part in parts], conflicting)
        for name, parts in found.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audit", type=Path, required=True, help="a scratch audit")
    folder = parser.parse_args().audit.resolve()
    if not (folder / "photos").exists():
        write_photos(folder / "photos")
    config = {"source": "timm:resnet18.tv_in1k", "size": SIZE, "resize": "stretch"}
    with loaded(audit_of(folder, {"format": "csv", "path": folder / "photos/labels.csv"}, config)) as model:
        table, embedder = pd.read_csv(folder / "photos/labels.csv"), Embedder(model.data, model.device, None, folder)
        embeddings = embedder.photos(np.ones(len(table), bool))
        # The table's columns are the truth, so they are no source here.
        partitions = [each for each in known_partitions(model.data, with_looks=True) if not each.column]
        partitions.append(backdrop_partition(model.data.backdrops))
        partitions += facet_partitions(built_in_facets(), embeddings, table["label"].to_numpy(), embedder.texts)
        arrays = model.features.of(model.data.originals()), embeddings, partitions, embedder.vocabulary
        trials = pd.DataFrame(
            {"correlation": correlation} | trial(table, *arrays, correlation, seed)
            for correlation in (0.75, 0.9, 0.95)
            for seed in range(SEEDS)
        )
    print(trials.groupby("correlation").agg(["mean", "std"]).T.round(2))
