import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit import InputError

torch = pytest.importorskip("torch")
from toolkit.learning.tracker import Tracker  # noqa: E402

NETWORK = torch.nn.Linear(1, 1)
MILESTONE = {"done": 0.25, "seconds": 9.0, "images": 64, "loss": 1.0, "val_map": 0.5}


def shares(tracker, steps):
    tracker.resume(NETWORK)
    tracker.start(steps)
    while not tracker.finished:
        tracker.advance()
        yield tracker.done


@given(st.integers(2, 300), st.floats(0, 0.99))
def test_a_resumed_training_takes_the_very_steps_that_were_left(tmp_path_factory, steps, killed_at):
    path = tmp_path_factory.mktemp("tracker") / "checkpoint.pt"
    first, taken = Tracker(path), []
    for done in shares(first, steps):
        taken.append(done)
        if done >= killed_at:
            break
    first.save_if_due(NETWORK, now=True)
    assert [*taken, *shares(Tracker(path), steps)] == list(shares(Tracker(None), steps))


@pytest.mark.parametrize("keys", [{"step": 1}, {"done": 0.250000000001, "seen": 64, "history": [MILESTONE]}])
def test_both_kinds_of_released_checkpoint_resume(tmp_path, keys):
    torch.save({"network": NETWORK.state_dict(), **keys}, tmp_path / "old.pt")
    assert list(shares(Tracker(tmp_path / "old.pt"), 4)) == [0.5, 0.75, 1]


@pytest.mark.parametrize("content", [[1], {"network": {}}, {"network": NETWORK.state_dict(), "done": "half"}])
def test_a_damaged_checkpoint_gets_one_line(tmp_path, content):
    torch.save(content, tmp_path / "bad.pt")
    with pytest.raises(InputError, match="bad.pt is damaged; delete it"):
        Tracker(tmp_path / "bad.pt").resume(NETWORK)
