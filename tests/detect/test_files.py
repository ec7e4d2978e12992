"""Images in, and the results folder out."""

import json

import numpy as np
import pytest
from PIL import Image
from support import command, walk

from detect.images import load_image
from detect.sources import scan_for_images
from detect.yolo.dataset import Dataset
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from toolkit import InputError

PIXELS = draw_plain(walk(60, seed=4).ohlc, (720, 500), named_style("metatrader")).image
CHART = Image.fromarray(PIXELS)


def rotated(path):
    exif = Image.Exif()
    exif[274] = 6
    CHART.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


SAVERS = {
    "a.BMP": CHART.save,
    "b.gif": CHART.save,
    "c.webp": lambda path: CHART.save(path, lossless=True),
    "図.tiff": CHART.convert("CMYK").save,
    "grey.png": CHART.convert("L").save,
    "deep.png": Image.fromarray(np.asarray(CHART.convert("L")).astype(np.uint16) * 257).save,
    "clear.png": Image.fromarray(np.dstack([PIXELS, PIXELS.any(2).astype(np.uint8) * 255])).save,
    "turned.jpg": rotated,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_same_candles(tmp_path, detector, name):
    SAVERS[name](tmp_path / name)
    found, expected = detector(tmp_path / name).candles, detector(CHART).candles
    assert len(found) == 60 and np.mean(np.abs(found.y - expected.y) < 1) > 0.97


def test_huge_images_are_refused_from_their_header(tmp_path):
    Image.new("1", (11_000, 10_000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.png").write_bytes((tmp_path / "huge.png").read_bytes()[:200])
    with pytest.raises(InputError, match="100 megapixels"):
        load_image(tmp_path / "huge.png")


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


def test_a_roboflow_export_opens(tmp_path):
    for part in ("images", "labels"):
        (tmp_path / "valid" / part).mkdir(parents=True)
    CHART.save(tmp_path / "valid" / "images" / "a.rf.1.jpg")
    (tmp_path / "valid" / "labels" / "a.rf.1.txt").write_text(
        "\ufeff1 0.1 0.2 0.3 0.2 0.3 0.6\r\n\r\n", encoding="utf-8"
    )
    (tmp_path / "data.yaml").write_text(
        "train: ../train/images\nval: ../valid/images\nnames: [x, Hammer]\ndownload: raise SystemExit\n"
    )
    dataset = Dataset.open(tmp_path)
    (image,) = dataset.images(dataset.scored_split())
    truth = dataset.truth(image, 100, 100)
    assert truth.names == ["Hammer"] and np.allclose(truth.xyxy, [[10, 20, 30, 60]])
    (tmp_path / "valid" / "labels" / "a.rf.1.txt").write_text("7 10 10 5 5\n")
    with pytest.raises(InputError, match="box 1"):
        dataset.truth(image, 100, 100)
