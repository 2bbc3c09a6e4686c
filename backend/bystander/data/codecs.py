"""HEIC and DICOM, which Pillow cannot open by itself. Their libraries are extras."""

import io
from functools import cache

import numpy as np
from PIL import Image

HEIC_SUFFIXES = (".heic", ".heif")
DICOM_SUFFIXES = (".dcm", ".dicom")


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
    """As a viewer shows it: through the file's own window, or else over the range that its bits can hold."""
    try:
        import pydicom
    except ImportError as error:
        raise CannotDecode("it is DICOM, which needs Bystander's `dicom` extra") from error
    try:
        scan = pydicom.dcmread(io.BytesIO(content))
        if int(scan.get("NumberOfFrames") or 1) > 1 or scan.Rows * scan.Columns > max_pixels:
            raise CannotDecode(f"it is DICOM of several frames, or of over {max_pixels // 10**6} megapixels")
        levels, low, span = scan.pixel_array, 0.0, 2.0**scan.BitsStored - 1
        if scan.PhotometricInterpretation == "PALETTE COLOR":
            levels = pydicom.pixels.apply_color_lut(levels, scan)
            span = np.iinfo(levels.dtype).max
        elif levels.ndim == 2 and scan.get("WindowCenter") is not None and scan.get("WindowWidth"):
            centre, width = (float(np.ravel(each)[0]) for each in (scan.WindowCenter, scan.WindowWidth))
            levels, low, span = pydicom.pixels.apply_modality_lut(levels, scan), centre - width / 2, max(width - 1, 1)
        elif scan.PixelRepresentation:
            low = -(span + 1) / 2
    except (RuntimeError, NotImplementedError) as error:
        raise CannotDecode("it is DICOM that pydicom cannot decompress without a plugin such as pylibjpeg") from error
    except (pydicom.errors.InvalidDicomError, AttributeError, ValueError, TypeError, EOFError, OSError) as error:
        raise CannotDecode("it is DICOM that is damaged, or holds no picture") from error
    shares = ((levels - low) / span).clip(0, 1)
    shares = 1 - shares if scan.PhotometricInterpretation == "MONOCHROME1" else shares
    return Image.fromarray((shares * 255).round().astype(np.uint8))
