"""A checksum of what each task, style and search gives, to show that a change alters no result.

Run it before and after, on one machine, and compare the output.
"""

import hashlib
import tempfile
import warnings
from pathlib import Path

import datasets
import numpy as np
from scipy import sparse

from handful import FormulaProjector, FormulaRegressor, FormulaSurvival, TeamClassifier, compare

CLASSES = "wbc699", "penguins", "golub", "srbct", "sonar", "pbmc", "sms_spam", "risk_mammo"
CASES = {
    "team": (TeamClassifier(20), CLASSES),
    "linear": (TeamClassifier(10, terms="linear", require=[0]), ("wbc699", "crabs")),
    "pairs": (TeamClassifier(10, terms="pairs"), ("golub", "srbct")),
    "points": (TeamClassifier(6, terms="points"), ("wbc699", "risk_mammo")),
    "aim": (TeamClassifier(5, sensitivity=0.9), ("sonar",)),
    "sbb": (TeamClassifier(search="classic", max_generations=300), ("wine", "sms_spam")),
    "number": (FormulaRegressor(10), ("reg_tecator", "reg_yacht", "reg_riboflavin")),
    "number-linear": (FormulaRegressor(5, terms="linear"), ("reg_concrete",)),
    "number-pairs": (FormulaRegressor(6, terms="pairs"), ("reg_riboflavin",)),
    "survival": (FormulaSurvival(10), ("surv_gbsg2", "surv_aml")),
    "survival-linear": (FormulaSurvival(5, terms="linear"), ("surv_gbsg2",)),
    "survival-pairs": (FormulaSurvival(6, terms="pairs"), ("surv_aml",)),
    "picture": (FormulaProjector(), ("crabs", "srbct")),
    "mog3p": (FormulaProjector(search="classic", max_generations=3), ("wine", "crabs")),
}
STUDIED = {"penguins", "wbc699", "reg_yacht", "surv_gbsg2", "crabs"}


def read(folder, name):
    if not name.startswith("surv_"):
        X, y, _, _ = datasets.load(folder, name)
        return (X[:1500] if sparse.issparse(X) else X), y[: 1500 if sparse.issparse(X) else None]
    with np.load(folder / f"{name}.npz") as file:
        y = np.rec.fromarrays([file["event"], file["time"]], names="event,time")
        return file["X"].astype(float), y


def checksum(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def checksums(estimator, X, y, is_studied):
    model = estimator.set_params(random_state=0).fit(X, y).model_
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.json")
        found = {"file": checksum(path.read_bytes()), "text": checksum(model.to_text())}
    if estimator.get_params().get("search") != "classic":  # whose formulas may be refused
        found["code"] = checksum(*map(model.export, ("python", "sql", "r", "c", "latex")))
    if is_studied:
        study = compare(estimator, X, y, cv=2)
        found["study"] = checksum(*(table.to_csv() for table in study.tables().values()))
    return found


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in arguments.cases:
        estimator, names = CASES[case]
        for name in names:
            is_studied = name in STUDIED and case != "mog3p"
            found = checksums(estimator, *read(arguments.data, name), is_studied)
            print(case, name, *(f"{part}={value}" for part, value in found.items()), flush=True)
