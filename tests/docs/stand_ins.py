"""Small generated files, with the names and the layouts of those that the pages read."""

import anndata
import numpy as np
import pandas as pd


def write_all():
    """Into the current folder."""
    generator = np.random.default_rng(0)
    for write in (_expression, _messages, _crabs, _patients, _cells, _trial):
        write(generator)


def _expression(generator):
    samples = [f"patient{number:02}" for number in range(1, 41)]
    diagnosis = np.resize(["ALL", "AML"], 40)
    levels = generator.poisson(200, (12, 40))
    levels[:3] += 60 * (diagnosis == "AML")
    probes = pd.Index([f"P{number}_at" for number in range(12)], name="probe")
    table = pd.DataFrame(levels, probes, samples)
    table.iloc[:, :30].to_csv("expression.tsv", sep="\t")
    table.iloc[:, 30:].to_csv("new_patients.tsv", sep="\t")
    other_lab = np.log2(table / 200).mul(np.linspace(0.6, 1.2, 40)).iloc[:, 16:].round(2)
    other_lab.add_prefix("other_").to_csv("other_lab.tsv", sep="\t")
    others = {"sample": "other_" + other_lab.columns, "diagnosis": diagnosis[16:]}
    pd.DataFrame(others).to_csv("other_samples.csv", index=False)
    sheet = {"sample": samples, "diagnosis": diagnosis, "age": np.arange(40) * 7 % 45 + 20}
    pd.DataFrame(sheet).to_csv("samples.csv", index=False)


def _messages(generator):
    words = {"ham": "see you at home later i call", "spam": "free prize txt now to claim call"}
    for name, n_rows in (("sms_spam.csv", 60), ("inbox.csv", 6)):
        labels = np.resize(list(words), n_rows)
        messages = [" ".join(generator.choice(words[it].split(), 5)) for it in labels]
        pd.DataFrame({"label": labels, "message": messages}).to_csv(name, index=False)


def _crabs(generator):
    classes = ["blue_female", "blue_male", "orange_female", "orange_male"]
    codes = np.arange(48) % 4
    shapes = 1 + 0.2 * np.eye(4, 5)[codes] + generator.normal(0, 0.03, (48, 5))
    sizes = (shapes * generator.uniform(15, 25, (48, 1))).round(1)
    table = pd.DataFrame(sizes, columns=["FL", "RW", "CL", "CW", "BD"])
    table.assign(**{"class": np.take(classes, codes)}).to_csv("crabs.csv", index=False)


def _patients(generator):
    table = pd.DataFrame(
        {
            "age": generator.integers(30, 95, 300),
            "systolic": generator.normal(120, 22, 300).round(),
            "respiratory_rate": generator.integers(12, 36, 300),
            "confusion": (generator.random(300) < 0.25).astype(int),
            "sex": generator.choice(["female", "male"], 300),
        }
    )
    log_odds = table.eval("age / 15 - systolic / 25 + respiratory_rate / 7 + 1.5 * confusion - 4.5")
    table["died"] = np.where(generator.logistic(log_odds) > 0, "yes", "no")
    table.loc[::40, "systolic"] = np.nan
    table.to_csv("patients.csv", index=False)


def _cells(generator):
    genes = ["CD3D", "CD79A", "LYZ", "NKG7", "ACTB", "MALAT1"]
    codes = np.arange(120) % 3
    obs = pd.DataFrame({"cell_type": np.take(["T", "B", "monocyte"], codes)}).rename(index=str)
    counts = generator.poisson(0.5 + 5 * np.eye(3, 6)[codes]).astype(np.float32)
    cells = anndata.AnnData(counts, obs, pd.DataFrame(index=genes))
    cells[:90].copy().write_h5ad("pbmc.h5ad")
    cells[90:].copy().write_h5ad("new_cells.h5ad")
    pd.Series(genes[:4]).to_csv("panel.txt", index=False, header=False)


def _trial(generator):
    table = pd.DataFrame(
        {
            "age": generator.integers(40, 80, 120),
            "treated": generator.integers(0, 2, 120),
            "nodes": generator.integers(0, 12, 120),
        }
    )
    days = generator.exponential(3000 * np.exp(table["treated"] - 0.3 * table["nodes"]))
    followed = generator.uniform(500, 2500, 120)
    table["days"], table["status"] = np.minimum(days, followed).round(), 1 * (days < followed)
    table.to_csv("trial.csv", index=False)
