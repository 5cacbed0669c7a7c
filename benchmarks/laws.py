"""Physical laws among junk columns: how many are found, beside Operon and one power law.

The data folder holds tables/feynman.csv, with each law's formula, variables, lows and highs.
"""

import csv
import re
import time
import warnings
from typing import NamedTuple

import datasets
import numpy as np
from sklearn.metrics import r2_score

from handful import FormulaRegressor
from handful.formula.printing import to_text

ROWS, CLEAN_ROWS = 500, 2000


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    new_X: np.ndarray
    new_y: np.ndarray  # without noise
    names: list[str]
    columns: set[int]  # the law's
    mentions: int


class Answer(NamedTuple):
    predictions: np.ndarray
    columns: set[int]
    mentions: int
    text: str


def draw(law, junk, noise, seed):
    """Each junk column has the range of one of the law's, and all columns are shuffled."""
    generator, variables = np.random.default_rng(seed), law["variables"].split()
    lows, highs = (np.array(law[end].split(), float) for end in ("lows", "highs"))
    like = np.concatenate([np.arange(len(lows)), generator.integers(len(lows), size=junk)])
    X = generator.uniform(lows[like], highs[like], (ROWS + CLEAN_ROWS, len(like)))
    y = eval(law["formula"], vars(np) | dict(zip(variables, X.T, strict=False)))
    noisy = y[:ROWS] + generator.normal(0, noise * y[:ROWS].std(), ROWS)
    order = generator.permutation(len(like))
    names = [variables[at] if at < len(variables) else f"junk{at}" for at in order]
    mentions = sum(word in variables for word in re.findall(r"\w+", law["formula"]))
    columns = set(np.flatnonzero(order < len(variables)).tolist())
    return Problem(X[:ROWS, order], noisy, X[ROWS:, order], y[ROWS:], names, columns, mentions)


def handful(problem):
    regressor = FormulaRegressor(random_state=0)
    model = regressor.fit(problem.X, problem.y, feature_names=problem.names).model_
    columns = {problem.names.index(name) for name in model.columns}
    predictions = model.predict(problem.new_X, as_is=True)
    return Answer(predictions, columns, model.length, to_text(model.formula))


def operon(problem):
    from pyoperon.sklearn import SymbolicRegressor

    peer = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,exp,log,sqrt,square,sin,cos,constant,variable",
        max_evaluations=200_000,
        max_length=25,
        objectives=["r2", "length"],
        model_selection_criterion="bayesian_information_criterion",
        optimizer_iterations=5,
        random_state=0,
        n_threads=1,
    ).fit(problem.X, problem.y)
    text = peer.get_model_string(peer.model_, 3)
    read = [int(number) - 1 for number in re.findall(r"X(\d+)", text)]
    return Answer(peer.predict(problem.new_X), set(read), len(read), text)


def power_law(problem):
    """Forward selection in logs by the extended BIC, and then least squares on the outcome."""
    from scipy.optimize import least_squares

    sign, logs = np.sign(np.median(problem.y)), np.log(problem.X)
    size = sign * problem.y
    roots = np.maximum(size, 0)
    design, target, chosen = roots[:, None], roots * np.log(np.abs(size)), []
    while len(chosen) < 10:
        known = np.linalg.qr(design)[0]
        residuals, novel = (a - known @ (known.T @ a) for a in (target, logs * roots[:, None]))
        falls = (residuals @ novel) ** 2 / (np.square(novel).sum(axis=0) + 1e-12)
        falls[chosen] = 0
        gain = -ROWS * np.log(1 - falls.max() / (residuals @ residuals))
        if gain < np.log(ROWS) + 2 * np.log(logs.shape[1]):
            break
        chosen.append(int(falls.argmax()))
        design = np.column_stack([design, logs[:, chosen[-1]] * roots])

    def predict(X, numbers):
        return sign * np.exp(numbers[0] + np.log(X[:, chosen]) @ numbers[1:])

    start = np.linalg.lstsq(design, target)[0]
    numbers = least_squares(lambda numbers: predict(problem.X, numbers) - problem.y, start).x
    return Answer(predict(problem.new_X, numbers), set(chosen), len(chosen), str(numbers.round(2)))


METHODS = {"handful": handful, "operon": operon, "power_law": power_law}


def main(args):
    with open(args.laws or args.data / "tables" / "feynman.csv", encoding="utf-8") as file:
        laws = list(enumerate(csv.DictReader(file)))[args.first :: args.every]
    handful(draw(laws[0][1], 0, 0.01, 0))  # loads the kernels
    for method in args.methods:
        rows = []
        for number, law in laws:
            problem, start = draw(law, args.junk, args.noise, number), time.process_time()
            answer = METHODS[method](problem)
            seconds = time.process_time() - start
            score = r2_score(problem.new_y, np.nan_to_num(answer.predictions).clip(-1e30, 1e30))
            is_right = answer.columns == problem.columns
            is_found = is_right and score >= 0.999 and answer.mentions <= 2 * problem.mentions
            rows.append([number % 2, is_found, is_right, answer.mentions, seconds])
            if args.show:
                verdict = "found" if is_found else "MISSED"
                print(
                    f"{number:2} {verdict:6} {score:.4f} {seconds:4.1f} s", answer.text, flush=True
                )
        is_odd, found, right, mentions, seconds = np.array(rows, float).T
        print(
            f"{method}: {found.sum():.0f} of {len(rows)} found ({found @ (1 - is_odd):.0f} even, "
            f"{found @ is_odd:.0f} odd), {right.sum():.0f} with just the right columns; medians of "
            f"{np.median(mentions):g} mentions and {np.median(seconds):.1f} CPU seconds",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = datasets.parser(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--junk", type=int, default=200, help="columns")
    parser.add_argument("--noise", type=float, default=0.01, help="of the outcome's spread")
    parser.add_argument("--first", type=int, default=0, help="the number of the first law")
    parser.add_argument("--every", type=int, default=1, help="2 for every other law")
    parser.add_argument("--laws", help="another file of laws")
    parser.add_argument("--show", action="store_true", help="print each formula")
    main(parser.parse_args())
