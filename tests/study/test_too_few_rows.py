"""A study of a few rows says that it cannot tell, and gives no absurd interval."""

import numpy as np
import pandas as pd
import pytest

from handful import FormulaRegressor, FormulaSurvival, TeamClassifier, validate

X = pd.DataFrame({"x": [1.5, 2.7, 3.1, 0.4, 2.2, 1.1]})
CASES = {
    "number": (FormulaRegressor, [2.2, 4.1, 9.7]),
    "classes": (TeamClassifier, list("ababab")),
    "survival": (FormulaSurvival, pd.DataFrame({"event": True, "time": [3, 5, 1, 4, 2, 6]})),
}


@pytest.mark.parametrize("name", CASES)
def test_a_few_rows_are_too_few_to_say(name):
    kind, y = CASES[name]
    found = validate(kind(max_generations=1, random_state=0), X[: len(y)], y, cv=3).validation
    assert "too few rows to say" in found.verdict
    assert "nan" not in str(found)
    assert np.isnan(found.low) == (name == "number")


def test_a_fair_score_on_three_groups_is_undecided_and_a_poor_one_is_nothing():
    random = np.random.default_rng(0)
    cells, groups = random.normal(size=(300, 5)), np.arange(300) % 3
    y = cells[:, 0] * np.array([1.1, 0.8, 0.4])[groups] + random.normal(size=300) > 0
    quick = TeamClassifier(2, max_generations=1, random_state=0)
    fair, poor = (validate(quick, cells, it, groups=groups).validation for it in (y, y[::-1]))
    assert fair.low < 0.5 < 0.65 < fair.score < fair.high < 0.95
    assert "too few groups to say" in fair.verdict
    assert "nothing was found" in poor.verdict
