"""Images as people save them."""

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin
from support import command, walk

from detect.images import load_image
from detect.sources import scan_for_images
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from toolkit import InputError

PIXELS = draw_plain(walk(60, seed=4).ohlc, (720, 500), named_style("metatrader")).image
CHART = Image.fromarray(PIXELS)
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8))


def orientation(value):
    exif = Image.Exif()
    exif[274] = value
    return exif


def rotated(path):
    CHART.transpose(Image.Transpose.ROTATE_90).save(path, exif=orientation(6), quality=95)


SAVERS = {
    "a.BMP": CHART.save,
    "b.gif": CHART.save,
    "c.webp": lambda path: CHART.save(path, lossless=True),
    "図.tiff": CHART.convert("CMYK").save,
    "grey.png": CHART.convert("L").save,
    "deep.png": Image.fromarray(np.asarray(CHART.convert("L")).astype(np.uint16) * 257).save,
    "clear.png": Image.fromarray(np.dstack([PIXELS, PIXELS.any(2).astype(np.uint8) * 255])).save,
    "turned.jpg": rotated,
    "turned.avif": rotated,
    "avif named.png": lambda path: CHART.save(path, "AVIF", quality=95, speed=10),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_same_candles(tmp_path, detector, name):
    SAVERS[name](tmp_path / name)
    (image,) = scan_for_images([tmp_path]).images
    found, expected = detector(image).charts[0].candles, detector(CHART).charts[0].candles
    assert len(found) == 60 and np.mean(np.abs(found.y - expected.y) < 1) > 0.97


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("value", range(1, 9))
def test_each_orientation_is_undone_once(tmp_path, value, suffix):
    NOISE.save(tmp_path / f"a.{suffix}", exif=orientation(value))
    tagged = NOISE.copy()
    tagged.info["exif"] = orientation(value).tobytes()
    expected = np.asarray(ImageOps.exif_transpose(tagged))
    assert np.array_equal(load_image(tmp_path / f"a.{suffix}"), expected)
    assert np.array_equal(load_image(tagged), expected)


JUNK = {
    "words": b"Exif\0\0not exif at all",
    "cut short": b"Exif\0\0MM\0*\0",
    "points past its end": b"Exif\0\0MM\0*\0\0\0\x08\0\x09\x01\x12",
    "no such orientation": orientation(99).tobytes(),
}


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@pytest.mark.parametrize("junk", JUNK)
def test_junk_exif_changes_no_pixel(tmp_path, junk, suffix):
    NOISE.save(tmp_path / f"clean.{suffix}")
    NOISE.save(tmp_path / f"junk.{suffix}", exif=JUNK[junk])
    expected = load_image(tmp_path / f"clean.{suffix}")
    assert np.array_equal(load_image(tmp_path / f"junk.{suffix}"), expected)
    with Image.open(tmp_path / f"junk.{suffix}") as opened:
        assert np.array_equal(load_image(opened), expected)


def test_junk_exif_says_nothing_on_the_terminal(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", "\nexif\n4\nnot hex")  # as ImageMagick stores it
    CHART.save(tmp_path / "text.png", pnginfo=text)
    CHART.save(tmp_path / "short.jpg", exif=JUNK["points past its end"])
    done = command("detect", tmp_path, "--json", "-")
    assert done.stdout.count('"status": "ok"') == 2 and "EXIF" not in done.stderr


@pytest.mark.parametrize("suffix", ["png", "jpg", "avif", "webp", "tiff"])
def test_half_a_file_is_an_input_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    CHART.resize((90, 60)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged|not a PNG"):
        load_image(path)


def test_huge_images_are_refused_from_their_header(tmp_path):
    Image.new("1", (11_000, 10_000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.png").write_bytes((tmp_path / "huge.png").read_bytes()[:200])
    with pytest.raises(InputError, match="^it is larger than the limit of 100 megapixels"):
        load_image(tmp_path / "huge.png")
