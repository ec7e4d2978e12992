"""The results folder, as people keep it for years."""

import csv
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from PIL import Image
from support import RELEASED, command, files_of, screenshot, walk

from detect import Detection, Detector
from detect.datasets.dataset import Dataset
from detect.journal.index import Index
from detect.journal.journal import add_to_journal
from detect.sources import scan_for_images
from toolkit import Candles, InputError
from toolkit.core.candles import heikin_ashi
from toolkit.patterns.classic import Rules

MINE = "4 0.5 0.5 0.1 0.1\n"
RESULTS = Path("results")


class OtherPatterns:
    """A model with other classes, in another order."""

    names, title, reach, context = ("flag", "hammer"), "other", 10, 7

    def scan(self, candles):
        spans = Rules().scan(candles)
        return replace(spans, names=self.names, label=0 * spans.label)


@pytest.fixture(scope="module")
def other():
    detector = Detector(Detection(min_confidence=0.51))
    detector.model, detector.names = OtherPatterns(), OtherPatterns.names
    return detector


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for seed, name in enumerate("abc", 4):
        screenshot(Path("shots", f"{name}.png"), seed)
    return tmp_path / "project"


@pytest.fixture
def update(detector):
    def run(*paths, using=detector, overwrite=False):
        return list(add_to_journal(RESULTS, using, scan_for_images(paths or ["shots"]), overwrite))

    return run


def reported(name="detections.csv"):
    with (RESULTS / name).open(encoding="utf-8-sig") as table:
        return sorted({row["file"] for row in csv.DictReader(table)})


def split(name):
    return sorted(image.stem for image in Dataset.open(RESULTS).images(name))


def in_dataset():
    assert sorted(split("train") + split("val")) == sorted(path.stem for path in RESULTS.glob("images/*"))
    return sorted(path.stem for path in RESULTS.glob("labels/*"))


def labelled(name):
    return Dataset.open(RESULTS).truth((RESULTS / "images" / f"{name}.png").resolve(), 1, 1).names


def names_in(record):
    return [pattern.name for pattern in record.patterns]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_only_new_images_are_read_and_they_add_to_the_report(update, detector, monkeypatch):
    first = update()
    seen, attempt = [], detector.attempt
    monkeypatch.setattr(detector, "attempt", lambda path: seen.append(path) or attempt(path))
    update(screenshot(Path("elsewhere/a.png"), 9))
    assert update() == first and seen == [Path("elsewhere/a.png")]
    assert reported() == ["elsewhere/a.png", "shots/a.png", "shots/b.png", "shots/c.png"]
    assert in_dataset() == ["a", "a-2", "b", "c"] and "in 4 images" in (RESULTS / "report.html").read_text()


def test_moving_renaming_and_copying_duplicate_nothing(update, project, monkeypatch):
    update(project / "shots")
    assert not any(os.fsencode(project) in content for content in files_of(RESULTS).values())
    (RESULTS / "labels/a.txt").write_text(MINE)
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    Path("shots").rename("2024")
    Path("2024/a.png").rename("2024/renamed.png")
    shutil.copy("2024/b.png", "2024/b copy.png")
    assert len(update("2024")) == 4
    assert in_dataset() == ["a", "b", "c"] and labelled("a") == ["hammer"]
    assert reported() == ["2024/b copy.png", "2024/c.png", "2024/renamed.png"]


def test_a_deleted_screenshot_leaves_unless_it_was_corrected(update):
    update("shots", screenshot(Path("usb/d.png"), 9))
    (RESULTS / "labels/a.txt").write_text(MINE)
    for name in ("shots/a.png", "shots/b.png", "usb/d.png"):  # nobody looks at usb/ this time
        Path(name).unlink()
    update()
    assert in_dataset() == ["a", "c", "d"] and reported() == ["shots/a.png", "shots/c.png", "usb/d.png"]
    assert not [name for name in files_of(RESULTS) if Path(name).name.startswith("b.")]
    Path("shots/c.png").unlink()
    command("detect", "shots", "--out", RESULTS)
    assert in_dataset() == ["a", "d"]


def test_a_correction_stays_with_the_image_that_it_was_made_for(update):
    update()
    (RESULTS / "labels/a.txt").write_text(MINE)
    corrected = Path("shots/a.png").read_bytes()
    screenshot(Path("shots/a.png"), 9), screenshot(Path("shots/b.png"), 10)
    new_a, new_b, _ = update()
    assert in_dataset() == ["a", "a-2", "b", "c"] and (RESULTS / "images/a.png").read_bytes() == corrected
    assert (labelled("a"), labelled("a-2"), labelled("b")) == (["hammer"], names_in(new_a), names_in(new_b))


def test_corrections_and_classes_keep_their_meaning_under_another_model(update, other):
    update()
    with (RESULTS / "data.yaml").open("a") as index:
        index.write("  14: my_wedge  # mine\n")
    (RESULTS / "labels/a.txt").write_text(MINE + "14 0.5 0.5 0.2 0.2\n")
    untouched = labelled("c")
    update("shots/a.png", "shots/b.png", using=other)
    assert labelled("a") == ["hammer", "my_wedge"] and set(labelled("b")) == {"flag"} and labelled("c") == untouched
    assert "my_wedge  # mine\n  15: flag\n" in (RESULTS / "data.yaml").read_text()
    shutil.rmtree(RESULTS / "labels")
    (RESULTS / "data.yaml").unlink()
    records = update()
    assert labelled("a") == ["hammer", "my_wedge"] and labelled("b") == names_in(records[1])


def test_an_id_that_the_user_has_not_named_yet_is_not_given_away(update, other):
    update()
    (RESULTS / "labels/a.txt").write_text("14 0.5 0.5 0.2 0.2\n")
    update(using=other)
    assert labelled("a") == ["class_14"] and set(labelled("b")) == {"flag"}


def test_classes_may_be_reordered_and_renamed(update):
    records = update()
    (RESULTS / "labels/a.txt").write_text(MINE)
    update()
    index = yaml.safe_load((RESULTS / "data.yaml").read_text())
    (RESULTS / "data.yaml").write_text(yaml.safe_dump(index | {"names": ["mine", *index["names"].values()]}))
    update()
    assert labelled("a") == ["hammer"] and labelled("b") == names_in(records[1])
    found = names_in(records[1])[0]
    edit(RESULTS / "data.yaml", f"- {found}\n", "- my word\n")
    update()
    assert labelled("b")[0] == "my word" and len(Dataset.open(RESULTS).names) == 15


def test_a_class_that_was_struck_out_is_not_taken_for_renamed(update):
    found = names_in(update()[1])
    edit(RESULTS / "data.yaml", f"  {Rules.names.index(found[0])}: {found[0]}\n", "")
    update()
    assert labelled("b") == found


def test_undoing_an_edit_is_an_edit_too(update):
    update()
    label = RESULTS / "labels/a.txt"
    ours = label.read_text()
    for text in (MINE, ours, ""):
        label.write_text(text)
        update()
        assert label.read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "names: [a, b]\nnc: 2\n",
        "nc: 2\nnames:\n- a\n- b # mine\ntrain: x\n",
        "names:\r\n    0: a\r\n    1: b",
        "names: {0: a, 1: 'b'}",
    ],
)
def test_classes_are_added_to_any_spelling_of_the_index(text):
    longer = Index(text).with_classes(["no", "three: soldiers"])
    assert longer.names == ("a", "b", "no", "three: soldiers") and yaml.safe_load(longer.text).get("nc", 4) == 4
    assert ("b # mine" in longer.text) == ("# mine" in text)


def test_a_damaged_index_stops_the_run_before_anything_changes(update):
    update()
    (RESULTS / "data.yaml").write_text("names: [a,\n\tb")
    before = files_of(RESULTS)
    with pytest.raises(InputError, match="data.yaml: its YAML is damaged"):
        update(screenshot(Path("new.png"), 9))
    assert files_of(RESULTS) == before


def test_val_is_not_train_and_images_stay_in_their_split(update):
    update("shots/a.png")
    assert (split("train"), split("val")) == (["a"], [])
    update()
    before = split("train"), split("val")
    update(*(screenshot(Path(f"more/{seed}.png"), seed) for seed in range(10, 30)))
    assert all(before) and set(before[0]) < set(split("train")) and set(before[1]) < set(split("val"))
    assert len(in_dataset()) == 23 and len(split("val")) < 10


@pytest.mark.parametrize("way", ["our list", "their list", "their folder"])
def test_the_users_val_split_survives(update, other, way):
    update()
    chosen = split("train")[0]
    if way == "their folder":
        for part, suffix in (("images", "png"), ("labels", "txt")):
            (RESULTS / "held" / part).mkdir(parents=True)
            (RESULTS / part / f"{chosen}.{suffix}").rename(RESULTS / "held" / part / f"{chosen}.{suffix}")
        edit(RESULTS / "data.yaml", "val: val.txt", "val: held/images")
    else:
        name = "val.txt" if way == "our list" else "mine.txt"
        (RESULTS / name).write_text(f"./images/{chosen}.png\n")
        edit(RESULTS / "data.yaml", "val: val.txt", f"val: {name}")
    Path(f"shots/{chosen}.png").unlink()
    for seed in range(10, 30):
        screenshot(Path(f"shots/{seed}.png"), seed)
    for _ in range(2):
        update(using=other)
        assert split("val") == [chosen] and chosen not in split("train") and len(split("train")) == 22


def test_an_image_struck_from_the_lists_stays_out_and_the_users_own_come_in(update):
    update()
    struck = split("train")[0]
    edit(RESULTS / "train.txt", f"./images/{struck}.png\n", "")
    screenshot(RESULTS / "images/own.png", 8)
    (RESULTS / "labels/own.txt").write_text(MINE)
    for seed in (9, 10):
        update(screenshot(Path(f"shots/{seed}.png"), seed))
    assert sorted(split("train") + split("val")) == sorted({"10", "9", "a", "b", "c", "own"} - {struck})


def test_missing_pictures_are_rebuilt_without_the_screenshots(update):
    update()
    before = files_of(RESULTS)
    for part in ("annotated", "crops", "candles", "labels"):
        shutil.rmtree(RESULTS / part)
    for name in ("images/c.png", "report.html", "train.txt", "val.txt"):
        (RESULTS / name).unlink()
    Path("shots/a.png").rename("a.png")
    update("shots/b.png")
    assert {**files_of(RESULTS), ".candlesight-files": b""} == {**before, ".candlesight-files": b""}


def test_unread_charts_are_no_negatives_until_the_user_labels_them(update):
    Image.new("RGB", (99, 99)).save("shots/blank.png")
    screenshot(Path("shots/smooth.png"), Candles(heikin_ashi(walk(150, seed=3).ohlc)), height=1000)
    assert [record.status for record in update()] == ["ok", "ok", "no_chart", "ok", "ok"]
    assert in_dataset() == ["a", "b", "c"] and "blank.png" in (RESULTS / "report.html").read_text()
    (RESULTS / "labels/smooth.txt").write_text(MINE)
    update()
    assert in_dataset() == ["a", "b", "c", "smooth"] and os.listdir(RESULTS / "unread") == ["blank.png"]


def test_labels_hold_every_pattern_when_only_the_newest_are_reported(update):
    everything = names_in(update()[0])
    newest = names_in(update(using=Detector(Detection(last=2, patterns="classic")))[0])
    assert len(newest) < len(everything) and labelled("a") == everything


def test_a_table_that_was_saved_from_excel_is_kept(update):
    update("shots/a.png")
    edit(RESULTS / "detections.csv", "provisional", "provisional,my notes")
    update()
    assert "my notes" in (RESULTS / "detections.csv").read_text() and len(reported("detections.new.csv")) == 3


def test_a_table_that_is_open_in_excel_gets_a_clear_message_and_loses_nothing(update, monkeypatch):
    def as_on_windows(source, target, replace=os.replace):
        if Path(target).name == "detections.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    update("shots/a.png")
    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", as_on_windows)
        with pytest.raises(InputError, match="detections.csv is open in another program, such as Excel"):
            update()
    update("shots/a.png")
    assert len(reported()) == 3


def test_any_legal_name_works_and_stays_text(update):
    names = ["日" * 82, "日" * 81 + "本", "=1+1", "<img src=x onerror=alert(1)>", "two\nlines", " .. "]
    update(*(screenshot(Path(f"{name}.png"), seed) for seed, name in enumerate(names, 4)))
    assert len(in_dataset()) == len(names) and "'=1+1.png" in reported()
    assert (RESULTS / "detections.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "<img src=x" not in (RESULTS / "report.html").read_text(encoding="utf-8")


def test_screenshots_may_lie_in_the_results_folder(update):
    RESULTS.mkdir()
    Path("shots").rename(RESULTS / "images")
    originals = files_of(RESULTS)
    Image.new("RGB", (99, 99)).save(RESULTS / "images/blank.png")
    for _ in range(2):
        assert len(update(RESULTS, overwrite=True)) == 4
    assert files_of(RESULTS).items() > originals.items() and (RESULTS / "images/blank.png").exists()
    assert sorted(split("train") + split("val")) == ["a", "b", "c"]


@pytest.fixture
def released():
    """0.1.0 scanned three images; the project was then moved, and it entered monday.png a second time."""
    shutil.rmtree("shots")
    for part in ("shots", "results"):
        shutil.copytree(RELEASED / part, part)


@pytest.mark.parametrize("corrected", [(), ("monday",), ("monday-2",), ("monday", "monday-2"), ("blank", "tuesday")])
def test_a_released_folder_migrates_with_its_edited_labels(released, update, other, corrected):
    for name in corrected:
        (RESULTS / f"labels/{name}.txt").write_text(MINE + "14 0.5 0.5 0.2 0.2\n")
    with (RESULTS / "data.yaml").open("a") as index:
        index.write("  14: my_wedge\n")
    expected = {"tuesday", *corrected} | (set() if "monday-2" in corrected else {"monday"})
    update(screenshot(Path("new.png"), 4), using=other)
    assert in_dataset() == sorted({*expected, "new"}) and reported() == ["new.png", "shots/monday.png"]
    update()
    assert in_dataset() == sorted({*expected, "new"})
    assert all(labelled(name) == ["hammer", "my_wedge"] for name in corrected) and not (RESULTS / ".done").exists()


def test_a_released_folders_other_edits_are_set_aside(released, update):
    edit(RESULTS / "detections.csv", "provisional", "provisional,my notes")
    (RESULTS / "val.txt").write_text("./images/monday.png\n")
    edit(RESULTS / "data.yaml", "val: images", "val: val.txt")
    update()
    assert "my notes" in (RESULTS / "from-0.1.0/detections.csv").read_text()
    assert (split("train"), split("val")) == (["tuesday"], ["monday"])


def test_a_folder_from_a_later_release_is_refused(update):
    update()
    edit(RESULTS / ".journal/entries/a.json", '{"version": 2', '{"version": 3')
    with pytest.raises(InputError, match="upgrade Candlesight"):
        update()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_filters_in_a_browser(update):
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright

    patterns = [pattern for record in update() for pattern in record.patterns]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto((RESULTS / "report.html").resolve().as_uri())
        assert page.locator("article").count() == len(patterns)
        page.wait_for_function("document.querySelector('article img').naturalWidth === 300")
        page.select_option("#pattern", patterns[0].name)
        assert page.locator("article").count() == sum(p.name == patterns[0].name for p in patterns)
        page.select_option("#pattern", "")
        page.get_by_label("On the newest candle").check()
        assert page.locator("article").count() == sum(p.provisional for p in patterns)
