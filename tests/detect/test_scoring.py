"""`detect-eval` on datasets with faults, and with other names for their classes."""

import json
import shutil

import pytest
from support import CAPTURES, command, need

from detect import Detection
from detect.datasets.dataset import Dataset
from detect.scoring.class_names import read_name_map
from detect.scoring.evaluation import score_split
from detect.training.yolo.settings import MODEL, Training
from toolkit.core.errors import UsageError
from toolkit.patterns.classic import NAMES


def export(root, renamed=None, images=4):
    """Some captures, laid out as Label Studio does."""
    for part in ("images", "labels"):
        (root / part).mkdir(parents=True)
        for file in sorted((CAPTURES / part).iterdir())[:images]:
            shutil.copy(file, root / part)
    (root / "classes.txt").write_text("\n".join((renamed or {}).get(name, name) for name in NAMES))
    return root


def spoil(root):
    """Adds a damaged image that has labels, and a bad box."""
    image, label = min((root / "images").iterdir()), min((root / "labels").iterdir())
    (root / "images" / "cut.png").write_bytes(image.read_bytes()[:900])
    shutil.copy(label, root / "labels" / "cut.txt")
    label.write_text(label.read_text() + "4 0.5 0.5 0.05 1.04\n")
    return root


def score(root, **options):
    return score_split(Dataset.open(root), min_boxes=1, **options).summary.to_dict()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    summary = score(export(tmp_path_factory.mktemp("clean")))
    assert summary["map"] > 0.9 and summary["images"] == 4 and summary["skipped"] == []
    return summary


def test_a_bad_box_and_a_damaged_image_are_named_and_change_no_score(tmp_path, clean):
    spoil(export(tmp_path / "set"))
    done = command("detect-eval", "set", "--min-boxes", 1, "--out", "scores", cwd=tmp_path, code=1)
    summary = json.loads((tmp_path / "scores" / "scores.json").read_text())
    assert (summary["map"], summary["classes"], summary["images"]) == (clean["map"], clean["classes"], 4)
    assert summary["unreadable"] == 1 and len(summary["skipped"]) == 2
    for text in (done.stderr, (tmp_path / "scores" / "report.html").read_text(encoding="utf-8")):
        assert text.count("cut.png") == text.count("1.04 is not a fraction") == 1


def test_missing_labels_are_one_error_line(tmp_path):
    shutil.rmtree(export(tmp_path) / "labels")
    (line,) = command("detect-eval", tmp_path, code=1).stderr.splitlines()
    assert f"no label file was found under {tmp_path / 'labels'}" in line


def test_training_skips_what_is_bad_and_names_it_once(tmp_path, caplog, in_process):
    need("train")
    from detect.training.yolo.batches import Pictures
    from detect.training.yolo.training import check_dataset, train_detector

    (spoil(export(tmp_path / "set")) / "images" / "words.png").write_text("no image")
    dataset = Dataset.open(tmp_path / "set")
    (tmp_path / "run").mkdir()
    check_dataset(dataset)
    train_detector(dataset, tmp_path / "run", Training(epochs=1, size=64, threads=1))
    assert len(dataset.skipped) == 3
    score_split(dataset, Detection(tmp_path / "run" / MODEL))
    assert len(dataset.skipped) == 3
    assert caplog.text.count("cut.png") == caplog.text.count("1.04 is not a fraction") == 1

    paths = sorted(dataset.images("train"), reverse=True)  # the damaged ones first, so that rows must close up
    spoilt = Pictures(dataset, paths, (64, 64), tmp_path)
    whole = Pictures(Dataset.open(CAPTURES), [CAPTURES / "images" / p.name for p in paths[2:]], (64, 64), tmp_path)
    assert len(spoilt) == 4
    for key, value in whole.__getitems__([0, 1, 2, 3]).items():
        assert spoilt.__getitems__([0, 1, 2, 3])[key].equal(value), key


def test_classes_that_the_model_lacks_stay_out_until_they_are_mapped(tmp_path, clean, caplog):
    export(tmp_path, {"hammer": "Pin Bar"})
    summary = score(tmp_path)
    others = [each["ap"] for name, each in clean["classes"].items() if each["boxes"] and name != "hammer"]
    assert summary["unknown_classes"] == ["Pin Bar"] and "stay out of the mean: Pin Bar" in caplog.text
    assert summary["map"] == pytest.approx(sum(others) / len(others), abs=1e-4)
    done = command("detect-eval", tmp_path, "--min-boxes", 1, "--names", "pin bar=Hammer", "--json", "-")
    assert json.loads(done.stdout)["map"] == clean["map"]
    assert json.loads(done.stdout)["classes"]["Hammer"] == clean["classes"]["hammer"]


def test_several_of_the_datasets_classes_may_be_one_of_the_models(tmp_path, clean):
    export(tmp_path, {"hammer": "Red Hammer", "bearish_abandoned_baby": "Green Hammer"})
    label = next(
        path for path in sorted((tmp_path / "labels").iterdir()) if any(line[:2] == "4 " for line in path.open())
    )
    label.write_text(f"\n{label.read_text()}".replace("\n4 ", "\n13 ", 1))
    summary = score(tmp_path, names={"Red Hammer": "hammer", "Green Hammer": "hammer"})
    assert summary["classes"]["hammer"] == clean["classes"]["hammer"] and summary["map"] == clean["map"]


def test_several_of_the_models_classes_may_be_one_of_the_datasets(tmp_path, clean):
    both = dict.fromkeys(("bullish_engulfing", "bearish_engulfing"), "Engulfing")
    joined = score(export(tmp_path, both), names=both)["classes"]["Engulfing"]
    assert all(clean["classes"][name]["boxes"] for name in both)
    assert joined["boxes"] == sum(clean["classes"][name]["boxes"] for name in both) and joined["ap"] > 0.9


def test_a_map_may_swap_names_that_both_sides_have(tmp_path, clean):
    swap = {"hammer": "hanging_man", "hanging_man": "hammer"}
    assert score(export(tmp_path, swap), names=swap)["classes"] == clean["classes"]


@pytest.mark.parametrize(
    ("names", "cause"), [({"hammer": "hamer"}, "model has no class 'hamer'"), ({"x": "hammer"}, "dataset has no class")]
)
def test_a_mistyped_name_is_refused(tmp_path, names, cause):
    with pytest.raises(UsageError, match=cause):
        score(export(tmp_path), names=names)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.txt", "Pin Bar = hammer\n\nno=piercing\n"),
        ("map.csv", '\ufeff"Pin Bar";hammer\r\n;\r\nno;piercing\r\n'),
        ("map.yaml", "Pin Bar: hammer\nno: piercing\n"),
        ("map.json", '{"Pin Bar": "hammer", "no": "piercing"}'),
    ],
)
def test_a_map_in_a_file_equals_one_in_the_option(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    expected = {"Pin Bar": "hammer", "no": "piercing"}
    assert read_name_map(str(tmp_path / name)) == read_name_map("Pin Bar=hammer, no=piercing,") == expected


@pytest.mark.parametrize("text", ["hammer", "a=b,c", "a=b,a=c", "a=b=c"])
def test_a_malformed_map_is_refused(text):
    with pytest.raises(UsageError, match="`names`"):
        read_name_map(text)
