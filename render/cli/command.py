"""The `render` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from toolkit.cli import options
from toolkit.core.errors import UsageError
from toolkit.prices.settings import Reading
from toolkit.support.console import new_app, run, say
from toolkit.support.tables import print_table

app = new_app()


@app.command(no_args_is_help=True)
@options.with_reading_options
def render(
    out: Annotated[Path, Option(metavar="DIR", help="The dataset's folder; with --chart, a PNG, SVG or PDF file.")],
    prices: options.Prices = None,
    count: Annotated[int, Option(min=1, max=9_999_999, help="Pictures, in all splits together.")] = 3500,
    size: Annotated[str | None, Option(help="Pixels: 64, or 1280x720. Default: 64; with --chart, 1400x800.")] = None,
    style: Annotated[
        str,
        Option(
            help="yahoo, tradingview, tradingview-dark, metatrader, binance, any of mplfinance's, or random. Several: yahoo,random."
        ),
    ] = "yahoo",
    labeller: Annotated[
        str | None,
        Option(metavar="M", help="gaf, rules, talib or a file from toolkit fit. Default: gaf; with --patterns, rules."),
    ] = None,
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
    clutter: Annotated[
        bool,
        Option("--clutter", help="Add indicators, drawings, app chrome and damage to named styles, as random has."),
    ] = False,
    candles: Annotated[
        str | None, Option(help="Candles in a picture, such as 12-16. Default: to suit the size.")
    ] = None,
    val_share: Annotated[float, Option(min=0, max=1, help="Of the bars, by time, and at most of the pictures.")] = 0.1,
    test_share: Annotated[float, Option(min=0, max=1, help="Likewise: the newest bars.")] = 0.1,
    lookalikes: Annotated[
        float,
        Option(
            min=0,
            max=1,
            help="The share of train pictures that show lines, areas, columns, OHLC bars, Renko or order books, with no boxes.",
        ),
    ] = 0.0,
    coco: Annotated[bool, Option("--coco", help="Also write COCO annotations.")] = False,
    candle_truth: Annotated[
        bool,
        Option("--candle-truth", help="Also write every candle's box and edges. YOLO-LITE learns faster with them."),
    ] = False,
    chart: Annotated[
        bool, Option("--chart", help="Draw one full-size mplfinance chart of real prices, with its patterns marked.")
    ] = False,
    start: Annotated[
        str | None, Option(help="With --chart: the first time or bar number. Default: 120 bars before the end.")
    ] = None,
    end: Annotated[str | None, Option(help="With --chart: the last time or bar number.")] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Draw on a Ray cluster: auto, its address, or local. Needs the ray extra."),
    ] = None,
    overwrite: options.Overwrite = False,
    reading: Reading = Reading(),
) -> None:
    """Draw a YOLO dataset of labelled charts from prices.

    \b
    Examples:
      render --out dataset
      render prices/ --out dataset --count 100000 --style yahoo,random
      render prices.csv --out big --size 1280x720 --style random --coco
      render prices.csv --out figures --patterns figures --size 640
      render prices.csv --chart --start 2018-06-01 --end 2018-12-31 --out chart.png
    """
    if (start or end) and not chart:
        raise UsageError("--start and --end go with --chart")
    failures: list[str] = []
    if chart:
        from render.full_chart import write_chart

        written = write_chart(
            prices or None, out, start=start, end=end, size=size or "1400x800", style=style.split(",")[0],
            labeller=labeller, patterns=patterns, shapes=shapes, min_quality=min_quality, overwrite=overwrite,
            reading=reading, failures=failures,
        )  # fmt: skip
        say(f"{out}: {len(written.names)} patterns")
    else:
        from render.dataset.api import write_dataset

        dataset = write_dataset(
            prices or None, out, count=count, size=size or 64, style=style, labeller=labeller, clutter=clutter,
            candles=candles or None, val_share=val_share, test_share=test_share, lookalikes=lookalikes, coco=coco,
            candle_truth=candle_truth, seed=seed, jobs=jobs, ray=ray, overwrite=overwrite, reading=reading,
            patterns=patterns, shapes=shapes, min_quality=min_quality, failures=failures,
        )  # fmt: skip
        print_table(*dataset.manifest.table())
        say(f"Wrote {out}; look at {out / 'contact_sheet.png'}")
    raise Exit(bool(failures))


def main() -> None:
    run(app)
