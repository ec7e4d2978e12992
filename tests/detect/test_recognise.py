from dataclasses import replace

import numpy as np
from support import CAPTURES

import detect
from detect.recognise import scan_chart
from toolkit.core.spans import span_iou
from toolkit.patterns.figures import Figures


def test_figures_come_from_the_best_reading_and_their_confidence_from_noisy_ones():
    chart, model = detect.read_charts(CAPTURES / "images" / "000_lightweight-charts.png")[0], Figures(min_quality=0)
    best = model.scan(chart.as_candles())
    sure = scan_chart(model, replace(chart, edge_error=0 * chart.edge_error, rising_chance=1.0 * chart.candles.rising))
    assert len(best) > 5 and sure.quality.tolist() == best.quality.tolist() and sure.confidence.min() > 0.99

    blurred = scan_chart(model, replace(chart, edge_error=chart.edge_error + 3))
    from_best = np.isin(blurred.quality, best.quality)
    assert from_best.sum() >= len(best) and blurred.confidence.min() < 0.5 < blurred.confidence.max()
    extra, kept = blurred[~from_best], blurred[from_best]
    overlap = span_iou(extra.first[:, None], extra.last[:, None], kept.first, kept.last)
    assert (overlap[extra.label[:, None] == kept.label] < 0.4).all()  # a shifted end makes no second figure
