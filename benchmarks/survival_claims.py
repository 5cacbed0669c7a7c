"""How often a survival model of few rows is sure and wrong, where one column says nearly all."""

from itertools import product

import numpy as np
import pandas as pd

from handful import FormulaSurvival

WEIGHT, NEW_ROWS, SURE = 4, 500, 0.001


def trial(n_rows, is_flag, event_share, seed):
    """The fitted weight, and the predicted and true survival of new rows."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows + NEW_ROWS, 3)), columns=list("abc"))
    if is_flag:
        X["a"] = (X["a"] > 0).astype(float)
    rates = np.exp(WEIGHT * X["a"].to_numpy())
    times = random.exponential(1 / rates[:n_rows])
    end = np.quantile(times, event_share)
    y = pd.DataFrame({"event": times <= end, "time": times.clip(max=end)})
    model = FormulaSurvival(terms="linear", random_state=seed).fit(X[:n_rows], y).model_
    predicted = model.predict_survival(X[n_rows:], as_is=True)
    truth = np.exp(-np.outer(rates[n_rows:], model.times))
    return model.hazard_ratios["weight"].get("a", 0), predicted.ravel(), truth.ravel()


def main():
    print(f"The true log hazard ratio is {WEIGHT}. Sure means within {SURE} of 0 or 1.")
    for n_rows, is_flag in product((20, 40, 100), (True, False)):
        trials = [trial(n_rows, is_flag, *case) for case in product((0.5, 0.9), range(6))]
        weights, predicted, truth = map(np.hstack, zip(*trials, strict=True))
        is_sure = np.minimum(predicted, 1 - predicted) < SURE
        wrong = np.where(predicted < 0.5, truth, 1 - truth)[is_sure].sum() / max(is_sure.sum(), 1)
        print(
            f"{n_rows:3} rows, a {'flag  ' if is_flag else 'number'}: weight "
            f"{np.median(weights):.1f} ({weights.min():.1f} to {weights.max():.1f}), "
            f"error {np.abs(predicted - truth).mean():.3f}, sure {is_sure.mean():.1%}, "
            f"of which wrong {wrong:.2%}, exactly 0 or 1 {np.isin(predicted, (0, 1)).mean():.2%}"
        )


if __name__ == "__main__":
    main()
