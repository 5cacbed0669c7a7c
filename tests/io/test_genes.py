"""Tables with genes in rows."""

import pandas as pd
import pytest

from handful import HandfulError, read
from handful.io.options import ReadOptions
from handful.io.reading import read_blocks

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


def test_a_version_1_model_reads_repeated_names_in_the_files_order(write, cells, team_of):
    path = write("gene,s1\nA,1\nA,2\nA.1,3\nA,4\n")
    assert cells(read(path, transpose=True)) == {"A": [1], "A.2": [2], "A.1": [3], "A.3": [4]}
    team = team_of("`A.3`", **{"A.3": "number"})
    assert cells(read(path, transpose=True, model=team)) == {"A.3": [4]}
    assert cells(read(write("A,A,A.1,A\n1,2,3,4\n"), model=team))["A.3"] == [4]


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


@pytest.mark.parametrize("name", ["GA_1007_at", "GA.1"])
def test_so_is_new_data_whose_rows_repeat_a_name(write, team_of, name):
    team = team_of(f"`{name}`", **{name: "number"})
    with pytest.raises(HandfulError, match="Add --transpose"):
        read(write("gene,probe,s1,s2\nGA,1001_at,1,2\nGA,1007_at,3,4\n"), model=team)


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("a.gct", "#1.2\n2\t3\nName\tDescription"),
        ("a.tsv", "Hugo_Symbol\tEntrez_Gene_Id"),
        ("a.tsv", "gene\tgene_length"),
    ],
)
def test_columns_that_describe_genes_are_not_samples(write, cells, name, top):
    path = write(top + "\ts1\ts2\ts3\nTP53\t7157\t1\t2\t3\nMYC\tna\t4\t5\t6\n", name)
    labels = write("3 2 1\n# well ill\n0 1 1\n", "a.cls")
    data = read(path, transpose=name != "a.gct", labels=labels)
    assert (cells(data), data.y.tolist()) == (GENES, ["well", "ill", "ill"])


def test_cls_codes_that_programs_read_differently_are_refused(write):
    path = write(FILES["plain"])
    with pytest.raises(HandfulError, match="Write the names in place of the codes"):
        read(path, transpose=True, labels=write("3 2 1\n# well ill\n1 0 0\n", "a.cls"))
    data = read(path, transpose=True, labels=write("3 2 1\n# well ill\nill well well", "a.cls"))
    assert data.y.tolist() == ["ill", "well", "well"]


@pytest.mark.parametrize("first", ["entrez", "GID"])
def test_whole_numbers_name_the_genes_of_a_frame(cells, first):
    frame = pd.DataFrame({first: [7157, 4609], "s1": [1, 4], "s2": [2, 5]})
    assert cells(read(frame, transpose=True)) == {"7157": [1, 2], "4609": [4, 5]}
    assert read(frame.drop(columns=first), transpose=True).ids.tolist() == ["s1", "s2"]


def test_a_row_counter_does_not_name_the_genes(write, cells):
    path = write(",gene,s1,s2,s3\n0,TP53,1,2,3\n1,MYC,4,5,6\n")
    assert cells(read(path, transpose=True)) == GENES


MAXQUANT = (
    "Protein IDs\tPeptide counts\tPeptides\tLFQ s1\tLFQ s2\tLFQ s3\t"
    "Reverse\tPotential contaminant\n"
    "P1;P2\t4;2\t4\t1\t2\t3\t\t\nP3\t9\t9\t7\t7\t7\t\t+\nP4\t1\t1\t8\t8\t8\t+\t\n"
    "CON__P5\t1\t1\t9\t9\t9\t\t\n"
)


def test_what_the_sheet_does_not_name_is_not_a_sample(write, cells):
    path = write(MAXQUANT, "proteinGroups.txt")
    sheet = write("sample,status\nLFQ s2,ill\nLFQ s1,well\n")
    data = read(path, transpose=True, labels=sheet, target="status")
    assert (cells(data), data.y.tolist()) == ({"P1;P2": [1, 2]}, ["well", "ill"])


def test_a_column_with_a_stray_word_is_left_out_as_the_error_advises(write, cells, team_of):
    path, team = write(MAXQUANT, "proteinGroups.txt"), team_of("`P1;P2`", **{"P1;P2": "number"})
    with pytest.raises(HandfulError, match=r"'Peptide counts' .* '4;2'.* --drop.* --labels"):
        read(path, transpose=True)
    drop = ["Peptide counts", "Peptides"]
    assert cells(read(path, transpose=True, drop=drop)) == {"P1;P2": [1, 2, 3]}
    assert cells(read(path, transpose=True, drop=drop, model=team)) == {"P1;P2": [1, 2, 3]}
    options = ReadOptions(transpose=True, labels=write("sample,age\nLFQ s2,40\nLFQ s1,50\n"))
    (block,) = read_blocks(path, team, options)
    assert block.ids.tolist() == ["LFQ s1", "LFQ s2", "LFQ s3"]


def test_a_stray_word_in_a_named_sample_is_refused(write):
    path = write(FILES["plain"] + "EGFR,7,oops,9\n", "counts.csv")
    with pytest.raises(HandfulError, match="'s2' should hold numbers, but row 4 has 'oops'"):
        read(path, transpose=True, labels=write(SHEET), target="status")


def test_every_row_is_a_gene_whatever_its_name_or_order(write):
    rows = [["gene", *(f"s{n}" for n in range(24))], ["Factor Xy-Id", *range(500, 572, 3)]]
    path = write("".join(",".join(map(str, it)) + "\n" for it in [*rows, ["PID", *range(24)]]))
    assert read(path, transpose=True).X.names == ["Factor Xy-Id", "PID"]


def test_a_probe_tells_repeated_genes_apart(write, cells):
    train = read(write("symbol,probe,s1\nA,p1,1\nA,p2,2\nB,p3,3\n"), transpose=True)
    assert cells(train) == {"A_p1": [1], "A_p2": [2], "B": [3]}
    for new in (
        "symbol,probe,s1\nB,p3,3\nA,p2,2\nA,p1,1\n",
        "probe,symbol,s1\np2,A,2\np1,A,1\np3,B,3\n",
    ):
        assert cells(read(write(new), transpose=True, model=train)) == cells(train)
    alone = read(write("symbol,probe,s1\nA,p2,2\n"), transpose=True, model=train)
    assert cells(alone) == {"A_p2": [2]}


def test_repeated_genes_without_a_probe_are_read_only_in_the_training_order(write, cells):
    path = write("gene,s1\nA,1\nA,2\nB,3\n", "train.csv")
    train = read(path, transpose=True)
    assert cells(read(path, transpose=True, model=train)) == {"A": [1], "A.1": [2], "B": [3]}
    with pytest.raises(HandfulError, match=r"2 named 'A'.* Rename them 'A', 'A\.1'"):
        read(write("gene,s1\nB,3\nA,2\nA,1\n"), transpose=True, model=train)
    renamed = write("gene,s1\nB,3\nA.1,2\nA,1\n")
    assert cells(read(renamed, transpose=True, model=train)) == cells(train)


def test_a_gene_that_repeats_only_in_the_new_file_is_refused(write):
    train = read(write("gene,s1\nA,1\nB,3\n"), transpose=True)
    with pytest.raises(HandfulError, match="2 named 'B'"):
        read(write("gene,s1\nA,1\nB,7\nB,3\n"), transpose=True, model=train)


def test_geo_keeps_both_channels_and_every_line(write):
    lines = [
        ("characteristics_ch2", "state: pool", "state: pool", "state: pool"),
        ("description", "a", "b", "b"),
        ("description", "c", "c", "d"),
    ]
    more = "".join("!Sample_" + "\t".join(it) + "\n" for it in lines)
    path = write(FILES["GEO"].replace("!Sample_title", more + "!Sample_title"), "g.txt")
    expected = {
        "state": ["well", "ill", "ill"],
        "state_ch2": ["pool"] * 3,
        "description": ["a", "b", "b"],
        "description.1": ["c", "c", "d"],
    }
    assert {it: read(path, target=it).y.tolist() for it in expected} == expected
