"""The readable classifiers that users would pick instead, each held to k columns.

A peer takes training rows and budgets, and returns for each budget a function from rows to
class probabilities.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, MultiTaskElasticNet, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight


def _logged(X):
    return X.log1p() if sparse.issparse(X) else X


def _dense(X, columns):
    part = _logged(X[:, columns])
    return part.toarray() if sparse.issparse(part) else part


def logistic():
    regression = LogisticRegression(class_weight="balanced", max_iter=2000)
    return make_pipeline(StandardScaler(), regression)


def _logistic_on(X, y, columns):
    columns = list(columns)
    model = logistic().fit(_dense(X, columns), y)
    return lambda rows: model.predict_proba(_dense(rows, columns))


def by_anova(X, y):
    with warnings.catch_warnings(action="ignore"):
        return np.argsort(-np.nan_to_num(f_classif(_logged(X), y)[0]), kind="stable")


def anova(X, y, budgets):
    """The k best columns by ANOVA F, then logistic regression."""
    order = by_anova(X, y)
    return [_logistic_on(X, y, order[:k]) for k in budgets]


def tree(X, y, budgets):
    """The largest CART tree that reads at most k columns."""
    models = {}
    for leaves in [*range(2, 40), *range(40, 130, 3)]:
        model = DecisionTreeClassifier(
            max_leaf_nodes=leaves, class_weight="balanced", random_state=0
        )
        used = model.fit(X, y).tree_.feature
        columns = len(set(used[used >= 0]))
        models |= {k: model for k in budgets if columns <= k}
        if columns > max(budgets) or model.get_n_leaves() < leaves:
            break
    return [models[k].predict_proba for k in budgets]


def forward(X, y, budgets):
    """Add the column most correlated with the residual, refit, and repeat."""
    values, weights = _logged(X), compute_sample_weight("balanced", y)
    scale = StandardScaler(with_mean=False).fit(values).scale_
    truth = (y[:, None] == np.unique(y)).astype(float)
    chosen, models, shares = [], {}, 1 / truth.shape[1]
    while len(chosen) < min(max(budgets), X.shape[1]):
        residual = (truth - shares) * weights[:, None]
        merit = np.square(values.T @ (residual - residual.mean(axis=0))).sum(axis=1) / scale**2
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        models[len(chosen)] = _logistic_on(X, y, chosen)
        shares = models[len(chosen)](X)
    return [models[min(k, len(chosen))] for k in budgets]


def best_subset(X, y, budgets):
    """abess among the 3,000 best columns by ANOVA, then logistic regression."""
    import abess

    pool = by_anova(X, y)[:3000]
    values = StandardScaler().fit_transform(_dense(X, pool))
    codes, weights = np.unique(y, return_inverse=True)[1], compute_sample_weight("balanced", y)
    kind = abess.LogisticRegression if codes.max() == 1 else abess.MultinomialRegression
    models = []
    for k in budgets:
        found = kind(support_size=[k]).fit(values, codes, sample_weight=weights).coef_
        models.append(_logistic_on(X, y, pool[np.reshape(found, (len(pool), -1)).any(axis=1)]))
    return models


def _indicators(X, y):
    """Candidate columns, their standardised values and the classes, weighted to balance them."""
    pool = by_anova(X, y)[:1000] if sparse.issparse(X) else np.arange(X.shape[1])
    values = StandardScaler().fit_transform(_dense(X, pool))
    truth, weights = (
        (y[:, None] == np.unique(y)).astype(float),
        compute_sample_weight("balanced", y),
    )
    roots = np.sqrt(weights)[:, None]
    return pool, *(roots * (it - np.average(it, 0, weights)) for it in (values, truth))


def ridge_elimination(X, y, budgets):
    """Ridge regression on the classes, dropping the tenth of least weight until k remain."""
    pool, values, truth = _indicators(X, y)
    kept, models = np.arange(len(pool)), {}
    for k in sorted(budgets, reverse=True):
        while len(kept) > k:
            weights = Ridge(0.3 * len(y), fit_intercept=False).fit(values[:, kept], truth).coef_
            order = np.argsort(-np.square(weights).sum(axis=0), kind="stable")
            kept = kept[order[: max(k, int(0.9 * len(kept)))]]
        models[k] = _logistic_on(X, y, pool[kept])
    return [models[k] for k in budgets]


def elastic_net(X, y, budgets):
    """The first k columns to enter a grouped elastic-net path."""
    pool, values, truth = _indicators(X, y)
    penalty = 2 * np.linalg.norm(values.T @ truth, axis=1).max() / len(y)
    net = MultiTaskElasticNet(l1_ratio=0.5, fit_intercept=False, warm_start=True, tol=1e-3)
    values, entered = np.asfortranarray(values), {}
    for step in range(1, 60):
        weights = net.set_params(alpha=penalty * 0.9**step).fit(values, truth).coef_
        sizes = np.square(weights).sum(axis=0)
        entered |= dict.fromkeys(np.argsort(-sizes)[: np.count_nonzero(sizes)].tolist())
        if len(entered) >= min(max(budgets), len(pool)):
            break
    return [_logistic_on(X, y, pool[list(entered)[:k]]) for k in budgets]


PEERS = {
    "ANOVA": anova,
    "tree": tree,
    "forward": forward,
    "abess": best_subset,
    "ridge": ridge_elimination,
    "elastic net": elastic_net,
}
