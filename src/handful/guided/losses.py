"""The loss that suits the sums, chosen by the type of their target.

Kernels choose as they compile, so a search for teams never compiles the loss of pictures.
"""

from typing import Any

from numba.extending import overload

from handful.guided.auction_loss import auction_loss
from handful.guided.picture_loss import picture_loss
from handful.guided.state import PictureTarget, State, Target


def loss_of(target: Target, state: State) -> float:
    """Given the outputs, return the loss and fill in its slopes and curvatures."""
    return (_of_axes if isinstance(target, PictureTarget) else _of_bids)(target, state)


@overload(loss_of)
def _compiled(target: Any, state: Any) -> Any:
    return _of_axes if target.instance_class is PictureTarget else _of_bids


def _of_axes(target: Any, state: Any) -> Any:
    return picture_loss(target, state)


def _of_bids(target: Any, state: Any) -> Any:
    outputs, slopes, curvatures, scratch = state
    return auction_loss(outputs, target.actions, target, slopes, curvatures, scratch)
