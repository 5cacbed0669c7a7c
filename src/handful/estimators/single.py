"""What the estimators of one formula share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from handful import registry
from handful.engine.problem import Problem
from handful.engine.run import Job, Terms
from handful.errors import HandfulError
from handful.estimators.base import FormulaEstimator
from handful.estimators.checking import importances
from handful.search.settings import GuidedFormulaSettings


@dataclass(eq=False, repr=False)
class SingleFormulaEstimator(FormulaEstimator):
    """A subclass need only name its `task`, whose "fit" does the search, and its `target`."""

    _settings_classes: ClassVar = {"guided": GuidedFormulaSettings}

    max_columns: int | None = 50
    _: KW_ONLY
    terms: Terms = "any"
    monotonic_cst: Any = None
    require: Any = None

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's number, in an array of shape (rows,).

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.
        """
        table = self._table(X)
        return self.model_.predict(table, as_is=True)

    def _search(self, job: Job) -> tuple[Any, int]:
        return registry.find(self.task, "fit")(job, self._settings())

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.terms == "markers":
            raise HandfulError(
                "Markers are columns that are raised in a class. Choose other terms, or label the "
                "rows with classes."
            )
        if self.terms == "points":
            raise HandfulError(
                "A score card of points is for two classes. Use the terms 'linear' for one weight "
                "a column, or label the rows with two classes."
            )

    def _remember(self, problem: Problem) -> None:
        super()._remember(problem)
        self.feature_importances_ = importances(problem, self.model_, np.transpose)
