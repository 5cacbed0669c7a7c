"""The names that --only reads from a file."""

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError, read
from handful.io.panels import read_panel

TRAIN = pd.DataFrame({"CD4": [1, 3], "CD8A": [4, 2], "cell size": [7, 5], "LYZ": [9, 9]})
NAMES = ["CD4", "LYZ", "NKG7"]
TEXTS = {
    "panel.txt": "CD4\nLYZ\nNKG7\n",
    "mouse.txt": "\ufeffCd4 \r\n\r\nLyz\r\nNKG7\r\nCd4",
    "one line.txt": "CD4, LYZ, NKG7",
    "markers.csv": "T,CD4\nmonocyte,LYZ\nNK,NKG7\n",
    "cohort.csv": "A title\n\nCD4;LYZ;NKG7\n1;2;3\n1;2;3\n",
    "counts.tsv": "probe\ts1\ts2\nCD4\t1\t2\nLYZ\t1\t2\nNKG7\t1\t2\n",
    "titled.tsv": "# A title\nprobe\ts1\ts2\nsex\tf\tm\nCD4\t1\t2\nLYZ\t1\t2\nNKG7\t1\t2\n",
    "samples.csv": "sample,CD4,LYZ,NKG7\ns1,1,2,3\ns2,1,2,3\n",
    "a.arff": "@relation r\n" + "".join(f"@attribute {it} real\n" for it in NAMES) + "@data\nbad",
}


@pytest.mark.parametrize("name", TEXTS)
def test_names_run_down_or_across_a_text_file(write, name):
    assert read_panel(write(TEXTS[name], name), read(TRAIN)) == NAMES


def test_a_name_may_hold_a_space(write):
    assert read_panel(write("cell size\n", "panel.txt"), read(TRAIN)) == ["cell size"]


def test_the_cells_of_a_10x_folder_are_not_read(write):
    write("".join(f"E{at}\t{it}\n" for at, it in enumerate(NAMES)), "run/features.tsv")
    matrix = "%%MatrixMarket matrix coordinate integer general\n3 5 9000000000\nbad"
    assert read_panel(write(matrix, "run/matrix.mtx").parent, read(TRAIN)) == NAMES


def test_the_columns_of_other_formats(tmp_path):
    anndata = pytest.importorskip("anndata")
    frame = pd.DataFrame(np.eye(3), list("abc"), NAMES)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.T.to_parquet(tmp_path / "genes.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    np.savez(tmp_path / "a.npz", X=frame, feature_names=NAMES)
    var = pd.DataFrame({"feature_name": NAMES}, ["E1", "E2", "E3"])
    anndata.AnnData(np.eye(3), var=var).write_h5ad(tmp_path / "a.h5ad")
    for path in tmp_path.iterdir():
        assert read_panel(path, read(TRAIN)) == NAMES


@pytest.mark.parametrize("text", ["", "ENSG01\nENSG02\n"])
def test_a_file_that_shares_no_name_is_refused(write, text):
    with pytest.raises(HandfulError, match="names no column of The frame, such as 'CD4'"):
        read_panel(write(text, "panel.txt"), read(TRAIN))
