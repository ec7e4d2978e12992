import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import walk

import render
from render.annotation import COLOURS, Annotation, annotate
from render.geometry import Rect, box_iou
from render.label_layout import Wanted, place_labels

BLANK = np.full((300, 480, 3), 255, np.uint8)


@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from([(60, 40), (400, 300)]))
def test_labels_cover_nothing_however_crowded(seed, count, size):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, size, (count, 2))
    obstacles = np.c_[corners, np.minimum(corners + rng.uniform(1, 80, (count, 2)), size)]
    labels = [Wanted(rng.uniform(20, 150), rng.uniform(8, 40), Rect(*box), rng.random() < 0.5) for box in obstacles]
    places = np.array(place_labels(labels, obstacles, size))
    assert places.min() >= 0 and not box_iou(places, obstacles).any()
    assert np.count_nonzero(box_iou(places, places)) == count


@given(st.integers(0, 1000), st.sampled_from([(480, 120), (640, 400)]))
def test_no_candle_is_painted_over(seed, size):
    picture = render.chart(walk(110, seed), size, patterns="all")
    painted, candles = picture.annotated(), picture.candles
    assert len(picture.spans) > 30 and (painted[: size[1], : size[0]] != picture.image).any()
    for x, high, low in zip(candles.x.astype(int), *candles.y[1:3].round().astype(int), strict=True):
        assert np.array_equal(painted[high:low, x], picture.image[high:low, x])


def test_names_on_one_span_share_a_label_in_their_order():
    box = Rect(200, 100, 210, 160)
    painted = annotate(BLANK, [Annotation("gravestone doji", -1, box), Annotation("doji", 0, box)])
    first, second = (np.flatnonzero((painted[:, 190] == COLOURS[sign]).all(1)) for sign in (-1, 0))
    assert first.max() + 1 == second.min() and second.max() < box.top


def test_a_figure_is_drawn_as_its_lines_not_its_box():
    peaks = ((100, 100), (200, 200), (300, 100))
    painted = annotate(
        BLANK, [Annotation("double top", -1, Rect(90, 100, 310, 200), peaks, (((100, 200), (300, 200)),))]
    )
    assert (
        tuple(painted[200, 120]) == COLOURS[-1] and painted[150, 150].min() < 200 and painted[150, 85:95].min() == 255
    )
