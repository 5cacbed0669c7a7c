"""What the estimators of classes share: class weights, and a paper's search beside the guided."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from handful.engine.problem import ClassProblem, Problem
from handful.errors import HandfulError
from handful.estimators.base import FormulaEstimator
from handful.targets.classes import CLASSES, positive_place, weigh_classes


class ClassEstimator(FormulaEstimator):
    target = CLASSES
    positive: Any = None
    class_weight: Any
    _population: Sequence[Any] = ()

    @property
    def population_(self) -> list[Any]:
        """A classic search's final teams or archive, as models, the best first."""
        if not self._population:
            raise AttributeError(
                'There is no population_. Fit with search="classic", and keep_population=True in '
                "the settings."
            )
        return list(self._population)

    def _check_parameters(self) -> None:
        if not isinstance(self.search, str) or self.search not in self._settings_classes:
            known = " or ".join(map(repr, self._settings_classes))
            raise HandfulError(f"search is {self.search!r}. Give {known}.")
        super()._check_parameters()
        for name, is_used in self._guided_only().items():
            if is_used and self.search == "classic":
                raise HandfulError(
                    f"The classic search cannot follow {name}. Leave that out, or use the guided "
                    "search."
                )

    def _guided_only(self) -> dict[str, Any]:
        """The parameters that a paper's search cannot follow, and whether each is used."""
        return {"max_length": self.max_length is not None}

    def _completed(self, problem: Problem) -> ClassProblem:
        classes, labels, given = problem.stratum_names, problem.strata, problem.sample_weights
        weights = weigh_classes(self._class_weight(), classes, labels, given)
        positive = positive_place(self.positive, classes, np.bincount(labels, given))
        return ClassProblem(**vars(replace(problem, weights=weights)), positive=positive)

    def _class_weight(self) -> Any:
        return self.class_weight

    def _remember(self, problem: Problem) -> None:
        super()._remember(problem)
        self.classes_ = problem.stratum_names
