"""The estimator of a number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from handful.estimators.single import SingleFormulaEstimator
from handful.io.annotated import by_row
from handful.targets.numbers import NUMBERS
from handful.tasks.regression.model import Regression


class FormulaRegressor(RegressorMixin, SingleFormulaEstimator):
    """One short formula that predicts a number, from a handful of columns.

    It is fitted by least squares, but a few outliers count for little. For a skewed amount, it
    is `exp` of a sum where that fits better.

    Parameters
    ----------
    max_columns : int or None
        The most columns that a model may read. With None, the search stops at 100.
    max_length : int or None
        The most times that the formula may name a column.
    terms : "any", "linear" or "pairs"
        What the formula is made of: any term, a weight for each column, or comparisons such as
        `GENE_A > GENE_B`.
    monotonic_cst : dict, array or None
        1 for a column with which the prediction may only rise, -1 for one with which it may only
        fall, and 0 for any other. By name or position, or one a column.
    settings : GuidedFormulaSettings or None
        The finer settings of the search.
    require, only, max_generations, max_time, n_jobs, random_state, verbose, warm_start, callback
        As in `TeamClassifier`.

    Attributes
    ----------
    model_ : Regression
        The recommended model, chosen on the training rows alone.
    front_ : Front
        The best models by number of columns and by length.
    feature_importances_ : array
        For each training column, how far shuffling it moves the predictions. They sum to 1.
    n_features_in_, feature_names_in_, n_generations_, history_, interrupted_
        As in `TeamClassifier`.

    Examples
    --------
    >>> regressor = FormulaRegressor(5).fit(X, amounts)
    >>> print(regressor.model_)
    >>> low, high = regressor.predict_interval(new_rows).T
    """

    task = "regression"
    target = NUMBERS

    def predict_interval(self, X: Any) -> NDArray[np.float64]:
        """For each row, a range that should hold the true number 9 times in 10.

        The shape is (rows, 2): the low end, and the high end.

        Parameters
        ----------
        X
            As in `predict`.
        """
        table = self._table(X)
        return self.model_.predict_interval(table, as_is=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: 1 for no error, and 0 for as much as always saying the mean.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        """
        return float(super().score(X, by_row(X, y), by_row(X, sample_weight)))

    def _named(self, model: Regression, y: Any) -> Regression:
        name = getattr(y, "name", None)
        return model.named(name) if name and isinstance(name, str) else model
