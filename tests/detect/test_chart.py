import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import TallestCandle, after_downtrend, walk

import detect
from detect import Chart, Detection, Detector
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from toolkit import InputError, Spans
from toolkit.core.candles import heikin_ashi

BARS = walk(60, seed=3)
HAMMER = after_downtrend((100, 100.05, 99, 99.85))


def picture(ohlc=BARS.ohlc):
    return draw_plain(ohlc, (720, 500), named_style("tradingview")).image


@pytest.fixture(scope="module")
def chart():
    (found,) = detect.read_charts(picture())
    return found


def test_a_path_bytes_a_pil_image_and_an_array_give_one_chart(tmp_path, chart):
    image, data = Image.fromarray(picture()), io.BytesIO()
    image.save(data, "PNG")
    (tmp_path / "a.png").write_bytes(data.getvalue())
    for source in (tmp_path / "a.png", str(tmp_path / "a.png"), data.getvalue(), image):
        assert [each.to_json() for each in detect.read_charts(source)] == [chart.to_json()]


def test_an_image_without_a_chart_says_why(caplog):
    assert detect.read_charts(np.full((200, 300, 3), 255, np.uint8)) == []
    assert "no candles found" in caplog.text


@pytest.mark.parametrize("model", ["rules", "gaf", "lite"])
def test_a_saved_chart_has_the_patterns_of_its_image(chart, model):
    found = detect.find_patterns(Chart.from_json(chart.to_json()), model)
    assert found and found == list(Detector(Detection(model))(picture()).patterns)
    assert {p.direction for p in found} >= {"bullish", "bearish"}
    assert all(p.known_at == p.last and p.explanation for p in found if p.quality is None)


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_json_keeps_everything(chart, seed, priced, timed):
    rng = np.random.default_rng(seed)
    times = tuple(f"XXXX-03-12T{hour:02}:00" if hour % 7 else None for hour in range(len(chart)))
    chart = replace(
        chart, breaks=rng.random(len(chart)) < 0.1, edge_error=rng.random((4, len(chart))), symbol="日本",
        prices=np.where(rng.random(len(chart)) < 0.1, np.nan, BARS.ohlc) if priced else None, times=times if timed else None,
    )  # fmt: skip
    again = Chart.from_json(chart.to_json().encode("utf-8-sig"))
    for name, value in vars(chart).items():
        np.testing.assert_equal(*(vars(each) if name == "candles" else each for each in (getattr(again, name), value)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda saved: saved.update(version=2), "upgrade"),
        (lambda saved: saved.update(candles=[]), "length"),
        (lambda saved: saved["candles"][3].update(x="left"), r"candles\[3\].x"),
        (lambda saved: saved["candles"][3].update(high_y=499), "candle 3"),
        (lambda saved: saved["candles"].reverse(), "left to right"),
    ],
)
def test_damaged_json_is_named(chart, change, cause):
    change(saved := json.loads(chart.to_json()))
    with pytest.raises(InputError, match=cause):
        Chart.from_json(json.dumps(saved))


def test_swapping_open_and_close_in_the_json_flips_the_candles(chart):
    saved = json.loads(chart.to_json())
    for candle in saved["candles"]:
        candle["open_y"], candle["close_y"] = candle["close_y"], candle["open_y"]
    edited, flipped = (detect.find_patterns(each) for each in (Chart.from_json(json.dumps(saved)), chart.flipped()))
    spans = [{(p.name, p.last) for p in each if p.confidence > 0.9} for each in (edited, flipped)]
    assert spans[0] == spans[1] != {(p.name, p.last) for p in detect.find_patterns(chart) if p.confidence > 0.9}


def test_patterns_follow_a_correction_and_the_original_stays(chart):
    before = chart.to_json()
    fall = next(
        p
        for p in detect.find_patterns(chart)
        if p.name in ("bullish_engulfing", "bullish_harami", "piercing", "inverted_hammer")
    )
    y = chart.candles.y[0, fall.first]
    hammer = chart.corrected(fall.first, open_y=y, high_y=y - 4, low_y=y + 120, close_y=y - 4)
    assert ("hammer", fall.first) in {(p.name, p.last) for p in detect.find_patterns(hammer)}
    assert chart.without(0).candles.x.tolist() == chart.candles.x[1:].tolist() and chart.to_json() == before


@pytest.mark.parametrize("scale", [lambda y: 900 - y, lambda y: np.exp(-y / 200)], ids=["linear", "logarithmic"])
def test_a_corrected_candle_gets_its_prices_from_the_scale(chart, scale):
    corrected = replace(chart, prices=scale(chart.candles.y)).corrected(5, open_y=90, high_y=80, low_y=200, close_y=95)
    assert np.allclose(corrected.prices[:, 5], scale(np.array([90, 80, 200, 95])))


def test_slots_count_empty_weekends():
    weeks = [np.pad(week, ((0, 0), (0, 24), (0, 0)), constant_values=255) for week in np.hsplit(picture(), 12)]
    (chart,) = detect.read_charts(np.hstack(weeks))
    assert chart.slots.tolist() == [7 * week + day for week in range(12) for day in range(5)]
    assert not chart.breaks.any()


def test_a_users_own_object_finds_patterns_in_each_chart(chart):
    tallest = int(np.ptp(BARS.ohlc, axis=0).argmax())
    (found,) = detect.find_patterns(chart, TallestCandle())
    assert (found.name, found.last, found.direction, found.context) == ("tallest", tallest, "bearish", 0)
    assert found.points == (tallest,) and found.outline[0][1] == pytest.approx(chart.candles.y[1, tallest], abs=2)
    two = Detector(Detection(TallestCandle()))(np.vstack([picture(), picture()])).patterns
    assert [(p.chart, p.last, p.known_at, p.points) for p in two] == [
        (n, bar, bar, (bar,)) for n, bar in enumerate([tallest, 60 + tallest])
    ]


def test_a_pattern_that_is_still_forming_is_provisional(chart):
    class Forming:
        names = ("wedge",)

        def scan(self, candles):
            return Spans(self.names, 0, [40], [len(candles) - 3], direction=1, forming=True)

    (found,) = detect.find_patterns(chart, Forming())
    assert found.provisional and found.known_at is None and found.confirmed is None


def test_heikin_ashi_needs_asking_for(caplog):
    (chart,) = detect.read_charts(picture(heikin_ashi(walk(60, seed=14).ohlc)))
    assert chart.kind == "heikin_ashi" and not detect.find_patterns(chart) and "heikin_ashi=True" in caplog.text
    assert detect.find_patterns(chart, heikin_ashi=True)


def test_a_journal_takes_a_users_own_object(tmp_path):
    Image.fromarray(picture()).save(tmp_path / "a.png")
    (record,) = detect.update_journal(tmp_path / "a.png", tmp_path / "results", Detection(TallestCandle()))
    assert [p.name for p in record.patterns] == ["tallest"]
    assert "tallest" in (tmp_path / "results" / "data.yaml").read_text()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda chart: detect.find_patterns([chart]), TypeError, "one Chart"),
        (lambda chart: detect.find_patterns(chart, min_confidence=80), ValueError, "min_confidence"),
        (lambda chart: detect.find_patterns(chart, model=3), TypeError, "`model`"),
        (lambda _: detect.read_charts(None), TypeError, "`image`"),
        (lambda _: detect.read_charts("absent.png"), InputError, "absent.png: No such file"),
        (lambda _: detect.read_charts(picture(), up="upward"), ValueError, "`up`"),
        (lambda _: Detector("gaf"), TypeError, "Detection"),
        (lambda _: Detector(Detection(direct=True)), ValueError, "model='lite'"),
        (lambda _: Detector().map("shots"), TypeError, "find_images"),
    ],
)
def test_wrong_arguments_are_told_in_pythons_terms(chart, call, error, words):
    with pytest.raises(error, match=words) as raised:
        call(chart)
    assert "--" not in str(raised.value)


def test_a_crop_with_too_few_candles_is_offered_shapes(caplog):
    (crop,) = detect.read_charts(draw_plain(HAMMER[2:].ohlc, (180, 200), named_style("tradingview")).image)
    assert "hammer" not in [p.name for p in detect.find_patterns(crop)] and "shapes=True" in caplog.text
    assert "shapes=True" in detect.explain(crop, name="hammer")[0].note
    assert ("hammer", 5) in [(p.name, p.last) for p in detect.find_patterns(crop, shapes=True)]


def test_figures_lie_on_their_candles(chart):
    figures = detect.find_patterns(chart, patterns="figures", min_quality=0)
    assert figures and all(0 <= p.quality <= 1 and p.lines for p in figures)
    for figure in figures:
        for bar, (x, y) in zip(figure.points, figure.outline, strict=True):
            assert x == pytest.approx(chart.candles.x[bar], abs=0.01)
            assert np.abs(chart.candles.y[1:3, bar] - y).min() < 3


@pytest.mark.parametrize("model", ["gaf", "lite"])
def test_a_learnt_model_is_narrowed_to_the_choice(chart, model):
    every = detect.find_patterns(chart, model)
    name = every[-1].name
    assert detect.find_patterns(chart, model, patterns=name) == [p for p in every if p.name == name] != every


def test_a_journal_reads_again_when_a_rule_file_changes(tmp_path):
    Image.fromarray(picture()).save(tmp_path / "a.png")
    counts = []
    for times in (1, 3):
        (tmp_path / "tall.toml").write_text(
            f'[tall]\ndirection = "neutral"\ncandles = 2\nwhen = ["b.range >= {times} * a.range"]'
        )
        (record,) = detect.update_journal(
            tmp_path / "a.png", tmp_path / "results", Detection(patterns=tmp_path / "tall.toml")
        )
        counts.append(len(record.patterns))
    assert counts[0] > counts[1] > 0
