"""Columns that are missing, or 0, in one class or one group only."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from study.cases import quick

from handful import validate
from handful.schema.schema import Input
from handful.schema.table import Table
from handful.study.leaks.checks import Partition, find_gaps

ROWS = np.arange(120)
IS_CASE, SITE = ROWS % 2 == 1, ROWS // 40
PARTITIONS = [
    Partition("class", np.array(["control", "case"]), 1 * IS_CASE),
    Partition("group", np.array(["north", "east", "west"]), SITE),
]


def measurements():
    cells = np.random.default_rng(0).normal(10, 1, (120, 12))
    return pd.DataFrame(cells, columns=list("abcdefghijkl"))


def gaps(frame, kind="number", partitions=PARTITIONS):
    """Of a model that reads the first column alone."""
    model = SimpleNamespace(columns=["a"], schema={"a": Input("a", 0, kind)})
    return [it[1:] for it in find_gaps(model, Table(frame), partitions)]


@pytest.mark.parametrize(
    ("where", "value", "expected"),
    [
        (IS_CASE, np.nan, [("missing", "class", "case", 1, 0)]),
        (IS_CASE & (ROWS < 60), np.nan, [("missing", "class", "case", 0.5, 0)]),
        (IS_CASE, 0, [("0", "class", "case", 1, 0)]),
        (SITE == 1, np.nan, [("missing", "group", "east", 1, 0)]),
        (SITE == 2, 0, [("0", "group", "west", 1, 0)]),
        (SITE != 1, np.nan, [("missing", "group", "east", 0, 1)]),
        ((SITE != 1) & (ROWS % 3 == 0), 0, []),
        (ROWS % 3 == 0, np.nan, []),
        (np.isin(ROWS, [1, 3]), np.nan, []),
    ],
)
def test_a_lopsided_gap_is_named_where_the_model_reads_it(where, value, expected):
    frame = measurements()
    frame.loc[where, "b"] = value
    assert gaps(frame) == []
    frame.loc[where, "a"] = value
    assert gaps(frame) == expected


def test_a_missing_category_is_a_gap():
    frame = measurements().assign(a=np.where(IS_CASE, None, "x"))
    assert gaps(frame, "category") == [("missing", "class", "case", 1, 0)]


def test_markers_flags_and_single_patients_raise_no_alarm():
    generator = np.random.default_rng(0)
    counts = pd.DataFrame(generator.poisson(0.5, (120, 40))).rename(columns={0: "a"})
    assert gaps(counts.assign(a=IS_CASE * generator.poisson(20, 120))) == []
    assert gaps(measurements().assign(a=1 * IS_CASE)) == []
    frame, patients = measurements(), Partition("group", np.arange(30), ROWS // 4)
    frame.loc[:3, "a"] = np.nan
    assert gaps(frame, partitions=[patients]) == []


def test_the_study_says_so():
    frame = measurements()
    frame.loc[IS_CASE, "c"] = 0
    study = validate(quick(), frame, np.where(IS_CASE, "case", "control"), cv=0)
    assert "'c' is 0 in 100% of the rows of class 'case', and in 0% of the others" in str(study)
    assert study.tables()["checks.gaps"]["column"].tolist() == ["c"]
