"""What happens to a screenshot on its way to us: rescaling, blur and JPEG."""

from __future__ import annotations

from functools import cache
from typing import Any

import cv2

from render.draw.rng import Rng
from toolkit.core.arrays import ImageArray
from toolkit.support.environment import environment

_MIN_SCALE_X, _MIN_SCALE_Y = 0.6, 0.5  # shrunk further by anything but averaging, wicks would drop out


@cache
def _albumentations() -> Any:
    with environment(NO_ALBUMENTATIONS_UPDATE="1"):  # it would ask PyPI for a newer release
        import albumentations

    return albumentations


@cache
def _augmentations() -> Any:
    tools = _albumentations()
    methods = {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_CUBIC}
    return tools.Compose(
        [
            tools.Downscale(scale_range=(0.65, 0.95), interpolation_pair=methods, p=0.05),
            tools.GaussianBlur(blur_limit=(3, 3), sigma_limit=(0.3, 0.75), p=0.07),
            tools.ImageCompression(quality_range=(50, 95), p=0.3),
        ]
    )


def rescaled(image: ImageArray, size: tuple[int, int], rng: Rng) -> ImageArray:
    """Resize to (width, height), as one of the usual programs would."""
    if image.shape[1::-1] == size:
        return image
    methods = [cv2.INTER_AREA]
    if size[0] > _MIN_SCALE_X * image.shape[1] and size[1] > _MIN_SCALE_Y * image.shape[0]:
        methods += [cv2.INTER_LINEAR, cv2.INTER_CUBIC]
    resize = _albumentations().augmentations.geometric.functional.resize
    resized: ImageArray = resize(image, size[::-1], rng.choice(methods))
    return resized


def augment(image: ImageArray, rng: Rng) -> ImageArray:
    pipeline = _augmentations()
    pipeline.set_random_seed(rng.getrandbits(32))
    damaged: ImageArray = pipeline(image=image)["image"]
    return damaged
