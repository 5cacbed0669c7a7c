"""The frozen projection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Annotated, Any, ClassVar, NoReturn, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.spec import ExportSpec, Naming
from handful.formula.nodes import Formula
from handful.formula.printing import to_lines, to_text
from handful.model.base import Model, Output
from handful.model.file import ModelRecord, or_nan
from handful.model.notes import classes_note, shared_notes, target_notes
from handful.model.printed import Page, Printed
from handful.schema.summary import Share
from handful.wording import Listing, counted

_NAMING = Naming("A Handful projection.", output="axis", outputs="axes", function="transform")
_FORMULA_WIDTH = 80


class ProjectionRecord(ModelRecord):
    separation: float | None
    judges: dict[str, Share]
    axes: Annotated[list[str], Meta(min_length=1, max_length=3)]

    @property
    def formulas(self) -> list[str]:
        return self.axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Projection(Model):
    """Up to three formulas that place each row in a picture of the classes.

    It comes from `FormulaProjector.model_` or `handful.load`.

    Attributes
    ----------
    axes : tuple of Formula
        A formula for each axis.
    classes : array
        The labels that it was fitted to part.
    score : float
        How well classifiers tell the training rows' classes apart in the picture: the lowest,
        highest or mean of `judges`.
    judges : dict
        Each classifier's cross-validated score on the training rows.
    separation : float
        How far rows lie from their own class, against how far the classes lie apart. Lower is
        better.
    columns, required, outcome_names, schema, front, rank, fitted_effects
        As in `Team`.

    Examples
    --------
    >>> print(projection)
    >>> projection.transform(new_rows)
    """

    task: ClassVar = "projection"
    outcome: ClassVar = "classes"
    record_type: ClassVar = ProjectionRecord
    score_name: ClassVar = "classifiability"

    classes: NDArray[Any] = field()
    axes: tuple[Formula, ...]
    separation: float  # the index on the training rows; lower is better
    judges: Mapping[str, float]  # each classifier's cross-validated score on the training rows

    @property
    def formulas(self) -> list[Formula]:
        """The formula of each axis."""
        return list(self.axes)

    @property
    def axis_names(self) -> list[str]:
        """A name for each axis: "axis1", "axis2" and "axis3"."""
        return self.subject.outputs

    def transform(self, X: Any, *, as_is: bool = False) -> NDArray[np.float64]:
        """Where each row lies in the picture.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            With the model's `columns`, by name. Without names, the training columns in order.
        as_is : bool
            Whether to skip the check that the rows resemble the training rows.

        Returns
        -------
        array of shape (rows, axes)
            Each formula's value.

        Examples
        --------
        >>> pd.DataFrame(projection.transform(new_rows), columns=projection.axis_names)
        """
        return np.ascontiguousarray(self._values(X, as_is).T)

    def outputs(self, X: Any, probabilities: bool, formula: bool, abstain: bool) -> list[Output]:
        if probabilities or formula or abstain:
            raise HandfulError(
                "A projection gives no labels. Leave out --probabilities, --formula and --abstain."
            )
        return list(map(Output, self.axis_names, self._values(X, as_is=True)))

    def evaluate(
        self, X: Any, y: Any, *, as_is: bool = False, groups: Any = None, prevalence: Any = None
    ) -> NoReturn:
        """Refused: a projection predicts nothing that could be right or wrong.

        Parameters
        ----------
        X, y, as_is, groups, prevalence
            As in `Team.evaluate`.
        """
        raise HandfulError("A projection labels no rows. Use `handful predict` to place them.")

    @property
    def figures(self) -> dict[str, str]:
        # A projection can be on the front for its separation or its size alone.
        more = {"size": str(self.size), "separation": f"{self.separation:.3g}"}
        return super().figures | more

    @property
    def merit(self) -> tuple[float, ...]:
        return self.rank, self.score, -self.size, -self.separation

    @property
    def subject(self) -> ExportSpec:
        return ExportSpec(self.formulas, self.schema, [], _NAMING)

    def page(self, full: bool = False) -> Page:
        rows = [
            [name, "\n".join(to_lines(axis, _FORMULA_WIDTH))]
            for name, axis in zip(self.axis_names, self.axes, strict=True)
        ]
        notes = target_notes(self.outcome_names)
        notes += shared_notes(self.formulas, self.schema, self.columns, full)
        if len(self.classes):
            notes.append(classes_note(self.classes))
        title = f"A projection of {counted(len(self.columns), 'column')}."
        return Page(title, [Listing(("axis", "formula"), rows, "<<")], notes)

    def to_record(self) -> ProjectionRecord:
        axes = [to_text(axis) for axis in self.axes]
        return ProjectionRecord(self.task, self.score, self.separation, dict(self.judges), axes)

    @classmethod
    def from_record(cls, record: Any, formulas: Sequence[Formula], **shared: Any) -> Self:
        return cls(
            axes=tuple(formulas),
            score=or_nan(record.score),
            separation=or_nan(record.separation),
            judges=record.judges,
            **shared,
        )

    @classmethod
    def opening(cls) -> str:
        return r"axis[ \t]+formula\b"

    @classmethod
    def from_printed(cls, printed: Printed) -> Self:
        if len(printed.rows) > 3:
            raise HandfulError(f"line {printed.rows[3].line}: a projection has three axes at most")
        return cls(
            classes=np.array([], dtype=str) if printed.classes is None else printed.classes,
            axes=tuple(printed.formulas),
            separation=nan,
            judges={},
            **printed.fields,
        )

    def _results(self, values: NDArray[np.float64]) -> dict[str, Any]:
        return dict(zip(self.axis_names, values, strict=True))
