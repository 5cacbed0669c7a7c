"""Genes in rows, sample sheets and single-cell files."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from handful import HandfulError, read

SHEET = "sample,age,status\ns3,61,ill\ns1,40,well\ns2,52,ill\n"
GENES = {"TP53": [1, 2, 3], "MYC": [4, 5, 6]}
FILES = {
    "plain": "gene,s1,s2,s3\nTP53,1,2,3\nMYC,4,5,6\n",
    "described": "gene,about,s1,s2,s3\nTP53,guards the genome,1,2,3\nMYC,grows,4,5,6\n",
    "write.table": '"s1" "s2" "s3"\n"TP53" 1 2 3\n"MYC" 4 5 6\n',
    "HTSeq": "\ts1\ts2\ts3\nTP53\t1\t2\t3\nMYC\t4\t5\t6\n__no_feature\t9\t9\t9\n",
    "featureCounts": (
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\taln/s1.bam\taln/s2.bam\taln/s3.bam\n"
        "TP53\t17;17\t10;30\t20;40\t-;-\t22\t1\t2\t3\nMYC\t8\t5\t9\t+\t5\t4\t5\t6\n"
    ),
    "GEO": (
        '!Series_title\t"A study"\n\n!Sample_title\t"one"\t"two"\t"three"\n'
        '!Sample_characteristics_ch1\t"state: well"\t"state: ill"\t"state: ill"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"s1"\t"s2"\t"s3"\n'
        '"TP53"\t1\t2\t3\n"MYC"\t4\t5\t6\n!series_matrix_table_end\n'
    ),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_only_measurements_are_read_and_the_sheet_is_joined_by_id(write, cells, team_of, content):
    path = write(content, "counts.txt")
    data = read(path, transpose=True, labels=write(SHEET), target="status")
    assert cells(data) == GENES
    assert data.y.tolist() == ["well", "ill", "ill"]
    team = team_of("MYC - 4.5", MYC="number")
    assert team.predict(read(path, transpose=True, model=team).X).tolist() == ["no", "yes", "yes"]


def test_labels_inside_the_file(write, cells, team_of):
    assert read(write(FILES["GEO"], "g.txt"), target="state").y.tolist() == ["well", "ill", "ill"]
    path = write(FILES["plain"] + "status,well,ill,ill\n")
    data = read(path, transpose=True, target="status")
    assert (cells(data), data.y.tolist()) == (GENES, ["well", "ill", "ill"])
    assert cells(read(path, transpose=True, model=team_of("MYC", MYC="number"))) == {
        "MYC": [4, 5, 6]
    }


def test_mismatched_ids_are_listed(write, cells):
    path = write(FILES["plain"], "counts.csv")
    data = read(path, transpose=True, labels=write(SHEET.replace("s2", "s9")), target="status")
    assert cells(data) == {"TP53": [1, 3], "MYC": [4, 6]}
    assert [note[-5:] for note in data.notes if "but not in" in note] == ["'s2'.", "'s9'."]
    for sheet, message in [
        (SHEET.replace("\ns", "\nt"), "No column"),
        (SHEET + "s1,1,ill", "'s1'"),
    ]:
        with pytest.raises(HandfulError, match=message):
            read(path, transpose=True, labels=write(sheet), target="status")


def test_samples_in_rows_are_joined_by_their_first_column(write):
    path = write("name,TP53\ns1,1\ns2,2\ns3,3\n", "counts.csv")
    assert read(path, labels=write(SHEET), target="status").y.tolist() == ["well", "ill", "ill"]
    path = write("name,TP53\ns1,1\ns3,3\n", "counts.csv")
    assert read(path, labels=write(SHEET), target="status").y.tolist() == ["well", "ill"]


def test_a_kept_column_of_the_sheet_is_an_input_but_not_a_count(write, cells):
    path = write(FILES["plain"], "counts.csv")
    options = {"transpose": True, "labels": write(SHEET), "target": "status"}
    data = read(path, keep="age", normalize="cpm", **options)
    assert cells(data) == GENES | {"age": [40, 52, 61]}
    assert data.kinds == {"count": 2, "number": 1}
    assert "predicting will need all 2 count columns" in str(data)


def test_repeated_names_are_made_distinct_alike_when_predicting(write, cells, team_of):
    path = write("gene,s1\nA,1\nA,2\nA.1,3\nA,4\n")
    assert cells(read(path, transpose=True)) == {"A": [1], "A.2": [2], "A.1": [3], "A.3": [4]}
    team = team_of("`A.3`", **{"A.3": "number"})
    assert cells(read(path, transpose=True, model=team)) == {"A.3": [4]}
    assert cells(read(write("A,A,A.1,A\n1,2,3,4\n"), model=team))["A.3"] == [4]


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


@pytest.mark.parametrize(
    ("content", "transpose", "remedy"),
    [
        ("gene,s1,s2\nTP53,1,2\nMYC,3,4\n", False, "Add --transpose"),
        (",s1,s2\nTP53,1,2\nMYC,3,4\n", False, "Add --transpose"),
        ("sample,TP53,MYC\ns1,1,3\ns2,2,4\n", True, "Leave out --transpose"),
    ],
)
def test_new_data_that_lies_the_other_way_is_recognised(write, team_of, content, transpose, remedy):
    with pytest.raises(HandfulError, match=remedy):
        read(write(content), model=team_of("MYC", MYC="number"), transpose=transpose)
