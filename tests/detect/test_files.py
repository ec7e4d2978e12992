"""Images in, and the results folder out."""

import csv
import json
import shutil

import pytest
from PIL import Image
from support import command, walk

from detect import Detection, Detector
from detect.images import find_images
from detect.reports.journal import Journal
from detect.yolo.dataset import Dataset
from render.draw.plain import draw_plain
from render.draw.styles import named_style

PIXELS = draw_plain(walk(60, seed=4).ohlc, (720, 500), named_style("metatrader")).image
CHART = Image.fromarray(PIXELS)


@pytest.fixture
def shots(tmp_path):
    for name in ("shots/=1+1.png", "shots/old/=1+1.png", "shots/<img src=x onerror=alert(1)>.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        CHART.save(tmp_path / name)
    (tmp_path / "shots" / "notes.txt").write_text("passed over")
    return tmp_path / "shots"


def test_a_broken_image_is_one_error_line_and_the_rest_go_on(shots):
    (shots / "broken.png").write_bytes((shots / "=1+1.png").read_bytes()[:900])
    (shots / "phone.HEIC").write_bytes(b"x")
    done = command("detect", shots, "--json", "-", code=1)
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["ok", "ok", "error", "ok"]
    assert len(done.stderr.splitlines()) == 2 and "1 images of a kind" in done.stderr


def update(shots, detector):
    return list(Journal(shots / "out", detector).update(find_images([shots], "detect")))


def test_a_journal_does_only_what_is_new_and_keeps_corrections(shots, detector, monkeypatch):
    first = update(shots, detector)
    assert len(list((shots / "out" / "annotated").iterdir())) == 3
    assert len(find_images([shots / "**" / "*.png"], "detect")) == 3
    shutil.copy(shots / "=1+1.png", shots / "new.png")
    Image.new("RGB", (99, 99)).save(shots / "old" / "=1+1.png")
    seen, attempt = [], detector.attempt
    monkeypatch.setattr(detector, "attempt", lambda path: seen.append(path) or attempt(path))
    second = update(shots, detector)
    assert sorted(seen) == [shots / "new.png", shots / "old" / "=1+1.png"]
    assert second[:2] == first[:2] and second[3]["status"] == "no_chart"

    label = shots / "out" / "labels" / "new.txt"
    label.write_text("4 0.5 0.5 0.1 0.1\n")
    update(shots, Detector(Detection(min_confidence=0.9)))
    assert Dataset.open(shots / "out").truth(shots / "out" / "images" / "new.png", 10, 10).names == ["hammer"]


def test_one_file_named_twice_is_read_once(shots, monkeypatch):
    monkeypatch.chdir(shots)
    assert len(find_images([shots, "."])) == len(find_images([shots])) > 0


def test_names_stay_text(shots, detector, monkeypatch):
    monkeypatch.chdir(shots)
    records = list(Journal(shots / "out", detector).update(find_images(["."])))
    table = (shots / "out" / "detections.csv").read_bytes()
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert table.startswith(b"\xef\xbb\xbf") and len(rows) == sum(len(record["patterns"]) for record in records) > 0
    assert "'=1+1.png" in {row["file"] for row in rows}
    assert "<img src=x" not in (shots / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_filters_in_a_browser(shots, detector):
    from playwright.sync_api import sync_playwright

    patterns = [pattern for record in update(shots, detector) for pattern in record["patterns"]]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto((shots / "out" / "report.html").as_uri())
        assert page.locator("article").count() == len(patterns)
        page.wait_for_function("document.querySelector('article img').naturalWidth === 300")
        page.select_option("#pattern", patterns[0]["name"])
        assert page.locator("article").count() == sum(p["name"] == patterns[0]["name"] for p in patterns)
        page.select_option("#pattern", "")
        page.get_by_label("On the newest candle").check()
        assert page.locator("article").count() == sum(p["provisional"] for p in patterns)
