"""What every Matplotlib figure needs."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

from toolkit.support.files import writing


def save_figure(figure: Figure, path: Path) -> None:
    with writing(path) as aside:
        figure.savefig(aside, dpi=100, metadata={"Software": None})


def literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
