"""What the two papers' reproductions share: options, runs that are kept on disk, and output."""

import argparse
import re
import sys
import time
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np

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
    result.add_argument("--no-search", action="store_true", help="use only the finished runs")
    result.add_argument("--page", type=Path, help="a Markdown page whose results to replace")
    return result


def name_of(path):
    """Without its extension. docword.nips.txt and docword.enron.txt must stay apart."""
    return re.sub(r"\.\w+(\.(gz|bz2|xz|zst))?$", "", path.name)


def read(path, options, **more):
    """The data, and the folder of its runs, which other data of the same name does not share."""
    data = handful.read(path, **dict(it.split("=", 1) for it in options.read), **more)
    if data.y is None:
        sys.exit(f"{path} has no labels. Add --read target=COLUMN, or --read labels=FILE.")
    cells = data.X.data
    sums = cells if data.X.is_frame else np.asarray(cells.sum(axis=0)).tobytes()
    groups = None if data.groups is None else data.groups.tolist()
    folder = options.out / f"{name_of(path)}-{joblib.hash((sums, data.y, groups))[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    return data, folder


def finished(runs, options):
    """The models by key, fitted if missing. A run is (path, estimator, data, training rows)."""
    if not options.no_search:
        joblib.Parallel(options.jobs)(joblib.delayed(_fit)(*run) for run in runs.values())
    return {key: handful.load(path) for key, (path, *_) in runs.items() if path.exists()}


def _fit(path, estimator, data, rows):
    if not path.exists():
        start = time.process_time()
        if estimator.fit(data.X.rows(rows), data.y[rows]).interrupted_:
            raise KeyboardInterrupt
        estimator.model_.save(path)
        print(f"{path}: {time.process_time() - start:.0f} s of CPU", file=sys.stderr, flush=True)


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
    ticks = [it for it in ticks if low <= it <= high]
    axis.set_ticks(ticks, [f"{it:,}" for it in ticks])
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
