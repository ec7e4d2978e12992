"""The record of a training. Kept apart from the tracker, so that it can be read without torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Milestone:
    done: float  # the share of the budget that was spent
    seconds: float  # of training, earlier sittings included
    images: int  # seen so far
    loss: float  # the mean since the milestone before
    val_map: float
