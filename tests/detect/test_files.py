"""Images in, and the results folder out."""

import json

import pytest
from PIL import Image
from support import command, walk

from detect.sources import scan_for_images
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


def test_one_file_named_twice_is_read_once(shots, monkeypatch):
    monkeypatch.chdir(shots)
    assert len(scan_for_images([shots, "."]).images) == len(scan_for_images([shots]).images) == 3
