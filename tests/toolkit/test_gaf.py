import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import need, walk

from toolkit.core.candles import repaired
from toolkit.learning.gaf import encoding
from toolkit.learning.gaf.attack import Search, attack, harmless_variants, perturbed
from toolkit.learning.gaf.robustness import attack_report, reliance, targets
from toolkit.learning.gaf.scores import against_rules
from toolkit.learning.gaf.settings import Fitting
from toolkit.models import series_model
from toolkit.patterns import classic
from toolkit.prices.splits import split_by_time


def windows(count=50, seed=0):
    return walk(count * 10, seed).windows(np.arange(9, count * 10, 10), 10)


def test_fields_match_pyts():
    GramianAngularField = pytest.importorskip("pyts.image", reason="needs pyts, of the dev extra").GramianAngularField
    close = windows()[:, 3]
    for kind, method in ((encoding.COSINE_SUM, "summation"), (encoding.SINE_DIFFERENCE, "difference")):
        theirs = GramianAngularField(sample_range=(0, 1), method=method).transform(close)
        assert np.allclose(encoding.field(encoding.unit_scaled(close), kind), theirs, atol=1e-5)


@given(st.integers(0, 1000))
def test_the_diagonal_gives_the_series_back(seed):
    bars = windows(5, seed)
    unit = encoding.unit_scaled(encoding.to_culr(bars))
    assert np.allclose(encoding.from_diagonal(np.diagonal(encoding.encode(bars, "culr"), 0, 2, 3)), unit, atol=1e-3)
    assert np.allclose(encoding.from_culr(encoding.to_culr(bars)), bars)


@pytest.mark.parametrize("name", encoding.ENCODINGS)
def test_encodings_ignore_shift_and_scale_and_survive_flat_bars(name):
    assert np.allclose(encoding.encode(windows(), name), encoding.encode(windows() * 0.001 + 7, name), atol=1e-3)
    assert np.isfinite(encoding.encode(np.ones((1, 4, 10)), name)).all()


def test_the_shipped_labeller_knows_the_rules():
    scores = against_rules(series_model("gaf"), [walk(40_000, seed=5)])
    assert scores.accuracy > 0.94 and scores.macro_f1 > 0.9


@given(st.integers(0, 1000))
def test_perturbed_bars_stay_valid_and_keep_their_closes(seed):
    bars = windows(8, seed)
    changed = perturbed(bars, Search(trend_scale=0), np.random.default_rng(seed))
    assert np.allclose(changed, repaired(changed))
    assert np.allclose(changed[:, 3], bars[:, 3]) and np.allclose(changed[..., :7], bars[..., :7])
    assert not np.allclose(changed[..., 7:], bars[..., 7:])


def test_the_sampler_keeps_only_what_is_still_classified_correctly():
    bars = windows(2000)
    labels = classic.label_windows(bars)
    variants = harmless_variants(classic.label_windows, bars, labels, np.random.default_rng(0))
    assert np.array_equal(classic.label_windows(variants), labels) and (variants != bars).any((1, 2)).mean() > 0.9


def test_attacks_on_the_rules_only_ever_change_the_pattern():
    rng = np.random.default_rng(0)
    bars, labels = targets(classic.Rules(), [walk(5000)], 10, rng)
    outcome = attack(classic.label_windows, bars, labels, Search(), rng)
    leaning = reliance(classic.label_windows, bars, labels, Search(), rng)
    report = attack_report(outcome, labels, classic.NAMES, leaning)
    assert report.success_rate == report.pattern_changed > 0.5 and report.true_errors == 0
    assert np.argmax(leaning.each_bar) == 9


def test_robust_training_makes_the_attack_fail_more_often(tmp_path):
    need("train")
    from toolkit.learning.gaf.fitting import fit_to_rules

    splits, rates = split_by_time([walk(60_000, gaps=0)]), []
    for robust in (False, True):
        fit_to_rules(splits, tmp_path / "cnn.onnx", Fitting(steps=500, robust=robust))
        model, rng = series_model(tmp_path / "cnn.onnx"), np.random.default_rng(0)
        bars, labels = targets(model, splits.test, 20, rng)
        rates.append(attack(model.label_windows, bars, labels, Search(), rng).fooled.mean())
    assert rates[1] < 0.7 * rates[0]
