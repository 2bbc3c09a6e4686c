"""Grouping patches into things that recur."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans

from bystander.inference.patches import unit
from bystander.models.helpers.patches import GRID

# Clusters are drawn within classes, where a small thing is a large enough share to get one of its own.
CLUSTERS, MAX_CLASS_GROUPS, PATCHES_PER_CLUSTER = 320, 10, 250
DIMENSIONS = 96
MAX_DISTANCE = 0.62
# A subject and its usual backdrop have alike features, and differ in where they lie.
CENTRALITY_WEIGHT = 0.5
# Small things that look alike, as all writing does, are kept apart where they go with different classes.
SMALL_PATCHES, CLASS_WEIGHT = 13, 0.6
# A cluster recurs if enough photos each have a few of its patches.
MIN_PHOTOS, MIN_PATCHES = 10, 2
_FROM_MIDDLE = np.abs(np.indices((GRID, GRID)).reshape(2, -1) - (GRID - 1) / 2).max(axis=0)
# Of each patch: near 1 in the middle of the photo, near 0 at its edge, and a half on average.
CENTRALITY = 1 - (2 * _FROM_MIDDLE / GRID) ** 2


def cluster_patches(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each patch's cluster, as (photos, patches), or -1. `classes` numbers each photo's class."""
    points = _without_position(features)
    centres = _centres(points, classes % MAX_CLASS_GROUPS)
    fine = np.stack([(photo @ centres.T).argmax(axis=1) for photo in points])
    of_patch = _merged(centres, fine, classes % MAX_CLASS_GROUPS)[fine]
    numbers = np.unique(of_patch)
    recurring = [each for each in numbers if ((of_patch == each).sum(axis=1) >= MIN_PATCHES).sum() >= MIN_PHOTOS]
    renumbered = np.full(numbers.max() + 1, -1)
    renumbered[recurring] = np.arange(len(recurring))
    return renumbered[of_patch]


def centrality_of(of_patch: np.ndarray, count: int) -> np.ndarray:
    """The mean for each cluster."""
    members, values = of_patch[of_patch >= 0], np.broadcast_to(CENTRALITY, of_patch.shape)[of_patch >= 0]
    return np.bincount(members, values, count) / np.maximum(np.bincount(members, minlength=count), 1)


def _without_position(features: np.ndarray) -> np.ndarray:
    """A patch's feature also says where it lies, and clusters would follow that."""
    sample = unit(features[:: -(-len(features) // 300)])
    usual = sample.mean(axis=0)
    sample = (sample - usual).reshape(-1, features.shape[-1])
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -DIMENSIONS:]
    return np.stack([unit((unit(photo) - usual) @ axes) for photo in features])


def _centres(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    rng, centres = np.random.default_rng(0), []
    for group in np.unique(groups):
        own = points[groups == group].reshape(-1, points.shape[-1])
        count = max(min(CLUSTERS // len(np.unique(groups)), len(own) // PATCHES_PER_CLUSTER), 2)
        own = own[rng.permutation(len(own))[: count * PATCHES_PER_CLUSTER]]
        count = min(count, len(np.unique(own[:, -1].round(3))))
        centres.append(KMeans(count, n_init=1, max_iter=15, random_state=0).fit(own).cluster_centers_)
    return unit(np.concatenate(centres))


def _merged(centres: np.ndarray, fine: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The thing that each fine cluster is a part of."""
    centrality = centrality_of(fine, len(centres))
    distances = 1 - centres @ centres.T + CENTRALITY_WEIGHT * np.abs(centrality[:, None] - centrality)
    counts = np.stack([np.bincount(fine[groups == each].ravel(), minlength=len(centres)) for each in np.unique(groups)])
    shares = counts / counts.sum(axis=1, keepdims=True)
    shares /= np.maximum(shares.sum(axis=0), 1e-12)
    apart = distances + CLASS_WEIGHT * np.abs(shares[:, :, None] - shares[:, None]).sum(axis=0) / 2
    merged = _cut(distances)
    for number in np.unique(merged):
        if usual_size((own := merged == number)[fine]) <= SMALL_PATCHES:
            merged[own] = merged.max() + 1 + _cut(apart[np.ix_(own, own)])
    return merged


def _cut(distances: np.ndarray) -> np.ndarray:
    if len(distances) == 1:
        return np.zeros(1, dtype=int)
    return fcluster(linkage(squareform(distances.clip(0), checks=False), "average"), MAX_DISTANCE, "distance")


def usual_size(members: np.ndarray) -> float:
    """In patches, in the photos that have it. `members` are flags, as (photos, patches)."""
    sizes = members.sum(axis=1)
    return float(np.median(sizes[sizes >= MIN_PATCHES])) if sizes.max() >= MIN_PATCHES else 0
