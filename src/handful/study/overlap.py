"""Whether a test set is new to the training rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from handful.engine.arrays import Ints
from handful.errors import HandfulError
from handful.formula.table import Table
from handful.io.raw import listed

_FEW = 0.05  # a share of the test rows that may be copies by accident
_UNLIKELY = 1e-3


def check_row_names(training: Table, test: Table) -> None:
    """Refuse data frames whose indexes name the same samples. Numbers may only count rows."""
    ours, theirs = (getattr(it.data, "index", ()) for it in (training, test))
    names = {it for it in theirs if isinstance(it, str) and not it.isdigit()}
    if shared := sorted(names and names.intersection(ours)):
        raise HandfulError(
            f"The training and test rows both have {listed(shared, 3)} in their index, so the test "
            "set is not new to the model. Move each to one side or, if they only share a name, "
            "use reset_index(drop=True)."
        )


def copied_rows(sets: Ints, n_training: int) -> NDArray[np.bool_]:
    """Which test rows copy a training row, given the sets of copies of both, the training first.

    More than a few are refused, unless the training rows copy each other as often: then the
    source repeats itself, as mail does, and no split could have helped it.
    """
    counts = np.bincount(sets[:n_training], minlength=len(sets))
    is_copy = counts[sets[n_training:]] > 0
    usual = (np.count_nonzero(counts[sets[:n_training]] > 1) + 1) / (n_training + 1)
    if is_copy.mean() > 0.5 or _exceeds(is_copy, usual, _UNLIKELY):
        first = np.flatnonzero(is_copy)[0]
        original = np.flatnonzero(sets == sets[n_training + first])[0]
        raise overlap_error(
            f"{is_copy.sum():,} of the {len(is_copy):,} test rows are copies or near copies of "
            f"training rows (test row {first + 1:,} of training row {original + 1:,})"
        )
    return is_copy


def check_repeats(patterns: Ints, labels: Ints, n_training: int) -> None:
    """In a narrow table, where no one repeat is a copy, refuse more than chance would give.

    The training rows show what it gives: leave one out, and see whether the rest hold its like.
    """
    keys = np.unique(patterns * (labels.max() + 1) + labels, return_inverse=True)[1]
    training, test = keys[:n_training], keys[n_training:]
    counts, in_test = (np.bincount(it, minlength=len(keys)) for it in (training, test))
    # A new row seldom equals a row that occurs once, and a training row often is one.
    like_a_single = (np.count_nonzero(counts[training] == 2) + 1) / (n_training + 1)
    like_any = np.mean(counts[training] > 1)
    is_part = (in_test <= counts).all() and like_any ** len(test) < _UNLIKELY
    if (
        np.array_equal(in_test, counts)
        or is_part
        or _exceeds(counts[test] == 1, like_a_single, _UNLIKELY**2)
    ):
        raise overlap_error(
            f"{np.count_nonzero(counts[test]):,} of the {len(test):,} test rows equal a training "
            "row, which is more than chance gives"
        )


def _exceeds(is_hit: NDArray[np.bool_], usual: float, level: float) -> bool:
    """Whether there are more than a few hits, and too many for their usual rate."""
    return bool(is_hit.mean() > _FEW and bdtrc(is_hit.sum() - 1, len(is_hit), usual) < level)


def overlap_error(finding: str) -> HandfulError:
    return HandfulError(
        f"{finding}, so the test set is not new to the model. Take those rows out of one of the "
        "two, or give no --test, to be scored on folds that keep copies together."
    )
