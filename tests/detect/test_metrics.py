import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detect.boxes import Boxes
from detect.scoring.metrics import ClassScore, Scores

NAMES = ("a", "b", "c")


def boxes(rows, names=NAMES):
    """From (label, left, confidence): each box is 10 by 10."""
    label, left, confidence = np.array(rows, float).reshape(-1, 3).T
    return Boxes(names, label.astype(int), np.c_[left, 0 * left, left + 10, 0 * left + 10], confidence)


def as_coco(images):
    coco = COCO()
    annotations = [
        {
            "image_id": n,
            "category_id": int(label),
            "bbox": [*box[:2], *(box[2:] - box[:2])],
            "area": 100,
            "iscrowd": 0,
            "score": score,
        }
        for n, image in enumerate(images)
        for label, box, score in zip(image.label, image.xyxy, image.confidence, strict=True)
    ]
    coco.dataset = {
        "images": [{"id": n} for n in range(len(images))],
        "categories": [{"id": n} for n in range(3)],
        "annotations": [annotation | {"id": n} for n, annotation in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


@pytest.mark.parametrize("iou", [0.4, 0.75])
@pytest.mark.parametrize("seed", range(3))
def test_average_precision_matches_pycocotools(iou, seed):
    rng = np.random.default_rng(seed)
    truths, found = (
        [
            boxes([(rng.integers(3), rng.uniform(0, 30), rng.random()) for _ in range(rng.integers(6))])
            for _ in range(60)
        ]
        for _ in "tf"
    )
    reference = COCOeval(as_coco(truths), as_coco(found), "bbox")
    reference.params.iouThrs = np.array([iou])
    reference.evaluate()
    reference.accumulate()
    assert np.allclose(Scores.of(found, truths, iou).curves(), reference.eval["precision"][0, :, :, 0, -1].T)


def test_classes_match_by_name_and_scarce_ones_stay_out():
    truths = [boxes([(0, 0, 1), (1, 50, 1)], ("Morning Star", "b"))] + [boxes([(0, 0, 1)], ("Morning Star", "b"))] * 9
    found = [boxes([(1, 1, 0.9), (0, 50, 0.9)], ("other", "morning_star", "b"))] * 10
    summary = Scores.of(found, truths).summary()
    assert summary.map == 1 and summary.interval_95 == (1, 1)
    assert summary.classes["b"] == ClassScore(ap=0, boxes=1, precision=None, recall=0, in_mean=False)
    assert Scores.of(found, truths).mean_ap(min_boxes=1) == 0.5


def test_a_class_that_the_model_lacks_is_named_and_has_no_ap():
    scores = Scores.of([boxes([(0, 0, 0.9)], ("a",))], [boxes([(0, 0, 1), (1, 50, 1)])])
    summary = scores.summary(min_boxes=1)
    assert summary.map == 1 and summary.interval_95 == (1, 1)
    assert summary.unknown_classes == ["b"]  # "c" has no boxes, so nothing is lost by it
    assert summary.classes["b"] == ClassScore(ap=None, boxes=1, precision=None, recall=None, in_mean=False)


def test_the_confusion_matrix_counts_mix_ups_misses_and_false_alarms():
    scores = Scores.of(
        [boxes([(0, 0, 0.9), (2, 20, 0.9), (2, 80, 0.9), (1, 40, 0.2)])], [boxes([(0, 0, 1), (1, 20, 1), (1, 40, 1)])]
    )
    assert scores.confusion.tolist() == [[1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 1, 0]]


def test_duplicates_go_but_other_classes_stay():
    kept = boxes([(0, 0, 0.5), (0, 1, 0.9), (1, 0, 0.4), (0, 6, 0.3)]).nms()
    assert kept.confidence.tolist() == [0.9, 0.4, 0.3]
