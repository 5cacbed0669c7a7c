"""FormulaRegressor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from handful.engine.run import Job
from handful.estimators.single import SingleFormulaEstimator
from handful.io.annotated import by_row
from handful.targets.base import check_length
from handful.targets.numbers import numbers_of
from handful.tasks.regression.model import Regression
from handful.tasks.regression.search import fit_regression


class FormulaRegressor(RegressorMixin, SingleFormulaEstimator):
    """One short formula that predicts a number, from a handful of columns.

    It is fitted by least squares, but a few wild rows count for little. For a skewed amount, it
    is `exp` of a sum where that fits better.

    Parameters
    ----------
    max_columns : int or None
        The most columns that a model may read. With None, the search stops at 100.
    terms : "any", "linear" or "pairs"
        What the formula is made of: any term, a weight for each column, or comparisons such as
        `GENE_A > GENE_B`.
    require : list of names or positions, or None
        Columns that every model reads. `max_columns` and `front_.at_most` do not count them.
    only : list of names or positions, a mask, or None
        Choose among these columns alone.
    max_generations : int or None
        How many generations to run. With None, the search stops when progress does.
    max_time : float or None
        Seconds after which to stop and keep the best so far. The result then varies by machine.
    settings : GuidedFormulaSettings or None
        The finer settings of the search.
    n_jobs : int or None
        Threads for the inner folds, counted as in joblib. It never changes the result.
    random_state : int, RandomState, Generator or None
        The same integer gives the same model.
    verbose : bool
        Whether to show a progress bar.
    warm_start : bool
        Whether another `fit` on the same data goes on from the last.

    Attributes
    ----------
    model_ : Regression
        The recommended model, chosen on the training rows alone.
    front_ : Front
        The best model at each number of columns.
    feature_importances_ : array
        For each training column, how far shuffling it moves the predictions. They sum to 1.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    n_generations_ : int
        How many generations ran.
    interrupted_ : bool
        Whether Ctrl-C cut the search short.

    Examples
    --------
    >>> regressor = FormulaRegressor(5).fit(X, amounts)
    >>> print(regressor.model_)
    """

    task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's number.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.

        Returns
        -------
        array of shape (rows,)

        Examples
        --------
        >>> regressor.predict(new_rows)
        """
        return self._predicted(X)

    def predict_interval(self, X: Any) -> NDArray[np.float64]:
        """For each row, a range that should hold the true number 9 times in 10.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.

        Returns
        -------
        array of shape (rows, 2)
            The low end, and the high end.

        Examples
        --------
        >>> low, high = regressor.predict_interval(new_rows).T
        """
        table = self._table(X)
        return self.model_.predict_interval(table, as_is=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: 1 for no error, and 0 for as much as always saying the mean.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Examples
        --------
        >>> regressor.score(X, amounts)
        """
        return float(super().score(X, by_row(X, y), by_row(X, sample_weight)))

    def _outcomes(self, y: Any, n_rows: int) -> NDArray[Any]:
        numbers = numbers_of(y)
        if np.asarray(y).shape[1:] == (1,):
            column_or_1d(numbers[:, None], warn=True)
        check_length("y", numbers, n_rows)
        return numbers

    def _named(self, model: Regression, y: Any) -> Regression:
        name = getattr(y, "name", None)
        return model.named(name) if name and isinstance(name, str) else model

    def _search(self, job: Job) -> tuple[Regression, int]:
        return fit_regression(job, self._settings())
