"""Compare each shipped rule with the TA-Lib function that is among its aliases. Prints the table in docs/talib.md.

python scripts/compare_talib.py prices/
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import Spans
from toolkit.patterns.catalogue import rules_named, shipped_rules
from toolkit.patterns.rules.rule import Rule
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.talib import TaLib
from toolkit.prices.loading import load_prices
from toolkit.support.console import new_app, run


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def _ends(spans: Spans, rules: Sequence[Rule]) -> IntArray:
    return spans.last[np.isin(spans.label, [spans.names.index(rule.name) for rule in rules])]


def _commonest_objection(model: RuleSet, rules: Sequence[Rule], candles: Candles, theirs: Spans) -> str:
    """The condition that most often fails where TA-Lib finds the pattern, and we do not even find its shape."""
    rule = rules[0]
    if len(rules) > 1:  # twins fail alike, so one will do
        theirs = theirs[theirs.direction == rule.info.direction]
    spans = Spans((rule.name,), np.zeros(len(theirs), int), theirs.first, theirs.last)
    failed = [each.name for conditions in model.explain(candles, spans) for each in conditions if not each.met]
    if not failed:
        return ""
    names, counts = np.unique(failed, return_counts=True)
    return f"{names[counts.argmax()]} ({_share(counts.max(), len(spans))})"


app = new_app()


@app.command(no_args_is_help=True)
def main(prices: list[Path]) -> None:
    candles, model = Candles.join(load_prices(prices)), RuleSet(shipped_rules())
    ours, theirs = model.scan(candles), TaLib().scan(candles)
    bare = RuleSet(shipped_rules(), shapes=True)
    shapes = bare.scan(candles)
    print(f"{len(candles):,} bars\n")
    print(
        "| function | ours | TA-Lib's | ours that it finds | its that we find | with `--shapes` | commonest objection |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for label, function in enumerate(theirs.names):
        if rules := rules_named(function):
            our_ends, found = _ends(ours, rules), theirs[theirs.label == label]
            both, has_shape = np.isin(found.last, our_ends).sum(), np.isin(found.last, _ends(shapes, rules))
            shares = _share(both, len(our_ends)), _share(both, len(found)), _share(has_shape.sum(), len(found))
            objection = _commonest_objection(bare, rules, candles, found[~has_shape])
            print(f"| `{function}` | {len(our_ends):,} | {len(found):,} | {' | '.join(shares)} | {objection} |")
    print("\nWithout a rule:", ", ".join(f"`{name}`" for name in theirs.names if not rules_named(name)))


if __name__ == "__main__":
    run(app)
