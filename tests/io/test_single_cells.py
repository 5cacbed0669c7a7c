"""10x folders and .h5 files, and AnnData's layers and layouts."""

import gzip
from dataclasses import replace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from handful import HandfulError, load, read

SHEET = "sample,age,status\ns3,61,ill\ns1,40,well\ns2,52,ill\n"
COUNTS = np.array([[1, 2, 30, 400], [5, 0, 70, 800]])
FEATURES = {
    "id": ["E1", "E2", "anti", "T1"],
    "name": ["A", "B", "A", "T1"],
    "feature_type": ["Gene Expression"] * 2 + ["Antibody Capture", "Multiplexing Capture"],
}


def test_a_10x_folder(write, cells):
    matrix = "%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 3 7\n2 1 5\n"
    features = "E1\tTP53\tGene Expression\nE2\tMYC\tGene Expression\n"
    files = {"matrix.mtx": matrix, "features.tsv": features, "barcodes.tsv": "s1\ns2\ns3\n"}
    for name, text in files.items():
        path = write(gzip.compress(text.encode()), f"run/{name}.gz")
    data = read(path.parent, labels=write(SHEET), target="status")
    assert data.X.is_sparse
    assert cells(data) == {"TP53": [0, 0, 7], "MYC": [5, 0, 0]}
    assert data.y.tolist() == ["well", "ill", "ill"]


def test_the_matrix_of_an_h5ad_is_chosen_and_named(tmp_path, cells):
    counts = np.array([[1.0, 0, 2], [0, 3, 0]])
    obs = pd.DataFrame({"kind": pd.Categorical(["T", "B"]), "depth": [3.5, 3]}, index=["c1", "c2"])
    whole = anndata.AnnData(sparse.csr_matrix(counts), obs, pd.DataFrame(index=["A", "B", "C"]))
    part = whole[:, :2].copy()
    part.raw, part.layers["scaled"] = whole, counts[:, :2] * 10
    part.write_h5ad(path := tmp_path / "cells.h5ad")
    data = read(path, target="kind")
    assert cells(data) == {"A": [1, 0], "B": [0, 3]}
    assert (data.y.tolist(), data.ids.tolist()) == (["T", "B"], ["c1", "c2"])
    assert "Read matrix 'X'; --layer can choose 'raw', 'scaled'." in data.notes
    assert cells(read(path, target="kind", layer="raw"))["C"] == [2, 0]
    assert cells(read(path, target="kind", layer="scaled"))["A"] == [10, 0]
    kept = read(path, target="kind", keep="depth")
    assert kept.X.is_sparse
    assert cells(kept)["depth"] == [3.5, 3]


def save_matrix(group, matrix):
    for part in ("data", "indices", "indptr"):
        group[part] = getattr(matrix, part)


@pytest.fixture(params=["folder", "h5", "h5ad"])
def cite_seq(request, tmp_path):
    features = pd.DataFrame(FEATURES)
    if request.param == "folder":
        mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(COUNTS.T))
        features.to_csv(tmp_path / "features.tsv", sep="\t", header=False, index=False)
        return tmp_path
    path = tmp_path / f"cells.{request.param}"
    if request.param == "h5ad":
        var = features.set_axis(["gene_ids", "name", "feature_types"], axis=1).set_index("name")
        with pytest.warns(UserWarning, match="not unique"):
            anndata.AnnData(COUNTS, var=var.rename_axis(None)).write_h5ad(path)
        return path
    with h5py.File(path, "w") as file:
        save_matrix(run := file.create_group("matrix"), sparse.csc_array(COUNTS.T))
        run["shape"], run["barcodes"] = COUNTS.T.shape, np.array([b"c1", b"c2"])
        for name, values in FEATURES.items():
            run[f"features/{name}"] = np.array(values, "S")
    return path


def test_genes_are_read_by_default_and_other_features_on_request(cite_seq, cells):
    genes = read(cite_seq, normalize="cpm")
    assert (cells(genes), genes.kinds) == ({"A": [1, 5], "B": [2, 0]}, {"count": 2})
    assert "Antibody Capture (1), Multiplexing Capture (1); --feature-type" in str(genes)
    assert read(cite_seq, feature_type="all").X.names == ["A_E1", "B", "A_anti", "T1"]
    antibodies = read(cite_seq, feature_type="antibody capture")
    assert cells(antibodies) == cells(read(cite_seq, model=antibodies)) == {"A": [30, 70]}


def test_a_version_1_model_still_reads_every_feature(cite_seq, cells, team_of):
    team = team_of("`A.1`", **{"A.1": "number"})
    assert cells(read(cite_seq, model=team))["A.1"] == [30, 70]


def test_another_hdf5_file_is_refused_with_the_cause(tmp_path):
    with h5py.File(path := tmp_path / "cells.loom", "w") as file:
        file["matrix"] = COUNTS
    with pytest.raises(HandfulError, match="neither AnnData nor a single 10x matrix"):
        read(path)


def test_a_donor_in_obs_groups_the_cells(tmp_path):
    obs = pd.DataFrame({"donor": ["D1", "D1", "D2", "D2"], "kind": list("TBTB")}, list("abcd"))
    anndata.AnnData(np.eye(4), obs).write_h5ad(path := tmp_path / "a.h5ad")
    assert read(path, target="kind").groups.tolist() == obs.donor.tolist()


def save_cells(path, raw=None, **layers):
    cells = anndata.AnnData(np.array([[1.0], [2]]), var=pd.DataFrame(index=["A"]))
    if raw:
        cells.raw = anndata.AnnData(cells.X * raw, var=cells.var)
    for name, factor in layers.items():
        cells.layers[name.removeprefix("layer_")] = cells.X * factor
    cells.write_h5ad(path)
    return path


def test_a_model_remembers_its_layer(tmp_path, write, cells, team_of):
    path = save_cells(tmp_path / "a.h5ad", counts=10)
    train, team = read(path, layer="counts"), team_of("A", A="number")
    team = replace(team, schema=replace(team.schema, reading=train.X.rules.reading))
    team.save(tmp_path / "model.json")
    for model in (train, load(tmp_path / "model.json"), load(write(team.to_text(), "model.txt"))):
        assert cells(read(path, model=model)) == {"A": [10, 20]}
        assert cells(read(path, model=model, layer="X")) == {"A": [1, 2]}
        assert cells(read(write("A\n7\n"), model=model)) == {"A": [7]}
    assert cells(read(write("A\n7\n"), model=train, layer="counts")) == {"A": [7]}
    other = save_cells(tmp_path / "b.h5ad", umi=10)
    with pytest.raises(HandfulError, match=r"no matrix 'counts'.* --layer the one of 'X', 'umi'"):
        read(other, model=team)
    assert cells(read(other, model=team, layer="umi")) == {"A": [10, 20]}


def test_a_layer_named_raw_is_told_from_raw(tmp_path, cells):
    path = save_cells(tmp_path / "a.h5ad", raw=10, layer_raw=100)
    with pytest.raises(HandfulError, match="--layer raw/X or --layer layers/raw"):
        read(path, layer="raw")
    for layer, expected in (("raw/X", [10, 20]), ("layers/raw", [100, 200])):
        train = read(path, layer=layer)
        assert cells(train) == cells(read(path, model=train)) == {"A": expected}


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_older_layouts_of_anndata(tmp_path, cells, version):
    matrix, text = sparse.csr_array(np.array([[1.0, 0], [0, 2]])), h5py.string_dtype()
    with h5py.File(path := tmp_path / "old.h5ad", "w") as file:
        if version == "0.6":
            file["X"] = matrix.toarray()
            save_matrix(raw := file.create_group("raw.X"), matrix * 10)
            raw.attrs.update(h5sparse_format="csr", h5sparse_shape=(2, 2))
            file["obs"] = np.array([(b"c1", 1), (b"c2", 0)], [("index", "S2"), ("kind", "i1")])
            file["uns/kind_categories"] = np.array([b"B", b"T"])
            file["var"] = file["raw.var"] = np.array([(b"A",), (b"B",)], [("index", "S1")])
        else:
            file["X"], file["raw/X"] = matrix.toarray(), matrix.toarray() * 10
            for name, index in (
                ("obs", ["c1", "c2"]),
                ("var", ["A", "B"]),
                ("raw/var", ["A", "B"]),
            ):
                file[f"{name}/_index"] = np.array(index, text)
                order = np.array(["kind"] * (name == "obs"), text)
                file[name].attrs.update({"_index": "_index", "column-order": order})
                file[name].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
            file["obs/kind"], file["obs/__categories/kind"] = [1, 0], np.array(["B", "T"], text)
            file["obs/kind"].attrs["categories"] = file["obs/__categories/kind"].ref
            file["obs/__categories/kind"].attrs["ordered"] = False
    data = read(path, target="kind")
    assert (cells(data), data.y.tolist()) == ({"A": [1, 0], "B": [0, 2]}, ["T", "B"])
    assert cells(read(path, layer="raw")) == {"A": [10, 0], "B": [0, 20]}
