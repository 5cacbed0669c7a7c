"""What every reader ends in, and what a model or a training set expects of a new file."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.nodes import Formula
from handful.io.options import Outcome, require_handled
from handful.schema.schema import Input, Schema
from handful.schema.table import Table
from handful.targets.classes import CLASSES
from handful.targets.numbers import NUMBERS
from handful.targets.times import Times
from handful.wording import counted, listed, printable

_TARGETS = {"classes": CLASSES, "number": NUMBERS, "survival": Times()}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """The rows of a file, as `handful.read` gives them: ready for `fit(data.X, data.y)`.

    Print it to see what was read, what was left out, and why.

    Attributes
    ----------
    X : table of shape (rows, columns)
        The inputs, with their names and the rules for any text or counts. Give it to `fit`,
        `predict` or scikit-learn's cross-validation.
    y : ndarray or None
        Each row's class or number. For survival, a structured array with the fields `event` and
        `time`, as in scikit-survival. None if no outcome was named.
    outcome : {"classes", "number", "survival"} or None
        What `y` holds, and so whether to fit a `TeamClassifier`, a `FormulaRegressor` or a
        `FormulaSurvival`.
    target : str or None
        The name of the column that is predicted. For survival, that of the events.
    time : str or None
        For survival, the name of the column of times.
    groups : ndarray or None
        Each row's patient or sample, if any has several rows, or its block of time. Pass it on
        as `groups=`.
    subjects : ndarray or None
        Each row's patient or sample, whether or not any repeats.
    subject_name : str or None
        The name of their column.
    blocked_by : str or None
        What puts the rows in order, if `groups` are blocks of time.
    ids : ndarray or None
        Each row's ID.
    id_name : str or None
        The name of their column, unless they were the file's row names.
    left_out : dict
        For each column that is not an input, why.
    notes : list of str
        What else the reader decided.
    source : str
        The name of the file.

    Examples
    --------
    >>> import handful
    >>> from sklearn.datasets import load_diabetes
    >>> data = handful.read(load_diabetes(as_frame=True).frame, target="target")
    >>> data.outcome, data.X.shape
    ('number', (442, 10))
    """

    source: str
    X: Table
    y: NDArray[Any] | None = None
    outcome: Outcome | None = None
    target: str | None = None
    time: str | None = None
    groups: NDArray[np.object_] | None = None
    subjects: NDArray[np.object_] | None = None
    subject_name: str | None = None
    blocked_by: str | None = None
    ids: NDArray[np.object_] | None = None
    id_name: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """The columns that `y` came from: the target, or the time and the event."""
        return tuple(name for name in (self.time, self.target) if name)

    @property
    def group_name(self) -> str | None:
        """The column that `groups` came from."""
        return None if self.groups is None else self.subject_name

    def check_apart(self, train: "Dataset") -> None:
        """Refuse this as a test set if it shares a patient or a sample with the training set.

        Parameters
        ----------
        train : Dataset
            The training set. Read this one with `model=train`.

        Raises
        ------
        HandfulError
            Naming some that both have.
        """
        if self.subjects is None or train.subjects is None:
            return
        if shared := sorted(set(self.subjects) & set(train.subjects) - {None}):
            raise HandfulError(
                f"{self.source} and the training rows both have {listed(shared, 3)} in "
                f"{self.subject_name!r}, so the test set is not new to the model. Move each to one "
                "side or, if they only share a name, give --group none."
            )

    @property
    def kinds(self) -> dict[str, int]:
        """How many columns there are of each type."""
        special = self._special_types()
        return dict(Counter(number=self.X.n_columns - len(special)) + Counter(special.values()))

    @property
    def schema(self) -> Schema:
        """Every column as an input, to read a second file by."""
        X = self.X
        types = self._special_types() | dict.fromkeys(X.rules.text, "word")
        every: list[Any] = [types.get(at, "number") for at in range(X.n_columns)]
        inputs = tuple(Input(X.name(at), at, every[at]) for at in range(X.n_columns))
        named, rules = X.names is not None, X.rules
        return Schema(
            inputs, X.n_columns, named, first_index=rules.first_index, reading=rules.reading
        )

    def _special_types(self) -> dict[int, Any]:
        rules, names = self.X.rules, {"O": "category", "M": "date"}
        special = {
            at: names.get(lookup.dtype.kind, "number") for at, lookup in self.X.lookups.items()
        }
        return special | dict.fromkeys(rules.text, "text") | dict.fromkeys(rules.counts, "count")

    def __str__(self) -> str:
        types = ", ".join(f"{count:,} {name}" for name, count in self.kinds.items())
        shape = f"{counted(self.X.n_rows, 'row')} by {counted(self.X.n_columns, 'column')}"
        storage = "; sparse" if self.X.is_sparse else ""
        lines = [f"{self.source}: {shape} ({types}{storage})."]
        if self.y is not None and self.outcome:
            require_handled(self.outcome, *_TARGETS)
            lines.append(_TARGETS[self.outcome].describe(self.y, self.time or self.target))
        by_reason = defaultdict(list)
        for name, reason in self.left_out.items():
            by_reason[reason].append(name)
        lines += [f"Left out {listed(names)}: {reason}." for reason, names in by_reason.items()]
        return "\n".join(map(printable, [*lines, *self.notes]))

    def __repr__(self) -> str:
        return f"<Dataset of {self.X.n_rows:,} rows by {self.X.n_columns:,} columns>"


@dataclass(frozen=True)
class Expected:
    """What a new file is to hold. A model states it with `expected()`."""

    schema: Schema  # with only the inputs that are read
    outcome: Outcome | None
    classes: NDArray[Any] | None
    levels: dict[str, list[Any]] = field(default_factory=dict)  # that formulas name, by column
    train: Dataset | None = None

    @classmethod
    def of(
        cls, schema: Schema, formulas: Iterable[Formula], outcome: Any, classes: Any = None
    ) -> "Expected":
        """Just the inputs that these formulas read."""
        levels = defaultdict(list)
        for formula in formulas:
            for leaf in formula.leaves:
                levels[leaf.name].append(leaf.level)
        inputs = tuple(column for column in schema.inputs if column.name in levels)
        return cls(replace(schema, inputs=inputs), outcome, classes, levels)

    @classmethod
    def like(cls, train: Dataset) -> "Expected":
        """Every input of a training set."""
        classes = np.unique(np.asarray(train.y)) if train.outcome == "classes" else None
        return cls(train.schema, train.outcome, classes, train=train)
