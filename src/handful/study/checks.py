"""What could make a score flatter: copies, a test set that is not new, and telltale columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from handful.engine.arrays import Ints
from handful.engine.store import Store
from handful.errors import HandfulError
from handful.estimators.checking import check_table
from handful.estimators.columns import encode_columns
from handful.io.leaks.copies import near_copies
from handful.model.layout import counted
from handful.study.copies import find_copies, linked
from handful.study.gaps import Gap, Partition, find_gaps
from handful.study.new_rows import encode_like
from handful.study.overlap import check_repeats, check_row_names, copied_rows, overlap_error
from handful.study.points import as_points, equal_rows
from handful.study.rows import ANY_COLUMN, TEST, Labelled, Rows

_ROWS_A_SECOND = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """What could make the score flatter: `Study.checks`.

    Attributes
    ----------
    copies : data frame
        By row that has a copy or near copy: the `set` that they share.
    gaps : data frame
        The model's columns that are missing, or 0, for one outcome or one group only.
    remarks : list of str
        All that was found, as sentences.
    problem : str or None
        Why the model refused the test set, if it did.

    Examples
    --------
    >>> print(study.checks)
    """

    copies: pd.DataFrame = field(default_factory=pd.DataFrame)
    gaps: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=Gap._fields))
    remarks: list[str] = field(default_factory=list)
    problem: str | None = None

    def __str__(self) -> str:
        return "\n".join(self.remarks)

    def __repr__(self) -> str:
        return f"<Checks: {counted(len(self.remarks), 'remark')}>"


def check_rows(
    rows: Rows, as_is: bool = False, seconds: float | None = None, any_scale: bool = False
) -> tuple[Rows, Checks]:
    """Before the search: the rows with their copies grouped, and none on both sides of a test.

    With `any_scale`, the model will cope with a test set on another scale.
    """
    if not rows.splits and seconds and len(rows.data.labels) > seconds * _ROWS_A_SECOND:
        return rows, Checks()  # no score is at stake, and looking would break the time limit
    # A test set need hold only the columns that a model may read.
    choice = rows.choice if rows.test else ANY_COLUMN
    table = choice.narrowed(rows.data.table)
    store, encoding = encode_columns(table, choice.allowed)
    remarks = []
    if test := rows.test:
        check_row_names(rows.data.table, test.table)
        test_store = encode_like(test.table, store, encoding)
        if not any_scale:
            names, strata = rows.target.strata(rows.classes, rows.data.labels)
            found = check_table(test.table, table, names[strata])
            if not as_is:
                found.raise_if_refused()
        rows = _with_new_test(rows, test, (store, test_store), as_is or any_scale)
        if n_left_out := len(test.labels) - len(rows.scored_rows):
            remarks.append(
                f"Left out of the score: {counted(n_left_out, 'test row')} with a copy or near "
                "copy among the training rows."
            )
    sets = find_copies(as_points([store]), rows.strata(rows.data.labels))
    copied = np.flatnonzero(np.bincount(sets)[sets] > 1)
    copies = pd.DataFrame({"set": pd.factorize(sets[copied])[0] + 1}, pd.Index(copied, name="row"))
    if (grouped := _grouped(rows.data, sets)) is not rows.data:
        rows = replace(rows, data=grouped)
        one, other = copies.index[copies["set"] == 1][:2] + 1
        remarks.append(
            f"{len(copies):,} rows are copies or near copies of each other, such as rows {one:,} "
            f"and {other:,}. They make {counted(copies['set'].max(), 'group')}, and each stays in "
            "one fold."
        )
    return rows, Checks(copies, remarks=remarks)


def check_model(checks: Checks, model: Any, rows: Rows, groups: Any, as_is: bool) -> Checks:
    """After the search: with what is found in the model's columns. `groups` are the user's own."""
    if rows.test:
        problem, said = _check_test(model, rows, as_is)
        remarks = [*checks.remarks, *(f"In the test set: {it[0].lower()}{it[1:]}" for it in said)]
        checks = replace(checks, remarks=remarks, problem=problem)
    if quantities := rows.target.quantities(rows.classes[rows.data.labels]):
        copies = near_copies(model, rows.data.table, quantities)
        checks = replace(checks, remarks=[*checks.remarks, *copies])
    strata = rows.target.strata(rows.classes, rows.data.labels)
    partitions = [Partition(rows.target.stratum, *strata)]
    if groups is not None:
        codes, names = pd.factorize(np.asarray(groups))
        partitions.append(Partition("group", names, codes))
    if not (gaps := find_gaps(model, rows.data.table, partitions)):
        return checks
    advice = (
        "The model reads it. If that comes from how the rows were collected, the score flatters: "
        "leave the column out with --drop."
    )
    remarks = [*checks.remarks, *(f"{gap} {advice}" for gap in gaps)]
    return replace(checks, gaps=pd.DataFrame(gaps), remarks=remarks)


def _check_test(model: Any, rows: Rows, as_is: bool) -> tuple[str | None, list[str]]:
    """Why the model refuses the test set, if it does, and all that there is to say of it."""
    assert rows.test
    try:
        found = rows.split(TEST).aligned(model).check(rows.test.table)
    except HandfulError as error:
        return str(error), [str(error)]
    return None if as_is else found.problem, [found.problem] if found.problem else found.remarks


def _with_new_test(
    rows: Rows, test: Labelled, stores: tuple[Store, Store], may_differ: bool
) -> Rows:
    """Given the stores of the training rows and of the test set."""
    points, n_training = as_points(stores), len(rows.data.labels)
    labels = np.concatenate([rows.data.labels, test.labels])
    strata = rows.strata(labels)
    sets = find_copies(points, strata)
    is_copy = copied_rows(sets, n_training)
    check_repeats(equal_rows(points), labels, n_training)
    if not rows.target.vary(rows.classes, test.labels[~is_copy]):
        raise overlap_error(
            f"Without copies of training rows, the test set has {rows.target.too_little}"
        )
    new_rows = np.flatnonzero(~is_copy) if is_copy.any() else None
    # Seen from the training rows, all the rows on another scale may look like copies of one.
    own = (
        find_copies(as_points(stores[1:]), strata[n_training:]) if may_differ else sets[n_training:]
    )
    return replace(rows, test=_grouped(test, own), new_rows=new_rows)


def _grouped(data: Labelled, sets: Ints) -> Labelled:
    """With groups that part no set of copies. Where they parted none, it is the same object."""
    given = np.arange(len(sets)) if data.groups is None else data.groups
    _, first, sets = np.unique(sets, return_index=True, return_inverse=True)
    merged = linked(given.max() + 1, given, given[first][sets])
    return data if merged.max() == given.max() else replace(data, groups=merged[given])
