from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation
from support import frame, walk

import render
from render.draw.lookalikes import LOOKALIKES
from render.draw.plain import draw_plain
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_scene
from render.draw.styles import named_style
from render.geometry import xyxy_to_yolo, yolo_to_xyxy
from toolkit import InputError


def ink(image, background):
    return np.abs(image.astype(int) - background).max(2) > 40


def bare(name):
    style = named_style(name)
    return replace(style, grid=style.background)


def test_geometry_and_colours_match_mplfinance():
    import matplotlib

    matplotlib.use("Agg")
    import mplfinance

    table, style = frame(14), bare("yahoo")
    ours = draw_plain(table.to_numpy().T, (640, 640), style)
    figure = mplfinance.figure(style="yahoo", figsize=(6.4, 6.4), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1))
    margin = np.ptp(table.to_numpy()) * 0.04 / 0.92
    limits = {"xlim": (-0.5, 13.5), "ylim": (table["low"].min() - margin, table["high"].max() + margin)}
    mplfinance.plot(
        table, ax=axes, type="candle", axisoff=True, update_width_config={"candle_width": style.body_share}, **limits
    )
    axes.set(**limits)
    axes.set_axis_off()
    figure.canvas.draw()
    theirs = np.asarray(figure.canvas.buffer_rgba())[..., :3]
    a, b = ink(ours.image, style.background), ink(theirs, 255)
    for inner, outer in ((a, b), (b, a)):  # its outlines are centred on the edges that ours stay inside
        assert not (inner & ~binary_dilation(outer, np.ones((5, 7)))).any()
    for x, y in zip(ours.candles.x.astype(int), ours.candles.edges().T, strict=True):
        for columns, ends in ((slice(x - 2, x + 3), y[[0, 3]]), (slice(x + 6, x + 8), y[1:3])):
            assert np.abs(np.flatnonzero(b[:, columns].any(1))[[0, -1]] + 0.5 - ends).max() < 2
        if y[2] - y[1] > 8:
            assert (
                np.abs(ours.image[int(y[1:3].mean()), x + 6].astype(int) - theirs[int(y[1:3].mean()), x + 6]).max() < 6
            )


@given(
    st.integers(0, 1000),
    st.sampled_from([(64, 64), (200, 120), (640, 400)]),
    st.sampled_from(["yahoo", "metatrader", "binance", "classic"]),
)
def test_boxes_enclose_the_ink_tightly(seed, size, name):
    style = bare(name)
    chart = draw_plain(walk(13, seed).ohlc, size, style, Rng(seed))
    first = np.arange(11)
    for left, top, right, bottom in chart.candles.boxes(first, first + 2, *size):
        rows = np.flatnonzero(ink(chart.image, style.background)[:, int(np.ceil(left)) : int(right)].any(1))
        assert abs(rows[0] - top) < 1.6 and abs(rows[-1] + 1 - bottom) < 1.6


@given(st.integers(0, 10_000), st.sampled_from([(32, 32), (64, 64), (300, 200)]))
def test_a_scene_keeps_every_candle_in_sight_and_repeats_with_its_seed(seed, size):
    bars = walk(14, seed).ohlc
    chart = draw_scene(bars, Scene(size), Rng(seed))
    assert chart.image.shape == (size[1], size[0], 3)
    assert (
        chart.candles.x.min() > 0
        and chart.candles.x.max() < size[0]
        and chart.candles.y.min() > 0
        and chart.candles.y.max() < size[1]
    )
    assert np.array_equal(chart.candles.rising, bars[3] >= bars[0])
    assert np.array_equal(chart.image, draw_scene(bars, Scene(size), Rng(seed)).image)


@pytest.mark.parametrize("lookalike", dict.fromkeys(LOOKALIKES), ids=lambda painter: painter.__name__)
def test_lookalikes_hold_no_candles(lookalike):
    painted = []

    def watched(stage):  # the clutter around it would make any picture look drawn on
        before = stage.canvas.pixels.copy()
        lookalike(stage)
        painted.append((stage.canvas.pixels != before).any(2).mean())

    chart = draw_scene(walk(30).ohlc, Scene((300, 200), lookalike=watched), Rng(0))
    assert not len(chart.candles) and painted[0] > 0.002


def test_yolo_boxes_are_fractions_around_the_centre():
    box = np.array([[10.0, 20, 30, 60]])
    assert xyxy_to_yolo(box, 100, 200).tolist() == [[0.2, 0.2, 0.2, 0.2]]
    assert np.allclose(yolo_to_xyxy(xyxy_to_yolo(box, 100, 200), 100, 200), box)


def test_one_chart_from_a_dataframe():
    import toolkit

    picture = render.chart(frame(80), (800, 400), "tradingview-dark")
    assert picture.names == toolkit.scan(frame(80), patterns="classic")["name"].tolist() != []
    assert (picture.annotated() != picture.image).any()
    with pytest.raises(InputError, match="binance"):
        render.chart(frame(80), style="nonesuch")
