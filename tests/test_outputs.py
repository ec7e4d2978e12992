"""No command replaces an input, or anything that the user wrote."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CAPTURES, RELEASED, command, files_of, frame, sample, screenshot

from detect import Detection, Detector
from detect.datasets.dataset import Dataset
from detect.journal.journal import add_to_journal
from detect.sources import scan_for_images
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from toolkit import InputError, scan
from toolkit.patterns.classic import Rules
from toolkit.prices.splits import Splits
from toolkit.support.files import walk
from toolkit.support.ledger import LEDGER, read_ledger
from toolkit.support.output_file import OutputFile
from toolkit.support.output_folder import OutputFolder
from toolkit.support.terminal import printable

MINE = "4 0.5 0.5 0.1 0.1\n"
FIRST_LABEL = "labels/test/test_0000000.txt"


def render(folder, count=4, seed=0, overwrite=False, bars=400, **options):
    """Real bars only, which need no ARIMA fit."""
    rendering = Rendering(count, val_share=0, test_share=1, seed=seed, **options)
    return draw_dataset(Splits([], [], [sample()[:bars]]), Rules(), folder, rendering, overwrite=overwrite)


def write_result(path, text, inputs=()):
    with OutputFile(path, (".json",), inputs).writing() as aside:
        aside.write_text(text)


def test_a_result_file_replaces_only_its_own_unchanged_predecessor(tmp_path):
    result = tmp_path / "found.json"
    result.touch()  # as a program's temporary file is
    write_result(result, "first")
    write_result(result, "second")
    assert result.read_text() == "second"
    result.write_text("second, with my notes")
    with pytest.raises(InputError, match="has been changed"):
        write_result(result, "third")
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises(InputError, match="not a file that Candlesight"):
        write_result(tmp_path / "mine.json", "third")
    assert result.read_text() == "second, with my notes" and (tmp_path / "mine.json").read_text() == "{}"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_by_any_link(tmp_path, link):
    write_result(tmp_path / "ours.json", "ours, and now an input")
    link(tmp_path / "ours.json", tmp_path / "link.json")
    for target, given_as in (("ours.json", "link.json"), ("link.json", "ours.json")):
        with pytest.raises(InputError, match="one of the inputs"):
            write_result(tmp_path / target, "new", [tmp_path / given_as])


@pytest.mark.parametrize("file", ["annotations/test.json", "manifest.json"])
def test_json_replaces_no_part_of_a_dataset(tmp_path, file):
    render(tmp_path, coco=True)
    before = files_of(tmp_path)
    command("detect-eval", tmp_path, "--json", tmp_path / file, code=1)
    command("toolkit", "scan", "--json", tmp_path / file, code=1)
    assert files_of(tmp_path) == before


def test_json_spares_a_price_file_inside_a_scanned_folder(tmp_path):
    write_result(tmp_path / "found.json", frame(50).reset_index().to_json(orient="records", date_format="iso"))
    (tmp_path / "prices").mkdir()
    (tmp_path / "prices" / "a.json").symlink_to(tmp_path / "found.json")
    done = command("toolkit", "scan", "prices", "--json", "found.json", cwd=tmp_path, code=1)
    assert "one of the inputs" in done.stderr


def test_render_replaces_its_own_files_and_no_others(tmp_path):
    mine = {"README.md": b"mine", "annotations/test.json": b"{}", "images/test/holiday.png": b"x"}
    for name, content in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="other files"):
        render(tmp_path)
    render(tmp_path, 6, overwrite=True, candle_truth=True)
    with pytest.raises(InputError, match="already holds a dataset"):
        render(tmp_path)
    with pytest.raises(InputError, match="annotations/test.json is not a file that"):
        render(tmp_path, overwrite=True, coco=True)
    render(tmp_path, 3, overwrite=True)
    assert files_of(tmp_path).items() >= mine.items() and not list(tmp_path.glob("candles/*/*"))
    assert len(list(tmp_path.glob("images/test/test_*"))) == 3 and (tmp_path / "README.new.md").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_edited_label_stops_a_new_render(tmp_path, overwrite):
    render(tmp_path)
    (tmp_path / FIRST_LABEL).write_text(MINE)
    (tmp_path / "data.yaml").rename(tmp_path / "candles.yaml")
    (tmp_path / "manifest.json").unlink()
    before = files_of(tmp_path)
    with pytest.raises(InputError, match="test_0000000.txt has been changed"):
        render(tmp_path, seed=1, overwrite=overwrite)
    assert files_of(tmp_path) == before


def test_input_that_render_rejects_costs_nothing(tmp_path):
    render(tmp_path / "set")
    before = files_of(tmp_path)
    for folder in ("set", "new/set"):
        with pytest.raises(InputError, match="too few bars"):
            render(tmp_path / folder, overwrite=True, bars=9)
    assert files_of(tmp_path) == before and not (tmp_path / "new").exists()


def test_a_released_dataset_opens_and_is_set_aside_when_replaced(tmp_path):
    folder = shutil.copytree(RELEASED / "dataset", tmp_path / "set")
    (folder / "labels/train/train_0000001.txt").write_text(MINE)
    assert len(Dataset.open(folder).images("train")) == 4
    with pytest.raises(InputError, match="already holds a dataset"):
        render(folder)
    render(folder, overwrite=True)
    assert (folder / "from-0.1.0/labels/train/train_0000001.txt").read_text() == MINE
    assert not list(folder.glob("images/train/*")) and len(Dataset.open(folder).images("test")) == 4


def test_a_folder_has_one_writer_and_one_kind_of_result(tmp_path):
    with OutputFolder(tmp_path, "render"), pytest.raises(InputError, match="another run is writing"):
        render(tmp_path)
    render(tmp_path)
    assert "output of render" in command("detect", "--out", tmp_path, "--overwrite", code=1).stderr


def test_an_edit_made_while_the_result_is_built_survives(tmp_path):
    render(tmp_path)
    with OutputFolder(tmp_path, "render") as output, pytest.raises(InputError, match="has been changed"):
        output.require_free([FIRST_LABEL])
        output.write(FIRST_LABEL, "")
        (tmp_path / FIRST_LABEL).write_text(MINE)
        output.publish(whole=True)
    assert (tmp_path / FIRST_LABEL).read_text() == MINE


def test_a_ledger_has_no_say_outside_its_folder(tmp_path):
    render(tmp_path / "set")
    (tmp_path / "thesis.txt").write_text("mine")
    with (tmp_path / "set" / ".candlesight-files").open("a") as ledger:
        ledger.write(f"- ../thesis.txt\n- {tmp_path / 'thesis.txt'}\n")
    render(tmp_path / "set", overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_mistyped_option_leaves_scores_alone_and_a_rerun_leaves_no_stale_pictures(tmp_path):
    command("detect-eval", CAPTURES, "--model", "lite", "--direct", "--out", tmp_path)
    before = files_of(tmp_path)
    command("detect-eval", CAPTURES, "--model", "rulez", "--out", tmp_path, code=2)
    assert files_of(tmp_path) == before
    command("detect-eval", CAPTURES, "--out", tmp_path)
    page, pictures = (tmp_path / "report.html").read_text(), os.listdir(tmp_path / "errors")
    assert all(name in page for name in pictures) and len(files_of(tmp_path)) < len(before)


def test_our_outputs_are_no_inputs_but_the_users_files_beside_them_are(tmp_path, monkeypatch, detector):
    monkeypatch.chdir(tmp_path)
    shot = screenshot(Path("shots/a.png"), 4)
    render(Path("set"))
    for _ in range(2):
        list(add_to_journal(Path("results"), detector, scan_for_images(["shots"])))
        Path("results/labels/a.txt").write_text(MINE)
    shutil.copytree(RELEASED / "results", "old")
    dropped = screenshot(Path("results/dropped.png"), 5)
    assert list(walk(Path())) == [dropped, shot]
    assert scan_for_images(["**/*.png"]).images == [dropped, *sorted(Path().glob("set/images/*/*")), shot]
    assert scan_for_images([shot, "results/annotated/a.png", "results/images/a.png"]).images == [shot]
    for named, count in (("set", 4), ("results/images", 1), ("results/images/a.png", 1), ("results", 2)):
        assert len(scan_for_images([named]).images) == count
    monkeypatch.chdir("results")
    assert scan_for_images(["../shots"]).images == [".." / shot]


def test_control_characters_never_reach_the_terminal(tmp_path):
    name = "a\x1b[31m\x9b\n\u202eb"
    screenshot(tmp_path / "shots" / f"{name}.png", 4)
    (tmp_path / "shots" / f"{name}.jpg").write_text("damaged")
    frame(300).to_csv(tmp_path / f"{name}.csv")
    runs = [
        command("detect", "shots", "--out", f"{name}.out", cwd=tmp_path, code=1),
        command("toolkit", "scan", f"{name}.csv", "--timeframe", "2h", cwd=tmp_path),
        command("toolkit", "scan", f"{name}.missing", cwd=tmp_path, code=1),
    ]
    for done in runs:
        assert "\\u001b" in done.stderr and not set("\x1b\x9b\u202e") & set(done.stdout + done.stderr)
    assert json.loads(runs[1].stdout.splitlines()[0])["symbol"] == name


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_an_older_encoding_still_gives_a_symbol(tmp_path):
    frame(300).to_csv(tmp_path / os.fsdecode(b"caf\xe9.csv"))
    assert json.loads(command("toolkit", "scan", tmp_path).stdout.splitlines()[0])["symbol"] == "caf\ufffd"


def test_prices_that_excel_has_locked_get_a_clear_message(tmp_path, monkeypatch):
    def as_on_windows(file, *arguments, open=open, **options):
        if str(file).endswith("prices.csv"):
            raise PermissionError(13, "Permission denied", str(file))
        return open(file, *arguments, **options)

    frame(50).to_csv(tmp_path / "prices.csv")
    monkeypatch.setattr("builtins.open", as_on_windows)
    with pytest.raises(InputError, match="prices.csv: .* such as Excel, close it"):
        scan(tmp_path / "prices.csv")


@given(st.text())
def test_printable_json_keeps_its_meaning(text):
    line = printable(json.dumps(text, ensure_ascii=False))
    assert json.loads(line) == text and len(line.splitlines()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_render_leaves_the_old_dataset_whole(tmp_path):
    render(tmp_path)
    before = files_of(tmp_path)
    options = ["--out", tmp_path, "--overwrite", "--labeller", "rules", "--count", "50000", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "render", *options], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob(".*/files/images/train/*")):
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL and files_of(tmp_path).items() > before.items()
    render(tmp_path, overwrite=True)
    assert files_of(tmp_path) == before


class Killed(BaseException):
    pass


@contextmanager
def killed_after(steps):
    """From that step on nothing is renamed or removed any more, not even by code that would tidy up."""
    left = [steps]

    def mortal(function):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, mortal(getattr(os, name)))
        # The system frees a dead process's locks.
        patch.setattr(OutputFolder, "__exit__", lambda self, *_, leave=OutputFolder.__exit__: _leave(self, leave))
        yield


def _leave(output, leave):
    try:
        leave(output)
    finally:
        with suppress(Killed):
            output._lock.release(force=True)


def state_of(folder):
    return files_of(folder) | {LEDGER: read_ledger(folder)}


def test_a_swap_that_is_killed_at_any_step_is_finished_by_the_next_run(tmp_path):
    render(tmp_path / "old", 3)
    render(tmp_path / "new", 2, seed=1, coco=True)
    old, new = state_of(tmp_path / "old"), state_of(tmp_path / "new")
    outcomes = []
    for steps in range(36):
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(steps))
        with killed_after(steps):
            render(folder, 2, seed=1, overwrite=True, coco=True)
        visible = {name: content for name, content in files_of(folder).items() if not name.startswith(".")}
        assert "data.yaml" not in visible or visible.items() <= old.items() or visible.items() <= new.items()
        assert {path.parts[-3] for path in walk(folder)} <= {"images"}  # nothing of ours passes for the user's
        with OutputFolder(folder, "render"):
            outcomes.append((state_of(folder) == old, state_of(folder) == new))
    assert outcomes == sorted(outcomes, reverse=True) and set(outcomes) == {(True, False), (False, True)}


@cache
def detector_for(confidence):
    return Detector(Detection(min_confidence=confidence))


class Project:
    """A user's folder, with all that they have written in it."""

    def __init__(self, folder):
        self.folder, self.written = folder, {}
        for number in range(3):
            self.add(number)

    def run(self, number):
        folder = self.folder
        with suppress(InputError):
            if number % 4 == 0:
                render(folder / "dataset", 2 + number % 3, number, overwrite=True, coco=number % 8 == 0)
            elif number % 4 == 1:
                files = self._files()
                write_result(files[number % len(files)] if number % 8 == 1 else folder / "found.json", str(number))
            else:
                detector = detector_for(0.5 + 0.49 * (number % 2))
                list(add_to_journal(folder / "results", detector, scan_for_images([folder / "shots"]), True, 1))

    def kill(self, number):
        with killed_after(number // 8 % 40):
            self.run(number)

    def _files(self, part="*"):
        files = (path for path in self.folder.glob(f"{part}/**/*") if path.is_file())
        return sorted(path for path in files if "/." not in path.relative_to(self.folder).as_posix())

    def _write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self.written[path.relative_to(self.folder)] = content

    def add(self, number):
        shot = screenshot(self.folder / "shots" / f"{number % 5}.png", number)
        self._write(shot, shot.read_bytes())

    def edit(self, number):
        files = [path for path in self._files(("results", "dataset")[number % 2]) if "corrections" not in path.parts]
        path = files[number // 2 % len(files)] if files else self.folder / "found.json"
        addition = f"4 0.5 0.5 0.1 0.{number}\n" if "labels" in path.parts else f"\n# note {number}\n"
        self._write(path, (path.read_bytes() if path.exists() else b"") + addition.encode())

    def create(self, number):
        names = [
            "dataset/README.md",
            "dataset/annotations/test.json",
            "results/labels/4.txt",
            "results/annotated/3.png",
        ]
        self._write(self.folder / names[number % len(names)], f"4 0.5 0.5 0.2 0.{number}\n".encode())

    def delete(self, number):
        files = self._files(("shots", "results")[number % 2])
        if len(files) > 1 and "corrections" not in (path := files[number // 2 % len(files)]).parts:
            path.unlink()
            self.written.pop(path.relative_to(self.folder), None)

    def move(self, number):
        self.folder = self.folder.rename(self.folder.with_name(f"{self.folder.name}+"))

    def check(self):
        for name, content in self.written.items():
            places = [self.folder / name]
            if name.as_posix() in ("results/data.yaml", "results/train.txt", "results/val.txt"):  # we add to these
                places += (self.folder / "results/corrections/earlier").glob("*")
            assert content in [place.read_bytes() for place in places], name


ACTIONS = ["run", "run", "kill", "kill", "edit", "edit", "add", "create", "delete", "move"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 999)), min_size=8, max_size=16))
def test_whatever_happens_every_byte_that_the_user_wrote_is_still_there(tmp_path_factory, steps):
    project = Project(tmp_path_factory.mktemp("life") / "project")
    for action, number in [("run", 0), ("run", 2), *steps, ("run", 4), ("run", 3)]:
        getattr(project, action)(number)
        project.check()
    # And the journal has come through it all.
    list(add_to_journal(project.folder / "results", detector_for(0.5), scan_for_images([project.folder / "shots"])))
    project.check()
