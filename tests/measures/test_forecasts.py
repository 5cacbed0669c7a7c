"""A survival model's measures at each time, beside R's and scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from export.runners import program, run
from measures.test_numbers_and_survival import followed
from scipy import stats
from sklearn import metrics

from handful.measures.forecasts import AtTime, Forecast
from handful.measures.intervals import Design
from handful.measures.survival import Ranked, censoring_weights
from handful.targets.times import survival_array

OUTCOMES, RISKS, _ = followed(150)
TIME = 4  # at which some rows have the event, and some are censored


def forecast(outcomes=OUTCOMES, risks=RISKS, times=(TIME,), groups=None, folds=None):
    ranked = Ranked(outcomes, risks, Design.of(outcomes, groups, False), folds)
    return Forecast(ranked, {time: -np.expm1(-time / 8 * np.exp(risks)) for time in times})


def figures(rows):
    return rows.table(AtTime.measures).set_index("measure").drop(columns="time")


def test_the_measures_agree_with_r(tmp_path):
    rows = forecast()
    chances = rows.chances[TIME]
    is_low = chances <= np.quantile(chances, 1 / 3)
    pd.DataFrame(OUTCOMES).assign(p=chances, low=1 * is_low).to_csv(tmp_path / "d.csv")
    script = """library(survival); d <- read.csv("d.csv"); d$event <- d$event == "True"
    y <- Surv(d$time, d$event); x <- log(-log(1 - d$p))
    cut <- coxph(Surv(pmin(d$time, 4), d$event & d$time <= 4) ~ x, robust = TRUE, eps = 1e-11)
    risk <- function(rows) 1 - summary(survfit(y[rows] ~ 1), times = 4)$surv
    cat(sprintf("%.12g", c(coef(cut), sqrt(cut$var), risk(TRUE), risk(d$low == 1),
        concordance(y ~ x, timewt = "n/G2", reverse = TRUE)$concordance,
        cox.zph(coxph(y ~ x, eps = 1e-11))$table[1, "p"], rttright(y ~ 1, times = 4))))"""
    (tmp_path / "d.R").write_text(script)
    said = np.array(run(program("Rscript"), "d.R", cwd=tmp_path).split(), float)
    (slope, error, observed, lowest, uno, p), weights = said[:6], said[6:] / said[6:].mean()
    truth, found = OUTCOMES["event"] & (OUTCOMES["time"] <= TIME), figures(rows)
    assert censoring_weights(OUTCOMES, TIME) == pytest.approx(weights)
    assert found["score"].to_dict() == pytest.approx(
        {
            "observed risk": observed,
            "expected risk": chances.mean(),
            "observed/expected": observed / chances.mean(),
            "calibration slope": slope,
            "AUC": metrics.roc_auc_score(truth, chances, sample_weight=weights),
            "Brier score": metrics.brier_score_loss(truth, chances, sample_weight=weights),
        }
    )
    reach = stats.t.ppf(0.975, 149) * error * np.sqrt(150 / 149)
    assert found["high"]["calibration slope"] == pytest.approx(slope + reach)
    assert rows.table(AtTime.calibration)["observed"][0] == pytest.approx(lowest)
    assert rows.ranked.measures()["score"]["Uno's C"] == pytest.approx(uno)
    assert rows.trend[0] == pytest.approx(p)
    acted = metrics.confusion_matrix(truth, chances >= 0.2, sample_weight=weights)[:, 1] / 150
    benefits = rows.table(AtTime.decision).set_index("threshold")["net_benefit"]
    assert benefits[0.2] == pytest.approx(acted[1] - acted[0] / 4)


def test_copies_in_a_group_narrow_no_interval():
    generator = np.random.default_rng(0)
    outcomes = survival_array(OUTCOMES["event"], OUTCOMES["time"] - generator.random(150), False)
    copies = np.arange(150).repeat(3)
    once, copied = forecast(outcomes), forecast(outcomes[copies], RISKS[copies], groups=copies)
    # Copies are tied, which moves Efron's slope a little.
    assert figures(copied).to_numpy() == pytest.approx(figures(once).to_numpy(), rel=0.03)
    assert copied.trend[0] == pytest.approx(once.trend[0], rel=0.2)


def test_the_auc_compares_rows_only_within_a_fold():
    folds = np.arange(150) % 3
    plain, shifted = (figures(forecast(risks=RISKS + by * folds, folds=folds)) for by in (0, 1))
    assert shifted["score"]["AUC"] == pytest.approx(plain["score"]["AUC"])


def test_chances_of_exactly_0_and_1_are_measured():
    risks = np.r_[-800, 600, RISKS[2:]]
    rows = forecast(risks=risks)
    assert rows.chances[TIME][:2].tolist() == [0, 1]
    assert np.isfinite(figures(rows)).all(axis=None)
    assert np.isfinite(rows.table(AtTime.decision)).all(axis=None)


@pytest.mark.parametrize("risks", [np.zeros(150), -np.arange(150.0)])
def test_risks_that_are_all_alike_or_wholly_in_order_have_no_slope(risks):
    rows = forecast(survival_array(np.ones(150), np.arange(150) / 20, False), risks)
    assert np.isnan(figures(rows)["score"]["calibration slope"])
    assert figures(rows)["score"]["AUC"] == pytest.approx(1 if risks.any() else 0.5)
    assert rows.remarks == []


def test_a_time_that_cannot_be_judged_gets_a_remark():
    rows = forecast(times=(0.5, TIME, 1000))
    assert set(rows.table(AtTime.measures)["time"]) == {TIME}
    assert rows.remarks == [
        "Its chances at 0.5 cannot be judged: there had been 0 events by then, and it takes 5.",
        "Its chances at 1000 cannot be judged: 0 rows lasted that long, and it takes 5.",
    ]
    assert forecast(times=[1000]).table(AtTime.calibration) is None


def test_follow_up_may_end_for_all_at_the_time_itself():
    events = OUTCOMES["event"] & (OUTCOMES["time"] <= TIME)
    ended = survival_array(events, OUTCOMES["time"].clip(max=TIME), False)
    assert figures(forecast(ended))["score"].tolist() == pytest.approx(
        figures(forecast())["score"].tolist()
    )


def test_a_bin_whose_follow_up_ends_too_soon_has_no_estimate():
    is_low = RISKS < 0
    outcomes = survival_array(
        OUTCOMES["event"] & ~is_low, np.where(is_low, 1, OUTCOMES["time"]), False
    )
    observed = forecast(outcomes).table(AtTime.calibration)["observed"]
    assert observed.isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("n_rows", "later", "expected"),
    [(600, 0, "less"), (600, 3, "more"), (600, 1, ""), (30_000, 0.85, "")],
)
def test_only_hazards_that_are_plainly_not_proportional_get_a_warning(n_rows, later, expected):
    """The risk's slope is 1 until time 0.5, and then another."""
    generator = np.random.default_rng(0)
    risks = generator.normal(size=n_rows)
    early, late = (generator.exponential(np.exp(-slope * risks)) for slope in (1, later))
    times = np.where(early < 0.5, early, 0.5 + late)
    warning = forecast(survival_array(np.ones(n_rows), times, False), risks).warning
    assert f"matters {expected} as" in warning if expected else warning == ""
