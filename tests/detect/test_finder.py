import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import CAPTURES, need, sample, walk

from detect import Detection, Detector
from detect.datasets.dataset import Dataset
from detect.scoring.evaluation import score_split
from render.draw import lookalikes
from render.draw.plain import draw_plain
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_clean_scene
from render.draw.styles import named_style
from toolkit.core.candles import Candles, heikin_ashi
from toolkit.patterns.classic import Rules

STYLE = named_style("tradingview")
BARS = walk(60, seed=4)


def drawn(bars=BARS, pitch=12, height=500, style=STYLE):
    return draw_plain(bars.ohlc, (round(len(bars) * pitch), height), style)


def spans(result):
    return {(pattern.name, pattern.first, pattern.last) for pattern in result.patterns}


def true_spans(bars):
    found = Rules().scan(bars)
    return {(found.names[label], a, b) for label, a, b in zip(found.label, found.first, found.last, strict=True)}


@pytest.mark.parametrize(("model", "least"), [("rules", 0.95), ("gaf", 0.9), ("lite", 0.87)])
def test_accuracy_on_other_softwares_charts(model, least):
    assert score_split(Dataset.open(CAPTURES), Detection(model), min_boxes=3).summary.map >= least


def test_candles_of_other_softwares_charts(detector):
    errors = []
    for image in Dataset.open(CAPTURES).images("val"):
        truth = json.loads((CAPTURES / "candles" / f"{image.stem}.json").read_text())["candles"]
        found = detector(image).record().candles
        assert len(found) == len(truth), image.name
        errors += [
            abs(a[key] - b[key])
            for a, b in zip(found, truth, strict=True)
            for key in ("open_y", "high_y", "low_y", "close_y")
        ]
    assert np.mean(np.array(errors) <= 1.5) > 0.98


@pytest.mark.parametrize(("pitch", "height"), [(3, 300), (5, 400), (40, 900), (85, 2800), (150, 1500)])
def test_any_pitch(detector, pitch, height):
    chart = drawn(BARS[: 5100 // pitch], pitch, height)
    found = detector(chart.image).charts[0].candles
    assert len(found) == len(chart.candles)
    assert np.median(np.abs(found.y - chart.candles.y)) < 0.7


def test_red_up_needs_no_option_but_the_option_rules(detector):
    chart = drawn(style=replace(STYLE, up=STYLE.down, down=STYLE.up))
    tall = np.abs(chart.candles.y[0] - chart.candles.y[3]) > 2
    assert np.array_equal(detector(chart.image).charts[0].candles.rising[tall], chart.candles.rising[tall])
    assert np.array_equal(
        Detector(Detection(up="green"))(chart.image).charts[0].candles.rising[tall], ~chart.candles.rising[tall]
    )


def test_several_charts_stay_apart(detector):
    other = drawn(walk(90, seed=7), pitch=8, style=named_style("binance")).image
    for join in (np.vstack, np.hstack):
        result = detector(join([drawn().image, other]))
        assert list(map(len, result.charts)) == [60, 90]
        assert {pattern.chart for pattern in result.patterns} == {0, 1}


@pytest.mark.parametrize("cover", [(255, 255, 255), (190, 190, 200)], ids=["erased", "dialog"])
@pytest.mark.parametrize("hidden", [1, 9])
def test_no_pattern_spans_hidden_candles(detector, cover, hidden):
    bars = walk(60, seed=5)
    image = drawn(bars).image.copy()
    image[:, 30 * 12 : (30 + hidden) * 12] = cover
    result = detector(image)
    assert list(map(len, result.charts)) == [60 - hidden] and "hidden" in result.warnings[0]
    assert all(pattern.last < 30 or pattern.first >= 37 for pattern in result.patterns)
    # Read as one unbroken series, the same candles do have a pattern that rests on both sides of the gap.
    joined = Candles(np.delete(bars.ohlc, np.s_[30 : 30 + hidden], axis=1))
    assert any(last >= 30 and first < 37 for _, first, last in true_spans(joined))
    assert {span for span in true_spans(joined) if span[2] < 30} <= spans(result) != set()


def test_a_drawn_line_is_no_candle(detector):
    chart = drawn(height=400)
    image = np.vstack([chart.image, np.full((500, 720, 3), 255, np.uint8)])
    x, top = round(chart.candles.x[30]), int(chart.candles.y[1, 30])
    image[top:850, x - 4 : x + 4] = STYLE.down.body
    result = detector(image)
    assert (
        list(map(len, result.charts)) == [59]
        and result.charts[0].candles.y.max() < 400
        and "hidden" in result.warnings[0]
    )


def test_empty_weekends_are_skipped(detector):
    image = drawn().image
    weeks = [
        part
        for start in range(0, 720, 60)
        for part in (image[:, start : start + 60], np.full((500, 24, 3), 255, np.uint8))
    ]
    assert spans(detector(np.hstack(weeks))) == spans(detector(image)) != set()


@pytest.mark.parametrize("at", [2, 30, 57, 59])
def test_a_price_gap_neither_splits_nor_ends_the_chart(detector, at):
    result = detector(drawn(Candles(BARS.ohlc + 25 * (np.arange(60) >= at)), height=900).image)
    assert list(map(len, result.charts)) == [60]


@pytest.mark.parametrize(
    "lookalike", [lookalikes.line, lookalikes.ohlc_bars, lookalikes.renko, lookalikes.columns, lookalikes.dashboard]
)
def test_other_plots_are_no_charts(detector, lookalike):
    for seed in range(3):
        result = detector(
            draw_clean_scene(sample()[seed * 99 :][:70].ohlc, Scene((800, 500), lookalike=lookalike), Rng(seed)).image
        )
        assert (result.status, result.patterns) == ("no_chart", ())


def test_reasons(detector):
    assert "zoom in" in detector(drawn(walk(600), pitch=1.5).image).message
    for shape in ((1, 1, 3), (2, 3000, 3), (500, 500, 3)):
        assert detector(np.zeros(shape, np.uint8)).message == "no candles found"
    assert detector(np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)).status == "no_chart"


def test_heikin_ashi_is_given_away_by_its_arithmetic(detector):
    bars = Candles(heikin_ashi(walk(300, seed=3).ohlc))
    image = drawn(bars, height=1200).image
    result = detector(image)
    assert result.status == "ok" and not result.patterns and "Heikin-Ashi" in result.warnings[0]
    assert spans(Detector(Detection(heikin_ashi=True))(image)) & true_spans(bars)


def test_the_newest_candle_is_provisional_and_confirms_nothing(detector):
    last = max(p.last for p in detector(drawn().image).patterns if p.confidence > 0.95)
    for extra, provisional, undecided in ((0, True, True), (1, False, True), (2, False, False)):
        bars = Candles(np.hstack([BARS.ohlc, BARS.ohlc[:, -2:]]))[: last + 1 + extra]
        patterns = Detector(Detection(last=3))(drawn(bars).image).patterns
        (pattern,) = (p for p in patterns if p.last == last)
        assert (pattern.provisional, pattern.confirmed is None) == (provisional, undecided)
        assert all(p.last >= len(bars) - 3 for p in patterns)


def test_crops_work_with_and_without_the_finder(detector):
    direct, found = Detector(Detection("lite", direct=True)), Rules().scan(bars := walk(700, seed=1))
    right = np.zeros(2)
    for label, last in zip(found.label[3:], found.last[3:], strict=True):
        crop = cv2.resize(drawn(bars[last - 13 : last + 1], 9, 180).image, (64, 64), interpolation=cv2.INTER_AREA)
        right += [
            any(p.name == found.names[label] and p.provisional for p in each(crop).patterns)
            for each in (detector, direct)
        ]
    assert (right / (len(found) - 3) > 0.75).all()


def test_prices_come_from_the_axis_or_not_at_all():
    need("ocr")
    reader = Detector(Detection(prices=True))
    for image in Dataset.open(CAPTURES).images("val")[:4]:
        truth = np.array(
            [
                candle["close"]
                for candle in json.loads((CAPTURES / "candles" / f"{image.stem}.json").read_text())["candles"]
            ]
        )
        assert np.median(np.abs(reader(image).charts[0].prices[3] - truth)) < 0.004 * np.ptp(truth)
    bare = reader(drawn().image)
    assert bare.to_dict()["candles"][0]["close"] is None and "no prices" in bare.warnings[0]


def test_results_convert(detector):
    result = detector(drawn().image)
    assert spans(result) == true_spans(BARS) != set()
    assert result.to_pandas()["name"].tolist() == result.boxes.names
    assert result.picture().size == (720, 500) and all(min(p.why.values()) > -0.05 for p in result.patterns)


def test_results_convert_to_supervision(detector):
    need("supervision")
    result = detector(drawn().image)
    converted = result.to_supervision()
    assert converted.data["class_name"].tolist() == result.boxes.names != []
    assert np.allclose(converted.xyxy, [pattern.box for pattern in result.patterns])
