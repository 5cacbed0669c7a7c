"""What a loss is given, and what it fills in."""

from typing import NamedTuple

from handful.engine.arrays import Floats, Ints


class AuctionTarget(NamedTuple):
    labels: Ints  # (points,)
    weights: Floats  # (points,) float32
    actions: Ints  # (sums,) the class that each sum bids for, ascending


class PictureTarget(NamedTuple):
    labels: Ints
    weights: Floats
    n_classes: int


Target = AuctionTarget | PictureTarget


class State(NamedTuple):
    """Sums on the points. All are float32, and all but the last have shape (sums, points)."""

    outputs: Floats
    slopes: Floats  # of the loss, by each output
    curvatures: Floats
    scratch: Floats  # (at least sums + 4, points)
