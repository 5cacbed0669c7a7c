"""Guards, refusals, the targets that are not run on rows, and the command."""

import math
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export import models, runners

from handful import Front, HandfulError
from handful.cli.app import main
from handful.export.expression import Arithmetic, Expr, constant
from handful.formula.operators import OPERATORS, Op
from handful.schema.schema import Input
from handful.schema.summary import Summary

TEAM = models.team([("down", "b"), ("up", "a")])
SPACED = Input("v", 0, "category", summary=Summary(levels=("a", "a ")))
CHAOTIC = "cos(1e11*cos(1e11*cos(a + 1)))"


def test_every_value_lies_within_the_span_that_guards_are_dropped_by():
    random = np.random.default_rng(0)
    rows = models.pairs(random)
    arithmetic = Arithmetic({"held"})

    def call(op, *operands):
        expr = arithmetic.call(op, *(operand for operand, _ in operands))
        values = OPERATORS[op](*(cells for _, cells in operands))
        assert expr.span.low <= values.min() <= values.max() <= expr.span.high
        assert np.all((values == 0) | (np.abs(values) >= expr.span.least))
        return expr, values

    for _ in range(400):
        model = models.projection([models.random_formula(random, list(Op), 8)])
        model.subject.fold(
            lambda leaf: (Expr("cell"), rows[leaf.name].to_numpy()),
            lambda value: (constant(value), np.array([value])),
            call,
        )


def test_a_weighted_sum_needs_no_guard():
    model = models.projection(["0.8*a - 12*b + 0.5*(a > 3) + c/4 - 1.5"])
    assert "axis1 = 0.8*a - 12.0*b + 0.5*float(a > 3.0) + c/4.0 - 1.5\n" in model.export("python")
    assert "1e150" not in model.export("sql")


@pytest.mark.parametrize("to", ["python", "sql", "r", "c", "latex"])
def test_a_shared_step_is_written_once(to):
    steps = "".join(f"r{at + 1} = max(r{at}, b) - r{at}/3; " for at in range(1, 48))
    assert len(models.projection([f"r1 = a + b; {steps} r48"]).export(to)) < 40_000


@pytest.mark.parametrize(
    "model", [models.team([("no", "0"), ("yes", CHAOTIC)]), models.projection([CHAOTIC])]
)
def test_an_ill_conditioned_model_is_refused(model):
    with pytest.raises(HandfulError, match=r"ill-conditioned.* cos.* trial rows.*handful predict"):
        model.export("sql")
    assert r"\cos" in model.export("latex")


@pytest.mark.parametrize(
    ("model", "to", "message"),
    [
        (TEAM, "pyton", "Did you mean 'python'"),
        (models.projection(["a - A"]), "sql", "tell apart"),
        (models.projection(['v == "a"'], [SPACED]), "r", "Remove the spaces"),
        (models.projection(["a"], [Input("a", 0, has_twin=True)]), "sql", "ignores letter case"),
        (models.projection(["`a\\u{0}`"]), "c", "cannot hold"),
        (models.team([("a\0b", "a"), ("c", "0")]), "sql", "cannot hold"),
    ],
)
def test_what_cannot_be_exported_is_named(model, to, message):
    with pytest.raises(HandfulError, match=message):
        model.export(to)


def test_an_unusable_cell_gets_no_label():
    model = models.team([("no", "n"), ("yes", "a")], [Input("n", 0, "count")], normalize="log1p")
    rows = pd.DataFrame({"a": [1e130, 1.0, 1.0], "n": [1.0, -0.5, 1.0]})
    assert runners.sqlite({"": (model, rows)}, None)[""] == [[None], [None], ["yes"]]
    exec(model.export("python"), scope := {})
    for row in [*rows[:2].to_dict("records"), {"a": "many", "n": 1}]:
        with pytest.raises(ValueError, match="Column"):
            scope["predict"](row)


def test_the_python_script_adds_risks_only_if_asked(tmp_path):
    model = models.written()["one rule"][0].with_prevalence(0.2)
    (tmp_path / "model.py").write_text(model.export("python"), encoding="utf-8")
    command, rows = [sys.executable, tmp_path / "model.py"], "score,risk,bids\n4,0,1\n"
    assert runners.run(*command, input=rows) == "prediction\nill\n"
    header, row = runners.run(*command, "--risks", input=rows).split()
    risk = 1 / (1 + np.exp(-(3 + 0.4) / 0.37) * 0.8 / 0.2)
    assert header == "prediction,score,risk"
    assert [float(cell) for cell in row.split(",")[1:]] == pytest.approx([3, risk], rel=1e-12)


def test_sqlite_reads_imported_text_and_names_an_absent_column():
    model = models.projection(["a/b"], [Input("a", 0, fill=9.0)])
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (a, b)")
        connection.executemany("INSERT INTO data VALUES (?, ?)", [(7, 2), ("", "2"), ("NA", 0)])
        assert [row[0] for row in connection.execute(model.export("sql"))] == [3.5, 4.5, 0]
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute(models.projection(["c"]).export("sql"))


def test_a_query_keeps_each_rows_key_beside_its_results():
    """An update moves a row in PostgreSQL. The table's other columns have the names of steps."""
    query = TEAM.export("sql")
    with (
        closing(sqlite3.connect(":memory:")) as sqlite,
        runners.module("duckdb").connect() as duckdb,
        runners.postgres_server() as postgres,
    ):
        for connection in (sqlite, duckdb, postgres):
            connection.execute("CREATE TABLE data (id TEXT, a REAL, b REAL, bid1 REAL)")
            connection.execute("INSERT INTO data VALUES ('p', 0, 1, 9), ('q', 0, 1, 9)")
            connection.execute("UPDATE data SET a = 2 WHERE id = 'p'")
            found = connection.execute(f"SELECT id, prediction FROM ({query}) AS scored").fetchall()
            assert dict(found) == {"p": "up", "q": "down"}


def test_duckdb_and_postgresql_read_their_own_dates_and_whole_numbers():
    inputs = [Input("day", 0, "date"), Input("time", 1, "date")]
    query = models.projection(["day", "time", "n/m"], inputs).export("sql")
    results = f"SELECT axis1, axis2, axis3 FROM ({query}) AS scored"
    table = """CREATE TABLE data AS SELECT DATE '1970-03-01' AS day, 7 AS n, 2 AS m,
        TIMESTAMPTZ '1970-01-02 12:00:00+00' AS time"""
    with runners.module("duckdb").connect() as duckdb, runners.postgres_server() as postgres:
        for connection in (duckdb, postgres):
            connection.execute(table)
            for zone in ("UTC", "Asia/Kolkata", "America/New_York"):
                connection.execute(f"SET TimeZone = '{zone}'")
                assert connection.execute(results).fetchall() == [(59, 1.5, 3.5)]


def test_the_python_export_is_a_command_that_needs_only_the_standard_library(tmp_path):
    (tmp_path / "model.py").write_text(TEAM.export("python"), encoding="utf-8")
    command = sys.executable, "-I", "-S", tmp_path / "model.py"
    assert runners.run(*command, input="\ufeffb,a\n1,2\nNA,-1\n") == "prediction\nup\ndown\n"


def test_targets_without_a_tokeniser_say_so():
    model, _ = models.written()["words"]
    assert all("does not read the text" in model.export(to) for to in ("sql", "c"))


def test_latex_compiles_and_keeps_names_as_text(tmp_path):
    names = [name for name in models.ODD if name != "😀"] + [r"\input{absent}", "~^&"]
    odd = models.team([(name, models.name_text(name)) for name in names])
    cases = [
        model
        for name, (model, _) in models.written().items()
        if name[:3] not in ("odd", "wor", "lon")
    ]
    body = "\n".join(model.export("latex") for model in [odd, *cases])
    document = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + f"\n{body}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}", encoding="utf-8")
    options = ["-interaction=nonstopmode", "-halt-on-error", "-draftmode"]
    runners.run(runners.program("pdflatex"), *options, "paper.tex", cwd=tmp_path, errors="replace")
    typeset = models.projection(["-(a - b)*(c + 1)/2 - (a - 1e-7)"]).export("latex")
    assert r"\frac{-\left(\textit{a} - \textit{b}\right) \cdot" in typeset
    assert r"- \left(\textit{a} - 1 \times 10^{-7}\right)" in typeset


@pytest.mark.parametrize("op", Op)
def test_sympy_agrees_with_the_operator_table(op):
    sympy = runners.module("sympy")
    model = models.projection([models.call(op, "a", "b"), models.call(op, "a/b", "b > 0")])
    rows = pd.DataFrame([(0, 0), (0, -2), (-7.5, 2), (2.5, -2), (3, 0), (0, 2)], columns=["a", "b"])
    symbols, axes = sympy.symbols("a b", real=True), model.to_sympy()
    found = [
        [axis.subs(zip(symbols, row, strict=True)) for axis in axes] for row in rows.to_numpy()
    ]
    np.testing.assert_allclose(np.array(found, dtype=float), model.transform(rows), rtol=1e-9)


@pytest.mark.parametrize("name", ["a number", "a skewed number", "survival"])
def test_sympy_gives_an_interval_or_survival(name):
    sympy, (model, rows) = runners.module("sympy"), models.written()[name]
    row = {sympy.Symbol(column, real=True): cell for column, cell in rows.iloc[9].items()}
    for expression, output in zip(model.to_sympy(), model.outputs(rows, 0, 0, 0), strict=True):
        found, expected = expression.subs(row), output.values[9]
        if output.texts:
            assert str(found) == output.texts[expected]
        else:
            assert float(found) == pytest.approx(expected)


def test_the_python_script_gives_survival(tmp_path):
    (tmp_path / "model.py").write_text(models.survival("a").export("python"), encoding="utf-8")
    header, row = runners.run(sys.executable, tmp_path / "model.py", input="a\n0\n").split()
    assert header == "risk,risk_group,survival_0.5,survival_2.5,survival_12"
    assert row == f"0.0,middle,1.0,{math.exp(-0.2)},{math.exp(-1.5)}"


def test_sympy_symbols_have_the_users_names():
    runners.module("sympy")
    (axis,) = models.projection(['2*`exp` + (`a b` == "x")']).to_sympy()
    assert {symbol.name for symbol in axis.free_symbols} == {"exp", 'a b == "x"'}


@pytest.fixture
def handful(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = models.team([("down", "0"), ("up", "a")], TEAM.schema.inputs)
    Front([small, models.team([("down", "b"), ("up", "a")], TEAM.schema.inputs)])[1].save(
        "model.json"
    )

    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written.err if status else written.out

    return run


def test_the_command_prints_or_saves_and_never_overwrites_unasked(handful):
    assert handful("export . --to sql") == TEAM.export("sql")
    assert '"b"' not in handful("export model.json --to sql --columns 1")
    handful("export . --to r --out m.R")
    assert "--overwrite" in handful("export . --to c --out m.R", 1)
    assert Path("m.R").read_text(encoding="utf-8") == TEAM.export("r")
    handful("export . --to c --out m.R --overwrite")
    assert Path("m.R").read_text(encoding="utf-8") == TEAM.export("c")
    assert "--out model.xlsx" in handful("export . --to excel", 1)
    assert "not a file" in handful("export . --to c --out . --overwrite", 1)
    assert "Cannot write" in handful("export . --to c --out absent/m.c", 1)


def test_the_command_imports_neither_numba_nor_scikit_learn(handful):
    openpyxl = runners.module("openpyxl")
    words = shlex.split("-X importtime -m handful export . --to excel --out m.xlsx")
    log = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, check=True
    ).stderr
    assert "numba" not in log
    assert "sklearn" not in log
    assert openpyxl.load_workbook("m.xlsx")["data"]["C101"].data_type == "f"


def test_a_shown_model_is_edited_and_scored(handful):
    Path("rows.csv").write_text("a,b,c,class\n1,2,0,down\n2,1,5,down\n3,1,0,up\n")
    Path("edited.txt").write_text(handful("show .").replace("down   b", "down   b + c"))
    assert "balanced accuracy 0.750, accuracy 0.667" in handful("score . rows.csv --target class")
    scored = handful("score edited.txt rows.csv --target class")
    assert "balanced accuracy 1.000" in scored
    Path("scored.txt").write_text(scored)
    assert handful("predict scored.txt rows.csv") == "prediction\ndown\ndown\nup\n"
    assert "--target" in handful("score edited.txt rows.csv", 1)
    models.written()["wide cpm"][0].save("wide.json")
    assert "`g-149`" in handful("show wide.json --full")
    assert "labels no rows" in handful("score wide.json rows.csv --target class", 1)
