"""The classic SBB search beside the paper: its level, the size of its teams, and its speed."""

import resource
import time

import datasets
import numpy as np
from sklearn.metrics import balanced_accuracy_score

from handful import ClassicTeamSettings, TeamClassifier
from handful.formula.table import Table
from handful.sbb.champion import champion_front
from handful.sbb.programs import find_effective, freeze
from handful.sbb.search import GENERATIONS, ClassicSearch

HEADINGS = "train", "test", "columns", "learners", "cols/learner", "instructions", "seconds"


def trial(problem, X_test, y_test, max_columns, seed):
    start = time.process_time()
    search = ClassicSearch(problem, ClassicTeamSettings(), max_columns, seed)
    search.advance(GENERATIONS)
    team = champion_front(problem, search.survivors(), max_columns, seed)[-1]
    seconds, learners = time.process_time() - start, search.population.learners
    instructions = {
        freeze(learners.programs, it, problem.leaf): find_effective(learners.programs, it)
        for it in learners.numbers[: learners.living[0]].tolist()
    }
    return (
        team.score,
        balanced_accuracy_score(y_test, team.predict(X_test, as_is=True)),
        len(team.columns),
        len(team.bids),
        np.mean([len(formula.leaves) for formula in team.formulas]),
        np.mean([instructions[formula] for formula in team.formulas]),
        seconds,
    )


def main(args):
    TeamClassifier(search="classic", max_generations=1).fit(np.eye(4), [0, 0, 1, 1])  # compiles
    print(f"{'':14}", *(f"{it:>12}" for it in HEADINGS))
    for name in args.sets:
        X, y, _, is_test = datasets.load(args.data, name)
        problem = TeamClassifier()._problem(Table(X[~is_test]), y[~is_test], None, None)
        limit = args.max_columns or problem.n_columns
        runs = np.array(
            [trial(problem, X[is_test], y[is_test], limit, it) for it in range(args.runs)]
        )
        better = runs[np.argsort(-runs[:, 0])[: (args.runs + 1) // 2]]
        figures = [*np.median(better[:, :-1], axis=0), np.median(runs[:, -1])]
        print(
            f"{name:14}",
            *(f"{it:12.3f}" for it in figures),
            f"  widest {better[:, 2].max():.0f}",
            flush=True,
        )
    print("Medians of the better half by training score; CPU seconds are the median of all runs.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["mfeat", "bow_nips_mix", "imdb_bigrams"])
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--max-columns", type=int, help="no limit by default, as in the paper")
    main(parser.parse_args())
