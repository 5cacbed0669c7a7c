"""Required columns that add nothing, searches that are cut short, and what a checkpoint holds."""

import pickletools

import numpy as np
import pytest
from search.parts import budget, noisy_classes, normal, random_sums, team_moves

from handful import GuidedTeamSettings, TeamClassifier
from handful.engine.run import Control, run
from handful.model.file import to_bytes
from handful.search.search import Search
from handful.search.terms import Plain
from handful.tasks.classification.search import _without_idle_bids


def classifier(max_columns=3, **parameters):
    settings = GuidedTeamSettings(inner_folds=0, brood=8)
    parameters = {"max_generations": 1, "settings": settings, "random_state": 0} | parameters
    return TeamClassifier(max_columns, **parameters)


def matched_study():
    """Column 0 tells the classes apart, and each class has the same mix of column 1."""
    X, y = normal(40, 4), np.arange(40) % 2
    X[:, 0] += 3 * y
    X[:, 1] = np.arange(40) // 20
    return X, y


@pytest.mark.parametrize("terms", ["any", "pairs", "points"])
def test_a_column_that_the_study_was_matched_on_is_in_every_model(terms):
    front = classifier(terms=terms, require=["x1"]).fit(*matched_study()).front_
    assert all(model.required == ["x1"] for model in front)


def test_a_constant_required_column_is_named():
    X, y = matched_study()
    X[:, 1] = 7
    with pytest.warns(UserWarning, match="'x1' has one value"):
        assert "x0" in classifier(require=["x1"]).fit(X, y).model_.columns


def test_a_formula_that_never_wins_stays_if_it_alone_reads_a_required_column():
    fitter = team_moves(*noisy_classes(2)).fitter
    fitter.basis.required = frozenset([3])
    sums = random_sums(fitter, [Plain(0), Plain(3)], [0, 1, 1])
    sums.weights[2, 0], sums.weights[:2, 2], sums.used[:2, 2] = -100, 0, False
    assert fitter.basis.reads_required(_without_idle_bids(fitter, sums).slots)


def test_a_search_stopped_while_seeding_offers_what_it_has_on_both_paths():
    search = Search(team_moves(*noisy_classes(2)), budget(3))
    search.should_stop = lambda: True
    run(search, 1, Control())
    assert [path[-1].width for paths in search.paths() for path in paths] == [1] * 4


@pytest.mark.parametrize("terms", ["any", "pairs"])
def test_a_warm_start_finishes_seeds_that_were_cut_short(terms):
    X = normal(300, 4)
    y = X @ [1, -1, 1, -1] > 0
    fitted = classifier(4, terms=terms, warm_start=True, max_generations=None, max_time=1e-9)
    assert len(fitted.fit(X, y).front_) == 2
    assert fitted.set_params(max_time=None, max_generations=2).fit(X, y).front_[-1].width == 4


@pytest.mark.parametrize("terms", ["any", "pairs", "points"])
def test_a_checkpoint_holds_no_copy_of_the_data_and_goes_on_as_if_it_did(terms):
    X = normal(1009, 100)  # a prime, which marks the arrays that have a value for each row
    y = X[:, 0] + X[:, 1] > X[:, 2]
    paused = classifier(terms=terms, warm_start=True).fit(X, y)
    (state,) = paused._paused.states.values()
    sizes = [
        len(part) for _, part, _ in pickletools.genops(state) if isinstance(part, bytes | bytearray)
    ]
    assert 0 < sum(size for size in sizes if size % len(X) == 0) < X.size / 2  # half a byte a cell
    whole = classifier(terms=terms, max_generations=2).fit(X, y).model_
    assert to_bytes(paused.set_params(max_generations=2).fit(X, y).model_) == to_bytes(whole)
