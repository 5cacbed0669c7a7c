"""Rewrite the manual's samples of output, by running its examples in full. See `make samples`."""

import argparse
import shutil
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

import anndata
import datasets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from docs import pages, stand_ins


def write_leukaemias(folder):
    X, y, names, is_test = datasets.load(folder, "golub")
    samples = [f"patient{number:02}" for number in range(1, len(y) + 1)]
    table = pd.DataFrame(X.T, pd.Index(names, name="probe"), samples)
    table.loc[:, ~is_test].to_csv("expression.tsv", sep="\t")
    table.loc[:, is_test].to_csv("new_patients.tsv", sep="\t")
    pd.DataFrame({"sample": samples, "diagnosis": y}).to_csv("samples.csv", index=False)


def write_cells(folder):
    X, y, names, is_test = datasets.load(folder, "sc_pbmc_facs")
    obs = pd.DataFrame({"cell_type": y}).rename(index=str)
    cells = anndata.AnnData(X.astype(np.float32), obs, pd.DataFrame(index=names))
    cells[~is_test].copy().write_h5ad("pbmc.h5ad")


def write_trial(folder):
    with np.load(folder / "surv_gbsg2.npz") as file:
        table = pd.DataFrame(file["X"], columns=file["feature_names"])
        table["days"], table["status"] = file["time"], file["event"].astype(int)
    table.to_csv("trial.csv", index=False)


def copy_tables(folder):
    for name in ("crabs.csv", "sms_spam.csv"):
        shutil.copy(folder / "tables" / name, name)


# The pages whose samples are of published data, and what puts that in place of the stand-ins.
PUBLISHED = {
    "gene-panel.md": write_leukaemias,
    "markers.md": write_cells,
    "survival.md": write_trial,
    "spam-filter.md": copy_tables,
    "pictures.md": copy_tables,
}


def draw_crabs():
    figure = Figure(figsize=(6, 4), layout="constrained")
    plot = figure.subplots()
    for name, crabs in pd.read_csv("points.csv").groupby("class"):
        colour, sex = name.split("_")
        style = {"color": f"tab:{colour}", "marker": "o" if sex == "female" else "^", "s": 18}
        plot.scatter(crabs["axis1"], crabs["axis2"], label=f"{colour} {sex}", **style)
    plot.set(xlabel="axis1", ylabel="axis2")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(pages.ROOT / "docs" / "figures" / "crabs.png", dpi=110)


def samples_of(page):
    return [token for token in pages.tokens(page) if token.info == "output"]


def rewrite(page, samples):
    """Each of `samples` is a fence of the page, and the text that it is an excerpt of."""
    lines = page.read_text(encoding="utf-8").splitlines(keepends=True)
    for token, printed in reversed(samples):
        start, end = token.map
        lines[start + 1 : end - 1] = [pages.excerpt(printed, like=token.content)]
    page.write_text("".join(lines), encoding="utf-8")


def refresh(page, data):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        stand_ins.write_all()
        if page.name in PUBLISHED:
            PUBLISHED[page.name](data)
        # Examples below the last sample need not run.
        rewrite(page, list(islice(pages.run_page(page), len(samples_of(page)))))
        if page.name == "pictures.md":
            draw_crabs()


def refresh_readme(readme):
    """Each of its samples quotes the page that was last linked to above it."""
    quotes = []
    for token in pages.tokens(readme):
        links = [it.attrGet("href") for it in token.children or () if it.type == "link_open"]
        if links:
            source = pages.ROOT / links[-1]
        elif token.info == "output":
            quotes.append((token, "\n".join(it.content for it in samples_of(source))))
    rewrite(readme, quotes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", help="such as laws.md; by default, all")
    parser.add_argument("--data", type=lambda it: Path(it).resolve(), help="the benchmark sets")
    args = parser.parse_args()
    readme, *others = pages.PAGES
    for page in filter(samples_of, others):
        if args.pages and page.name not in args.pages:
            continue
        if page.name in PUBLISHED and not args.data:
            print(f"Skipped {page.name}, for want of --data.")
        else:
            print(page.name, flush=True)
            refresh(page, args.data)
    refresh_readme(readme)
