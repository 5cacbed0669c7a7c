"""Reproduce the MOG3P paper: its Tables 3 and 4, error against size, and column frequency."""

import numpy as np
import pandas as pd
import papers

from handful import ClassicProjectionSettings, FormulaProjector, mine
from handful.papers.judges.panel import JUDGES
from handful.study.rows import Rows
from handful.tasks.projection.study import baseline_pictures, draw, mean_table, paired_tests

FITNESSES = ("minimum", "maximum", "mean")
RIVALS = ("PCA", "MDS", "MDA", "All columns")
N_FOLDS = 10
NAMES = ("Naive Bayes", "Logistic", "SMO", "RBF", "IBk", "CART", "J48", "**Mean**")
# The paper's Tables 3 and 4: a row for each of NAMES, a column for each of RIVALS and FITNESSES.
REPORTED = {
    "wbc": [
        [96.78, 97.07, 96.78, 96.34, 98.21, 98.17, 98.17],
        [96.63, 97.07, 96.93, 96.78, 97.92, 97.98, 97.94],
        [96.78, 97.07, 96.63, 97.07, 97.95, 98.04, 97.95],
        [96.34, 96.63, 97.07, 95.75, 98.33, 98.40, 98.38],
        [95.32, 96.49, 96.49, 95.75, 98.48, 98.58, 98.61],
        [96.78, 97.22, 97.07, 95.17, 98.30, 98.39, 98.26],
        [97.22, 97.51, 96.93, 96.05, 98.32, 98.29, 98.20],
        [96.55, 97.01, 96.84, 96.13, 98.22, 98.26, 98.21],
    ],
    "crabs": [
        [57.5, 67, 93.5, 38, 97.8, 97.85, 97.8],
        [59.5, 63, 94.5, 96.5, 98.1, 98.3, 98.1],
        [54.5, 59, 94.5, 63.5, 97.7, 97.8, 97.8],
        [67, 69, 96, 49, 97.95, 97.9, 97.95],
        [57, 67.5, 93, 89.5, 97.6, 97.6, 97.45],
        [57.5, 61, 94, 75.5, 97.8, 97.35, 97.8],
        [56.5, 59, 92.5, 73.5, 97.85, 97.65, 97.55],
        [58.5, 63.64, 94, 69.36, 97.83, 97.78, 97.78],
    ],
}


def accuracies(data, by_fitness, repeats):
    """Frames of method, fold, judge and accuracy: of the chosen models, and the best on test."""
    rows = Rows.of(data.X, np.unique(data.y, return_inverse=True)[1], None, None, N_FOLDS, seed=0)
    honest, optimistic = [], []
    for trial in range(1, repeats * N_FOLDS + 1):
        repeat, fold = rows.repeated(trial)
        split = repeat.split(fold)
        for method, picture in baseline_pictures(split, 2, JUDGES).items():
            honest.append(picture.scores(split.held_out.y).assign(method=method, fold=trial))
        for fitness, runs in by_fitness.items():
            model, names = runs.models[trial - 1], {"method": fitness, "fold": trial}
            front = [draw(member, split, JUDGES).scores(split.held_out.y) for member in model.front]
            honest.append(front[model.front.index(model)].assign(**names))
            best = pd.concat(front).groupby("judge", sort=False, as_index=False).max()
            optimistic.append(best.assign(**names))
    return pd.concat(honest), pd.concat(optimistic)


def tables(name, by_fitness, honest, optimistic):
    reported = pd.DataFrame(REPORTED.get(name, np.nan), [*JUDGES, "mean"], RIVALS + FITNESSES)
    ours, best = (100 * mean_table(scores, "accuracy") for scores in (honest, optimistic))

    def cell(judge, method):
        text = f"{ours.loc[judge, method]:.1f}"
        text += f" / *{best.loc[judge, method]:.1f}*" if method in best else ""
        paper = reported.loc[judge, method]
        return text if np.isnan(paper) else f"{text} ({paper:g})"

    rows = [
        [title, *(cell(judge, method) for method in ours)]
        for title, judge in zip(NAMES, ours.index, strict=True)
    ]
    ran = ", ".join(f"{len(runs.models)} for {fitness}" for fitness, runs in by_fitness.items())
    return "\n\n".join(
        [
            f"### {name}",
            f"Searches run, one for each outer fold: {ran}.",
            papers.markdown(["Classifier", *ours], rows),
            lead_table(by_fitness, honest),
        ]
    )


def lead_table(by_fitness, honest):
    rivals, rows = [rival for rival in RIVALS if rival in set(honest["method"])], []
    for fitness, runs in by_fitness.items():
        tests = paired_tests(honest, "accuracy", fitness, N_FOLDS).query("judge == 'mean'")
        cells = [
            f"{100 * lead.difference:+.1f} ({lead.p:.2g}, {lead.corrected_p:.2g})"
            for lead in tests.set_index("method").loc[rivals].itertuples()
        ]
        rows.append([fitness, round(runs.table["size"].median()), *cells])
    leads = [f"Lead over {rivals[0]} (p, corrected p)", *rivals[1:]]
    return papers.markdown(["Fitness", "Median size", *leads], rows)


def plot(axes, name, by_fitness):
    by_size, by_column = axes
    mined = {fitness: mine(runs) for fitness, runs in by_fitness.items()}
    colours = {fitness: f"C{FITNESSES.index(fitness)}" for fitness in mined}
    for fitness, (models, _, _) in mined.items():
        errors = 100 * (1 - models["score"])
        by_size.scatter(models["size"], errors, 5, colours[fitness], alpha=0.5, label=fitness, lw=0)
    by_size.set(title=name, xlabel="size", ylabel="training error, %", xscale="log")
    by_size.set_yscale("symlog", linthresh=2, linscale=0.3)
    by_size.set_ylim(0, 100)
    for axis in (by_size.xaxis, by_size.yaxis):
        papers.plain_ticks(axis)
    by_size.legend(frameon=False, markerscale=3)
    shares = pd.DataFrame({fitness: 100 * mined[fitness].columns["share"] for fitness in mined})
    commonest = shares.loc[shares.sum(axis=1).nlargest(20).index[::-1]]
    commonest.plot.barh(ax=by_column, color=colours, width=0.8, legend=False)
    by_column.set(xlabel="non-dominated models that read it, %", ylabel="", xlim=(0, 100))


def main():
    parser = papers.parser(__doc__)
    parser.add_argument("--fitness", nargs="+", choices=FITNESSES, default=FITNESSES)
    parser.add_argument("--repeats", type=int, default=10, help="of the 10 folds")
    options = parser.parse_args()
    for path in options.data:
        data, name, by_fitness = papers.read(path, options), papers.name_of(path), {}
        for fitness in options.fitness:
            settings = ClassicProjectionSettings(fitness=fitness)
            projector = FormulaProjector(2, None, search="classic", settings=settings)
            by_fitness[fitness] = papers.trials(
                f"{name}-{fitness}", projector, data.X, data.y, options.repeats, options, cv=N_FOLDS
            )
        text = tables(name, by_fitness, *accuracies(data, by_fitness, options.repeats))
        figure, axes = papers.new_figure(1, 2)
        plot(axes[0], name, by_fitness)
        caption = "Training error against size, and column frequency, over every run's front"
        papers.publish(f"mog3p-{name}", text, {"fronts": (figure, caption)}, options)


if __name__ == "__main__":
    main()
