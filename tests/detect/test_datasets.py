"""YOLO datasets as labelling tools export them, and as they look after a move to another machine."""

import json

import numpy as np
import pytest

from detect.datasets.dataset import Dataset, is_dataset
from toolkit import InputError

NAMES = "names: [doji, hammer]\n"
LINES = "doji\nhammer\n"
BOX = "1 0.2 0.4 0.2 0.4\n"  # a hammer from (10, 20) to (30, 60), in an image 100 pixels square


def make(root, files):
    """Nothing here decodes an image, so they may be empty."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def pair(image, label=None):
    return {image: "", label or image.replace("images", "labels").rpartition(".")[0] + ".txt": BOX}


def listed(dataset, root, split):
    return [image.relative_to(root).as_posix() for image in dataset.images(split)]


TRAIN, VAL = "images/train/a.png", "images/val/a.png"  # one name, so that a mix-up of splits finds a file
PLAIN = pair(TRAIN) | pair(VAL)
ROBOFLOW = pair("train/images/a.rf.1.jpg") | pair("valid/images/a.rf.1.jpg")


def with_yaml(text, **lists):
    return PLAIN | {"data.yaml": NAMES + text} | {f"{name}.txt": lines for name, lines in lists.items()}, [TRAIN], [VAL]


def with_lists(train, val):
    return with_yaml("train: train.txt\nval: val.txt", train=train, val=val)


# Each has its files, then its train and val images.
LAYOUTS = {
    "Roboflow": (
        ROBOFLOW | {"data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\n{NAMES}"},
        ["train/images/a.rf.1.jpg"],
        ["valid/images/a.rf.1.jpg"],
    ),
    "CVAT YOLO 1.1, a task": (
        pair("obj_train_data/frame_0.PNG")
        | {
            "obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/\n",
            "obj.names": LINES,
            "train.txt": "data/obj_train_data/frame_0.PNG\n",
        },
        ["obj_train_data/frame_0.PNG"],
        [],
    ),
    "CVAT YOLO 1.1, a project": (
        pair("obj_Train_data/a.png")
        | pair("obj_Validation_data/a.png")
        | {
            "obj.data": "classes = 2\nTrain = data/Train.txt\nValidation = data/Validation.txt\nnames = data/obj.names",
            "obj.names": LINES,
            "Train.txt": "data/obj_Train_data/a.png\n",
            "Validation.txt": "data/obj_Validation_data/a.png\n",
        },
        ["obj_Train_data/a.png"],
        ["obj_Validation_data/a.png"],
    ),
    "CVAT Ultralytics, a project": (
        pair("images/Train/a.png")
        | pair("images/Validation/a.png")
        | {
            "data.yaml": "Train: Train.txt\nValidation: Validation.txt\nnames:\n  0: doji\n  1: hammer\npath: .\n",
            "Train.txt": "data/images/Train/a.png\n",
            "Validation.txt": "data/images/Validation/a.png\n",
        },
        ["images/Train/a.png"],
        ["images/Validation/a.png"],
    ),
    "CVAT Ultralytics, a subset of any name": (
        pair("images/Week 1/a.png")
        | {"data.yaml": f"Week 1: Week 1.txt\npath: .\n{NAMES}", "Week 1.txt": "data/images/Week 1/a.png\n"},
        ["images/Week 1/a.png"],
        [],
    ),
    "Label Studio": (
        pair("images/1f-a.png") | {"classes.txt": LINES, "notes.json": "{}"},
        ["images/1f-a.png"],
        [],
    ),
    "Label Studio, with only its notes": (
        pair("images/a.png")
        | {"notes.json": json.dumps({"categories": [{"id": 1, "name": "hammer"}, {"id": 0, "name": "doji"}]})},
        ["images/a.png"],
        [],
    ),
    "Label Studio, split afterwards": (PLAIN | {"classes.txt": LINES}, [TRAIN], [VAL]),
    "labelImg, beside the images": (pair("a.png") | {"classes.txt": LINES}, ["a.png"], []),
    "labelImg, in labels": (pair("images/a.png") | {"labels/classes.txt": LINES}, ["images/a.png"], []),
    "a results folder": (
        pair("images/a.png")
        | {"data.yaml": f"train: train.txt\nval: val.txt\n{NAMES}", "train.txt": "./images/a.png\n", "val.txt": ""},
        ["images/a.png"],
        [],
    ),
    "a validation key": with_yaml("train: images/train\nvalidation: images/val\ntest:\ndownload: raise SystemExit"),
    "a POSIX root elsewhere": with_yaml("path: /gone/set\ntrain: images/train\nval: images/val"),
    "POSIX paths elsewhere": with_yaml("train: /gone/test/set/images/train\nval: /gone/test/set/images/val/"),
    "Windows paths elsewhere": with_yaml("train: C:\\My Set\\Images\\Train\nval: '\\\\nas\\set\\images\\val'"),
    "relative paths elsewhere": with_yaml("train: ../datasets/set/images/train\nval: [set/images/val]"),
    "POSIX lists": with_lists("/gone/set/images/train/a.png\n", "# val\n\n/gone/set/images/val/a.png\n"),
    "Windows lists": with_lists('"D:\\set\\images\\train\\a.png"\r\n', "\ufeffD:\\set\\images\\val\\A.PNG\r\n"),
    "lists elsewhere": with_yaml("train: /gone/train.txt\nval: C:\\set\\val.txt", train=TRAIN, val=f"./{VAL}"),
    "a folder under path": (
        pair(f"set/{VAL}") | pair(VAL) | {"data.yaml": f"path: set\nval: images/val\ntrain: images/val\n{NAMES}"},
        [f"set/{VAL}"],
        [f"set/{VAL}"],
    ),
    "other files beside it": (
        PLAIN | {"args.yaml": "epochs: 3", "mine.yml": f"{NAMES}train: images/train", "manifest.json": "[1,"},
        [TRAIN],
        [],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_own_images_and_boxes(tmp_path, layout):
    files, train, val = LAYOUTS[layout]
    root = make(tmp_path / "images" / "set", files)  # a folder above that is called images must not mislead
    assert is_dataset(root)
    for dataset in (Dataset.open(root), Dataset.open(Dataset.open(root).index)):
        assert dataset.names == ("doji", "hammer")
        assert (listed(dataset, root, "train"), listed(dataset, root, "val")) == (train, val)
        assert dataset.scored_split() == ("val" if val else "train")
        assert dataset.read_split("train").problems == []
        for image in dataset.images("train") + dataset.images("val"):
            truth = dataset.truth(image, 100, 100)
            assert truth.names == ["hammer"] and np.allclose(truth.xyxy, [[10, 20, 30, 60]])


@pytest.mark.parametrize(
    "files",
    [
        # What is left of the val path is the folder of the train images, or the one above them.
        pair("images/a.png") | {"data.yaml": f"train: images\nval: /gone/holdout/images\n{NAMES}"},
        pair(TRAIN) | {"data.yaml": f"train: images/train\nval: /gone/holdout/images\n{NAMES}"},
        pair(TRAIN) | {"data.yaml": f"val: /gone/val/images\n{NAMES}"},
        pair("images/a.png") | {"data.yaml": f"train: /gone/one/images\nval: /gone/two/images\n{NAMES}"},
        pair("images/a.png")
        | {
            "data.yaml": f"train: train.txt\nval: val.txt\n{NAMES}",
            "train.txt": "C:\\one\\images\\a.png",
            "val.txt": "C:\\two\\images\\a.png",
        },
        pair(TRAIN) | pair("a.png") | {"data.yaml": f"val: val.txt\n{NAMES}", "val.txt": f"/gone/{VAL}"},
        pair(TRAIN) | {"data.yaml": f"train: images/train\nval: /gone/holdout\n{NAMES}"},
    ],
)
def test_an_absent_split_is_never_given_other_images(tmp_path, files):
    dataset = Dataset.open(make(tmp_path, files))
    assert dataset.images("val") == []
    with pytest.raises(InputError, match="no test or val images that exist: .*(gone|two)"):
        dataset.scored_split()


def test_a_copy_reads_its_own_images_and_says_so(tmp_path, caplog):
    files = PLAIN | {"data.yaml": f"path: {tmp_path / 'first'}\nval: images/val\n{NAMES}"}
    make(tmp_path / "first", files)
    assert Dataset.open(make(tmp_path / "copy", files)).images("val") == [tmp_path / "copy" / VAL]
    assert "could be" in caplog.text


def test_what_a_split_names_but_lacks_is_reported(tmp_path):
    files, *_ = with_yaml("val: [val.txt, images/gone, phone]", val=f"data/{VAL}\ndata/images/val/b.png\n{VAL}x")
    dataset = Dataset.open(make(tmp_path, files | {"phone/c.heic": "", "b.png": ""}))
    split = dataset.read_split("val")
    assert list(split.labels) == [tmp_path / VAL]
    for problem, name in zip(split.problems, ("val/b.png", "a.pngx", "images/gone", "c.heic"), strict=True):
        assert name in problem


def one_label(root, text, settings=""):
    files = {VAL: "", "labels/val/a.txt": text, "data.yaml": f"val: images/val\n{NAMES}{settings}"}
    dataset = Dataset.open(make(root, files))
    return dataset, dataset.truth(root / VAL, 100, 100)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.1 0.2 0.3 0.2 0.3 0.6\r\n\r\n",  # a polygon
        "1.0\t2e-1\t.4\t0.2\t0.4",
        "1 0,2 0,4 0,2 0,4",
        "1,0.2,0.4,0.2,0.4",
        "1, 0.2, 0.4, 0.2, 0.4",
        "1 0.2 0.4 0.2 0.4 17",  # CVAT's track number
        f"# class x y w h\n{BOX}{BOX}",
        BOX.encode("utf-16"),
    ],
)
def test_spellings_of_a_box(tmp_path, text):
    dataset, truth = one_label(tmp_path, text)
    assert truth.names == ["hammer"] and np.allclose(truth.xyxy, [[10, 20, 30, 60]]) and not dataset.skipped


def test_keypoints_are_no_polygon(tmp_path):
    _, truth = one_label(tmp_path, "1 0.2 0.4 0.2 0.4 0.9 0.9 0.8 0.8", "kpt_shape: [2, 2]")
    assert np.allclose(truth.xyxy, [[10, 20, 30, 60]])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0.5 0.5 0.05 1.04", "1.04 is not a fraction"),
        ("1 nan 0.5 0.1 0.1", "nan is not a fraction"),
        ("2 0.5 0.5 0.1 0.1", "no class 2"),
        ("0.5 0.5 0.5 0.1 0.1", "no class 0.5"),
        ("1 0.5 0.5 0 0.1", "no width"),
        ("1 0.5 0.5 0.1", "expected a class number"),
        ("hammer 0.5 0.5 0.1 0.1", "expected a class number"),
    ],
)
def test_a_bad_box_is_named_and_the_others_stay(tmp_path, line, cause):
    dataset, truth = one_label(tmp_path, f"\n{line}\n{BOX}")
    (message,) = dataset.skipped
    assert "a.txt, line 2" in message and cause in message
    assert np.allclose(truth.xyxy, [[10, 20, 30, 60]])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("names: [no, 007, 1e3, null]", ("no", "007", "1e3", "null")),
        ("names: {'2': c, 0: a}", ("a", "1", "c")),
        ("nc: 2", ("doji", "hammer")),  # from the classes.txt beside it
    ],
)
def test_names_stay_as_written(tmp_path, text, names):
    assert Dataset.open(make(tmp_path, {"data.yaml": text, "classes.txt": LINES})).names == names


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (PLAIN, "no data.yaml, obj.data or classes.txt"),
        (PLAIN | {"a.yaml": NAMES, "b.yaml": NAMES}, r"several.*a\.yaml, b\.yaml"),
        (PLAIN | {"data.yaml": "val: images/val"}, "no class names"),
        (PLAIN | {"data.yaml": "names: {99999999: a}"}, "class numbers"),
        (PLAIN | {"data.yaml": f'{NAMES}val: "C:\\Users\\me"'}, "line 2; put Windows paths in single quotes"),
        ({"classes.txt": LINES, "labels/a.txt": BOX}, "export it with its images"),
        ({VAL: "", "labels/val/other.txt": BOX, "classes.txt": LINES}, r"no label file was found under .*labels.val"),
        (
            {"a.png": "", "b.png": "", "a.txt": "1 9 9 5 5", "b.txt": "1 9 9 5 5", "classes.txt": LINES},
            "none of the train labels is a YOLO box",
        ),
    ],
)
def test_messages_name_the_cause(tmp_path, files, cause):
    assert is_dataset(make(tmp_path, files))
    with pytest.raises(InputError, match=cause):
        dataset = Dataset.open(tmp_path)
        dataset.read_split(dataset.scored_split())


def test_prices_are_no_dataset(tmp_path):
    make(tmp_path, {"a.csv": "", "b.txt": "", "c.data": "1,2,3", "config.yaml": "key: 1", "images/chart.png": ""})
    assert not any(map(is_dataset, (tmp_path, *tmp_path.glob("[abc].*"), tmp_path / "*.csv")))


def test_files_lists_all_that_it_consists_of_and_nothing_else(tmp_path):
    files, *_ = with_lists(f"{TRAIN}\nimages/train/gone.png\nimages/train/bare.png", f"{VAL}\n{TRAIN}")
    files |= {"images/train/bare.png": "", "candles/val/a.json": "{}", "manifest.json": "{}", "annotations/a.json": ""}
    make(tmp_path, files | {"README.md": "", "labels/val.cache": ""})
    assert sorted(Dataset.open(tmp_path).files()) == sorted(tmp_path / name for name in files)
