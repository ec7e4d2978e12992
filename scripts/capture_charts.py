"""Screenshot a price file in chart software that we did not write, with exact truth.

npm install --prefix scripts/capture
python scripts/capture_charts.py prices.csv --out captures
detect-eval captures

Needs Chromium and the capture extra. The result is for measuring: never train on it.
"""

import shutil
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from detect.images import load_image
from render.dataset.candle_truth import CandleTruth
from render.dataset.data_yaml import data_yaml
from render.draw.rng import Rng
from render.geometry import PixelCandles, yolo_lines
from render.picture import Picture
from toolkit.cli import options
from toolkit.core.candles import FIELDS, Candles
from toolkit.core.errors import InputError, require_extra
from toolkit.patterns.classic import NAMES, Rules
from toolkit.prices.loading import load_prices, price_files
from toolkit.prices.settings import Reading
from toolkit.support.console import new_app, progress, run
from toolkit.support.output_folder import OutputFolder

HERE = Path(__file__).with_name("capture")
ENGINES = {
    "lightweight-charts": "lightweight-charts/dist/lightweight-charts.standalone.production.js",
    "echarts": "echarts/dist/echarts.min.js",
    "plotly": "plotly.js-finance-dist-min/plotly-finance.min.js",
}
THEMES = (
    ("#ffffff", "#e8eaf0", "#333333"),
    ("#131722", "#2a2e39", "#b2b5be"),
    ("#000000", "#303030", "#cccccc"),
    ("#fdf8ec", "#e5ddc8", "#554433"),
)
PAINTS = (
    ("#26a69a", "#ef5350"),
    ("#089981", "#f23645"),
    ("#0ecb81", "#f6465d"),
    ("#eb3341", "#12a150"),
    ("#2979ff", "#ff9100"),
)
SIZES = ((800, 500), (1024, 600), (1280, 720), (420, 640))
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
app = new_app()


def random_chart(series: list[Candles], width: int, rng: Rng) -> tuple[Candles, dict[str, Any]]:
    source = rng.choice(series)
    count = min(round((width - 80) / rng.log_uniform(6, 22)), int(source.history().max()))
    last = rng.choice(np.flatnonzero(source.history() >= count).tolist())
    shown = source[last - count + 1 : last + 1]
    seconds = (
        np.arange(count) * 86_400 if shown.instants is None else shown.instants.astype("datetime64[s]").astype(int)
    )
    volume = np.ones(count) if shown.volume is None else np.nan_to_num(shown.volume)
    bars = [
        dict(zip(("time", *FIELDS, "volume"), row, strict=True))
        for row in zip(seconds.tolist(), *shown.ohlc.tolist(), volume.tolist(), strict=True)
    ]
    look = dict(zip(("background", "grid", "text", "up", "down"), rng.choice(THEMES) + rng.choice(PAINTS), strict=True))
    return shown, {
        "bars": bars,
        "look": look | {"hollow": rng.chance(0.2)},
        "averages": rng.sample([5, 10, 20, 30], rng.randrange(4)),
        "volume": bool(np.ptp(volume) > 0) and rng.chance(0.5),
        "closures": bool(np.median(np.diff(seconds)) == 86_400) and count * 9 < width and rng.chance(0.5),
        "logarithmic": rng.chance(0.15),
        "digits": int(np.clip(np.ceil(-np.log10(np.ptp(shown.ohlc) / 300)), 0, 8)),
    }


@app.command(no_args_is_help=True)
@options.with_reading_options
def capture(
    out: Annotated[Path, Option(metavar="DIR", help="Becomes a YOLO dataset, with candles/*.json.")],
    prices: options.Prices = None,
    count: Annotated[int, Option(min=1, help="Screenshots; the three engines take turns.")] = 30,
    chromium: Annotated[str, Option(help="The browser's name or path.")] = "chromium",
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    reading: Reading = Reading(),
) -> None:
    """Screenshot prices in Lightweight Charts, ECharts and Plotly.

    \b
    Example:
      python scripts/capture_charts.py prices.csv --count 150 --out captures
    """
    require_extra("capture")
    from playwright.sync_api import sync_playwright

    if not (browser_path := shutil.which(chromium)):
        raise InputError(f"{chromium} was not found; install Chromium, or give its path with --chromium")
    if not all((HERE / "node_modules" / script).exists() for script in ENGINES.values()):
        raise InputError(f"the chart engines are missing; run npm install --prefix {HERE}")
    series, rng = load_prices(prices or (), reading), Rng(seed)
    with OutputFolder(out, "capture", price_files(prices or ()), overwrite) as output, sync_playwright() as playwright:
        output.require_free(["data.yaml", *(f"{part}/[0-9][0-9][0-9]*_*" for part in ("images", "labels", "candles"))])
        # An emulated pixel ratio alone leaves some engines' canvases at a ratio of 1.
        browser = cache(
            lambda scale: playwright.chromium.launch(
                executable_path=browser_path, args=[*OFFLINE, f"--force-device-scale-factor={scale}"]
            )
        )
        for number in progress(range(count), "Capturing", count):
            engine, (width, height) = list(ENGINES)[number % len(ENGINES)], rng.choice(SIZES)
            shown, chart = random_chart(series, width, rng)
            scale = rng.choice([1, 1, 1.25, 1.5, 2])
            page = browser(scale).new_page(
                viewport={"width": width, "height": height},
                device_scale_factor=scale,
                offline=True,
                locale="en-US",
            )
            for script in (HERE / "node_modules" / ENGINES[engine], HERE / "engines.js"):
                page.add_script_tag(path=script)
            x, *y = np.array(page.evaluate("([engine, chart]) => capture(engine, chart)", [engine, chart])).T
            lossy = rng.chance(0.25)
            path = output.stage / "images" / f"{number:03}_{engine}.{'jpg' if lossy else 'png'}"
            page.screenshot(path=path, quality=rng.randint(65, 92) if lossy else None)
            page.close()

            image, spans = load_image(path), Rules().scan(shown)
            # Engines do not tell their bodies' width, so half_width is nominal.
            candles = PixelCandles(x, np.full(len(x), 0.35 * np.median(np.diff(x))), np.array(y))
            picture = Picture(
                image, candles, spans, candles.boxes(spans.first, spans.last, *image.shape[1::-1]), shown.ohlc
            )
            output.write(f"labels/{path.stem}.txt", yolo_lines(spans.label, picture.boxes, *image.shape[1::-1]))
            output.write(f"candles/{path.stem}.json", CandleTruth.of(picture, shown.ohlc).to_json())
        output.write("data.yaml", data_yaml(NAMES, {"train": "images", "val": "images"}, "For measuring only."))
        output.publish(retire=output.written, last="data.yaml", whole=True)
    print(f"Wrote {out}; score it with: detect-eval {out}")


if __name__ == "__main__":
    run(app)
