"""Reproduce the SBB paper: score against feature count, and team and learner complexity."""

import warnings

import numpy as np
import pandas as pd
import papers

from handful import TeamClassifier
from handful.formula.nodes import Call
from handful.measures.classes import detection
from handful.sampling import fold_numbers
from handful.study.baselines import encode
from handful.study.rows import Labelled, Split
from handful.tasks.classification.study import c45, maxent

COLOURS = {"classic": "C0", "guided": "C1", "C4.5": "C2", "MaxEnt": "C4"}
COMPLEXITY = {
    "learners in a team": lambda team: [len(team.bids)],
    "columns in a learner": lambda team: [len(it.leaves) for it in reading(team)],
    "operations in a learner": lambda team: [
        sum(isinstance(node, Call) for node in it.nodes) for it in reading(team)
    ],
}


def reading(team):
    """Its formulas that read a column. One of two guided bids is 0, and would halve a median."""
    return [it for it in team.formulas if it.leaves]


def train_and_test(data):
    """By the --split column, or else with a seeded third as the test rows."""
    if data.groups is None:
        is_test = fold_numbers(np.unique(data.y, return_inverse=True)[1], None, 3, seed=0) == 0
    else:
        is_test = np.isin(np.char.lower(data.groups.astype(str)), ["true", "1", "test"])
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def better_half(data, folder, search, n_trials, options):
    """The teams with the better training scores, and how many trials there were."""
    train = train_and_test(data)[0]
    runs = {
        seed: (
            folder / f"{search}-{seed}.json",
            TeamClassifier(None, search=search, random_state=seed),
            data,
            train,
        )
        for seed in range(n_trials)
    }
    teams = sorted(papers.finished(runs, options).values(), key=lambda it: -it.score)
    return teams[: (len(teams) + 1) // 2], len(teams)


def comparators(data, folder):
    """A frame of method, setting, columns and score. It is kept, as the runs are."""
    if not (path := folder / "comparators.csv").exists():
        (train, test), labels = train_and_test(data), np.unique(data.y, return_inverse=True)[1]
        every = Labelled(data.X, labels, None)
        matrices = encode(Split(every[train], every[test], train, test))
        with warnings.catch_warnings(action="ignore"):  # of slow convergence
            entries = [*c45(matrices), *maxent(matrices)]
        rows = [(*it[:3], detection(labels[test], it.predicted)) for it in entries]
        pd.DataFrame(rows, columns=["method", "setting", "columns", "score"]).to_csv(path)
    return pd.read_csv(path).sort_values("columns", kind="stable")


def scored(teams, X, y):
    rows = [(len(it.columns), it.size, it.evaluate(X, y).score) for it in teams]
    return pd.DataFrame(rows, columns=["columns", "size", "score"])


def plot_scores(axes, name, kept, rivals, X, y):
    for search, teams in kept.items():
        found = scored(teams, X, y)
        axes.scatter(found["columns"], found["score"], 14, COLOURS[search], label=search, zorder=3)
    for team in kept.get("guided", [])[:1]:
        best = dict.fromkeys(team.front.at_most(model.width) for model in team.front)
        front = scored(list(best), X, y).query("columns > 0")
        axes.plot(
            front["columns"],
            front["score"],
            c=COLOURS["guided"],
            lw=1,
            label="one guided run's front",
        )
    for method, curve in rivals.query("columns > 0").groupby("method"):
        style = "--" if method == "MaxEnt" else ".-"
        axes.plot(curve["columns"], curve["score"], style, c=COLOURS[method], label=method)
    axes.set(title=name, xscale="log", xlabel="columns", ylabel="test class-wise detection")
    papers.plain_ticks(axes.xaxis, [1])


def plot_complexity(axes, by_set):
    for panel, (title, measure) in zip(axes, COMPLEXITY.items(), strict=True):
        for shift, search in ((-0.18, "classic"), (0.18, "guided")):
            values = [
                [n for team in kept.get(search, ()) for n in measure(team)]
                for kept in by_set.values()
            ]
            colour = {"color": COLOURS[search]}
            panel.boxplot(
                values,
                positions=np.arange(len(values)) + shift,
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
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def team_row(teams, X, y):
    found = scored(teams, X, y)
    parts = ([n for team in teams for n in measure(team)] for measure in COMPLEXITY.values())
    scores = spread(found["score"], ".3f"), spread(found["columns"], ".0f")
    return [*scores, *(f"{np.median(it):.0f}" for it in (found["size"], *parts))]


def rival_row(curve, width):
    narrow = curve[curve["columns"] <= width]
    points = (narrow if len(narrow) else curve[:1]).iloc[-1], curve.loc[curve["score"].idxmax()]
    return [f"{it['score']:.3f} at {it['columns']:,}" for it in points]


def main():
    parser = papers.parser(__doc__)
    parser.add_argument("--split", metavar="COL", help="is true, 1 or test in the test rows")
    parser.add_argument("--trials", type=int, default=40, help="of the classic search")
    parser.add_argument("--guided-trials", type=int, default=4)
    options = parser.parse_args()
    (scores, panels), by_set, ours, theirs = papers.new_figure(1, len(options.data)), {}, [], []
    for path, panel in zip(options.data, panels[0], strict=True):
        data, folder = papers.read(path, options, group=options.split)
        name, test = papers.name_of(path), train_and_test(data)[1]
        X, y, kept = data.X.rows(test), data.y[test], by_set.setdefault(name, {})
        for search, count in (("classic", options.trials), ("guided", options.guided_trials)):
            teams, n_trials = better_half(data, folder, search, count, options)
            if teams:
                kept[search] = teams
                ours.append([name, f"{search}, {len(teams)} of {n_trials}", *team_row(teams, X, y)])
        rivals = comparators(data, folder)
        width = max((len(it.columns) for it in kept.get("classic", ())), default=0)
        theirs += [[name, method, *rival_row(it, width)] for method, it in rivals.groupby("method")]
        plot_scores(panel, name, kept, rivals, X, y)
    legend = panels[0, 0].get_legend_handles_labels()
    scores.legend(*legend, loc="outside lower center", ncols=5, frameon=False)
    complexity, panels = papers.new_figure(1, len(COMPLEXITY))
    plot_complexity(panels[0], by_set)
    header = [
        "Data",
        "Trials kept",
        "Test score",
        "Columns",
        "Size",
        *map(str.capitalize, COMPLEXITY),
    ]
    beside = [
        "Data",
        "Comparator",
        "Score at columns, near the widest classic team's",
        "Its best on test (optimistic)",
    ]
    figures = {
        "scores": (scores, "Test class-wise detection against columns"),
        "complexity": (complexity, "The complexity of the kept teams and of their learners"),
    }
    text = f"{papers.markdown(header, ours)}\n\n{papers.markdown(beside, theirs)}"
    papers.publish("sbb", text, figures, options)


if __name__ == "__main__":
    main()
