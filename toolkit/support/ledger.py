"""What we wrote in a folder, by name and content. Whatever is not listed, or no longer matches, is the user's."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from toolkit.core.errors import InputError

MARKER = ".candlesight"  # names the command that wrote a folder
LEDGER = ".candlesight-files"
LOCK = ".candlesight-lock"
STAGE = ".candlesight-stage"  # starts the name of a folder in which a result is built
DIGESTS = "digests"  # in a stage: the ledger's lines for that result
HEADER = b"version 1\n"
HANDED_OVER = "user"  # stands for the digest of a file that the user has taken over; no content matches it
UNVERIFIED = "-"  # stands for the digest of a file that 0.1.0 wrote: it kept none
SET_ASIDE = "from-0.1.0"  # such files may hold edits, so they are moved to this folder and never deleted
_LINE = re.compile(r"^(\S+) (.+)$", re.MULTILINE)
_LEADS_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.[/\\]")

_DATASET_0_1_0 = (
    "data.yaml", "manifest.json", "README.md", "contact_sheet.png",
    *(f"annotations/{split}.json" for split in ("train", "val", "test")),
    *(f"{part}/*/*_{'[0-9]' * 7}.*" for part in ("images", "labels", "candles")),
)  # fmt: skip
_SCORES_0_1_0 = ("scores.json", "report.html", "pr_curves.png", "confusion_matrix.png", "errors/*.jpg")
_WRITTEN_BY_0_1_0 = {
    "render": _DATASET_0_1_0,
    "capture": ("data.yaml", "images/*", "labels/*.txt", "candles/*.json"),
    "detect-eval": _SCORES_0_1_0,
    "detect-train": (
        "run.json", "model.onnx", "checkpoint.pt", "labeller.onnx", "labeller.json", "labeller.marks.png",
        "training_curves.png", "job.json", "args.yaml", *_SCORES_0_1_0,
        *(f"dataset/{pattern}" for pattern in (MARKER, LEDGER, LOCK, *_DATASET_0_1_0)),
    ),
    "detect": (
        "report.html", "detections.csv", "data.yaml", "annotated/*.png", "crops/*.jpg", "candles/*.csv",
        "images/*", "labels/*.txt", ".done/*.json",
    ),
}  # fmt: skip


def digest(data: bytes) -> str:
    """Half of a SHA-256: no two files share it by chance, and a dataset's ledger stays small."""
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: str | Path) -> str:
    """As `digest`, of a file of any size."""
    sha256 = hashlib.sha256()
    with open(path, "rb", buffering=0) as stream:
        while block := stream.read(1 << 16):
            sha256.update(block)
    return sha256.hexdigest()[:32]


def owner(folder: Path) -> str | None:
    """The command that wrote `folder`, if one of ours did."""
    marker = folder / MARKER
    return marker.read_text(encoding="utf-8", errors="replace").strip() if marker.is_file() else None


def matching(folder: Path, patterns: Iterable[str]) -> list[str]:
    """The names in `folder` that match any of the wildcards, with forward slashes on every system."""
    return [name.replace(os.sep, "/") for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=folder))]


def format_lines(digests: Iterable[tuple[str, str]]) -> bytes:
    """Pairs of name and digest, as a ledger holds them."""
    return os.fsencode("".join(f"{content} {name}\n" for name, content in digests))


def parse_lines(lines: bytes) -> list[tuple[str, str]]:
    text = os.fsdecode(lines).replace("\r\n", "\n")
    pairs = [(name, content) for content, name in _LINE.findall(text)]
    # A folder may come from anyone, so its ledger gets no say over files outside it.
    return [(name, content) for name, content in pairs if not _LEADS_OUTSIDE.search(name)]


def read_lines(path: Path) -> list[tuple[str, str]]:
    header, _, lines = path.read_bytes().partition(b"\n")
    if header.startswith(b"version") and header.strip() != HEADER.strip():
        raise InputError(f"{path} is in a newer format; upgrade Candlesight to write there")
    return parse_lines(lines)


def read_ledger(folder: Path) -> dict[str, str]:
    """The digest of each file that we wrote in an output folder, by its name there."""
    if (folder / LEDGER).is_file():
        return dict(read_lines(folder / LEDGER))
    return dict.fromkeys(matching(folder, _WRITTEN_BY_0_1_0.get(owner(folder) or "", ())), UNVERIFIED)


def written_names(folder: Path) -> set[str]:
    """The names of our files in an output folder, those of a swap that is under way or was killed included."""
    names: set[str] = set()
    for digests in folder.glob(f"{STAGE}*/{DIGESTS}"):
        with suppress(FileNotFoundError):  # the swap has just ended
            names.update(name for name, _ in parse_lines(digests.read_bytes()))
    return names | read_ledger(folder).keys()
