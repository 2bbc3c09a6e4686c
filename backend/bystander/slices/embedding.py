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
from bystander.slices.naming import Phrase, Vocabulary, built_in_phrases, unit

# A transformer with few tokens needs more photos than a convolution does to keep a CPU busy.
MIN_BATCH = 32


class Embedder:
    def __init__(self, data: LoadedData, device: torch.device, name: str | None, folder: Path) -> None:
        """A `name` that is a path starts at `folder`."""
        data.progress("Loading CLIP", 0, 0)
        self._data, self._device, self._clip = data, device, Clip(name or DEFAULT_CLIP, folder)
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
        cache, key = self._data.cache, blob_key("texts", self._classifier.digest, list(prompts))
        content = cache.get([key]).get(key)
        if content is None:
            content = self._clip.embed_texts(prompts, "Embedding phrases", self._data.progress).tobytes()
            cache.put({key: content})
        return np.frombuffer(content, dtype=np.float32).reshape(len(prompts), -1)

    @cached_property
    def neutral_text(self) -> np.ndarray:
        """What all prompts have in common, from a sample that is quick to embed."""
        return self.texts([phrase.prompt for phrase in built_in_phrases()[::5]]).mean(axis=0)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        from bystander.models.sources.timm_source import imagenet_names

        phrases = {phrase.text: phrase for phrase in built_in_phrases()}
        general = len(phrases)
        for name in (synonyms.split(", ")[0] for synonyms in imagenet_names()):
            phrases.setdefault(name, Phrase(name, f"a photo with a {name} in it."))
        return Vocabulary(list(phrases), self.texts([phrase.prompt for phrase in phrases.values()]), general)
