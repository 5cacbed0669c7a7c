"""Running exports on the real programs. Each runner takes every case at once, for speed.

A case is a model and a frame. Its result has a row for each row: a list of axes, or of the
prediction and all that goes with it.
"""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from handful.export.reading import MOST_SUMMED
from handful.schema.cells import words


def lacking(what):
    reason = f"{what} is not installed: see .ci/system-packages and the dev extra"
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name, *folders):
    return shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]])) or lacking(name)


def module(name):
    try:
        return import_module(name)
    except ImportError:
        lacking(name)


def run(*command, **options):
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 200} | options
    done = subprocess.run(command, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def records(rows):
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()


def is_team(model):
    return hasattr(model, "bids")


def prepared(model, rows):
    """With the columns that a target without loops asks for."""
    extra = {
        feature.name: [
            float(words(text, model.schema.word_rule).count(feature.word))
            for text in rows[feature.text].fillna("")
        ]
        for feature in model.schema.inputs
        if feature.word
    }
    if len(model.schema.total) > MOST_SUMMED:
        extra["row_total"] = rows[list(model.schema.total)].sum(axis=1)
    return rows.assign(**extra)


def python(cases, folder):
    results = {}
    for name, (model, rows) in cases.items():
        exec(model.export("python"), scope := {})
        results[name] = [_python_row(model, scope, row) for row in rows.to_dict("records")]
    return results


def functions(model):
    """Those that give its results, beside any label."""
    if hasattr(model, "baseline"):
        return ["predict", "risk_group", "survival"]
    if hasattr(model, "interval"):
        return ["predict", "low", "high"] if model.interval else ["predict"]
    if not is_team(model):
        return ["transform"]
    return ["risks"] if len(model.classes) > 2 and model.subject.figures else model.subject.figures


def _python_row(model, scope, row):
    found = [scope["predict"](row)] if is_team(model) else []
    for name in functions(model):
        value = scope[name](row)
        if isinstance(value, dict):
            value = [value[key] for key in (model.classes.tolist() or model.times)]
        found += value if isinstance(value, list) else [value]
    return found


def query(connection, model, rows, mark="?"):
    rows = prepared(model, rows)
    names = ['"' + name.replace('"', '""') + '"' for name in rows]
    types = ["DOUBLE PRECISION" if dtype.kind == "f" else "TEXT" for dtype in rows.dtypes]
    connection.execute("DROP TABLE IF EXISTS data")
    connection.execute(f"CREATE TABLE data ({', '.join(map(' '.join, zip(names, types)))})")  # noqa: B905
    tuples = ", ".join([f"({', '.join([mark] * len(names))})"] * len(rows))
    connection.execute(f"INSERT INTO data VALUES {tuples}", [c for r in records(rows) for c in r])
    cursor = connection.execute(model.export("sql"))
    if is_team(model):
        header = ["prediction", *model.subject.figures]
    else:
        header = [output.name for output in model.outputs(rows, False, False, False)]
    assert [column[0] for column in cursor.description][: len(header) + 1] == [
        *header,
        "handful_row",
    ]
    return [list(row[: len(header)]) for row in cursor.fetchall()]


def sqlite(cases, folder):
    with closing(sqlite3.connect(":memory:")) as connection:
        return {name: query(connection, *case) for name, case in cases.items()}


def duckdb(cases, folder):
    with module("duckdb").connect(config={"threads": 1}) as connection:
        return {name: query(connection, *case) for name, case in cases.items()}


@contextmanager
def postgres_server():
    """A server of our own, which listens only on a socket in a private folder."""
    psycopg = module("psycopg")
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb, pg_ctl = program("initdb", *debian), program("pg_ctl", *debian)
    with tempfile.TemporaryDirectory() as home:  # pytest's own path is too long for a socket
        user = {"cwd": home}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(home, "nobody")
            user["user"] = "nobody"
        run(initdb, *"-D db -U test -A trust -E UTF8 --no-locale --no-sync".split(), **user)  # noqa: SIM905
        options = f"-k {home} -c listen_addresses= -c fsync=off -c jit=off"
        run(pg_ctl, "start", "-D", "db", "-l", "log", "-o", options, **user)
        try:
            login = {"host": home, "user": "test", "dbname": "postgres"}
            with psycopg.connect(**login, autocommit=True) as connection:
                yield connection
        finally:
            run(pg_ctl, "stop", "-D", "db", "-m", "immediate", **user)


def postgresql(cases, folder):
    with postgres_server() as connection:
        return {name: query(connection, *case, "%s") for name, case in cases.items()}


def r(cases, folder):
    script = []
    for at, (model, rows) in enumerate(cases.values()):
        (folder / f"{at}.R").write_text(model.export("r"), encoding="utf-8")
        rows.to_csv(folder / f"{at}.csv", index=False, float_format=float.hex, na_rep="NA")
        names = ["predict"] * is_team(model) + functions(model)
        result = f"data.frame({', '.join(f'handful_{function}(data)' for function in names)})"
        script.append(
            f'local({{source("{at}.R", local = TRUE)\n'
            f'data <- read.csv("{at}.csv", check.names = FALSE, encoding = "UTF-8")\n'
            f'write.csv({result}, "{at}.out", row.names = FALSE)}})'
        )
    (folder / "all.R").write_text("options(warn = 2)\n" + "\n".join(script))
    run(program("Rscript"), "all.R", cwd=folder, env=os.environ | {"LC_ALL": "C.UTF-8"})
    results = {}
    for at, (name, (model, _)) in enumerate(cases.items()):
        _, *rows = csv.reader(io.StringIO((folder / f"{at}.out").read_text(encoding="utf-8")))
        labels = {str(label).lower(): label for label in model.classes.tolist()}
        results[name] = [
            [labels[row[0].lower()], *row[1:]] if is_team(model) else row for row in rows
        ]
    return results


def _c_cell(cell, kind):
    if kind != "category":
        return "NAN" if cell is None else float(cell).hex()
    return (
        "NULL" if cell is None else '"' + "".join(f"\\{byte:03o}" for byte in cell.encode()) + '"'
    )


def _c_call(model, function):
    if function == "transform":
        places = range(len(model.formulas))
    elif function == "survival":
        places = range(len(model.times))
    elif function == "risk_group":
        return 'printf("%s ", handful_risk_group(&rows[i]));'
    elif function == "risks":  # classes with no bid come last
        order = list(
            dict.fromkeys([*(bid.action for bid in model.bids), *range(len(model.classes))])
        )
        places = [order.index(at) for at in range(len(order))]
    else:
        return f'printf("%.17g ", handful_{function}(&rows[i]));'
    prints = "".join(f'printf("%.17g ", out[{at}]);' for at in places)
    return f"double out[{len(places)}]; handful_{function}(&rows[i], out); {prints}"


def _c_harness(at, model, rows):
    """The cases share one program, so each gives the export's names a number."""
    from handful.export import c

    kinds = c._C(model.subject).reading.cells
    rows = prepared(model, rows)[list(kinds)]
    for name in (column for column in kinds if kinds[column] == "date"):
        moments = pd.to_datetime(rows[name], format="ISO8601", utc=True).dt.floor("s")
        rows = rows.assign(**{name: (moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)})
    cells = (", ".join(map(_c_cell, row, kinds.values())) or "0" for row in records(rows))
    label = 'int k = handful_predict(&rows[i]); printf("%s\\3", k < 0 ? "" : handful_classes[k]);'
    calls = [_c_call(model, function) for function in functions(model)]
    body = label * is_team(model) + "".join(calls) + 'printf("\\1");'
    names = [
        *("held", "is_level", "code"),
        *(f"handful_{stem}" for stem in ("row", "bids", "predict", "transform", "classes")),
        *(f"handful_{stem}" for stem in ("score", "risk", "points", "risks", "values")),
        *(f"handful_{stem}" for stem in ("low", "high", "risk_group", "survival")),
    ]
    return "\n".join(
        [
            *(f"#undef {symbol}\n#define {symbol} {symbol}{at}" for symbol in names),
            model.export("c"),
            f"void case{at}(void) {{ static const struct handful_row rows[] = {{",
            ",\n".join(f"{{{row}}}" for row in cells),
            f'}}; for (int i = 0; i < {len(rows)}; i++) {{ {body} }} printf("\\2"); }}\n',
        ]
    )


def c(cases, folder):
    source = "".join(_c_harness(at, *case) for at, case in enumerate(cases.values()))
    calls = "".join(f"case{at}();" for at in range(len(cases)))
    text = f"#include <stdio.h>\n{source}int main(void) {{ {calls} }}\n"
    (folder / "all.c").write_text(text, encoding="utf-8")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-Wno-unused-variable"]
    run(program("gcc"), *flags, "all.c", "-o", "all", "-lm", cwd=folder)
    results = {}
    for (name, (model, _)), out in zip(
        cases.items(), run(folder / "all").split("\2"), strict=False
    ):
        labels = {str(label): label for label in model.classes.tolist()}
        rows = [row.rpartition("\3") for row in out.split("\1")[:-1]]
        results[name] = [[labels.get(row[0])] * is_team(model) + row[2].split() for row in rows]
    return results


def _fill_workbook(model, rows, path):
    """As a user would: paste the rows, and fill the formulas down."""
    from openpyxl import load_workbook
    from openpyxl.formula.translate import Translator

    sheet = load_workbook(io.BytesIO(model.export("excel")))["data"]
    rows = prepared(model, rows)
    for name in (feature.name for feature in model.schema.inputs if feature.kind == "date"):
        moments = pd.to_datetime(rows[name], format="ISO8601", utc=True)
        rows = rows.assign(**{name: moments.dt.tz_localize(None).dt.floor("s")})
    formulas = [cell for cell in sheet[2] if cell.data_type == "f"]
    names = [cell.value for cell in sheet[1][: formulas[0].column - 1]]
    assert all(cell.data_type == "s" for cell in sheet[1])
    for cell in formulas:
        source = Translator(cell.value, cell.coordinate)
        for row in range(3, len(rows) + 2):
            sheet.cell(row, cell.column, source.translate_formula(row_delta=row - 2))
    for row, cells in enumerate(records(rows[names]), start=2):
        for column, value in enumerate(cells, start=1):
            cell = sheet.cell(row, column, "NA" if value is None else value)
            if isinstance(value, float):  # openpyxl would keep only 16 digits
                cell.value, cell.data_type = repr(value), "n"
            elif isinstance(value, str):
                cell.data_type = "s"
            elif value is None and any(cells):
                cell.value = None
    sheet.parent.save(path)
    return len(names)


def recalculate(paths, folder):
    """Into the folder `out`."""
    command = [program("soffice"), f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
    run(*command, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out", *paths)


def excel(cases, folder):
    load_workbook = module("openpyxl").load_workbook
    paths = [folder / f"{at}.xlsx" for at in range(len(cases))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("handful.export.excel.ROWS", 2)
        starts = [
            _fill_workbook(*case, path) for case, path in zip(cases.values(), paths, strict=True)
        ]
    recalculate(paths, folder)
    results = {}
    for (name, (model, rows)), path, at in zip(cases.items(), paths, starts, strict=True):
        book = load_workbook(folder / "out" / path.name, read_only=True, data_only=True)
        with closing(book):
            cells = list(book["data"].iter_rows(2, len(rows) + 1, values_only=True))
        results[name] = [row[at : at + len(model.subject.results)] for row in cells]
    return results
