"""Reproduce the MOG3P paper: its Tables 3 and 4, error against size, and column frequency."""

from collections import Counter

import numpy as np
import pandas as pd
import papers

from handful import ClassicProjectionSettings, FormulaProjector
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


def outer_splits(data, repeats):
    """By a number that counts through the repeats and their folds."""
    splits, codes = {}, np.unique(data.y, return_inverse=True)[1]
    for repeat in range(repeats):
        rows = Rows.of(data.X, codes, None, None, N_FOLDS, repeat)
        splits |= {repeat * N_FOLDS + fold - 1: rows.split(fold) for fold in rows.splits}
    return splits


def runs(data, folder, fitness, splits):
    settings = ClassicProjectionSettings(fitness=fitness)
    return {
        number: (
            folder / "{}-{}-{}.json".format(fitness, *divmod(number, N_FOLDS)),
            FormulaProjector(2, None, search="classic", settings=settings, random_state=number),
            data,
            split.train_rows,
        )
        for number, split in splits.items()
    }


def accuracies(models, splits):
    """Frames of method, fold, judge and accuracy: of the chosen models, and the best on test."""
    honest, optimistic = [], []
    for number in sorted(set().union(*models.values())):  # only the folds that were searched
        labels = splits[number].held_out.y
        for method, picture in baseline_pictures(splits[number], 2, JUDGES).items():
            honest.append(picture.scores(labels).assign(method=method, fold=number))
    for fitness, found in models.items():
        for number, model in found.items():
            split, names = splits[number], {"method": fitness, "fold": number}
            front = [draw(it, split, JUDGES).scores(split.held_out.y) for it in model.front]
            honest.append(front[model.front.index(model)].assign(**names))
            best = pd.concat(front).groupby("judge", sort=False, as_index=False).max()
            optimistic.append(best.assign(**names))
    return pd.concat(honest), pd.concat(optimistic)


def tables(name, models, honest, optimistic):
    reported = pd.DataFrame(REPORTED.get(name, np.nan), [*JUDGES, "mean"], RIVALS + FITNESSES)
    ours, best = (100 * mean_table(it, "accuracy") for it in (honest, optimistic))

    def cell(judge, method):
        text = f"{ours.loc[judge, method]:.1f}"
        text += f" / *{best.loc[judge, method]:.1f}*" if method in best else ""
        paper = reported.loc[judge, method]
        return text if np.isnan(paper) else f"{text} ({paper:g})"

    rows = [
        [title, *(cell(judge, it) for it in ours)]
        for title, judge in zip(NAMES, ours.index, strict=True)
    ]
    ran = ", ".join(f"{len(found)} for {fitness}" for fitness, found in models.items())
    return "\n\n".join(
        [
            f"### {name}",
            f"Searches run, one for each outer fold: {ran}.",
            papers.markdown(["Classifier", *ours], rows),
            lead_table(models, honest),
        ]
    )


def lead_table(models, honest):
    rivals, rows = [it for it in RIVALS if it in set(honest["method"])], []
    for fitness, found in models.items():
        tests = paired_tests(honest, "accuracy", fitness, N_FOLDS).query("judge == 'mean'")
        leads = tests.set_index("method").loc[rivals].itertuples()
        cells = [f"{100 * it.difference:+.1f} ({it.p:.2g}, {it.corrected_p:.2g})" for it in leads]
        rows.append([fitness, round(np.median([it.size for it in found.values()])), *cells])
    leads = [f"Lead over {it} (p, corrected p)" if it == rivals[0] else it for it in rivals]
    return papers.markdown(["Fitness", "Median size", *leads], rows)


def plot(axes, name, models, columns):
    by_size, by_column = axes
    width = 0.8 / len(models)
    for at, (fitness, found) in enumerate(models.items()):
        fronts = [it for model in found.values() for it in model.front]
        colour = f"C{FITNESSES.index(fitness)}"
        errors = [100 * (1 - it.score) for it in fronts]
        by_size.scatter(
            [it.size for it in fronts], errors, 5, colour, alpha=0.5, label=fitness, lw=0
        )
        counts = Counter(column for it in fronts for column in it.columns)
        places = np.arange(len(columns)) + width * (at + 0.5) - 0.4
        by_column.barh(
            places, [100 * counts[it] / len(fronts) for it in columns], width, color=colour
        )
    by_size.set(title=name, xlabel="size", ylabel="training error, %", xscale="log")
    by_size.set_yscale("symlog", linthresh=2, linscale=0.3)
    by_size.set_ylim(0, 100)
    for axis in (by_size.xaxis, by_size.yaxis):
        papers.plain_ticks(axis)
    by_size.legend(frameon=False, markerscale=3)
    by_column.set_yticks(range(len(columns)), columns)
    by_column.set(xlabel="non-dominated models that read it, %", xlim=(0, 100))
    by_column.invert_yaxis()


def main():
    parser = papers.parser(__doc__)
    parser.add_argument("--fitness", nargs="+", choices=FITNESSES, default=FITNESSES)
    parser.add_argument("--repeats", type=int, default=10, help="of the 10 folds")
    options = parser.parse_args()
    (figure, axes), texts = papers.new_figure(len(options.data), 2), []
    for path, row in zip(options.data, axes, strict=True):
        data, folder = papers.read(path, options)
        splits, name = outer_splits(data, options.repeats), papers.name_of(path)
        models = {
            fitness: found
            for fitness in options.fitness
            if (found := papers.finished(runs(data, folder, fitness, splits), options))
        }
        if not models:
            parser.error(f"No run on {path} has finished. Leave out --no-search.")
        texts.append(tables(name, models, *accuracies(models, splits)))
        fronts = [it for found in models.values() for model in found.values() for it in model.front]
        counts = Counter(column for it in fronts for column in it.columns)
        plot(row, name, models, [column for column, _ in counts.most_common(20)])
    caption = "Training error against size, and column frequency, over every run's front"
    papers.publish("mog3p", "\n\n".join(texts), {"fronts": (figure, caption)}, options)


if __name__ == "__main__":
    main()
