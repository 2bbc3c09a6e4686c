"""An audit's photos and phrases in CLIP's space, through the same cache and fast path as any model."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from bystander.blobs import blob_key
from bystander.config import ModelConfig
from bystander.inference.engine import Engine
from bystander.inference.features import Features
from bystander.inference.frames import Frames
from bystander.inference.runner import Runner
from bystander.loading.data import LoadedData
from bystander.models.helpers.clip import DEFAULT_CLIP, Clip
from bystander.models.sources.loaders import assemble
from bystander.slices.naming import Vocabulary, built_in_phrases, unit

# A transformer with few tokens needs more photos than a convolution does to keep a CPU busy.
MIN_BATCH = 32


class Embedder:
    def __init__(self, data: LoadedData, device: torch.device, name: str | None, folder: Path) -> None:
        """A `name` that is a path starts at `folder`."""
        data.progress("Loading CLIP", 0, 0)
        self._data, self._device, self._clip = data, device, Clip(name or DEFAULT_CLIP, folder, device)
        self.name = self._clip.name
        self._classifier = assemble(self._clip.network(["photo"]), ModelConfig(source="clip:"), ["photo"])

    def photos(self, chosen: np.ndarray) -> np.ndarray:
        data = self._data
        runner = Runner(self._classifier, self._device)
        runner.batch_size = max(runner.batch_size, MIN_BATCH)
        pictures = data.originals(chosen)
        with closing(Frames(data.photos, self._classifier.preprocessing.geometry)) as frames:
            features = Features(Engine(runner), frames, data.cache, [photo.digest for photo in data.photos])
            return unit(features.of(pictures, "Embedding photos", data.progress))

    def texts(self, prompts: Sequence[str]) -> np.ndarray:
        cache, keys = self._data.cache, [blob_key("text", self._classifier.digest, prompt) for prompt in prompts]
        known = cache.get(keys)
        if missing := {key: prompt for key, prompt in zip(keys, prompts, strict=True) if key not in known}:
            rows = self._clip.embed_texts(list(missing.values()), "Embedding phrases", self._data.progress)
            cache.put(new := {key: row.tobytes() for key, row in zip(missing, rows, strict=True)})
            known |= new
        return np.frombuffer(b"".join(known[key] for key in keys), dtype=np.float32).reshape(len(prompts), -1)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        phrases = built_in_phrases()
        return Vocabulary(phrases, self.texts([phrase.prompt for phrase in phrases]))
