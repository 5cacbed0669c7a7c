"""Whole numbers in the target: classes, a quantity, or a code for unknown."""

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError, read

RANDOM = np.random.default_rng(0)


def read_target(tmp_path, y, name="y", **columns):
    x = np.random.default_rng(1).normal(size=len(y))
    pd.DataFrame(columns | {name: y, "x": x}).to_csv(tmp_path / "data.csv", index=False)
    return read(tmp_path / "data.csv", target=name)


@pytest.mark.parametrize(
    ("y", "outcome"),
    [
        (RANDOM.normal(50, 20, 200).clip(0, 100), "number"),
        (RANDOM.normal(50, 20, 5000).clip(0, 100), "number"),
        (RANDOM.integers(0, 101, 300), "number"),
        (RANDOM.geometric(0.15, 2000), "number"),
        (np.arange(160) % 40, "classes"),
        (RANDOM.integers(0, 26, 2000), "classes"),
        (RANDOM.choice(30, 2000, p=RANDOM.dirichlet(np.ones(30))), "classes"),
        (np.repeat(np.arange(25), 300 // np.arange(1, 26)), "classes"),
    ],
)
def test_many_whole_numbers_are_a_quantity_unless_they_look_like_codes(tmp_path, y, outcome):
    assert read_target(tmp_path, y.astype(int)).outcome == outcome


@pytest.mark.parametrize(
    ("cells", "known"),
    [
        ([1, 2, -9], [1, 2]),
        ([1, 2, 0, -9], [1, 2]),
        ([0, 1, -9], [0, 1]),
        (["-0.5", "0", "2", "-9"], [-0.5, 0, 2]),
    ],
)
def test_plinks_unknown_phenotypes_are_rows_without_a_label(tmp_path, cells, known):
    ids = [f"s{row}" for row in range(10 * len(cells))]
    assert read_target(tmp_path, cells * 10, "PHENOTYPE", IID=ids).y.tolist() == known * 10


def test_other_files_keep_a_class_0_and_ask_about_minus_9(tmp_path):
    assert set(read_target(tmp_path, [0, 1, 2] * 10, "PHENOTYPE").y) == {0, 1, 2}
    with pytest.raises(HandfulError, match=r"-9 in 10 rows.*--keep"):
        read_target(tmp_path, [1, 2, -9] * 10)
