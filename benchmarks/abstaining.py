"""A cell type that training never saw: the share of its cells that are called unknown.

Each type is withheld in turn. The peer is the top probability of a logistic regression on the same
genes. To compare them, each is cut where 5% of the known test cells are called unknown.
"""

import datasets
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from handful import TeamClassifier
from handful.schema.table import Table

SETS = {"sc_pbmc_facs": "y", "sc_zeisel": "y_coarse"}


def measure(X, y, is_test, withheld):
    is_new = y == withheld
    training, known, new = ~is_test & ~is_new, is_test & ~is_new, is_test & is_new
    model = TeamClassifier(random_state=0).fit(X[training], y[training]).model_
    genes = X[:, [model.schema[name].position for name in model.columns]]
    logs = np.log1p(genes.toarray() if sparse.issparse(genes) else genes)
    peer = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=999)
    )
    top = peer.fit(logs[training], y[training]).predict_proba(logs).max(axis=1)
    signs = model.signs(model.schema.cells(Table(X), model.schema.inputs), len(y))
    is_unknown = model.predict(X, abstain=True, as_is=True) == "unknown"

    def found(doubts):
        return np.mean(doubts[new] > np.quantile(doubts[known], 0.95))

    return {
        "Genes": len(model.columns),
        "Known, as shipped": is_unknown[known].mean(),
        "Withheld, as shipped": is_unknown[new].mean(),
        "Handful at 5%": found(model.abstention.doubts(signs)),
        "Logistic at 5%": found(-top),
    }


def main():
    folder = datasets.parser(__doc__).parse_args().data
    for name, target in SETS.items():
        X, _, _, is_test = datasets.load(folder, name)
        y = np.load(folder / f"{name}.npz")[target]
        table = pd.DataFrame({it: measure(X, y, is_test, it) for it in np.unique(y)}).T
        table.loc["Mean"] = table.mean()
        print(f"{name}\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
