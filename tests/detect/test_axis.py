import numpy as np
import pytest

from detect.text.scale import Label, scales


def column(texts, rows=None, left=600):
    return [Label(text, left, left + 40, y, 9) for text, y in zip(texts, rows or range(50, 1000, 80), strict=False)]


@pytest.mark.parametrize(
    ("texts", "second"),
    [
        (["1.3400", "1.3300", "1.3200", "1.3100"], 1.33),
        (["66,000", "64,000", "62.000", "60,000"], 64_000),  # one comma read as a point
        (["66,000.00", "64,000.00", "62,000.00", "60,000.00"], 64_000),
        (["1,34", "1,33", "1,32", "1,31"], 1.33),
        (["$66K", "$64K", "$62K", "$60K"], 64_000),
        (["140", "930", "120", "110", "100"], 130),  # one misread
        (["800", "400", "200", "100"], 400),  # logarithmic
        (["140", "130", "120", "110", "20M", "70", "30"], 130),  # other panes below
    ],
)
def test_scales(texts, second):
    (scale,) = scales(column(texts), 60, 290)
    assert scale.prices(np.array(130.0)) == pytest.approx(second, rel=1e-6)


@pytest.mark.parametrize(
    "labels",
    [
        column(["3%", "2%", "1%", "0%"]),
        column(["140", "130"]),
        column(["7", "31", "2", "19"]),
        column(["70", "50", "30"], [400, 440, 480]),  # another pane's
        column([str(200 - n) for n in range(14)], range(50, 300, 18))
        + column(["1.5"] * 14, range(50, 300, 18), 680),  # an order book
    ],
)
def test_no_scale_rather_than_a_wrong_one(labels):
    assert scales(labels, 60, 290) == []
