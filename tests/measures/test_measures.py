"""Each statistic beside scikit-learn's or SciPy's, or else beside its definition."""

from dataclasses import replace

import numpy as np
import pytest
from export.runners import program, run
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn import calibration, metrics
from sklearn.linear_model import LogisticRegression

from handful.measures.binary import auc
from handful.measures.classes import Classified
from handful.measures.intervals import Design


def two_classes(n_rows=400, seed=0, groups=None, repeats=1, **more):
    """With tied risks, which are too extreme. Class 0 is the positive one."""
    generator = np.random.default_rng(seed)
    scores = generator.normal(-0.7, 1.5, n_rows).round(1)
    labels = (generator.random(n_rows) > expit(scores)).astype(int)
    labels, risk = labels.repeat(repeats), expit(1.5 * scores + 0.01).repeat(repeats)
    risks, design = np.column_stack([risk, 1 - risk]), Design.of(labels, groups, False)
    return Classified("ab", labels, (risk < 0.3).astype(int), design, risks, positive=0, **more)


ROWS = two_classes()
TRUTH, CALLED, RISK = ROWS.labels == 0, ROWS.predicted == 0, ROWS.risks[:, 0]


def figures(rows):
    return rows.measures().drop(columns="meaning")


def test_the_measures_of_two_classes():
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(RISK)[:, None], TRUTH).coef_.item()
    assert figures(ROWS)["score"].drop("calibration intercept").to_dict() == pytest.approx(
        {
            "balanced accuracy": metrics.balanced_accuracy_score(TRUTH, CALLED),
            "AUC": metrics.roc_auc_score(TRUTH, RISK),
            "sensitivity": metrics.recall_score(TRUTH, CALLED),
            "specificity": metrics.recall_score(~TRUTH, ~CALLED),
            "PPV": metrics.precision_score(TRUTH, CALLED),
            "NPV": metrics.precision_score(~TRUTH, ~CALLED),
            "Brier score": metrics.brier_score_loss(TRUTH, RISK),
            "calibration slope": slope,
        }
    )
    wilson = stats.binomtest((TRUTH & CALLED).sum(), TRUTH.sum()).proportion_ci(method="wilson")
    assert tuple(figures(ROWS).loc["sensitivity"][1:]) == pytest.approx(wilson, abs=2e-3)


def test_the_calibration_intercept_is_that_of_glm_with_an_offset(tmp_path):
    rare = replace(ROWS, prevalence=np.array([0.1, 0.9]))
    weights = np.where(TRUTH, 0.1 / TRUTH.mean(), 0.9 / (~TRUTH).mean())
    np.savetxt(tmp_path / "d.txt", np.column_stack([TRUTH, RISK, weights]))
    script = """d <- read.table("d.txt", col.names = c("y", "p", "w"))
    cat(sprintf("%.12g", c(coef(glm(y ~ offset(qlogis(p)), binomial, d)),
        coef(glm(y ~ offset(qlogis(p)), quasibinomial, d, w)))))"""
    (tmp_path / "d.R").write_text(script)
    said = np.array(run(program("Rscript"), "d.R", cwd=tmp_path).split(), float)
    own = [figures(rows)["score"]["calibration intercept"] for rows in (ROWS, rare)]
    assert own == pytest.approx(said)


def test_the_measures_of_many_classes():
    generator = np.random.default_rng(0)
    labels = generator.choice(3, 200, p=[0.6, 0.3, 0.1])
    risks = softmax(np.eye(3)[labels] + generator.normal(size=(200, 3)), axis=1)
    rows = Classified("abc", labels, risks.argmax(axis=1), Design.of(labels, None, False), risks)
    found, each = figures(rows)["score"], rows.class_measures().groupby("measure")["score"]
    assert found["AUC"] == pytest.approx(metrics.roc_auc_score(labels, risks, multi_class="ovr"))
    assert found["Brier score"] == pytest.approx(metrics.brier_score_loss(labels, risks))
    precisions = metrics.precision_score(labels, rows.predicted, average=None)
    assert list(each.get_group("PPV")) == pytest.approx(precisions)


def test_the_aucs_variance_is_delongs():
    wins = (np.sign(RISK[TRUTH, None] - RISK[~TRUTH]) + 1) / 2
    expected = sum(wins.mean(axis=it).var() / wins.shape[1 - it] for it in (0, 1))
    assert np.square(ROWS.means["AUC"].influences).sum() == pytest.approx(expected)


def test_folds_on_different_scales_do_not_bias_the_auc():
    truth, folds = np.arange(120) % 2 == 1, np.arange(120) // 40
    scores = np.random.default_rng(0).normal(truth, 0.7) + 10 * folds
    each = [metrics.roc_auc_score(truth[folds == it], scores[folds == it]) for it in range(3)]
    assert auc(truth, scores, folds).value == pytest.approx(np.mean(each))
    one_row_folds = auc(truth, scores, np.arange(120)).value
    assert one_row_folds == pytest.approx(metrics.roc_auc_score(truth, scores))


def test_risks_that_round_to_one_keep_their_order():
    risks = expit(np.outer(logit(RISK) + 100, [1, -1]))
    assert replace(ROWS, risks=risks).estimate("AUC") == pytest.approx(ROWS.estimate("AUC"))


def test_a_prevalence_follows_bayes_rule_and_weighs_the_rows():
    found = figures(replace(ROWS, prevalence=np.array([0.01, 0.99])))["score"]
    weights = np.where(TRUTH, 0.01 / TRUTH.mean(), 0.99 / (~TRUTH).mean())
    for name, sides in {"PPV": (TRUTH, CALLED), "NPV": (~TRUTH, ~CALLED)}.items():
        assert found[name] == figures(ROWS)["score"][name]
        expected = metrics.precision_score(*sides, sample_weight=weights)
        assert found[f"{name} at prevalence"] == pytest.approx(expected)
    expected = metrics.brier_score_loss(TRUTH, RISK, sample_weight=weights)
    assert found["Brier score"] == pytest.approx(expected)


def test_no_false_alarm_in_a_few_rows_is_no_proof_of_a_high_ppv():
    rows = two_classes(40, prevalence=np.array([0.001, 0.999]))
    score, low, high = figures(replace(rows, predicted=rows.labels)).loc["PPV at prevalence"]
    assert (score, high) == (1, 1)
    assert 0.001 < low < 0.02


def test_every_interval_covers_the_truth_about_as_often_as_it_says():
    at = {"prevalence": np.array([0.1, 0.9])}
    truth = figures(two_classes(100_000, 999, **at))["score"]
    found = [figures(two_classes(150, seed, **at)) for seed in range(150)]
    covered = np.mean([(it["low"] <= truth) & (truth <= it["high"]) for it in found], axis=0)
    assert covered.min() >= 0.9
    assert covered.mean() < 0.975


def test_copies_in_a_group_narrow_no_interval():
    copied = two_classes(groups=np.arange(400).repeat(5), repeats=5)
    assert figures(copied).to_numpy() == pytest.approx(figures(ROWS).to_numpy())


def test_the_curves():
    curves = ROWS.curves()
    observed, risk = calibration.calibration_curve(TRUTH, RISK, n_bins=10, strategy="quantile")
    assert list(curves["calibration"]["observed"]) == pytest.approx(observed)
    assert list(curves["calibration"]["risk"]) == pytest.approx(risk)
    false_rates, true_rates, _ = metrics.roc_curve(TRUTH, RISK)
    expected = np.interp(1 - curves["roc"]["specificity"] + 1e-12, false_rates, true_rates)
    assert list(curves["roc"]["sensitivity"]) == pytest.approx(expected)
    (_, false), (_, true) = metrics.confusion_matrix(TRUTH, RISK >= 0.2, normalize="all")
    at = curves["decision"].set_index("threshold").loc[0.2]
    assert at["net_benefit"] == pytest.approx(true - false / 4)
    assert at["treat_all"] == pytest.approx(TRUTH.mean() - (~TRUTH).mean() / 4)


def test_a_difference_is_paired_and_a_few_rows_do_not_decide_it():
    labels = np.arange(400) % 2
    design, wrong = Design.of(labels, None, False), np.arange(400) < 100

    def lead(n_more_wrong):
        guesses = (
            np.where(it, 1 - labels, labels) for it in (wrong, np.arange(400) < n_more_wrong + 100)
        )
        means = (Classified("ab", labels, it, design).means["balanced accuracy"] for it in guesses)
        return design.difference(*means)

    assert lead(4).low < 0 < lead(10).low
    expected = stats.ttest_1samp(np.arange(400) < 60, 0).confidence_interval()
    assert lead(60) == pytest.approx((0.15, *expected), abs=1e-3)


def test_what_the_rows_cannot_give_is_left_unknown():
    only_positive = ROWS.within(TRUTH)
    assert list(figures(only_positive).dropna().index) == [
        *("balanced accuracy", "sensitivity", "PPV", "NPV", "Brier score")
    ]
    assert only_positive.curves() == {}
    parted = figures(replace(ROWS, risks=0.1 + 0.8 * np.eye(2)[ROWS.labels]))
    assert np.isnan(parted.loc["calibration slope", "score"])
    assert 0.95 < parted.loc["AUC", "low"] < parted.loc["AUC", "score"] == pytest.approx(1)
