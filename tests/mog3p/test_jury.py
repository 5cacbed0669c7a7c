from itertools import count

import numpy as np
import pytest
from mog3p.problems import blobs, problem_of
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, scale

from handful import HandfulError
from handful.papers.judges.panel import JUDGES, Panel
from handful.papers.mog3p.classifiers import standardised
from handful.papers.mog3p.indices import INDICES
from handful.papers.mog3p.jury import Jury
from handful.papers.mog3p.settings import ProjectionSettings

X, y = blobs()
POINTS = X[:, :2]


def jury_of(X=X, y=y, groups=None, class_weight=None, **settings):
    problem = problem_of(X, y, groups, class_weight=class_weight)
    return Jury(problem, ProjectionSettings(**settings), seed=0)


@pytest.mark.parametrize(
    ("fitness", "combine"), [("minimum", min), ("maximum", max), ("mean", np.mean)]
)
@pytest.mark.parametrize("judges", [JUDGES, ["cart", "svm"], [GaussianNB(), "c45"]])
def test_classifiability_combines_the_judges(fitness, combine, judges):
    jury = jury_of(fitness=fitness, judges=judges)
    quick, full = jury.verdict(POINTS), jury.verdict(POINTS, in_full=True)
    assert len(full.judges) == len(judges)
    assert quick[:2] == full[:2]
    assert full.classifiability == combine(list(full.judges.values()))


def test_the_compiled_panel_judges_by_default_in_any_units():
    jury = jury_of()
    expected = dict(zip(JUDGES, Panel(y, jury.folds).scores(scale(POINTS)), strict=True))
    for factor in (1, 1e-9, 1e100):
        assert jury_of().verdict(factor * POINTS, in_full=True).judges == expected


@pytest.mark.parametrize(
    ("class_weight", "metric"), [(None, accuracy_score), ("balanced", balanced_accuracy_score)]
)
def test_own_judges_score_as_in_scikit_learn(class_weight, metric):
    labels, judges = y // 2, [KNeighborsClassifier(1), KNeighborsClassifier(7)]
    jury = jury_of(y=labels, class_weight=class_weight, judges=judges)
    folds = PredefinedSplit(jury.folds)
    expected = [
        metric(labels, cross_val_predict(it, scale(POINTS), labels, cv=folds)) for it in judges
    ]
    scores = jury.verdict(POINTS).judges
    assert list(scores) == ["KNeighborsClassifier", "KNeighborsClassifier_2"]
    assert list(scores.values()) == pytest.approx(expected)


def test_a_random_judge_is_seeded_and_left_unfitted():
    forest = ExtraTreesClassifier(1)
    assert len({jury_of(judges=[forest], folds=3).verdict(X[:, 2:4])[0] for _ in range(4)}) == 1
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_a_judge_that_always_fails_is_refused_and_one_that_fails_once_scores_0():
    with pytest.raises(HandfulError, match="KNeighborsClassifier cannot judge"):
        jury_of(judges=[KNeighborsClassifier(500)])
    flat_classes = np.column_stack([y, X[:, 0]])
    assert jury_of(judges=[QuadraticDiscriminantAnalysis()]).verdict(flat_classes)[0] == 0


@pytest.mark.parametrize("index", [*INDICES, lambda points, labels: -1.0])
def test_constant_and_collinear_axes_get_the_worst_verdict(index):
    jury, perfect, noise = jury_of(index=index), y + 0.01 * X[:, 2], X[:, 3]
    worst = INDICES[index].worst if index in INDICES else np.inf
    for others in (
        [0 * noise],
        [0 * noise + 0.1],
        [noise * 3 / 7 / noise],  # constant but for rounding
        [perfect],
        [1e6 - 3 * perfect],
        [noise, noise - perfect],
    ):
        assert jury.verdict(np.column_stack([perfect, *others]))[:2] == (0, worst)
    assert jury.verdict(np.column_stack([perfect, noise])).classifiability > 0.9


def test_a_picture_is_judged_once():
    calls = []
    jury = jury_of(index=lambda points, labels: calls.append(points) or 0.0)
    jury.verdicts([1, 2, 1, 0.3], lambda factor: factor * POINTS)
    assert len(calls) == 1
    assert calls[0] == pytest.approx(scale(POINTS))


def test_a_stopped_jury_judges_up_to_the_first_real_picture():
    jury = jury_of()
    jury.control.interrupted = True
    verdicts = jury.verdicts([[0, 0], [0, 1], [1, 2]], lambda columns: X[:, columns])
    assert [it.classifiability > 0 for it in verdicts] == [False, True]


def test_a_slow_panel_scores_the_same_and_can_stop_within_an_individual(monkeypatch):
    table, labels = blobs(n_classes=6)
    jury = jury_of(table, labels, folds=4)
    expected = Panel(labels, jury.folds).scores(standardised(table[:, :2]))
    assert list(jury.verdict(table[:, :2]).judges.values()) == expected.tolist()
    asked = count()
    monkeypatch.setattr(jury.control, "should_stop", lambda: next(asked) >= 5)
    assert jury.verdicts([table[:, 1:3]], lambda points: points) == []


@pytest.mark.parametrize("threads", [1, 2])
def test_an_overdue_jury_judges_one_finalist_on_one_fold(monkeypatch, threads):
    monkeypatch.setattr("handful.papers.mog3p.jury._GRACE_SECONDS", -1)
    table, labels = blobs(n_classes=6)
    jury = jury_of(table, labels, folds=4, judges=["nearest_neighbour"])
    jury.control.interrupted, jury.threads = True, threads
    (verdict,) = jury.verdicts([[2, 3], [0, 1]], lambda columns: table[:, columns], in_full=True)
    plain = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1))
    held_out = jury.folds == 0
    plain.fit(table[~held_out, 2:4], labels[~held_out])
    expected = plain.score(table[held_out, 2:4], labels[held_out])
    assert verdict.classifiability == pytest.approx(expected)


def test_folds_are_stratified_and_shrink_for_a_tiny_class():
    assert (np.bincount(jury_of(folds=5).folds * 3 + y) == 4).all()
    for n_rare, n_folds in [(12, 10), (4, 4), (1, 2)]:
        jury = jury_of(y=np.arange(60) < n_rare, judges=["svm", LogisticRegression()])
        assert len(set(jury.folds)) == n_folds
        assert jury.verdict(POINTS).classifiability > 0


def test_groups_stay_whole_also_in_a_sample():
    patients = np.random.default_rng(0).normal(size=(80, 2))
    groups = np.arange(400) // 5
    table, labels = patients[groups], groups % 2

    def score(groups):
        jury = jury_of(table, labels, groups, judges=["nearest_neighbour"], max_rows=300)
        assert len(jury.rows) == 300
        return jury.verdict(table[jury.rows]).classifiability

    assert score(None) > 0.9
    assert score(groups) < 0.65
    with pytest.raises(HandfulError, match="one group"):
        score(0 * groups)
