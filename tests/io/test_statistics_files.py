"""Files of SPSS, Stata, SAS and R."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from handful import read
from handful.errors import HandfulError

FRAME = pd.DataFrame(
    {
        "age": [61, 47, 998, 55, 70, 38],
        "sex": [1, 2, 2, np.nan, 1, 1],
        "pain": [1, 3, 5, 2, 5, 1],
        "dx": [0, 1, 1, 0, 1, 0],
    },
    dtype=float,
)
LABELS = {
    "age": {998: "Unknown"},
    "sex": {1: "male", 2: "female"},
    "pain": {1: "none", 5: "worst"},
    "dx": {0: "control", 1: "case"},
}
EXPECTED = {
    "age": [61, 47, None, 55, 70, 38],
    "sex": ["male", "female", "female", None, "male", "male"],
    "pain": [1, 3, 5, 2, 5, 1],
}
R_SCRIPT = """
labelled <- function(x, ...) structure(x, labels = c(...), class = c("haven_labelled", "double"))
d <- data.frame(age = c(61L, 47L, NA, 55L, 70L, 38L), day = as.Date("2024-01-31") + c(0, 9, NA))
d$sex <- labelled(c(1, 2, 2, NA, 1, 1), male = 1, female = 2)
d$pain <- labelled(c(1, 3, 5, 2, 5, 1), none = 1, worst = 5)
d$dx <- factor(c(0, 1, 1, 0, 1, 0), labels = c("control", "case"))
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "frame.rds")
saveRDS(matrix(c(1.5, 2, 7, 4), 2, dimnames = list(c("TP53", "MYC"), c("a", "b"))), "genes.rds")
saveRDS(list(1, "a"), "list.rds")
"""


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_name_categories_and_leave_numbers_alone(tmp_path, cells, team_of, suffix):
    path, save = tmp_path / f"data.{suffix}", getattr(pyreadstat, f"write_{suffix}")
    save(FRAME, path, variable_value_labels=LABELS)
    data = read(path, target="dx")
    assert cells(data) == EXPECTED
    assert data.y.tolist() == ["control", "case", "case", "control", "case", "control"]

    save(FRAME[4:], path, variable_value_labels=LABELS)  # here every pain has a label
    model = team_of("pain - 3", pain="number")
    assert model.predict(read(path, model=model).X).tolist() == ["yes", "no"]


def test_what_spss_declares_missing_is_missing(tmp_path, cells):
    pyreadstat.write_sav(FRAME, tmp_path / "data.sav", missing_ranges={"age": [998]})
    assert cells(read(tmp_path / "data.sav", target="dx"))["age"] == EXPECTED["age"]


def test_sas_transport(tmp_path, cells):
    pyreadstat.write_xport(FRAME, tmp_path / "data.xpt")
    assert cells(read(tmp_path / "data.xpt", target="dx")) == cells(read(FRAME, target="dx"))


def test_sas_takes_labels_from_the_catalog_beside_it(write, cells, monkeypatch):
    """Only SAS writes these two formats, so what pyreadstat reads from them is given here."""
    about, catalog = pyreadstat.metadata_container(), pyreadstat.metadata_container()
    about.variable_to_label = {name: name.upper() for name in LABELS}
    catalog.value_labels = {name.upper(): labels for name, labels in LABELS.items()}
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", lambda path: (FRAME.copy(), about))
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalog))
    write("", "formats.sas7bcat")
    assert cells(read(write("", "data.sas7bdat"), target="dx")) == EXPECTED


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_what_r_saves(tmp_path, write, cells):
    subprocess.run(["Rscript", write(R_SCRIPT, "save.R")], cwd=tmp_path, check=True)
    data = read(tmp_path / "frame.rds", target="dx")
    found = cells(data)
    days = [day and str(day.date()) for day in found.pop("day")]
    assert days == ["2024-01-31", "2024-02-09", None] * 2
    assert found == EXPECTED
    assert data.y[:2].tolist() == ["control", "case"]
    genes = read(tmp_path / "genes.rds", transpose=True)
    assert (cells(genes), genes.ids.tolist()) == ({"TP53": [1.5, 7], "MYC": [2, 4]}, ["a", "b"])
    with pytest.raises(HandfulError, match="no data frame or matrix"):
        read(tmp_path / "list.rds")


@pytest.mark.parametrize(
    ("suffix", "library"),
    [("sav", "pyreadstat"), ("dta", "pyreadstat"), ("sas7bdat", "pyreadstat"), ("rds", "rdata")],
)
def test_a_damaged_file_or_an_absent_library_is_named(write, monkeypatch, suffix, library):
    path = write("not what its name says", f"data.{suffix}")
    with pytest.raises(HandfulError, match=f"Cannot read .*data.{suffix}"):
        read(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(HandfulError, match=f'pip install --upgrade "{library}"'):
        read(path)
