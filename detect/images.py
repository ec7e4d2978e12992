"""Users' images, as a viewer shows them."""

from __future__ import annotations

import io
import os
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image, ImageOps

from toolkit.core.arguments import wrong_type
from toolkit.core.arrays import Array, ImageArray
from toolkit.core.errors import InputError
from toolkit.support.files import PathLike

SUFFIXES = frozenset((".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"))
UNOPENABLE = frozenset((".heic", ".heif", ".jxl", ".svg", ".psd", ".dng"))
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")  # Pillow would hand some others to outside programs
MAX_PIXELS = 100_000_000
MAX_SIDE = 32_000
_TOO_LARGE = f"it is larger than the limit of 100 megapixels and {MAX_SIDE:,} pixels a side; crop or shrink it"

ImageSource = PathLike | bytes | Image.Image | Array  # bytes are a file's


def file_of(source: ImageSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def _upright(image: Image.Image) -> Image.Image:
    """Turns it in place, as its EXIF says. Like a viewer, this ignores EXIF that makes no sense."""
    image.load()  # damage to the pixels must not be ignored too
    with suppress(Exception):  # Pillow's parser fails on junk in many ways
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _opened(path: PathLike | io.BytesIO) -> Image.Image:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            return _upright(image)
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    except Image.UnidentifiedImageError as error:
        raise InputError("it is not a PNG, JPEG, WebP, BMP, GIF, TIFF or AVIF image") from error
    except Exception as error:  # each decoder has errors of its own
        raise InputError(getattr(error, "strerror", None) or f"the image is damaged ({error})") from error


def _bytes(pixels: Array) -> ImageArray:
    if pixels.dtype == np.uint8:
        return pixels
    brightest = np.nanmax(pixels, initial=0)
    full = 1 if brightest <= 1 else 255 if brightest <= 255 else max(65535, brightest)
    return (np.nan_to_num(pixels) * (255 / full)).round().clip(0, 255).astype(np.uint8)


def _rgb(image: Image.Image) -> ImageArray:
    """Pillow keeps four bytes a pixel, and OpenCV drops the fourth several times faster than Pillow does."""
    image = image if image.mode in ("RGB", "RGBA") else image.convert("RGB")
    pixels = np.frombuffer(image.tobytes("raw", "RGBX" if image.mode == "RGB" else "RGBA"), np.uint8)
    return cv2.cvtColor(pixels.reshape(image.height, image.width, 4), cv2.COLOR_RGBA2RGB)


def renditions(source: ImageSource) -> list[ImageArray]:
    """The image as RGB. One with a see-through background comes twice: on white and on black."""
    if isinstance(source, np.ndarray):
        if source.dtype.kind not in "biuf":
            raise TypeError(f"an image array holds numbers, not {source.dtype}")
        if not source.size or source.ndim not in (2, 3) or source.shape[2:] not in ((), (3,), (4,)):
            raise InputError(f"an image array is (height, width), or that by 3 (RGB) or 4 (RGBA), not {source.shape}")
        if source.shape[2:] == (3,):
            return [np.ascontiguousarray(_bytes(source))]
        image = Image.fromarray(_bytes(source))
    elif isinstance(source, Image.Image):
        image = _upright(source.copy())
    elif isinstance(source, str | os.PathLike | bytes):
        image = _opened(io.BytesIO(source) if isinstance(source, bytes) else source)
    else:
        raise wrong_type("image", "a path, a file's bytes, a PIL image or an RGB array", source)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        image = Image.fromarray(_bytes(np.asarray(image)))
    if image.has_transparency_data and image.mode != "RGBA":
        image = image.convert("RGBA")
    if image.mode == "RGBA" and (alpha := image.getchannel("A")).getextrema() != (255, 255):
        see_through = sum(alpha.histogram()[:200]) > 0.3 * image.width * image.height
        backdrops = (Image.new("RGBA", image.size, colour) for colour in ("white", "black")[: 1 + see_through])
        return [_rgb(Image.alpha_composite(backdrop, image)) for backdrop in backdrops]
    return [_rgb(image)]


def load_image(source: ImageSource) -> ImageArray:
    return renditions(source)[0]
