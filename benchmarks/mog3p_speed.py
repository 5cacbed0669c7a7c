"""Time a classic MOG3P run, and estimate the same run with scikit-learn's classifiers as its panel.

The estimate is the number of individuals, times scikit-learn's mean CPU time on one core for a
random sample of them.
"""

import time
import warnings

import datasets
import numpy as np
from panel_speed import scikit_learn_panel
from threadpoolctl import threadpool_limits

from handful import ClassicProjectionSettings, FormulaProjector
from handful.engine.run import run
from handful.papers.mog3p.jury import Jury
from handful.papers.mog3p.search import ClassicSearch
from handful.schema.table import Table
from handful.tasks.projection.search import freeze_front


class RecordedSearch(ClassicSearch):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.individuals = []

    def breed(self):
        population = super().breed()
        self.individuals += population
        return population


def classic_run(X, y, generations, options):
    """The steps of FormulaProjector.fit, with every individual recorded."""
    settings, estimator = ClassicProjectionSettings(), FormulaProjector(search="classic")
    problem = estimator._problem(Table(X), y, None, None)
    jury = Jury(problem, settings, options.seed, threads=options.jobs)
    search = RecordedSearch(jury, settings, 2, estimator.max_columns, options.seed)
    run(search, generations, jury.control)
    return search, freeze_front(jury, search.survivors())


def scikit_learn_seconds(search, n_sampled):
    jury, seconds = search.jury, []
    for at in np.random.default_rng(0).integers(len(search.individuals), size=n_sampled + 1):
        points = search.points(search.individuals[at])
        start = time.process_time()
        scikit_learn_panel(points, jury.labels, jury.folds)
        seconds.append(time.process_time() - start)
    return np.array(seconds[1:])  # the first warms up


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--set", default="wbc", metavar="NAME")
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sample", type=int, default=100, help="individuals for scikit-learn")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    X, y = datasets.load(options.data, options.set)[:2]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        classic_run(X, y, 1, options)  # compiles, or loads the cache
        wall, cpu = time.perf_counter(), time.process_time()
        search, front = classic_run(X, y, options.generations, options)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        seconds = scikit_learn_seconds(search, options.sample)
    count = len(search.individuals)
    theirs, error = count * seconds.mean(), seconds.std(ddof=1) / len(seconds) ** 0.5
    print(f"{options.set}: {count:,} individuals, {len(search.jury._verdicts):,} distinct pictures")
    print(f"front of {len(front)}, best training score {max(it.score for it in front):.4f}")
    print(f"Handful, {options.jobs} threads: {wall:.1f} s, {cpu:.1f} s of CPU")
    print(f"scikit-learn, one core: {seconds.mean():.3f} ± {error:.3f} s each, {theirs:,.0f} s")
    print(f"ratio: {theirs / wall:.0f} by the clock, {theirs / cpu:.0f} by CPU time")


if __name__ == "__main__":
    main()
