"""Write docs/catalogue.md and its pictures from the shipped rules. Run it after changing one.

python scripts/draw_gallery.py
"""

from __future__ import annotations

from itertools import groupby
from pathlib import Path

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.catalogue import shipped_rules
from toolkit.patterns.catalogue.textbook import textbook_example
from toolkit.patterns.rules.rule import Rule

DOCS = Path(__file__).parents[1] / "docs"
PITCH, BODY_WIDTH, HEIGHT, MARGIN = 12, 8, 88, 4  # pixels
MAX_SCALE = 30  # pixels to a mean range
RISING, FALLING = "#26a69a", "#ef5350"
HEADINGS = ("The classic 14", "One candle", "Two candles", "Three candles", "Four and five candles", "Structure")
INTRODUCTION = """# The catalogue

<!-- scripts/draw_gallery.py writes this page. Edit toolkit/patterns/catalogue/, and run it. -->

The {count} patterns that are [written as rules](rules.md). `toolkit patterns NAME` prints one's exact conditions.
The `default` set holds those in **bold**. `candles` holds all but the last section, which is in `structure`.

In each picture the pale candles lead up to the pattern. A direction is the one that the books give the pattern;
it says nothing about what prices will do next. Aliases work wherever names do, in any spelling.
[The comparison with TA-Lib](talib.md) says where the two differ.
"""


def picture(ohlc: FloatArray, length: int) -> str:
    """An SVG of (4, bars) prices, whose last `length` candles are the pattern."""
    count, top, bottom = ohlc.shape[1], ohlc.max(), ohlc.min()
    scale = min(MAX_SCALE, (HEIGHT - 2 * MARGIN) / (top - bottom))
    heights = np.round(HEIGHT / 2 + ((top + bottom) / 2 - ohlc) * scale + 1e-6, 1)  # the nudge keeps ties from wobbling
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{count * PITCH}" height="{HEIGHT}">']
    for bar, (opening, high, low, close) in enumerate(heights.T.tolist()):
        x, colour = bar * PITCH + PITCH // 2, RISING if close <= opening else FALLING
        body = f"M{x - BODY_WIDTH // 2} {opening:g}h{BODY_WIDTH}V{close:g}h-{BODY_WIDTH}z"
        pale = ' opacity=".3"' if bar < count - length else ""
        lines.append(f'<path d="M{x} {high:g}V{low:g}{body}" fill="{colour}" stroke="{colour}"{pale}/>')
    return "\n".join([*lines, "</svg>", ""])


def _section(rule: Rule) -> int:
    return 0 if "classic" in rule.info.sets else 5 if "structure" in rule.info.sets else min(rule.length, 4)


def _row(rule: Rule) -> str:
    info = rule.info
    name = f"**`{info.name}`**" if "default" in info.sets else f"`{info.name}`"
    cells = (f"![{info.name}](catalogue/{info.name}.svg)", name, DIRECTION_NAMES[info.direction], info.description)
    return f"| {' | '.join(cells)} | {', '.join(f'`{alias}`' for alias in info.aliases)} |"


def gallery() -> dict[str, str]:
    """Each file's text, by its path under docs/."""
    files, page = {}, [INTRODUCTION.format(count=len(shipped_rules()))]
    for section, rules in groupby(shipped_rules(), _section):
        page += [f"## {HEADINGS[section]}", "", "| | name | direction | what it is | aliases |", "| --- " * 5 + "|"]
        for rule in rules:
            example = textbook_example(rule.name)
            if example is None:
                raise SystemExit(f"{rule.name} has no example; add one to toolkit/patterns/catalogue/textbook.toml")
            files[f"catalogue/{rule.name}.svg"] = picture(example, rule.length)
            page.append(_row(rule))
        page.append("")
    return files | {"catalogue.md": "\n".join(page)}


if __name__ == "__main__":
    (DOCS / "catalogue").mkdir(exist_ok=True)
    for name, text in gallery().items():
        (DOCS / name).write_text(text, encoding="utf-8", newline="\n")
