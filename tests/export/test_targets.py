"""Each export, run by the real thing, equals `predict` and `predict_proba`, or `transform`."""

import numpy as np
import pytest
from export import models, runners

from handful import Card

TARGETS = ["python", "sqlite", "duckdb", "postgresql", "r", "c", "excel"]


@pytest.fixture(scope="module", params=TARGETS)
def results(request, tmp_path_factory):
    cases = models.written() | models.fitted()
    runner = getattr(runners, request.param)
    return cases, runner(cases, tmp_path_factory.mktemp(request.param))


def figures(model, rows):
    """What an export gives after the label."""
    if model.prevalence is None:
        return np.empty((len(rows), 0))
    risks = model.predict_proba(rows)
    if len(model.classes) > 2:
        return risks
    columns = [model.scores(rows), risks[:, model.classes.tolist().index(model.positive)]]
    if isinstance(model, Card):
        columns.append(columns[0] - model.points.constant)
    return np.transpose(columns)


@pytest.mark.parametrize("name", [*models.written(), *models.FITTED])
def test_the_export_agrees_with_the_model(results, name):
    (model, rows), found = results[0][name], results[1][name]
    assert len(found) == len(rows)
    if runners.is_team(model):
        second, top = np.sort(
            [*model._values(rows, as_is=True), np.full(len(rows), -1e300)], axis=0
        )[-2:]
        clear = (top == second) | (top - second > 1e-9 * np.abs(top))
        assert clear.mean() > 0.9
        found = np.array(found, dtype=object)
        assert found[clear, 0].tolist() == model.predict(rows)[clear].tolist()
        expected = figures(model, rows)
        np.testing.assert_allclose(found[:, 1:].astype(float), expected, rtol=1e-9, atol=1e-300)
    elif hasattr(model, "predict"):
        for column, output in zip(
            np.array(found, object).T, model.outputs(rows, 0, 0, 0), strict=True
        ):
            if output.texts:
                assert column.tolist() == model.risk_groups(rows).tolist()
            else:
                np.testing.assert_allclose(column.astype(float), output.values, 1e-9, 1e-300)
    else:
        expected = model.transform(rows)
        found = np.array(
            [[np.nan if str(cell).startswith("#") else cell for cell in row] for row in found],
            dtype=float,
        )
        # Below 1e-307 a float64 has too few digits to compare.
        wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-9, atol=1e-307))
        assert not [
            (models.to_text(model.axes[j]), rows.iloc[i].tolist(), found[i, j], expected[i, j])
            for i, j in wrong[:5]
        ]
