"""What could make a score flatter: copies, a test set that is not new, and telltale columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from scipy.special import bdtrc

from handful.arrays import Flags, Floats, Ints
from handful.engine.encoding import encode_columns, plain_numbers
from handful.engine.store import Store
from handful.errors import HandfulError
from handful.estimators.checking import check_table
from handful.io.leaks.copies import ALIKE, LEAST_ROWS, MOST_ROWS
from handful.io.leaks.evidence import rank_correlation, spread_out
from handful.io.raw import coded
from handful.schema.cells import as_days, as_levels, as_numbers
from handful.schema.schema import Input
from handful.schema.table import Table
from handful.study.baselines import encode_like
from handful.study.leaks.copies import as_vectors, equal_rows, find_copies, linked
from handful.study.rows import ANY_COLUMN, TEST, Labelled, Rows
from handful.wording import counted, listed, percent

_ROWS_A_SECOND = 10_000

_FEW = 0.05  # a share of the test rows that may be copies by accident
_UNLIKELY = 1e-3
_LEAST_SHARE = 0.05  # of all rows, that a group must hold: one patient is no batch
_LEAST_GAPS = 0.2  # the share of its rows that must have the gap
_NEARLY_ALL = 0.9
_TIMES_RARER = 10  # is the gap elsewhere
_MEASURED = 5  # distinct values, below which 0 is a code like the others
_SAMPLE = 200, 2_000  # columns and rows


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
    if not rows.splits and seconds and len(rows.data.y) > seconds * _ROWS_A_SECOND:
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
            found = check_table(test.table, table, rows.strata.names[rows.strata.codes])
            if not as_is:
                found.raise_if_refused()
        rows = _with_new_test(rows, test, (store, test_store), as_is or any_scale)
        if n_left_out := len(test.y) - len(rows.scored_rows):
            remarks.append(
                f"Left out of the score: {counted(n_left_out, 'test row')} with a copy or near "
                "copy among the training rows."
            )
    sets = find_copies(as_vectors([store]), rows.strata.codes)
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
    problem, said = _check_test(model, rows, as_is)
    remarks = [f"In the test set: {remark[0].lower()}{remark[1:]}" for remark in said]
    remarks += _outcome_again(model, rows.data.table, rows.target.quantities(rows.data.y))
    partitions = [Partition(rows.target.stratum, *rows.strata)]
    if groups is not None:
        codes, names = pd.factorize(np.asarray(groups))
        partitions.append(Partition("group", names, codes))
    gaps = find_gaps(model, rows.data.table, partitions)
    remarks += map(str, gaps)
    table = pd.DataFrame(gaps, columns=Gap._fields)
    return Checks(checks.copies, table, checks.remarks + remarks, problem)


def _check_test(model: Any, rows: Rows, as_is: bool) -> tuple[str | None, list[str]]:
    """Why the model refuses the test set, if it does, and all that there is to say of it."""
    if not rows.test:
        return None, []
    try:
        found = rows.split(TEST).aligned(model).check(rows.test.table)
    except HandfulError as error:
        return str(error), [str(error)]
    return None if as_is else found.problem, [found.problem] if found.problem else found.remarks


def _columns(model: Any, table: Table) -> Iterator[tuple[Input, Floats]]:
    """The model's inputs but its words, as numbers or a category's codes. NaN is a missing cell."""
    inputs = [model.schema[name] for name in model.columns if model.schema[name].kind != "word"]
    for feature, cells in zip(inputs, table.columns([at.position for at in inputs]), strict=True):
        if feature.kind == "category":
            yield feature, coded(as_levels(cells))[0]
        else:
            yield feature, (as_days if feature.kind == "date" else as_numbers)(cells, feature.name)


def _outcome_again(model: Any, table: Table, quantities: dict[str, Any]) -> Iterator[str]:
    """A sentence on each of a model's inputs that puts the rows in the order of a quantity."""
    some = spread_out(np.arange(table.n_rows), MOST_ROWS)
    for feature, x in _columns(model, table.rows(some)) if quantities else ():
        for name, values in quantities.items():
            alike = rank_correlation(x, values[some])
            if abs(alike) >= ALIKE and np.isfinite(x).sum() >= LEAST_ROWS:
                yield (
                    f"{feature.name!r} may be the {name} again: their rank correlation is "
                    f"{alike:.3f}. The model reads it. If it would not be known in time to "
                    "predict, the score flatters: leave the column out with --drop."
                )


def _with_new_test(
    rows: Rows, test: Labelled, stores: tuple[Store, Store], may_differ: bool
) -> Rows:
    """Given the stores of the training rows and of the test set."""
    vectors, n_training = as_vectors(stores), len(rows.data.y)
    y = np.concatenate([rows.data.y, test.y])
    strata = rows.target.stratify(y).codes
    sets = find_copies(vectors, strata)
    is_copy = copied_rows(sets, n_training)
    check_repeats(equal_rows(vectors), y, n_training)
    if not rows.target.vary(test.y[~is_copy]):
        raise overlap_error(
            f"Without copies of training rows, the test set has {rows.target.too_little}"
        )
    new_rows = np.flatnonzero(~is_copy) if is_copy.any() else None
    own = sets[n_training:]
    if may_differ:  # seen from the training rows, all on another scale may look like copies of one
        own = find_copies(as_vectors(stores[1:]), strata[n_training:])
    return replace(rows, test=_grouped(test, own), new_rows=new_rows)


def _grouped(data: Labelled, sets: Ints) -> Labelled:
    """With groups that part no set of copies. Where they parted none, it is the same object."""
    given = np.arange(len(sets)) if data.groups is None else data.groups
    _, first, sets = np.unique(sets, return_index=True, return_inverse=True)
    merged = linked(given.max() + 1, given, given[first][sets])
    return data if merged.max() == given.max() else replace(data, groups=merged[given])


def check_row_names(training: Table, test: Table) -> None:
    """Refuse data frames whose indexes name the same samples. Numbers may only count rows."""
    ours, theirs = (getattr(table.data, "index", ()) for table in (training, test))
    names = {name for name in theirs if isinstance(name, str) and not name.isdigit()}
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


def check_repeats(patterns: Ints, y: NDArray[Any], n_training: int) -> None:
    """In a narrow table, where no one repeat is a copy, refuse more than chance would give.

    The training rows show what it gives: leave one out, and see whether the rest hold its like.
    """
    cells = pd.DataFrame(y).assign(pattern=patterns)
    keys = cells.groupby(list(cells), sort=False).ngroup().to_numpy()
    training, test = keys[:n_training], keys[n_training:]
    counts, in_test = (np.bincount(part, minlength=len(keys)) for part in (training, test))
    # A new row seldom equals a row that occurs once, and a training row often is one.
    like_a_single = (np.count_nonzero(counts[training] == 2) + 1) / (n_training + 1)
    like_any = np.mean(counts[training] > 1)
    is_part = (in_test <= counts).all() and like_any ** len(test) < _UNLIKELY
    has_singles = _exceeds(counts[test] == 1, like_a_single, _UNLIKELY**2)
    if np.array_equal(in_test, counts) or is_part or has_singles:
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


class Gap(NamedTuple):
    column: str
    gap: str  # "missing" or "0"
    by: str  # "class", "outcome" (a band of like outcomes) or "group"
    name: Any  # of that class or group
    inside: float  # the share of its rows with the gap
    outside: float  # and of the other rows

    def __str__(self) -> str:
        return (
            f"{self.column!r} is {self.gap} in {percent(self.inside)} of the rows of {self.by} "
            f"{str(self.name)!r}, and in {percent(self.outside)} of the others. The model reads "
            "it. If that comes from how the rows were collected, the score flatters: leave the "
            "column out with --drop."
        )


class Partition(NamedTuple):
    by: str
    names: NDArray[Any]
    codes: Ints  # each row's place in `names`


def find_gaps(model: Any, table: Table, partitions: list[Partition]) -> list[Gap]:
    """For each column of the model, the first partition with a part that stands out."""
    found = []
    for feature, x in _columns(model, table):
        gaps = {"missing": np.isnan(x)}
        if feature.kind == "number" and len(np.unique(x[~np.isnan(x)])) > _MEASURED:
            gaps["0"] = x == 0
        for gap, rows in gaps.items():
            lopsided = [hit for by in partitions for hit in _lopsided(feature.name, gap, rows, by)]
            if lopsided and (gap == "missing" or not _has_many_zeros(table, feature.position)):
                found.append(lopsided[0])
    return found


def _lopsided(column: str, gap: str, has_gap: Flags, by: Partition) -> Iterator[Gap]:
    """The parts that have nearly all of the gaps, or else nearly none, by Fisher's exact test."""
    n_rows, n_gaps = len(has_gap), int(has_gap.sum())
    if n_gaps in (0, n_rows):
        return
    sizes, gaps = np.bincount(by.codes), np.bincount(by.codes, has_gap)
    inside, outside = gaps / sizes.clip(1), (n_gaps - gaps) / (n_rows - sizes).clip(1)
    is_large = (sizes < n_rows) & (sizes >= (_LEAST_SHARE * n_rows if by.by == "group" else 1))
    # A column that is often 0 elsewhere has ordinary zeros, unless it is 0 nearly everywhere else.
    least_outside = _LEAST_GAPS if gap == "missing" else _NEARLY_ALL
    has_them = (inside >= _LEAST_GAPS) & (inside >= _TIMES_RARER * outside)
    lacks_them = (outside >= least_outside) & (outside >= _TIMES_RARER * inside)
    for part in [*np.flatnonzero(is_large & has_them), *np.flatnonzero(is_large & lacks_them)]:
        by_chance = stats.hypergeom(n_rows, n_gaps, sizes[part])
        if min(by_chance.sf(gaps[part] - 1), by_chance.cdf(gaps[part])) < _UNLIKELY:
            yield Gap(column, gap, by.by, by.names[part], inside[part], outside[part])


def _has_many_zeros(table: Table, position: int) -> bool:
    """As in counts, where a word or a gene that one class lacks is just what is sought."""
    generator, (n_columns, n_rows) = np.random.default_rng(0), _SAMPLE
    others = np.setdiff1d(np.flatnonzero(plain_numbers(table)), [position])
    some = table.rows(np.sort(generator.permutation(table.n_rows)[:n_rows]))
    columns = list(some.columns(generator.permutation(others)[:n_columns].tolist()))
    # A few yes/no columns do not make a table of counts.
    varied = [cells for cells in columns if len(np.unique(cells)) > 2 or len(others) > n_columns]
    return len(varied) > _MEASURED and np.median([np.mean(cells == 0) for cells in varied]) > 0.05
