"""Regenerate docs/paper-adversarial.md: the second paper's Tables 1 to 4, and a sturdier labeller.

python scripts/reproduce_adversarial.py TRAIN_PRICES TEST_PRICES --runs 20

Each argument is a file, a folder or a quoted wildcard of FX prices; the test prices must be later.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import joblib
import numpy as np
import torch
from scipy.stats import ttest_rel
from typer import Option

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.learning.gaf.attack import Search, attack
from toolkit.learning.gaf.examples import Examples, class_sample, mirroring, set_sampler
from toolkit.learning.gaf.fitting import fit_to_rules
from toolkit.learning.gaf.labeller import Labeller
from toolkit.learning.gaf.reports import AttackReport
from toolkit.learning.gaf.robustness import attack_report, reliance, targets
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.gaf.training import RULE_CLASSES, Classifier, Task, train_classifier
from toolkit.patterns.classic import NAMES
from toolkit.prices.loading import load_prices
from toolkit.prices.splits import Splits
from toolkit.support.console import new_app, progress, run
from toolkit.support.files import write_text
from toolkit.support.onnx_file import OnnxFile
from toolkit.support.tables import markdown_table

LABELS = [0, 1, 2, 3, 5, 8, 6, 7]  # the paper's eight, in its order
PAPER_CLEAN = (33.67, 63.47, 82.53, 93.87, 47.67, 69.80, 84.33, 91.67, 70.88)
PAPER_MERGED = (32.13, 61.20, 77.53, 94.67, 26.13, 59.60, 64.33, 85.53, 62.64)
PAPER_STEPS, OUR_STEPS = 400, 3000
RATES = ("success_rate", "pattern_changed", "true_errors")
app = new_app()


def task(train: Examples) -> Task:
    torch.set_num_threads(1)
    return Task(tuple(RULE_CLASSES[label] for label in LABELS), set_sampler(train, none_share=0.2))


def paper_pair(train: Examples, seed: int) -> tuple[Classifier, Classifier]:
    fitting = Fitting("culr", "paper", seed=seed)
    clean = train_classifier(task(train), fitting, PAPER_STEPS)
    return clean, train_classifier(task(train), replace(fitting, adversarial=True), PAPER_STEPS, clean=clean)


def ours(train: Examples, robust: bool) -> Classifier:
    plain = task(train)
    richer = replace(plain, sample=mirroring(plain.sample, LABELS), with_margins=True, attacked_every=25)
    return train_classifier(richer, Fitting(robust=robust), OUR_STEPS)


def as_fitted(train: list[Candles], test: list[Candles], robust: bool) -> list[str]:
    """A table row for what `toolkit fit` makes."""
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "cnn.onnx"
        scores = fit_to_rules(Splits(train, [], test), path, Fitting(robust=robust)).cnn
        model = Labeller(OnnxFile.open(path))
    assert scores and scores.accuracy is not None, "the test prices hold no patterns"
    rng = np.random.default_rng(0)
    windows, labels = targets(model, test, 200, rng)
    outcome = attack(model.label_windows, windows, labels, Search(), rng)
    report = attack_report(outcome, labels, NAMES, reliance(model.label_windows, windows, labels, Search(), rng))
    rates = (percent(getattr(report, key)) for key in RATES)
    return [f"`toolkit fit{' --robust' * robust}`", percent(scores.accuracy), f"{scores.macro_f1:.2f}", *rates]


def accuracy(model: Classifier, test: Examples) -> float:
    return 100 * float(np.mean(model.label_windows(test.windows) == test.labels))


def attacked(model: Classifier, test: Examples) -> AttackReport:
    def classify(windows: FloatArray) -> IntArray:
        return np.array([*LABELS, -1])[model.label_windows(windows)]

    test = test[(test.labels >= 0) & (model.label_windows(test.windows) == test.labels)]
    labels, rng = np.array(LABELS)[test.labels], np.random.default_rng(0)
    outcome = attack(classify, test.windows, labels, Search(), rng)
    return attack_report(outcome, labels, NAMES, reliance(classify, test.windows[::4], labels[::4], Search(), rng))


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


@app.command(no_args_is_help=True)
def reproduce(
    train_prices: Path,
    test_prices: Path,
    runs: Annotated[int, Option(min=2, help="Pairs of models; the paper trains 100.")] = 20,
    out: Path = Path("docs/paper-adversarial.md"),
) -> None:
    """Reproduce "Adversarial Robustness of Deep Convolutional Candlestick Learner"."""
    rng, series, later = np.random.default_rng(0), load_prices(train_prices), load_prices(test_prices)
    fitted = joblib.Parallel(-1)(joblib.delayed(as_fitted)(series, later, robust) for robust in (False, True))
    train, test = (
        class_sample(series, LABELS, 1500, 3000, rng),
        class_sample(later, LABELS, 200, 400, rng),
    )
    jobs = [joblib.delayed(ours)(train, robust) for robust in (False, True)] + [
        joblib.delayed(paper_pair)(train, seed) for seed in range(runs)
    ]
    plain, robust, *pairs = progress(joblib.Parallel(-1, return_as="generator")(jobs), "Training", len(jobs))
    scores = np.array([[accuracy(model, test) for model in pair] for pair in pairs])
    models = [pairs[scores[:, n].argmax()][n] for n in (0, 1)] + [plain, robust]
    reports = [attacked(model, test) for model in models]
    titles = ["paper's CNN, clean", "paper's CNN, merged", "our CNN, clean", "our CNN, robust"]

    difference, paired = scores[:, 0] - scores[:, 1], ttest_rel(scores[:, 0], scores[:, 1])
    verdict = (
        "does not change accuracy significantly"
        if paired.pvalue >= 0.05
        else "raises accuracy"
        if difference.mean() < 0
        else "lowers accuracy"
    )
    table_1 = [
        [name, f"{own.mean():.2f}", f"{own.std(ddof=1):.2f}", *paper]
        for name, own, paper in (
            ("clean", scores[:, 0], ("90.72", "0.40")),
            ("merged", scores[:, 1], ("90.85", "0.37")),
        )
    ]
    table_2 = [
        [
            "ours",
            runs,
            f"{difference.mean() / 100:.4f}",
            f"{difference.std(ddof=1) / 100:.4f}",
            f"{paired.statistic:.2f}",
            f"{paired.pvalue:.3f}",
        ],
        ["paper", 100, "-0.0013", "0.0051", "-2.53", "0.013"],
    ]
    names = [NAMES[label] for label in LABELS]
    rates = [[*(report.classes[name].success_rate for name in names), report.success_rate] for report in reports[:2]]
    table_3 = [
        [name, percent(clean), f"{a:.1f}", percent(merged), f"{b:.1f}"]
        for name, clean, merged, a, b in zip([*names, "all"], *rates, PAPER_CLEAN, PAPER_MERGED, strict=True)
    ]
    beyond = [
        [
            title,
            f"{accuracy(model, test):.1f}",
            *(percent(getattr(report, key)) for key in RATES),
        ]
        for title, model, report in zip(titles, models, reports, strict=True)
    ]
    leaning = [
        [
            title,
            *map(percent, (report.reliance.trend_bars, report.reliance.pattern_bars, *report.reliance.each_bar[-4:])),
        ]
        for title, report in zip(titles, reports, strict=True)
    ]
    counts = np.bincount(train.labels + 1)[1:]
    write_text(
        out,
        f"""# The adversarial training paper

"Adversarial Robustness of Deep Convolutional Candlestick Learner" merges slightly perturbed examples into a GAF CNN's
training data, then attacks it. This page is written by `python scripts/reproduce_adversarial.py TRAIN TEST --runs {runs}`.

## What differs

| | paper | here |
| --- | --- | --- |
| prices | EUR/USD, 1 minute, 2010 to 2017 | {len(series)} FX series pooled, because EUR/USD alone has too few stars: {", ".join(c.symbol for c in series)} |
| labels | the authors' rules, with a confirming third bar | [our rules](patterns.md) for the same eight names |
| training examples a class | 1,500, and twice that of "none" | {counts.min()} to {counts.max():,}, and 3,000 of "none" |
| test examples | not stated | {len(test):,} from later bars |
| runs | 100 | {runs} pairs, {PAPER_STEPS} steps of 256 each |
| network | two 4×4 convolutions on CULR fields | the same, with a sigmoid for each class and our optimiser |
| attacked | 1,500 windows a class | the test patterns that the model gets right |

The sampler multiplies the diagonals by U(0.99, 1.01) for up to 3 rounds. The attack multiplies those of the shadows and the
body by U(0.8, 1.2) for up to 150 rounds, starts afresh every 10th, drops steps that would reach ±1, and stops at the first
misclassification. Every perturbed bar is a valid bar.

## Tables 1 and 2: accuracy

{markdown_table(["training", "mean (%)", "standard deviation", "paper's mean", "paper's deviation"], table_1)}

The paired t-test of clean minus merged:

{markdown_table(["", "N", "mean", "deviation", "t", "p"], table_2)}

Here, merged training {verdict}.

## Tables 3 and 4: the attack's success (%) on the best model of each kind

{markdown_table(["pattern", "clean", "paper's clean", "merged", "paper's merged"], table_3)}

## A sturdier labeller

Robust training perturbs some patterns as the attack does and keeps their old labels, then lowers the threshold for naming
a pattern. Its settings were chosen on held-out training prices. A success either truly changes the pattern, by the rules,
or is a true error.

On the paper's eight classes, both of our CNNs train on the same real examples and their mirror images for {OUR_STEPS:,} steps,
and one pattern in 25 is perturbed:

{markdown_table(["model", "accuracy (%)", "attack success (%)", "pattern changed", "true errors"], beyond)}

The command learns all 14 classes, which lie closer together, and perturbs one pattern in 4. Accuracy weights the 12 common
classes and "none" alike. Macro-F1 is over every window, and shows the price: a robust labeller names many near misses.

{markdown_table(["model", "accuracy (%)", "macro-F1", "attack success (%)", "pattern changed", "true errors"], fitted)}

Most successes against an exact labeller are changes of pattern, which it is right to notice. A robust labeller keeps its
answer even then, so the shipped one is trained clean. This attack also opens gaps between bars, which FX seldom has and a
CNN can notice: the result says nothing about other attacks.

## Which bars the CNNs rely on

Success (%) of a 30-round attack on one region or bar alone:

{markdown_table(["model", "7 trend bars", "last 3 bars", "bar 7", "bar 8", "bar 9", "bar 10"], leaning)}
""",
    )
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(app)
