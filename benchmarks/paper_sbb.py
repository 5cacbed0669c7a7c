"""Reproduce the SBB paper: score against feature count, and team and learner complexity."""

import warnings

import numpy as np
import pandas as pd
import papers

from handful import TeamClassifier
from handful.measures.classes import detection
from handful.sampling import fold_numbers
from handful.study.baselines import encode
from handful.study.rows import Labelled, Split
from handful.tasks.classification.study import c45, maxent

COLOURS = {"classic": "C0", "guided": "C1", "C4.5": "C2", "MaxEnt": "C4"}
COMPLEXITY = {
    "Learners in a team": lambda runs: runs.table["formulas"],
    "Columns in a learner": lambda runs: runs.formulas["columns"],
    "Operations in a learner": lambda runs: runs.formulas["operations"],
}
OURS = ["Data", "Trials kept", "Test score", "Columns", "Size", *COMPLEXITY]
THEIRS = [
    *("Data", "Comparator", "Score at columns, near the widest classic team's"),
    "Its best on test (optimistic)",
]


def split_of(data):
    """By the --split column, or else with a seeded third as the test rows. Classes are codes."""
    every = Labelled(data.X, np.unique(data.y, return_inverse=True)[1], None)
    if data.groups is None:
        is_test = fold_numbers(every.y, None, 3, seed=0) == 0
    else:
        is_test = np.isin(np.char.lower(data.groups.astype(str)), ["true", "1", "test"])
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return Split(every[train], every[test], train, test)


def comparators(split):
    """A frame of method, setting, columns and score."""
    matrices = encode(split)
    with warnings.catch_warnings(action="ignore"):  # of slow convergence
        entries = [*c45(matrices), *maxent(matrices)]
    rows = [(*entry[:3], detection(split.held_out.y, entry.predicted)) for entry in entries]
    frame = pd.DataFrame(rows, columns=["method", "setting", "columns", "score"])
    return frame.sort_values("columns", kind="stable")


def plot_scores(axes, name, kept, rivals):
    for search, runs in kept.items():
        points = runs.table["columns"], runs.table["test_score"]
        axes.scatter(*points, 14, COLOURS[search], label=search, zorder=3)
    for method, curve in rivals.query("columns > 0").groupby("method"):
        style = "--" if method == "MaxEnt" else ".-"
        axes.plot(curve["columns"], curve["score"], style, c=COLOURS[method], label=method)
    axes.set(title=name, xscale="log", xlabel="columns", ylabel="test class-wise detection")
    papers.plain_ticks(axes.xaxis, [1])


def plot_complexity(axes, by_set):
    for panel, (title, measure) in zip(axes, COMPLEXITY.items(), strict=True):
        for shift, search in ((-0.18, "classic"), (0.18, "guided")):
            colour = {"color": COLOURS[search]}
            panel.boxplot(
                [measure(kept[search]) if search in kept else [] for kept in by_set.values()],
                positions=np.arange(len(by_set)) + shift,
                widths=0.3,
                whis=(0, 100),
                boxprops=colour,
                medianprops=colour | {"linewidth": 2},
                label=search,
            )
        panel.set_xticks(range(len(by_set)), list(by_set), fontsize=8)
        panel.set(title=title, yscale="symlog", ylim=(0, None))
        papers.plain_ticks(panel.yaxis)
    axes[0].legend(frameon=False)


def spread(values, form):
    return f"{values.median():{form}} ({values.min():{form}} to {values.max():{form}})"


def team_row(runs):
    parts = runs.table["size"], *(measure(runs) for measure in COMPLEXITY.values())
    scores = spread(runs.table["test_score"], ".3f"), spread(runs.table["columns"], ".0f")
    return [*scores, *(f"{values.median():.0f}" for values in parts)]


def rival_row(curve, width):
    narrow = curve[curve["columns"] <= width]
    points = (narrow if len(narrow) else curve[:1]).iloc[-1], curve.loc[curve["score"].idxmax()]
    return [f"{point['score']:.3f} at {point['columns']:,}" for point in points]


def main():
    parser = papers.parser(__doc__)
    parser.add_argument("--split", metavar="COL", help="is true, 1 or test in the test rows")
    parser.add_argument("--trials", type=int, default=40, help="of the classic search")
    parser.add_argument("--guided-trials", type=int, default=4)
    options = parser.parse_args()
    (scores, panels), by_set, ours, theirs = papers.new_figure(1, len(options.data)), {}, [], []
    for path, panel in zip(options.data, panels[0], strict=True):
        name, split = (
            papers.name_of(path),
            split_of(papers.read(path, options, group=options.split)),
        )
        train, test = ((part.table, part.y) for part in (split.train, split.held_out))
        kept = by_set[name] = {}
        for search, n in (("classic", options.trials), ("guided", options.guided_trials)):
            if n:
                estimator = TeamClassifier(None, search=search)
                runs = papers.trials(f"{name}-{search}", estimator, *train, n, options, test=test)
                kept[search] = half = runs.better_half()
                ours.append([name, f"{search}, {len(half.models)} of {n}", *team_row(half)])
        rivals = comparators(split)
        width = kept["classic"].table["columns"].max() if "classic" in kept else 0
        for method, curve in rivals.groupby("method"):
            theirs.append([name, method, *rival_row(curve, width)])
        plot_scores(panel, name, kept, rivals)
    legend = panels[0, 0].get_legend_handles_labels()
    scores.legend(*legend, loc="outside lower center", ncols=4, frameon=False)
    complexity, panels = papers.new_figure(1, len(COMPLEXITY))
    plot_complexity(panels[0], by_set)
    figures = {
        "scores": (scores, "Test class-wise detection against columns"),
        "complexity": (complexity, "The complexity of the kept teams and of their learners"),
    }
    text = f"{papers.markdown(OURS, ours)}\n\n{papers.markdown(THEIRS, theirs)}"
    papers.publish("sbb", text, figures, options)


if __name__ == "__main__":
    main()
