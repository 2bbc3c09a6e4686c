"""Compressed frames, so that an audit can be reviewed without its photos."""

import io

import numpy as np
from PIL import Image

from bystander.blobs import blob_key
from bystander.data.geometry import Frame, Geometry

QUALITY = 88


def thumbnail_key(digest: str, geometry: Geometry) -> bytes:
    # Stored audits depend on this key, so it names its parts and not the class that holds them.
    later = geometry.antialias, geometry.fill, geometry.white_level
    return blob_key(
        digest,
        geometry.width,
        geometry.height,
        geometry.resize,
        geometry.crop_fraction,
        geometry.interpolation,
        geometry.rounds_down,
        *(() if later == (True, (0, 0, 0), None) else later),
    )


def encode_thumbnail(frame: Frame) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "JPEG", quality=QUALITY)
    return buffer.getvalue()


def decode_thumbnail(content: bytes) -> Frame:
    return np.asarray(Image.open(io.BytesIO(content)))
