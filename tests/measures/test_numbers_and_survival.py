"""The measures of numbers and survival, beside their definitions, scikit-learn's and R's."""

import numpy as np
import pandas as pd
import pytest
from export.runners import program, run
from sklearn import metrics

from handful.measures.intervals import Design, Estimate, with_interval
from handful.measures.numbers import ERROR, Regressed, r_squared
from handful.measures.survival import Ranked, concordance, kaplan_meier, log_rank
from handful.targets.times import SURVIVAL
from handful.wording import percent


def followed(n_rows, seed=0):
    """With tied times and tied risks."""
    generator = np.random.default_rng(seed)
    risks, outcomes = generator.normal(size=n_rows).round(1), np.empty(n_rows, SURVIVAL)
    outcomes["time"] = np.ceil(5 * generator.exponential(np.exp(-risks)))
    outcomes["event"] = generator.random(n_rows) < 0.7
    return outcomes, risks, generator.uniform(0.5, 2, n_rows)


def pair_by_pair(outcomes, risks, weights, folds=0):
    event, time = outcomes["event"], outcomes["time"]
    is_first = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.outer(weights * event, weights) * is_first * np.equal.outer(folds, folds)
    return (pairs * (1 + np.sign(risks[:, None] - risks)) / 2).sum() / pairs.sum()


@pytest.mark.parametrize("n_rows", [3, 4, 9, 17, 64, 200])
def test_concordance_is_the_share_of_pairs_in_order(n_rows):
    outcomes, risks, weights = followed(n_rows, seed=n_rows)
    assert concordance(outcomes, risks, weights) == pytest.approx(
        pair_by_pair(outcomes, risks, weights)
    )
    assert concordance(outcomes, np.zeros(n_rows)) == 0.5


def test_concordance_is_unknown_without_events():
    outcomes, risks, _ = followed(9)
    outcomes["event"] = False
    assert np.isnan(concordance(outcomes, risks))
    assert np.isnan(log_rank(outcomes, risks > 0))


def test_risks_are_compared_only_within_a_fold():
    (outcomes, risks, _), folds = followed(90), np.arange(90) % 3
    rows = Ranked(outcomes, risks + 100 * folds, Design.of(outcomes, None, True), folds)
    assert rows.estimate().score == pytest.approx(pair_by_pair(outcomes, risks, np.ones(90), folds))


def test_survival_measures_agree_with_r(tmp_path):
    outcomes, risks, weights = followed(120)
    groups = np.digitize(risks, [-0.1, 0.1])
    pd.DataFrame(outcomes).assign(x=risks, w=weights, g=groups).to_csv(tmp_path / "d.csv")
    script = """library(survival); d <- read.csv("d.csv"); y <- Surv(d$time, d$event == "True")
    plain <- concordance(y ~ d$x, reverse = TRUE); curve <- survfit(y ~ 1, conf.type = "log-log")
    cat(sprintf("%.12g", c(plain$concordance, plain$var,
        concordance(y ~ d$x, weights = d$w, reverse = TRUE)$concordance, survdiff(y ~ d$g)$chisq,
        t(cbind(curve$time, curve$n.risk, curve$surv, curve$lower, curve$upper)[1:9, ]))))"""
    (tmp_path / "d.R").write_text(script)
    said = np.array(run(program("Rscript"), "d.R", cwd=tmp_path).split(), float)
    mean = Ranked(outcomes, risks, Design.of(outcomes, None, False)).means["C-index"]
    own = [mean.value, np.square(mean.influences).sum(), concordance(outcomes, risks, weights)]
    chi_squared = -2 * np.log(log_rank(outcomes, groups))  # with two degrees of freedom
    curve = kaplan_meier(outcomes)[1:10].to_numpy().ravel()
    assert [*own, chi_squared, *curve] == pytest.approx(said)


def test_measures_of_numbers_agree_with_scikit_learn():
    y, predicted, weights = np.random.default_rng(0).random((3, 50))
    for each in (None, weights):
        expected = metrics.r2_score(y, predicted, sample_weight=each)
        assert r_squared(y, predicted, each) == pytest.approx(expected)
    assert r_squared(1e200 * y, 1e200 * predicted) == pytest.approx(r_squared(y, predicted))
    assert np.isnan(r_squared(np.ones(50), predicted))


def test_a_rows_influence_on_r_squared_is_what_leaving_it_out_does():
    y, predicted = np.random.default_rng(0).random((2, 20))
    mean = Regressed(y, predicted, Design.of(y, None, False)).means["R²"]
    others = ~np.eye(20, dtype=bool)
    logs = np.log([1 - metrics.r2_score(y[it], predicted[it]) for it in others])
    assert mean.influences == pytest.approx((1 - mean.value) * (logs - logs.mean()))


def test_a_perfect_fit_and_a_constant_outcome_have_measures():
    y, design = np.arange(9.0), Design.of(np.arange(9), None, True)
    assert Regressed(y, y, design).measures()["score"].tolist() == [1, 0, 1]
    assert Regressed(0 * y, y, design).measures()["score"].dropna().tolist() == [4]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (1e-9, "2e-09 (1.5e-09 to 3e-09)"),
        (1, "2.000 (1.500 to 3.000)"),
        (1e3, "2,000 (1,500 to 3,000)"),
    ],
)
def test_an_error_is_printed_in_any_unit(unit, expected):
    assert with_interval(Estimate(2 * unit, 1.5 * unit, 3 * unit)) == expected


def test_only_none_and_all_are_printed_as_0_and_100_percent():
    shares = 0, 0.0004, 0.9, 0.994, 0.9996, 1
    assert list(map(percent, shares)) == ["0%", "0.04%", "90%", "99.4%", "99.96%", "100%"]


@pytest.mark.parametrize("miss", [0, 1e-15, 1e100, 1e150])
def test_no_interval_overflows_whether_a_fit_is_perfect_or_wild(miss):
    y = np.random.default_rng(0).normal(size=40)
    predicted = y + miss * (np.arange(40) == 0)
    found = Regressed(y, predicted, Design.of(y, None, True)).measures()
    assert ((found["low"] <= found["score"]) & (found["score"] <= found["high"])).all()
    assert found["score"][ERROR] == pytest.approx(miss / 40, abs=1e-16)
