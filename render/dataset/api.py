"""`render.write_dataset`: what the `render` command does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from render.dataset.manifest import Manifest
from render.dataset.settings import Rendering, Size, parse_candles, parse_size, parse_styles
from render.dataset.writing import draw_dataset
from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_jobs, check_path, check_switches, check_text
from toolkit.core.errors import require_extra
from toolkit.models import ModelSource, open_labeller
from toolkit.patterns.selection import Choice, Patterns
from toolkit.prices.loading import Sources, load_prices, price_files
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.prices.splits import split_by_time
from toolkit.support.files import PathLike
from toolkit.support.json_records import with_declared_types

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DrawnDataset:
    """It serves as its folder's path, so it can be passed to `detect.train` and `detect.evaluate`."""

    folder: Path
    manifest: Manifest

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        pictures = ", ".join(f"{name}={split.images}" for name, split in self.manifest.splits.items())
        return f"DrawnDataset({str(self.folder)!r}, {pictures})"

    def to_pandas(self) -> pd.DataFrame:
        """How many boxes there are, with a row for each name and a column for each split."""
        import pandas as pd

        return pd.DataFrame({name: split.boxes for name, split in self.manifest.splits.items()}).rename_axis("name")


def write_dataset(
    prices: Sources | None,
    out: PathLike,
    *,
    count: int = 3500,
    size: Size = 64,
    style: str | Sequence[str] = "yahoo",
    labeller: ModelSource | None = None,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    clutter: bool = False,
    candles: int | tuple[int, int] | str | None = None,
    val_share: float = 0.1,
    test_share: float = 0.1,
    lookalikes: float = 0.0,
    coco: bool = False,
    candle_truth: bool = False,
    seed: int = 0,
    jobs: int = -1,
    ray: str | None = None,
    overwrite: bool = False,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> DrawnDataset:
    """Draw a YOLO dataset of labelled charts: train from simulated bars, and val and test from later, real ones.

    Args:
        prices: A path, several, a DataFrame, or a dict of DataFrames by symbol. None is the bundled sample.
        out: The dataset's folder.
        count: Pictures, in all splits together.
        size: Pixels: 64, or (width, height).
        style: A name such as "tradingview" or "random", or several to mix.
        labeller: "gaf", "rules", "talib", a file from `toolkit.fit`, or a model of your own.
            None is "gaf", or "rules" if patterns are chosen.
        patterns, shapes, min_quality: Which patterns to box; see `toolkit.scan`. Default: the classic 14.
        clutter: Add indicators, drawings, app chrome and damage to named styles.
        candles: How many a picture shows: a number, or (fewest, most). None suits the size.
        val_share, test_share: Of the bars, by time, and at most of the pictures.
        lookalikes: The share of train pictures that show another kind of plot, with no boxes.
        coco: Also write COCO annotations.
        candle_truth: Also write every candle's box and edges. YOLO-LITE learns faster with them.
        seed: The same seed gives the same bytes.
        jobs: Cores to use; -1 means all.
        ray: Draw on a Ray cluster: "auto", its address, or "local".
        overwrite: Replace a finished dataset. Files of your own are never replaced.
        reading, **options: How to read the prices, such as `timeframe="15m"`; see `toolkit.Reading`.
        failures: Given a list, files that cannot be read are noted there, and the rest go on.

    Returns:
        The dataset's folder and manifest.

    >>> import render
    >>> dataset = render.write_dataset(None, "dataset", count=20, labeller="rules")
    >>> dataset
    DrawnDataset('dataset', train=16, val=2, test=2)
    >>> list(dataset.to_pandas().columns)
    ['train', 'val', 'test']
    """
    prices, reading = given_prices(prices), reading.with_options(options)
    check_path("out", out)
    check_jobs(jobs)
    check_text("ray", ray, "auto")
    check_switches(overwrite=overwrite)
    rendering = Rendering(
        count, parse_size(size), parse_styles(style), clutter, parse_candles(candles),
        val_share, test_share, coco, candle_truth, seed, lookalikes,
    )  # fmt: skip
    rendering.looks()  # refuses an unknown style
    if ray is not None:
        require_extra("ray")
    model, model_files = open_labeller(labeller, Choice(patterns, shapes, min_quality))
    inputs = [*price_files(prices), *model_files]
    splits = split_by_time(load_prices(prices, reading, failures), val_share, test_share)
    manifest = draw_dataset(
        splits, model, Path(out), with_declared_types(rendering), jobs=jobs, ray=ray, overwrite=overwrite, inputs=inputs
    )
    return DrawnDataset(Path(out), manifest)
