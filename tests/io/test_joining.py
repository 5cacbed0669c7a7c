"""Each label goes on its own row, or the sheet is refused."""

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError, read
from handful.io import reading
from handful.io.options import ReadOptions

N = 24
STATUS = np.resize(["case", "control", "control"], N)
MARKER = np.where(STATUS == "case", 9.5, 1.5) + np.arange(N) % 5 / 8
SHUFFLED = np.random.default_rng(0).permutation(N)
SAMPLES = [f"S{n:02}" for n in range(1, N + 1)]


def sheet_of(**keys):
    return pd.DataFrame({**keys, "status": STATUS}).iloc[SHUFFLED].reset_index(drop=True)


def genes_of(ids):
    return pd.DataFrame([MARKER], pd.Index(["marker"], name="gene"), ids)


@pytest.fixture
def joined(write):
    """Reads two frames as pandas saves them, and checks every label against the marker."""

    def joined(data, sheet, n_rows=N, index=True, **options):
        if not options.pop("in_memory", False):
            data = write(data.to_csv())
        labels = write(sheet.to_csv(index=index), "sheet.csv")
        found = read(data, labels=labels, target="status", **options)
        marker = next(found.X.columns([found.X.names.index("marker")]))
        assert found.y.tolist() == np.where(marker > 5, "case", "control").tolist()
        assert len(found.y) == n_rows
        return found

    return joined


@pytest.mark.parametrize("name", ["sample", "barcode"])
@pytest.mark.parametrize("first_row", [0, 1])
def test_a_row_counter_never_beats_a_real_key(joined, name, first_row):
    data, sheet = pd.DataFrame({"marker": MARKER, name: SAMPLES}), sheet_of(sample=SAMPLES)
    data.index = sheet.index = np.arange(N) + first_row
    summary = str(joined(data, sheet))
    assert "Joined to 'sample' of" in summary
    assert f"by the data's {name!r}" in summary
    with pytest.raises(HandfulError, match="No column"):
        joined(data, sheet.assign(sample=sheet["sample"] + "b"))


@pytest.mark.parametrize("name", ["patient", "array"])
def test_numbered_samples_are_joined_to_the_named_column(joined, name):
    ids = np.arange(1, N + 1)
    sheet = sheet_of(**{name: ids})
    joined(genes_of(ids).iloc[:, :20], sheet, n_rows=20, transpose=True)
    joined(genes_of(ids), sheet[sheet[name] != 7], n_rows=N - 1, transpose=True)


def test_a_named_counter_does_not_beat_a_key_of_numbers(joined):
    numbers, tubes = np.arange(1, N + 1), 500 + SHUFFLED[::-1]
    data = pd.DataFrame({"No": numbers, "marker": MARKER, "tube": tubes})
    joined(data, sheet_of(vial=tubes).assign(No=numbers))


def test_rows_counted_from_0_are_not_patients_counted_from_1(joined):
    with pytest.raises(HandfulError, match="No column"):
        joined(pd.DataFrame({"marker": MARKER}), sheet_of(patient=np.arange(1, N + 1)), index=False)


def test_row_numbers_join_where_there_is_nothing_else(joined):
    data, sheet = pd.DataFrame({"marker": MARKER}), pd.DataFrame({"status": STATUS})
    joined(data, sheet)
    joined(data.iloc[SHUFFLED[:9]], sheet, n_rows=9)


def test_keys_that_disagree_are_refused_until_one_is_chosen(joined):
    tubes = [f"T{n}" for n in range(N)]
    data = pd.DataFrame({"sample": SAMPLES, "tube": tubes, "marker": MARKER})
    joined(data, sheet_of(sample=SAMPLES, tube=tubes))
    for table, sheet, transpose in [
        (data, sheet_of(sample=SAMPLES, tube=tubes[::-1]), False),
        (genes_of(SAMPLES), sheet_of(paired=SAMPLES[::-1], sample=SAMPLES), True),
    ]:
        with pytest.raises(HandfulError, match=r"different rows.*--id"):
            joined(table, sheet, transpose=transpose)
        joined(table, sheet, transpose=transpose, id="sample")


def test_a_sheet_of_patients_labels_each_of_their_rows(joined):
    data = pd.DataFrame({"marker": MARKER, "patient": np.arange(1, N + 1)})
    visits = pd.concat([data, data], ignore_index=True).assign(sample=np.arange(2 * N) + 1)
    found = joined(visits, sheet_of(patient=data.patient), n_rows=2 * N)
    assert found.group_name == "patient"


@pytest.mark.parametrize(
    "ids",
    [
        ["0003", "3", "03", *map(str, range(10001, 9998 + N))],
        [str(10**18 + n) for n in range(N)],
        ["1.1", "1.10", "1e3", "1000", *map(str, range(N - 4))],
    ],
    ids=["zeros", "long", "fractions"],
)
def test_ids_are_text(joined, ids):
    joined(genes_of(ids), sheet_of(name=ids), transpose=True)
    data = pd.DataFrame({"marker": MARKER, "sample_id": ids})
    assert "spelled otherwise" not in str(joined(data, sheet_of(name=ids)))


def test_names_that_r_rewrote_are_matched_where_that_is_one_to_one(joined):
    theirs, ours = ["3-A", "a b", "7", *SAMPLES[3:]], ["X3.A", "a.b", "X7", *SAMPLES[3:]]
    found = joined(genes_of(ours), sheet_of(sample=theirs), transpose=True)
    assert "3, as 'X3.A' is '3-A'" in str(found)
    theirs[1] = "3 A"
    joined(genes_of(ours), sheet_of(sample=theirs), n_rows=N - 2, transpose=True)


@pytest.mark.parametrize("name", ["patient", None])
def test_a_range_of_ids_is_not_taken_for_row_order(joined, name):
    data = pd.DataFrame({"marker": MARKER}, pd.RangeIndex(101, 101 + N, name=name))
    sheet = sheet_of(patient=data.index)
    joined(data, sheet, in_memory=True)
    joined(data.reset_index(names="patient").set_index("patient"), sheet, in_memory=True)


def test_rows_that_the_sheet_does_not_name_need_not_hold_numbers(joined):
    data = pd.DataFrame({"marker": [*MARKER, "Q00001"]}, [*SAMPLES, "UniProt"])
    joined(data, sheet_of(sample=SAMPLES))


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("labels", ["sample,status\nS01,\nS03,case\n", "\n".join(STATUS)])
def test_predicting_gives_a_row_for_each_row_whatever_the_labels(write, team_of, transpose, labels):
    path = write((genes_of(SAMPLES) if transpose else genes_of(SAMPLES).T).to_csv())
    options = ReadOptions(labels=write(labels, "labels.txt"), transpose=transpose)
    (block,) = reading.read_blocks(path, team_of("marker", marker="number"), options)
    assert block.ids.tolist() == SAMPLES


def test_ids_match_in_another_letter_case(write):
    sheet = write("sample,status\nS2,b\nS1,a\n", "sheet.csv")
    data = read(write("gene,s1,s2\nA,1,2\n"), transpose=True, labels=sheet, target="status")
    assert data.y.tolist() == ["a", "b"]


def test_a_list_of_labels_as_r_writes_it(write):
    data = read(write("a,b\n" + "1,2\n" * 3), labels=write('"ill"\nNA\n"NA"\n', "labels.txt"))
    assert data.y.tolist() == ["ill", "NA"]


@pytest.mark.parametrize("key", ["PATIENT_ID", "sample", ""])
@pytest.mark.parametrize("suffixes", [("-01", "-11A"), ("T", "N")])
def test_samples_join_the_patient_whose_id_begins_theirs(write, key, suffixes):
    samples = [(number, f"P{number}{end}") for number in range(1, 13) for end in suffixes]
    data = write(
        "sample,g\n" + "".join(f"{name},{at**2 % 7}\n" for at, (_, name) in enumerate(samples))
    )
    rows = "".join(f"P{number},{'abc'[number % 3]}\n" for number in range(11, 0, -1))
    found = read(data, labels=write(f"{key},y\n{rows}", "patients.csv"), target="y")
    assert found.y.tolist() == ["abc"[number % 3] for number, _ in samples[:22]]
    assert found.groups.tolist() == [f"P{number}" for number, _ in samples[:22]]


def test_a_sample_that_two_patients_begin_is_not_joined(write):
    data = write("sample,g\nA-1-T,1.5\nB-1-T,7\nC-1-T,2\n")
    sheet = write("patient,y\nA,a\nA-1,b\nB-1,a\nC-1,b\n", "patients.csv")
    assert read(data, labels=sheet, target="y").ids.tolist() == ["B-1-T", "C-1-T"]
