"""HEIC and DICOM, which Pillow cannot open by itself. Their libraries are extras."""

import io
import struct
import zlib
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

HEIC_SUFFIXES = (".heic", ".heif")
DICOM_SUFFIXES = (".dcm", ".dicom")
DAMAGE = (AttributeError, ValueError, TypeError, LookupError, EOFError, OSError, zlib.error, struct.error)


class CannotDecode(Exception):
    """Its text is the cause, as in `it is ...`."""


@cache
def allow_heic() -> None:
    try:
        import pillow_heif
    except ImportError as error:
        raise CannotDecode("it is HEIC, which needs Bystander's `heic` extra") from error
    pillow_heif.register_heif_opener()


def open_dicom(content: bytes, max_pixels: int) -> Image.Image:
    """As a viewer shows it: through the file's own window or table, or else from its darkest level to its brightest."""
    try:
        import pydicom
    except ImportError as error:
        raise CannotDecode("it is DICOM, which needs Bystander's `dicom` extra") from error
    try:
        scan = pydicom.dcmread(io.BytesIO(content))
        if int(scan.get("NumberOfFrames") or 1) > 1 or scan.Rows * scan.Columns > max_pixels:
            raise CannotDecode(f"it is DICOM of several frames, or of over {max_pixels // 10**6} megapixels")
        levels = scan.pixel_array
        if scan.PhotometricInterpretation == "PALETTE COLOR":
            levels = pydicom.pixels.apply_color_lut(levels, scan)
            shares = levels / np.iinfo(levels.dtype).max
        else:
            shares = _grey_shares(scan) if levels.ndim == 2 else levels / (2.0**scan.BitsStored - 1)
    except (RuntimeError, NotImplementedError) as error:
        raise CannotDecode("it is DICOM that pydicom cannot decompress without a plugin such as pylibjpeg") from error
    except (pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException, *DAMAGE) as error:
        raise CannotDecode("it is DICOM that is damaged, or holds no picture") from error
    shares = 1 - shares if scan.PhotometricInterpretation == "MONOCHROME1" else shares
    return Image.fromarray((shares.clip(0, 1) * 255).round().astype(np.uint8))


def _grey_shares(scan: Any) -> np.ndarray:
    from pydicom import pixels

    levels = pixels.apply_modality_lut(scan.pixel_array, scan)
    if scan.get("VOILUTSequence"):
        entries, first, bits = (descriptor := scan.VOILUTSequence[0].LUTDescriptor)
        # pydicom looks up in the table's own type, which must be able to count its entries.
        descriptor[2] = 16
        inside = levels.round().astype(np.int64).clip(first, first + (entries or 2**16) - 1)
        return pixels.apply_voi(inside, scan) / (2**bits - 1)
    low, high = levels.min().astype(float), levels.max().astype(float)
    if scan.get("WindowCenter") is not None and scan.get("WindowWidth"):
        with np.errstate(over="ignore"):
            levels, (low, high) = (pixels.apply_windowing(each, scan) for each in (levels, np.array([-np.inf, np.inf])))
    return (levels - low) / ((high - low) or 1)
