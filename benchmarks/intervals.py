"""How often the 95% intervals of five folds cover the truth, on generated rows with real signal.

The truth is what the model of all the rows scores on 20,000 new ones, and so differs from run to
run. The target is 93% to 98%, give or take the luck of so many runs. The default learner is least
squares on the columns that stand out, which allows many runs. `--search` uses Handful's own.
With the outcomes shuffled, at most 5% of runs may be called better than chance.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.special import expit

from handful import (
    FormulaRegressor,
    FormulaSurvival,
    GuidedFormulaSettings,
    GuidedTeamSettings,
    TeamClassifier,
    validate,
)
from handful.measures.classes import Classified
from handful.measures.intervals import Design
from handful.measures.numbers import ERROR, Regressed
from handful.measures.survival import Ranked
from handful.sampling import fold_numbers
from handful.targets.times import survival_of
from handful.tasks.survival.study import Cox

SHIFTS, SHARES = (0.7, 1.2, 1.8), (0.5, 0.3)  # taken in turn
WEIGHTS = np.array([1, 0.7, 0.4])  # of the three columns in twelve that matter
WILD_SHARE, WILD_SPREAD = 0.02, 20


def classes(generator, n_rows, seed):
    y = (generator.random(n_rows) < SHARES[seed % len(SHARES)]).astype(int)
    X = generator.normal(size=(n_rows, 12))
    X[:, :3] += np.outer(y, WEIGHTS) * SHIFTS[seed % len(SHIFTS)]
    return X, y


def with_signal(generator, n_rows, seed):
    X = generator.normal(size=(n_rows, 12))
    return X, X[:, :3] @ WEIGHTS * SHIFTS[seed % len(SHIFTS)] / 2


def number(generator, n_rows, seed):
    X, signal = with_signal(generator, n_rows, seed)
    return X, signal + generator.normal(size=n_rows)


def skewed(generator, n_rows, seed):
    X, y = number(generator, n_rows, seed)
    return X, np.exp(0.7 * y)


def wild(generator, n_rows, seed):
    X, y = number(generator, n_rows, seed)
    is_wild = generator.random(n_rows) < WILD_SHARE
    return X, y + is_wild * generator.normal(0, WILD_SPREAD, n_rows)


def survival(generator, n_rows, seed):
    X, signal = with_signal(generator, n_rows, seed)
    times = generator.exponential(np.exp(-signal))
    ends = generator.exponential(2 if seed % 2 else 0.7, n_rows)
    return X, survival_of({"event": times < ends, "time": np.minimum(times, ends)})


REGRESSION = FormulaRegressor, GuidedFormulaSettings, ["R²", "mean absolute error"]
OUTCOMES = {
    classes: (TeamClassifier, GuidedTeamSettings, ["balanced accuracy", "AUC"]),
    number: REGRESSION,
    skewed: REGRESSION,
    wild: REGRESSION,
    survival: (FormulaSurvival, GuidedFormulaSettings, ["C-index"]),
}


def least_squares(draw, X, y):
    """The function that it learns. For survival it is fitted to martingale residuals."""
    target = -Cox(y).derivatives(np.zeros(len(y)))[0] if draw is survival else y
    centred, mean = X - X.mean(axis=0), target.mean()
    z = np.abs((target - mean) @ centred) / np.linalg.norm(centred, axis=0) / target.std()
    kept, weights = z >= min(np.sqrt(2 * np.log(len(z))), z.max()), np.zeros(len(z))
    weights[kept] = np.linalg.lstsq(centred[:, kept], target - mean, rcond=None)[0]
    constant = mean - X.mean(axis=0) @ weights
    if draw is classes:  # halfway between the classes
        constant = -(X[y == 0].mean(axis=0) + X[y == 1].mean(axis=0)) @ weights / 2
    return lambda rows: rows @ weights + constant


def measured(draw, y, values, design=None, folds=None):
    design = design or Design(np.arange(len(y)), np.arange(len(y)), in_folds=False)
    if draw is classes:
        risks = expit(np.outer(values, [-1, 1]))
        return Classified([0, 1], y, risks.argmax(axis=1), design, risks, folds, positive=1)
    return (Ranked if draw is survival else Regressed)(y, values, design, folds=folds)


def scores(draw, y, values):
    """The headline score comes first."""
    found = {name: mean.value for name, mean in measured(draw, y, values).means.items()}
    return found | ({ERROR: np.abs(y - values).mean()} if "R²" in found else {})


def by_least_squares(draw, X, y, seed):
    """The held-out measures, and a function that scores the model of all the rows."""
    strata = OUTCOMES[draw][0]().target.stratify(y)
    folds, values, trained = fold_numbers(strata.codes, None, 5, seed), np.empty(len(y)), []
    for held_out in folds == np.arange(5)[:, None]:
        model = least_squares(draw, X[~held_out], y[~held_out])
        values[held_out] = model(X[held_out])
        trained.append(next(iter(scores(draw, y[~held_out], model(X[~held_out])).values())))
    design = replace(Design.of(y, None, in_folds=True), trained=np.mean(trained))
    model = least_squares(draw, X, y)
    found = measured(draw, y, values, design, folds).measures()
    return found, lambda rows, outcomes: scores(draw, outcomes, model(rows))


def by_search(draw, X, y, seed):
    kind, settings, _ = OUTCOMES[draw]
    quick = settings(brood=3, inner_folds=3)
    study = validate(kind(5, max_generations=1, settings=quick, random_state=seed), X, y)
    found = study.validation.measures
    return found, lambda *new: study.model.evaluate(*new, as_is=True).measures["score"]


def covers(learner, draw, n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    found, score = learner(draw, *draw(generator, n_rows, seed), seed)
    truth = score(*draw(generator, 20_000, seed))
    return [found["low"][name] <= truth[name] <= found["high"][name] for name in OUTCOMES[draw][2]]


def passes_shuffled(learner, draw, n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    X, y = draw(generator, n_rows, seed)
    found, _ = learner(draw, X, generator.permutation(y), seed)
    return found["low"].iloc[0] > (0.5 if draw in (classes, survival) else 0)


def measure(learner, draw, n_rows, runs, shuffles):
    counts = np.sum([covers(learner, draw, n_rows, seed) for seed in range(runs)], axis=0)
    passed = sum(passes_shuffled(learner, draw, n_rows, seed) for seed in range(shuffles))
    shares = zip(OUTCOMES[draw][2], counts / runs, strict=True)
    figures = ", ".join(f"{name} {share:.1%}" for name, share in shares)
    print(f"{draw.__name__}, {n_rows} rows: {figures}; {passed} of {shuffles} shuffles passed")
    fewest, most = stats.binom.ppf([0.025, 0.975], runs, [0.93, 0.98])
    return fewest <= counts.min() and counts.max() <= most and passed <= 0.05 * shuffles


if __name__ == "__main__":
    draws = {draw.__name__: draw for draw in OUTCOMES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 600])
    parser.add_argument("--outcomes", nargs="+", choices=draws, default=list(draws))
    parser.add_argument("--search", action="store_true")
    options = parser.parse_args()
    learner = by_search if options.search else by_least_squares
    met = [
        measure(learner, draws[name], n_rows, options.runs, options.shuffles)
        for name in options.outcomes
        for n_rows in options.rows
    ]
    sys.exit(0 if all(met) else "The target was missed.")
