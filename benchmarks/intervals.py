"""How often the 95% intervals of five folds cover the truth, on generated rows with real signal.

The truth is what the model of all the rows scores on 20,000 new ones. The target is 92% to 99%.
With the labels shuffled, at most 5% of runs may be called better than chance.
"""

import argparse
import sys

import numpy as np

from handful import GuidedTeamSettings, TeamClassifier, validate

MEASURES = ["balanced accuracy", "AUC"]
SHIFTS, SHARES = (0.7, 1.2, 1.8), (0.5, 0.3)  # taken in turn


def draw(generator, n_rows, seed):
    """Three of twelve columns tell the classes apart."""
    y = (generator.random(n_rows) < SHARES[seed % len(SHARES)]).astype(int)
    X = generator.normal(size=(n_rows, 12))
    X[:, :3] += np.outer(y, [1, 0.7, 0.4]) * SHIFTS[seed % len(SHIFTS)]
    return X, y


def study(X, y, seed):
    settings = GuidedTeamSettings(brood=3, inner_folds=3)
    estimator = TeamClassifier(5, max_generations=1, settings=settings, random_state=seed)
    return validate(estimator, X, y)


def covers(n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    found = study(*draw(generator, n_rows, seed), seed)
    truth = found.model.evaluate(*draw(generator, 20_000, seed), as_is=True).measures["score"]
    measures = found.validation.measures
    return [measures.at[it, "low"] <= truth[it] <= measures.at[it, "high"] for it in MEASURES]


def passes_shuffled(n_rows, seed):
    generator = np.random.default_rng([n_rows, seed])
    X, y = draw(generator, n_rows, seed)
    return study(X, generator.permutation(y), seed).validation.better_than_chance


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 600])
    options, met = parser.parse_args(), True
    runs = options.runs
    for n_rows in options.rows:
        shares = np.mean([covers(n_rows, seed) for seed in range(runs)], axis=0)
        passed = np.mean([passes_shuffled(n_rows, seed) for seed in range(runs // 3)])
        figures = ", ".join(f"{name} {it:.1%}" for name, it in zip(MEASURES, shares, strict=True))
        print(f"{n_rows} rows: {figures}; shuffled and yet passed, {passed:.1%}", flush=True)
        met &= shares.min() >= 0.92 and shares.max() <= 0.99 and passed <= 0.05
    sys.exit(0 if met else "The target was missed.")
