"""CLIP: the space in which slices are found and named, and `clip:` zero-shot classifiers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from bystander.data.geometry import Geometry
from bystander.data.synsets import words_for
from bystander.models.classifier import Network, Preprocessing, Request
from bystander.models.downloads import Unavailable, downloading
from bystander.progress import Progress, chunks, silent

DEFAULT_CLIP = "ViT-B-32-quickgelu/openai"
RESIZE_MODES: dict[str, Any] = {"shortest": "crop", "squash": "stretch", "longest": "pad"}
TEXTS_PER_BATCH = 128


class ZeroShot(nn.Module):
    def __init__(self, visual: nn.Module, prompts: torch.Tensor) -> None:
        super().__init__()
        self.visual = visual
        self.head = nn.Linear(prompts.shape[1], len(prompts))
        self.head.load_state_dict({"weight": prompts, "bias": torch.zeros(len(prompts))})

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(nn.functional.normalize(self.visual(images).float(), dim=-1))


class Clip:
    def __init__(self, name: str, folder: Path = Path(), device: torch.device | None = None) -> None:
        """`device` is for the texts."""
        import open_clip

        name = name.removeprefix("clip:") or DEFAULT_CLIP
        architecture, options = _in_folder(folder / name) if (folder / name).is_dir() else _published(name)
        self.name = name if not options else f"{architecture}/{options['pretrained']}"
        with downloading(f"clip:{self.name}"):
            self._model: Any = open_clip.create_model(architecture, require_pretrained=True, **options)
            self._tokenize = open_clip.get_tokenizer(architecture)
        self._model.eval().requires_grad_(False)
        self._device = device
        self._is_causal = type(self._model) is open_clip.CLIP and self._model.text_pool_type == "argmax"

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str], stage: str = "", progress: Progress = silent) -> np.ndarray:
        """Of unit length."""
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        # The photos' tower is shared with a classifier, which stays on the CPU.
        visual, self._model.visual = self._model.visual, nn.Identity()
        try:
            self._model.to(self._device)
            parts = [
                self._encode(self._tokenize([texts[at] for at in part]).to(self._device))
                for part in chunks(order, TEXTS_PER_BATCH, stage, progress)
            ]
        finally:
            self._model.visual = visual
        return torch.cat(parts).cpu().numpy()[np.argsort(order)]

    def _encode(self, tokens: torch.Tensor) -> torch.Tensor:
        model = self._model
        if not self._is_causal or model.attn_mask is None:
            return model.encode_text(tokens, normalize=True)
        # No token looks ahead, so the padding, which is most of a short phrase, can be cut off.
        length, whole = int(tokens.argmax(dim=1).max()) + 1, (model.positional_embedding, model.attn_mask)
        model.positional_embedding, model.attn_mask = nn.Parameter(whole[0][:length]), whole[1][:length, :length]
        try:
            return model.encode_text(tokens[:, :length], normalize=True)
        finally:
            model.positional_embedding, model.attn_mask = whole

    def network(self, classes: Sequence[str]) -> Network:
        """Its features are the photos' embeddings, whatever the classes."""
        prompts = self.embed_texts([f"a photo of a {words_for(name).replace('_', ' ')}." for name in classes])
        settings = self._model.visual.preprocess_cfg
        height, width = np.broadcast_to(settings["size"], 2).tolist()
        geometry = Geometry(width, height, RESIZE_MODES[settings["resize_mode"]], 1.0, settings["interpolation"])
        return Network(
            ZeroShot(self._model.visual, torch.from_numpy(prompts) * self._model.logit_scale.exp().cpu()),
            Preprocessing(geometry, tuple(settings["mean"]), tuple(settings["std"])),
            f"clip:{self.name}",
            tuple(classes),
            "multiclass",
        )


def _in_folder(folder: Path) -> tuple[str, dict[str, Any]]:
    return f"local-dir:{folder}", {}


def _published(name: str) -> tuple[str, dict[str, Any]]:
    import open_clip

    architecture, _, tag = re.sub(r"[:/]", "/", name).partition("/")
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    tag = tag or next(iter(tags), "")
    if tag not in tags:
        raise Unavailable(
            f"open_clip has no model {name!r}. Name a folder, or write ARCHITECTURE/WEIGHTS as in {DEFAULT_CLIP}; "
            "`open_clip.list_pretrained()` gives them all."
        )
    # OpenAI's weights were trained with QuickGELU, whichever of the two names is used.
    quick = bool(open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu"))
    return architecture, {"pretrained": tag, "force_quick_gelu": quick}


def load_clip(request: Request) -> Network:
    return Clip(request.name, request.folder).network(request.classes)
