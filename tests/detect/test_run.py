"""The folder of a training run: what is skipped, what is replaced, and what never is."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import files_of, frame

from detect.training import run
from detect.training.pipeline import Pipeline, every_stage, train_on_dataset
from detect.training.yolo import adapter
from detect.training.yolo.settings import Training
from toolkit import InputError
from toolkit.core.errors import UsageError
from toolkit.learning.gaf import fitting
from toolkit.learning.gaf.reports import LabellerReport
from toolkit.support.ledger import LEDGER
from toolkit.support.onnx_file import shipped

QUICK = Training(epochs=1, weights="lite", threads=1)
MINE = "4 0.5 0.5 0.1 0.1\n"
LABEL = Path("run/dataset/labels/train/train_0000000.txt")
RUN = Path("run")


def from_prices(training=QUICK, labeller="rules", **options):
    with Pipeline("prices.csv", RUN, labeller=labeller, count=30, training=training, **options) as pipeline:
        return every_stage(pipeline)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        frame(800).to_csv("prices.csv")
        from_prices()
    return folder


@pytest.fixture(autouse=True)
def project(finished, tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "project"))


@pytest.fixture
def trainings(monkeypatch):
    """Stands in for the slow part, and lists the datasets that it was given."""
    given = []

    def train_detector(dataset, folder, *_, **__):
        given.append(dataset)
        shutil.copy(shipped("lite"), folder / "model.onnx")

    monkeypatch.setattr(run, "train_detector", train_detector)
    monkeypatch.setattr("detect.scoring.plots.save_figure", lambda figure, path: path.write_bytes(b""))
    return given


@pytest.mark.parametrize(
    "mistake",
    [
        {"arch": "yolo62n", "weights": None},
        {"arch": "yolo26q", "weights": None},
        {"arch": "fine"},  # which the weights do not fit
        {"weights": "missing.onnx"},
        {"device": "cuda:99"},
        {"device": "gpu"},
    ],
)
def test_a_mistyped_option_costs_nothing(mistake):
    before = files_of(RUN)
    with pytest.raises(InputError):
        from_prices(replace(QUICK, **mistake), overwrite=True)
    assert files_of(RUN) == before


def test_the_finished_run_stays_whole_until_its_successor_is_ready(trainings, monkeypatch):
    def killed(*_, **__):
        raise KeyboardInterrupt

    before, another = files_of(RUN), replace(QUICK, seed=1)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(run, "train_detector", killed)
        from_prices(another, overwrite=True)
    assert files_of(RUN).items() > before.items()
    monkeypatch.setattr("detect.training.pipeline.draw_dataset", killed)  # that stage had finished
    from_prices(another, resume=True)
    assert (RUN / "model.onnx").read_bytes() == shipped("lite").read_bytes() and not (RUN / "checkpoint.pt").exists()
    assert json.loads((RUN / "dataset/manifest.json").read_text())["seed"] == 1 and not list(RUN.glob(".*stage*"))


def test_a_run_replaces_none_of_its_inputs(trainings):
    before = files_of(RUN)
    os.symlink(RUN / "model.onnx", "start.onnx")
    with pytest.raises(InputError, match="model.onnx is one of the inputs"):
        from_prices(replace(QUICK, weights="start.onnx"), overwrite=True)
    assert files_of(RUN) == before
    dataset = files_of(RUN / "dataset")
    train_on_dataset(RUN / "dataset", RUN, QUICK, overwrite=True)
    assert len(trainings) == 1 and files_of(RUN / "dataset") == dataset


def test_corrected_labels_are_never_already_done(trainings):
    from_prices()
    assert not trainings
    LABEL.write_text(MINE)
    with pytest.raises(InputError, match=r"detect.train\('run/dataset', 'run', overwrite=True\)"):
        from_prices()
    with pytest.raises(InputError, match="train_0000000.txt has been changed"):
        from_prices(overwrite=True)
    for overwrite in (True, False):
        train_on_dataset(RUN / "dataset", RUN, QUICK, overwrite)
    assert len(trainings) == 1
    LABEL.write_text(MINE.replace("4", "5"))
    with pytest.raises(InputError, match="other inputs"):
        train_on_dataset(RUN / "dataset", RUN, QUICK)


def test_a_corrected_dataset_stays_whole_when_the_run_moves_on_to_another(trainings):
    shutil.copytree(RUN / "dataset", "other")
    LABEL.write_text(MINE)
    dataset = files_of(RUN / "dataset")
    train_on_dataset(Path("other"), RUN, QUICK, overwrite=True)
    assert files_of(RUN / "dataset") == dataset


def test_a_dataset_without_labels_costs_nothing():
    shutil.copytree(RUN / "dataset", "other", ignore=shutil.ignore_patterns("*.txt"))
    before = files_of(RUN)
    for out in (RUN, Path("new")):
        with pytest.raises(InputError, match="no label file"):
            train_on_dataset(Path("other"), out, QUICK, overwrite=True)
    assert files_of(RUN) == before and not Path("new").exists()


def as_released():
    notes = json.loads((RUN / "run.json").read_text())
    del notes["contents"]
    (RUN / "run.json").write_text(json.dumps(notes | {"version": 1}, indent=1))
    for folder in (RUN, RUN / "dataset"):
        (folder / LEDGER).unlink()


def test_a_released_run_is_still_done_unless_its_labels_were_corrected(trainings):
    as_released()
    from_prices()
    assert not trainings
    LABEL.write_text(MINE)
    os.utime(LABEL, (0, (RUN / "model.onnx").stat().st_mtime + 60))
    with pytest.raises(InputError, match="has been changed since the model"):
        from_prices()
    model = (RUN / "model.onnx").read_bytes()
    from_prices(overwrite=True)
    assert (RUN / "from-0.1.0/model.onnx").read_bytes() == model
    assert (RUN / "from-0.1.0" / LABEL.relative_to(RUN)).read_text() == MINE


def test_a_released_run_carries_on_from_its_checkpoint(monkeypatch):
    as_released()
    (RUN / "model.onnx").unlink()
    monkeypatch.setattr(adapter, "run_trainer", None)  # the checkpoint is complete, so none is needed
    from_prices()
    assert (RUN / "model.onnx").exists()


def test_ultralytics_never_gets_the_users_folder(monkeypatch):
    """With several GPUs it deletes its folder, and then builds a new trainer in each process."""
    train = adapter.trainer_class().train

    def as_with_several_gpus(trainer):
        shutil.rmtree(trainer.save_dir)
        train(type(trainer)(overrides=vars(trainer.args)))

    monkeypatch.setattr(adapter.trainer_class(), "train", as_with_several_gpus)
    (RUN / "notes.txt").write_text("mine")
    before = files_of(RUN)
    from_prices(replace(QUICK, epochs=2), overwrite=True)
    assert files_of(RUN).keys() >= {"notes.txt", *(name for name in before if name.startswith("dataset/"))}
    assert (RUN / "model.onnx").read_bytes() != before["model.onnx"]


@pytest.mark.parametrize(("cuda", "apple", "chosen"), [(False, True, "mps"), (True, False, None), (False, False, None)])
def test_apples_gpu_is_used_where_there_is_one(monkeypatch, cuda, apple, chosen):
    def stop(overrides):
        raise UsageError(repr(overrides["device"]))

    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    monkeypatch.setattr(adapter, "trainer_class", lambda: stop)
    with pytest.raises(UsageError, match=repr(chosen)):
        train_on_dataset(RUN / "dataset", Path("new"), QUICK)


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_stage_honours_jobs(trainings, monkeypatch, jobs):
    from detect.training import pipeline

    used = []

    def fit_to_rules(splits, path, *_):
        used.append(torch.get_num_threads())
        shutil.copy(shipped("gaf"), path)
        return LabellerReport("rules")

    def noting(function):
        return lambda *arguments, **options: used.append(options["jobs"]) or function(*arguments, **options)

    monkeypatch.setattr(fitting, "fit_to_rules", fit_to_rules)
    monkeypatch.setattr(pipeline, "draw_dataset", noting(pipeline.draw_dataset))
    monkeypatch.setattr(run, "score_split", noting(run.score_split))
    from_prices(replace(QUICK, threads=jobs), labeller=None, overwrite=True)
    assert used == [jobs] * 3
