"""How often the 95% intervals of five folds cover the truth, on generated rows with real signal.

The truth is what the model of all the rows scores on 20,000 new ones. The target is 92% to 99%.
With the outcomes shuffled, at most 5% of runs may be called better than chance.
"""

import argparse
import sys

import numpy as np

from handful import (
    FormulaRegressor,
    FormulaSurvival,
    GuidedFormulaSettings,
    GuidedTeamSettings,
    TeamClassifier,
    validate,
)
from handful.targets.times import survival_of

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


def study(draw, X, y, seed):
    kind, settings, _ = OUTCOMES[draw]
    quick = settings(brood=3, inner_folds=3)
    return validate(kind(5, max_generations=1, settings=quick, random_state=seed), X, y)


def covers(draw, n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    found = study(draw, *draw(generator, n_rows, seed), seed)
    truth = found.model.evaluate(*draw(generator, 20_000, seed), as_is=True).measures["score"]
    low, high = (found.validation.measures[it] for it in ("low", "high"))
    return [low[it] <= truth[it] <= high[it] for it in OUTCOMES[draw][2]]


def passes_shuffled(draw, n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    X, y = draw(generator, n_rows, seed)
    return study(draw, X, generator.permutation(y), seed).validation.better_than_chance


def measure(draw, n_rows, runs):
    shares = np.mean([covers(draw, n_rows, seed) for seed in range(runs)], axis=0)
    passed = np.mean([passes_shuffled(draw, n_rows, seed) for seed in range(runs // 3)])
    names = OUTCOMES[draw][2]
    figures = ", ".join(f"{name} {it:.1%}" for name, it in zip(names, shares, strict=True))
    print(
        f"{draw.__name__}, {n_rows} rows: {figures}; shuffled and yet passed, {passed:.1%}",
        flush=True,
    )
    return shares.min() >= 0.92 and shares.max() <= 0.99 and passed <= 0.05


if __name__ == "__main__":
    draws = {it.__name__: it for it in OUTCOMES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 600])
    parser.add_argument("--outcomes", nargs="+", choices=draws, default=list(draws))
    options = parser.parse_args()
    met = [measure(draws[it], n, options.runs) for it in options.outcomes for n in options.rows]
    sys.exit(0 if all(met) else "The target was missed.")
