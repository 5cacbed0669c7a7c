"""With several studies in training, columns that agree across them come first."""

import numpy as np
import pytest

from handful import GuidedTeamSettings, TeamClassifier


@pytest.mark.parametrize("terms", ["linear", "pairs"])
def test_a_steady_effect_is_preferred_to_a_larger_one_that_a_study_reverses(terms):
    y, studies = np.arange(360) % 2, np.arange(360) // 120
    X = np.random.default_rng(0).normal(size=(360, 20))
    X[:, :2] += np.outer(y - 0.5, [0.7, -0.7])
    X[:, 2:4] += np.outer((y - 0.5) * np.array([4, 4, -2])[studies], [1, -1])

    def columns(groups):
        quick = GuidedTeamSettings(inner_folds=0)
        estimator = TeamClassifier(
            2, terms=terms, settings=quick, max_generations=2, random_state=0
        )
        return estimator.fit(X, y, groups=groups).model_.columns

    assert columns(studies) == ["x0", "x1"]
    assert {"x2", "x3"} & set(columns(None))
    assert columns(np.arange(360) // 2) == columns(None)  # patients are not studies
