"""What a model stores about reading, and how it reads new files by that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_predict

from handful import HandfulError, TeamClassifier, load, read
from handful.formula.nodes import Formula
from handful.io import reading
from handful.io.options import ReadOptions
from handful.schema.summary import Summary
from handful.schema.table import Rules, Table
from handful.tasks.classification.model import Bid, Team


def as_trained_and_as_saved(X, path, new=None):
    """Every stored column by name: as the search sees it, and as a loaded model reads it."""
    problem = TeamClassifier()._problem(Table.of(X), np.arange(X.shape[0]) % 2, None, None)
    leaves = [problem.leaf(at) for at in range(problem.n_columns)]
    formulas = [Formula((leaf,)) for leaf in leaves]
    bids = tuple(Bid(0, it, 0.0, 0.0) for it in formulas)
    schema = problem.schema(formulas)
    Team(schema=schema, classes=problem.classes, bids=bids, score=0.0, temperature=1.0).save(path)
    team = load(path)
    saved = team.schema.read(Table.of(X if new is None else new), leaves)
    trained = dict(zip(leaves, problem.evaluate(formulas), strict=True))
    return *({leaf.name: it[leaf].tolist() for leaf in leaves} for it in (trained, saved)), team


def test_each_word_of_two_rows_is_a_column(tmp_path):
    frame = pd.DataFrame(
        {"note": ["FREE free, 50p!", "free_size café", None, "Café 50p size"], "size": 1.5}
    )
    trained, saved, team = as_trained_and_as_saved(
        read(frame, text="note").X, tmp_path / "m", frame
    )
    words = {
        "50p": [1, 0, 0, 1],
        "café": [0, 1, 0, 1],
        "free": [2, 1, 0, 0],
        "note:size": [0, 1, 0, 1],
    }
    assert trained == saved == {"size": [1.5] * 4} | words
    assert team.columns == [*words, "size"]
    assert "Words counted in note: `50p`, café, free, `note:size`." in str(team)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("rule", "expected"),
    [  # the third is a fill, which is rounded
        ("log1p", [np.log1p(1), 0, 0.6931, np.log1p(3)]),
        ("cpm", [250_000, 0, 250_000, 1e6]),
    ],
)
def test_normalising_is_stored(tmp_path, container, rule, expected):
    counts = container([[1, 3, 7], [0, 0, 7], [np.nan, 5, 7], [3, 0, 7]])
    X = Table(counts, ["a", "b", "age"], rules=Rules(counts=(0, 1), normalize=rule))
    new = pd.DataFrame({"age": 7, "other": 99, "b": [3, 0, 5, 0], "a": [1, 0, None, 3]})
    trained, saved, team = as_trained_and_as_saved(X, tmp_path / "m", new)
    assert trained == saved
    assert (saved["a"], saved["age"]) == (expected, [7] * 4)
    assert ("row total" in str(team)) == (rule == "cpm")
    with pytest.raises(HandfulError, match="-1 in row 1, which cannot be a raw count"):
        team.predict(new.assign(a=-1))


def test_a_row_total_needs_all_its_columns(team_of):
    team = team_of("a", a="count")
    team = replace(team, schema=replace(team.schema, normalize="cpm", total=("a", "b")))
    with pytest.raises(HandfulError, match="row total adds up 'b', which the data lacks"):
        team.predict(pd.DataFrame({"a": [1]}))


def test_dates_are_days_whether_typed_or_written(write, tmp_path):
    data = read(write("seen,n\n1970-01-03,1\n,1\n1970-01-11 12:00,1\n"))
    for new in (
        ["1970-01-03", None, "1970-01-11T12:00"],
        np.array(["1970-01-03", "NaT", "1970-01-11T12"], "M8[ns]"),
    ):
        frame = pd.DataFrame({"seen": new, "n": 1})
        trained, saved, _ = as_trained_and_as_saved(data.X, tmp_path / "m", frame)
        assert trained["seen"] == saved["seen"] == [2, 2, 10.5]


def test_the_schema_decides_types_and_unused_columns_are_ignored(write, team_of):
    team = team_of('(ward == "01") + dose - 1.5', ward="category", dose="number")
    path = write("junk,DOSE,ward\n1,1,01\noops,1,1\n3,NA,01\n4,2,unseen\n")
    assert team.predict(read(path, model=team).X).tolist() == ["yes", "no", "no", "yes"]
    with pytest.raises(HandfulError, match="'dose' should hold numbers, but row 2 has 'low'"):
        read(write("dose,ward\nlow,01\nhigh,01\n"), model=team)


def test_a_second_labelled_file_takes_the_models_type_of_label(write, team_of):
    team = replace(team_of("a", a="number"), classes=np.array(["1", "x"]))
    data = read(
        write("a,class,who\n1,1,p\n2,,p\n3,1,q\n"), model=team.front, target="class", group="who"
    )
    assert (data.y.tolist(), data.groups.tolist()) == (["1", "1"], ["p", "q"])


def test_a_matrix_without_names_is_not_shifted(write, team_of):
    team = team_of("x1", x1="number", x2="number")  # its label was x0
    assert team.predict(read(write("5,-1\n"), model=team).X).tolist() == ["yes"]
    assert team.predict(read(write("-1,5,-1\n"), model=team).X).tolist() == ["yes"]


@pytest.mark.parametrize("header", ["x0,x1,x2", "x1,x2,x3", "V1,V2,V3"])
def test_names_that_count_from_one_do_not_shift_an_unnamed_model(write, team_of, header):
    team = team_of("x1", x0="number", x1="number", x2="number")
    team = replace(team, schema=replace(team.schema, named=False))
    path = write(f"id,{header}\n7,-1,5,-1\n8,5,-1,5\n")
    assert team.predict(read(path, model=team, id="id").X).tolist() == ["yes", "no"]


def test_a_fitted_estimator_stands_for_its_model(write):
    path = write("a,class\n" + "1.5,x\n2.5,y\n" * 8)
    data, estimator = read(path, target="class"), TeamClassifier(max_generations=2)
    with pytest.raises(HandfulError, match="Give a fitted estimator"):
        read(path, model=estimator)
    again = read(path, model=estimator.fit(data.X, data.y), target="class")
    assert estimator.predict(again.X).tolist() == again.y.tolist() == ["x", "y"] * 8


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_tall_file_comes_in_blocks_in_order(tmp_path, monkeypatch, team_of, suffix):
    monkeypatch.setattr(reading, "BLOCK_CELLS", 20)
    frame = pd.DataFrame({"key": [f"{n:03}" for n in range(25)], "a": np.arange(25) - 11.5})
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"tall.{suffix}", index=False)
    team = team_of("a", a="number")
    blocks = list(reading.read_blocks(path, team, ReadOptions(id="key")))
    assert [len(it.X) for it in blocks] == [10, 10, 5]
    assert [key for it in blocks for key in it.ids] == frame.key.tolist()
    assert [label for it in blocks for label in team.predict(it.X)] == ["no"] * 12 + ["yes"] * 13


def test_streaming_loses_no_row_where_a_file_turns_irregular(write, monkeypatch, cells, team_of):
    monkeypatch.setattr(reading, "BLOCK_CELLS", 20)
    rows = [f"{n},x\n" for n in range(35)]
    rows[14] = '14,"two\nlines"\n'
    path = write("a,b\n" + "".join(rows))
    blocks = reading.read_blocks(path, team_of("a", a="number"), ReadOptions())
    assert [value for it in blocks for value in cells(it)["a"]] == list(range(35))


def test_text_works_in_scikit_learn():
    frame = pd.DataFrame({"note": ["win cash", "see you"] * 8, "class": ["spam", "ham"] * 8})
    data = read(frame, target="class", text="note")
    classifier = TeamClassifier(max_columns=1, max_generations=20, random_state=0)
    assert cross_val_predict(classifier, data.X, data.y, cv=2).tolist() == data.y.tolist()
    assert classifier.fit(data.X, data.y).model_.columns[0] in ("win", "cash", "see", "you")


def test_dates_that_do_not_show_their_order_are_read_as_in_training(write, cells):
    train = read(write("seen\n01/02/2024\n"), date_order="dmy")
    for cell, options, day in [
        ("03/04/2024", {}, "2024-04-03"),
        ("03/04/2024", {"date_order": "mdy"}, "2024-03-04"),
        ("03/25/2024", {}, "2024-03-25"),
    ]:
        data = read(write(f"seen\n{cell}\n"), model=train, **options)
        assert str(cells(data)["seen"][0].date()) == day


def test_a_cell_below_the_limit_is_not_read_as_0_for_a_model_of_logs(write, team_of):
    team = team_of("a", a="number")
    logs = replace(team.schema["a"], summary=Summary(quantiles=(-9, -8, -7, -6, -5, -4, -3)))
    team = replace(team, schema=replace(team.schema, inputs=(logs,)))
    for content, transpose in [("a\n<LOD\n1\n", False), ("gene,s1,s2\na,<LOD,1\n", True)]:
        with pytest.raises(HandfulError, match=r"<LOD.*-9"):
            read(write(content), model=team, transpose=transpose)
