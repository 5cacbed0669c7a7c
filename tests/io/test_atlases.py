"""Single-cell files that are too large to load, and AnnData in memory."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from handful import HandfulError, read
from handful.io.formats import stored
from handful.io.formats import stored as loading
from handful.io.options import ReadOptions
from handful.io.reading import read_blocks

KINDS = np.random.default_rng(0).permutation(["T"] * 250 + ["B"] * 44 + ["rare"] * 6)
COUNTS = np.random.default_rng(1).poisson(0.4, (300, 12)).astype(np.float32)
GENES = [f"g{at}" for at in range(12)]
LAYOUTS = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix, "dense": np.array}


def atlas(layout):
    obs = pd.DataFrame({"kind": KINDS}, [f"c{at}" for at in range(300)])
    return anndata.AnnData(LAYOUTS[layout](COUNTS), obs, pd.DataFrame(index=GENES))


@pytest.fixture(scope="module", params=LAYOUTS)
def path(request, tmp_path_factory):
    atlas(request.param).write_h5ad(path := tmp_path_factory.mktemp("atlas") / "cells.h5ad")
    return path


@pytest.fixture
def _large(monkeypatch):
    """Limits by which 300 cells are an atlas."""
    monkeypatch.setattr(stored, "BLOCK_ENTRIES", 100)
    small = {"MOST_ENTRIES": 600, "SAMPLE_ROWS": 66, "SAMPLE_ENTRIES": 1, "_BLOCK_ROWS": 128}
    for name, value in small.items():
        monkeypatch.setattr(loading, name, value)


def rows_of(data):
    return [int(it[1:]) for it in data.ids]


def test_a_file_that_fits_is_read_whole(path, monkeypatch):
    monkeypatch.setattr(stored, "BLOCK_ENTRIES", 100)
    data = read(path, target="kind")
    np.testing.assert_array_equal(np.asarray(data.X), COUNTS)
    assert (data.X.rules.stands_for, "sample" in str(data)) == ((), False)


@pytest.mark.usefixtures("_large")
def test_a_sample_keeps_rare_classes_whole_and_stands_for_the_file(path):
    data = read(path, target="kind")
    assert data.X.is_sparse
    assert pd.Series(data.y).value_counts().to_dict() == {"T": 30, "B": 30, "rare": 6}
    np.testing.assert_array_equal(np.asarray(data.X), COUNTS[rows_of(data)])
    np.testing.assert_array_equal(data.y, KINDS[rows_of(data)])
    totals = pd.Series(data.X.rules.weights(data.y)).groupby(data.y).sum().to_dict()
    assert totals == pytest.approx({"T": 250, "B": 44, "rare": 6})
    assert "a sample of its 300 rows: up to 30 of each class, which keeps 1 of the 3" in str(data)
    backed = anndata.read_h5ad(path, backed="r")
    assert rows_of(read(backed, target="kind")) == rows_of(data)


@pytest.mark.usefixtures("_large")
def test_a_sheet_labels_the_sample(path, write):
    sheet = "cell,type\n" + "".join(f"c{at},{KINDS[at]}\n" for at in range(299, 99, -1))
    data = read(path, labels=write(sheet), target="type")
    assert min(rows_of(data)) >= 100
    assert len(data.y) < 100
    np.testing.assert_array_equal(np.asarray(data.X), COUNTS[rows_of(data)])
    np.testing.assert_array_equal(data.y, KINDS[rows_of(data)])


def test_a_machine_with_little_memory_samples_sooner(path, monkeypatch):
    monkeypatch.setattr(stored, "memory", lambda: 30_000)
    assert read(path, target="kind").X.n_rows < 200


@pytest.mark.usefixtures("_large")
@pytest.mark.parametrize("rule", ["log1p", "cpm"])
def test_a_model_gets_every_row_and_its_own_columns(path, team_of, rule):
    team = team_of("g7 - g2 + 0.1", g2="count", g7="count")
    total = tuple(GENES[1:]) * (rule == "cpm")
    team = replace(team, schema=replace(team.schema, normalize=rule, total=total))
    expected = team.explain(pd.DataFrame(COUNTS, columns=GENES))
    whole = read(path, model=team, target="kind")
    assert whole.X.data.nnz < np.count_nonzero(COUNTS) / 2
    pd.testing.assert_frame_equal(team.explain(whole.X), expected)
    blocks = list(read_blocks(path, team, ReadOptions()))
    assert [row for it in blocks for row in rows_of(it)] == list(range(300))
    assert len(blocks) == 3
    found = pd.concat([team.explain(it.X) for it in blocks], ignore_index=True)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.usefixtures("_large")
def test_a_gene_that_the_file_lacks_is_named(path, team_of):
    team = team_of("CD4", CD4="number")
    with pytest.raises(HandfulError, match="reads 'CD4', which the data lacks"):
        team.predict(next(read_blocks(path, team, ReadOptions())).X)


@pytest.mark.usefixtures("_large")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_anndata_in_memory_is_read_whole(layout):
    cells = atlas(layout)
    cells.layers["double"], cells.obs["depth"] = cells.X * 2, COUNTS.sum(axis=1)
    data = read(cells[100:], target="kind", layer="double", keep="Depth")
    assert (data.X.names, data.y.tolist()) == ([*GENES, "depth"], KINDS[100:].tolist())
    expected = np.column_stack([2 * COUNTS, COUNTS.sum(axis=1)])[100:]
    np.testing.assert_array_equal(np.asarray(data.X).astype(float), expected)


def test_the_callers_matrix_is_left_as_it_was():
    unsorted = sparse.csr_matrix((np.float32([1, 2, 3]), [1, 0, 1], [0, 2, 3]))
    assert np.asarray(read(anndata.AnnData(unsorted)).X).tolist() == [[2, 1], [0, 3]]
    assert unsorted.toarray().tolist() == [[2, 1], [0, 3]]
