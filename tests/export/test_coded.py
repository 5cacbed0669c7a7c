"""A code for a missing cell widens an export's interval, as it does that of `predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from export import models, runners

from handful.schema.schema import Input
from handful.tasks.regression.model import Interval


@pytest.mark.parametrize("target", ["python", "sqlite", "duckdb", "c", "r", "excel"])
def test_a_coded_gap_is_like_an_empty_one(target, tmp_path):
    model = models.regression("2*x", Interval(-1, 1, gaps=(("x", 5.0),)), [Input("x", 0, fill=2.0)])
    model = replace(model, schema=replace(model.schema, reading=(("missing in x", "-999"),)))
    rows = pd.DataFrame({"x": [-999, np.nan, 2]})
    coded, empty, known = np.array(
        getattr(runners, target)({"m": (model, rows)}, tmp_path)["m"], float
    )
    np.testing.assert_allclose(coded, empty)
    assert np.ptp(coded) > 2 * np.ptp(known)
