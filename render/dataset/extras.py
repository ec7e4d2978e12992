"""For people who train their own detectors: the dataset's card, and COCO annotations."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from render.dataset.manifest import Manifest
from render.dataset.settings import SPLITS
from render.geometry import yolo_to_xyxy
from toolkit.support.files import write_text
from toolkit.support.tables import markdown_table

# Each of these changes what a chart means, or cuts off a pattern's context.
NO_AUGMENTATION = dict.fromkeys(("fliplr", "flipud", "mosaic", "hsv_h", "hsv_s", "hsv_v", "scale", "translate"), 0.0)


def card(manifest: Manifest) -> str:
    settings = manifest.settings
    width, height = settings.size
    switches = " ".join(f"{name}=0" for name in NO_AUGMENTATION)
    return f"""# Candlestick pattern dataset

{width}×{height} charts drawn by Candlesight (style: {", ".join(settings.styles)}; seed {manifest.seed}), in YOLO format.
The boxes are model-labelled, by `{settings.labeller}`. Train shows simulated bars; val and test show later, real ones.
`manifest.json` lists the settings and sources.

{markdown_table(*manifest.table())}

Train in this folder with either command. Keep flips, mosaic, colour shifts and scaling off: they change what a chart means.

```sh
detect-train . --out ../run
yolo train data=data.yaml model=yolo26n.yaml imgsz={max(width, height)} {switches}
```
"""


def write_coco(folder: Path, names: tuple[str, ...], size: tuple[int, int]) -> None:
    """The YOLO labels again, as annotations/SPLIT.json. Category ids start at 1."""
    for split in SPLITS:
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for image_id, path in enumerate(sorted((folder / "labels" / split).glob("*.txt")), 1):
            images.append({"id": image_id, "file_name": f"{path.stem}.png", "width": size[0], "height": size[1]})
            rows = np.array(path.read_text().split(), float).reshape(-1, 5)
            for label, (left, top, right, bottom) in zip(
                rows[:, 0], yolo_to_xyxy(rows[:, 1:], *size).tolist(), strict=True
            ):
                box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": int(label) + 1}
                annotations.append(ids | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0})
        categories = [{"id": n, "name": name} for n, name in enumerate(names, 1)]
        coco = {
            "info": {"description": "Drawn by Candlesight"},
            "images": images,
            "annotations": annotations,
            "categories": categories,
        }
        write_text(folder / "annotations" / f"{split}.json", json.dumps(coco))
