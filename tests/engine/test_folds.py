import numpy as np
import pytest

from handful.sampling import fold_numbers


@pytest.mark.parametrize("n_groups", [300, 20_000])
def test_groups_stay_whole_and_each_class_is_spread_evenly(n_groups):
    generator = np.random.default_rng(0)
    groups = generator.integers(n_groups, size=30_000)
    groups[:3_000] = 0
    labels = generator.choice(3, n_groups, p=[0.7, 0.2, 0.1])[groups]
    labels[:3_000] = 0
    folds = fold_numbers(labels, groups, 5, seed=0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    for label in range(3):
        shares = np.bincount(folds[labels == label]) / (labels == label).sum()
        np.testing.assert_allclose(shares, 0.2, atol=0.04)
