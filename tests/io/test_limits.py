"""Input past a limit is refused before the memory for it is taken."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from handful import HandfulError, load, read
from handful.formula.parsing import parse
from handful.io import source as limits
from handful.model import file as model_file

BILLION = 10**9


def npz(**arrays):
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def npz_claiming(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive, archive.open("X.npy", "w") as it:
        np.lib.format.write_array_header_1_0(it, header)
    return buffer.getvalue()


def h5ad_claiming(shape):
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("anndata")
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.create_dataset("X", shape, "f4", chunks=(1, 1000))
        file.create_group("obs")
    return buffer.getvalue()


def workbook_with_a_far_cell():
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


MARKET = "%%MatrixMarket matrix {} real general\n{}\n1 1 1\n"
CLAIMS = {
    "wide.mtx": (lambda: MARKET.format("coordinate", f"2 {BILLION} 1"), "limit is 5,000,000"),
    "tall.mtx": (lambda: MARKET.format("coordinate", f"{BILLION} 2 1"), "limit is 100,000,000"),
    "full.mtx": (lambda: MARKET.format("coordinate", f"9 9 {1000 * BILLION}"), "of memory here"),
    "dense.mtx": (lambda: MARKET.format("array", "1000000 1000000"), "of memory here"),
    "docword.a.txt": (lambda: f"2\n{BILLION}\n1\n1 1 1\n", "limit is 5,000,000"),
    "wide.svm": (lambda: f"1 {BILLION}:1\n", "limit is 5,000,000"),
    "wide.npz": (
        lambda: npz(data=[1], indices=[0], indptr=[0, 1], shape=[1, BILLION]),
        "5,000,000",
    ),
    "dense.npz": (lambda: npz_claiming((1, BILLION)), "limit is 5,000,000"),
    "wide.h5ad": (lambda: h5ad_claiming((2, BILLION)), "limit is 5,000,000"),
    "wide.csv": (lambda: "a," * 5_000_001, "limit is 5,000,000"),
    "far.xlsx": (workbook_with_a_far_cell, "of memory here"),
    "bomb.csv.gz": (lambda: gzip.compress(b"0" * 2**23) * 200, "500 times its size"),
    "bomb.npz": (lambda: npz(X=np.zeros((2**13, 2**13 + 1), np.uint8)), "500 times its size"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_huge_claim_allocates_little(write, monkeypatch, name):
    monkeypatch.setattr(limits, "memory", lambda: 2**33)
    content, message = CLAIMS[name]
    path = write(content(), name)
    tracemalloc.start()
    with pytest.raises(HandfulError, match=message):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_cells_are_held_against_memory(write, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 2**24)
    with pytest.raises(HandfulError, match="of memory here"):
        read(write("a," * 999 + "a\n" + ("1," * 999 + "1\n") * 1000))


def test_a_line_has_a_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE", 1000)
    with pytest.raises(HandfulError, match="a line past the limit"):
        read(write("a" * 2000, "a.svm"))


def test_classes_have_a_limit(write):
    with pytest.raises(HandfulError, match="limit is 200 classes"):
        read(write("a,class\n" + "".join(f"1,c{n % 201}\n" for n in range(999))), target="class")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(" * 5000, "nests over"),
        ("-" * 5000, "nests over"),
        ("a^" * 2000, "nests over"),
        ("a+" * 10**6, "past the limit"),
        ('"' + '\\"' * 90_000, "never closed"),
    ],
    ids=range(5),
)
def test_formulas_have_limits(text, message):
    with pytest.raises(HandfulError, match=message):
        parse(text)


def test_a_model_file_has_limits(write, team_of, monkeypatch):
    path = write(model_file.to_bytes(team_of("a + 1", a="number")), "model.json")
    for limit, message in [("MAX_FORMULA_TEXT", "formulas are past"), ("MAX_BYTES", "is over")]:
        monkeypatch.setattr(model_file, limit, 3)
        with pytest.raises(HandfulError, match=message):
            load(path)
