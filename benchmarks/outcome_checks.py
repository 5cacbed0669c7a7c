"""Numbers and survival: Operon beside us, intervals, time, and scikit-survival's scorers."""

import time
from itertools import product

import datasets
import numpy as np
import outcomes
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from teams import row

from handful import FormulaRegressor, FormulaSurvival, TeamClassifier

SEEDS = range(3)


def timed(estimator, X, y):
    start = time.process_time()
    estimator.fit(X, y)
    return time.process_time() - start


def friedman(n_rows, seed):
    """Five columns that matter among 1,000 that do not, and 5,000 rows to test on."""
    X, y = make_friedman1(n_rows + 5000, 1005, noise=1.0, random_state=seed)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def operon(args):
    """Each with its defaults. Handful is held to five columns on tecator."""
    from pyoperon.sklearn import SymbolicRegressor

    X, y = outcomes.load(args.data, "reg_tecator")
    tecator = [(X[a], y[a], X[b], y[b]) for a, b in outcomes.splits(args.data, "reg_tecator")]
    tasks = {"tecator": tecator, "Friedman": [friedman(1000, it) for it in SEEDS]}
    print(f"{'':28}", *(f"{it:>8}" for it in ("R²", "columns", "seconds")))
    for name, splits in tasks.items():
        ours, theirs = [], []
        for seed, (X, y, new_X, new_y) in enumerate(splits):
            fitted = FormulaRegressor(random_state=seed)
            seconds = timed(fitted, X, y)
            model = fitted.front_.at_most(5) if name == "tecator" else fitted.model_
            ours.append([r2_score(new_y, model.predict(new_X, as_is=True)), model.width, seconds])
            peer = SymbolicRegressor(random_state=seed, n_threads=1)
            seconds = timed(peer, X, y)
            read = {it.HashValue for it in peer.model_.Nodes if it.IsVariable}
            theirs.append([r2_score(new_y, peer.predict(new_X)), len(read), seconds])
            if name == "Friedman":
                print(f"Handful reads {model.columns}; the ceiling is {1 - 1 / new_y.var():.3f}")
        row(f"{name}, Handful", np.mean(ours, axis=0))
        row(f"{name}, Operon", np.mean(theirs, axis=0))


def intervals(args):
    """The share of 2,000 new rows inside the 90% interval, as a mean of ten tables."""
    noises = {
        "normal": lambda signal, draw: signal + draw.normal(size=len(signal)),
        "heavy tails": lambda signal, draw: signal + draw.standard_t(2, len(signal)),
        "skewed": lambda signal, draw: np.exp((signal + draw.normal(size=len(signal))) / 2),
        "no signal": lambda signal, draw: draw.normal(size=len(signal)),
    }
    print(f"{'rows':28}", *(f"{it:>8}" for it in (60, 300)))
    for name, noisy in noises.items():
        shares = []
        for n_rows, seed in np.ndindex(2, 10):
            n, draw = (60, 300)[n_rows], np.random.default_rng(seed)
            X = draw.normal(size=(n + 2000, 200))
            y = noisy(X[:, :4] @ [1.5, 1, -0.7, 0.4], draw)
            fitted = FormulaRegressor(random_state=seed).fit(X[:n], y[:n])
            low, high = fitted.predict_interval(X[n:]).T
            shares.append(np.mean((low <= y[n:]) & (y[n:] <= high)))
        row(name, np.reshape(shares, (2, 10)).mean(axis=1))


def noise(args):
    """The same share by the size of the noise, as a mean of ten tables of 60 and of 300 rows."""
    forms = {
        "sum": lambda signal, errors: 40 + signal + errors,
        "exp": lambda signal, errors: np.exp(signal + errors),
    }
    sizes = 1e-4, 1e-3, 1e-2, 0.1, 1
    print(f"{'noise / signal':28}", *(f"{it:>8}" for it in sizes))
    for (name, form), n in product(forms.items(), (60, 300)):
        shares = []
        for seed, size in enumerate(np.repeat(sizes, 10)):
            draw = np.random.default_rng(seed)
            X = draw.normal(size=(n + 2000, 10))
            signal = X[:, :3] @ draw.uniform(0.5, 2, 3)
            y = form(signal / signal.std(), size * draw.normal(size=len(X)))
            fitted = FormulaRegressor(random_state=seed).fit(X[:n], y[:n])
            low, high = fitted.predict_interval(X[n:]).T
            shares.append(np.mean((low <= y[n:]) & (y[n:] <= high)))
        row(f"{name}, {n} rows", np.reshape(shares, (len(sizes), -1)).mean(axis=1))


def subgroups(args):
    """Of 20 tables in which 1 row in 25 costs far more: the subgroup's predicted mean over its
    training mean, and the share inside the interval of its rows, the others, and rows with a gap.
    """
    print(f"{'':28}", *(f"{it:>8}" for it in ("mean", "subgroup", "others", "gap")))
    for name, by_threshold in {"by a flag": False, "by a threshold": True}.items():
        found = []
        for seed in range(20):
            draw, n = np.random.default_rng(seed), 600
            X = draw.normal(size=(n + 5000, 6))
            is_marked = X[:, 2] > 1.75
            X[:, 2] = X[:, 2] if by_threshold else is_marked
            y = 1500 + 170 * X[:, 0] + 100 * draw.normal(size=len(X))
            y += is_marked * 2500 * draw.lognormal(sigma=0.8, size=len(X))
            fitted = FormulaRegressor(random_state=seed).fit(X[:n], y[:n])
            ratio = fitted.predict(X[:n])[is_marked[:n]].mean() / y[:n][is_marked[:n]].mean()
            gapped = np.c_[np.full(len(X), np.nan), X[:, 1:]]
            shares = []
            for table, rows in (X, is_marked), (X, ~is_marked), (gapped, ~is_marked):
                low, high = fitted.model_.predict_interval(table, as_is=True).T
                shares.append(((low <= y) & (y <= high))[n:][rows[n:]].mean())
            found.append([ratio, *shares])
        row(name, np.mean(found, axis=0))


def three_outcomes(n_rows, n_columns):
    draw = np.random.default_rng(0)
    X = draw.standard_normal((n_rows, n_columns), np.float32)
    signal = X[:, :8] @ np.linspace(1, 0.3, 8)
    number = signal + draw.normal(size=n_rows)
    times, ends = draw.exponential(size=(2, n_rows)) * [np.exp(-signal), np.full(n_rows, 2)]
    followed = np.rec.fromarrays([times < ends, np.minimum(times, ends)], names="event,time")
    return X, {TeamClassifier: number > 0, FormulaRegressor: number, FormulaSurvival: followed}


def seconds(args):
    """CPU seconds of one fit."""
    print(f"{'':28}", *(f"{it:>8}" for it in ("classes", "number", "survival")))
    shapes = (100, 20), (200, 20_000), (2000, 1000), (10**4, 50), (10**5, 50), (10**6, 50)
    for shape in shapes[0], *shapes:  # the first loads the kernels
        X, targets = three_outcomes(*shape)
        row(str(shape), [timed(kind(random_state=0), X, y) for kind, y in targets.items()])


def scorers(args):
    from sksurv import metrics

    X, y = outcomes.load(args.data, "surv_gbsg2")
    estimator, times = FormulaSurvival(random_state=0), [400, 800, 1200]
    wrapped = [
        metrics.as_concordance_index_ipcw_scorer(estimator, tau=1500),
        metrics.as_cumulative_dynamic_auc_scorer(estimator, times),
        metrics.as_integrated_brier_score_scorer(estimator, times),
    ]
    keep = y["time"] < 2000  # the scorers need test times within the training times
    y = np.rec.fromarrays([y["event"] & keep, y["time"].clip(max=2000)], names="event,time")
    for it in wrapped:
        grid = {"estimator__max_columns": [1, 5]}
        search = GridSearchCV(it, grid, cv=3, error_score="raise").fit(X, np.asarray(y))
        row(type(it).__name__[3:28], search.cv_results_["mean_test_score"])


def cancelling(args):
    """R² on tecator's test rows, as they are and with 1% noise; then ridge on the same columns."""
    (X, y), found = outcomes.load(args.data, "reg_tecator"), []
    for seed, (train, test) in enumerate(KFold(5, shuffle=True, random_state=0).split(X)):
        model = FormulaRegressor(random_state=seed).fit(X[train], y[train]).model_
        columns = [int(name[1:]) for name in model.columns]
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 3, 19)))
        ridge.fit(X[train][:, columns], y[train])
        errors = 0.01 * X.std(axis=0) * np.random.default_rng(seed).normal(size=X[test].shape)
        both = X[test], X[test] + errors
        said = [model.predict(rows, as_is=True) for rows in both]
        said += [ridge.predict(rows[:, columns]) for rows in both]
        found.append([r2_score(y[test], predicted) for predicted in said])
    row("reg_tecator", np.mean(found, axis=0))


if __name__ == "__main__":
    functions = operon, intervals, noise, subgroups, seconds, scorers, cancelling
    checks = {function.__name__: function for function in functions}
    parser = datasets.parser(__doc__)
    parser.add_argument("check", choices=list(checks))
    arguments = parser.parse_args()
    checks[arguments.check](arguments)
