"""What the two papers' reproductions share: options, trials that are kept on disk, and output."""

import argparse
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

import handful


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", nargs="+", required=True, metavar="FILE", type=Path)
    result.add_argument(
        "--read",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="options of handful.read, such as target=class or labels=y.txt",
    )
    result.add_argument("--out", type=Path, required=True, help="the folder of runs and results")
    result.add_argument("--jobs", type=int, default=1, help="runs at a time")
    result.add_argument("--generations", type=int, help="cut every search short, for a try")
    result.add_argument("--page", type=Path, help="a Markdown page whose results to replace")
    return result


def name_of(path):
    """Without its extension. docword.nips.txt and docword.enron.txt must stay apart."""
    return re.sub(r"\.\w+(\.(gz|bz2|xz|zst))?$", "", path.name)


def read(path, options, **more):
    data = handful.read(path, **dict(pair.split("=", 1) for pair in options.read), **more)
    if data.y is None:
        sys.exit(f"{path} has no labels. Add --read target=COLUMN, or --read labels=FILE.")
    return data


def trials(name, estimator, X, y, n, options, **held_out):
    """They are kept under this name. Ctrl-C ends the command, so that no table lacks some."""
    estimator.set_params(max_generations=options.generations, n_jobs=options.jobs)
    estimator.set_params(random_state=0, verbose=True)
    folder = options.out / name
    runs = handful.trials(estimator, X, y, n, folder=folder, resume=True, **held_out)
    if len(runs.models) < n * held_out.get("cv", 1):
        sys.exit("To go on, give the same command.")
    return runs


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def new_figure(n_rows, n_columns):
    plt.rcParams.update({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False})
    size = 3.6 * n_columns, 2.9 * n_rows
    return plt.subplots(n_rows, n_columns, figsize=size, squeeze=False, layout="constrained")


def plain_ticks(axis, steps=(1, 2, 5)):
    """Label a logarithmic axis 1, 2, 5, 10, 20 and so on."""
    low, high = axis.get_view_interval()
    ticks = [0, *(step * 10**power for power in range(7) for step in steps)]
    ticks = [tick for tick in ticks if low <= tick <= high]
    axis.set_ticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.set_ticks([], minor=True)


def publish(paper, text, figures, options):
    """Print the results, and write them with their figures, given by name with a caption."""
    page = options.page or options.out / f"{paper}.md"
    (page.parent / "figures").mkdir(exist_ok=True)
    for name, (figure, caption) in figures.items():
        figure.savefig(page.parent / "figures" / f"{paper}-{name}.png", dpi=100)
        text += f"\n\n![{caption}](figures/{paper}-{name}.png)"
    start, end = f"<!-- {paper}: written by the command -->", f"<!-- {paper}: end -->"
    earlier = page.read_text(encoding="utf-8") if page.exists() else ""
    before, after = (
        re.split(f"{start}.*{end}", earlier, flags=re.S) if end in earlier else (earlier, "\n")
    )
    page.write_text(f"{before}{start}\n{text}\n{end}{after}", encoding="utf-8")
    print(text)
