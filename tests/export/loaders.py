"""Running exports on CSV files, loaded the usual way for each target. Each takes all the files.

A case is a model and a file. Its result is a label or None for each row, or None for an error.
"""

import csv
import io
import os
import subprocess
import sys
from contextlib import closing, redirect_stdout, suppress
from itertools import chain, islice

import pytest
from export.runners import module, postgres_server, program, run


def python(cases, folder):
    results = dict.fromkeys(cases)
    for name, (model, path) in cases.items():
        out = io.TextIOWrapper(io.BytesIO())
        with path.open() as file, pytest.MonkeyPatch.context() as patch, suppress(SystemExit):
            patch.setattr(sys, "stdin", file)
            with redirect_stdout(out):
                exec(model.export("python"), {"__name__": "__main__"})
            out.seek(0)
            results[name] = out.read().split()[1:]
    return results


def _separator(path):
    return ";" if b";" in path.read_bytes().splitlines()[0] else ","


def sqlite(cases, folder):
    results = {}
    for name, (model, path) in cases.items():
        script = f".mode csv\n.separator {_separator(path)}\n.import '{path}' data\n.mode list\n"
        script += f".nullvalue NULL\nSELECT prediction FROM ({model.export('sql')});"
        command = [program("sqlite3"), "-bail", "-init", os.devnull]
        done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8")
        labels = [None if label == "NULL" else label for label in done.stdout.split()]
        results[name] = None if done.returncode else labels
    return results


def duckdb(cases, folder, options=""):
    duckdb, results = module("duckdb"), dict.fromkeys(cases)
    with duckdb.connect(config={"threads": 1}) as connection:
        for name, (model, path) in cases.items():
            with suppress(duckdb.Error):
                table = f"read_csv('{path}'{options})"
                connection.execute(f"CREATE OR REPLACE TABLE data AS FROM {table}")
                results[name] = [
                    row[0] for row in connection.execute(model.export("sql")).fetchall()
                ]
    return results


def duckdb_text(cases, folder):
    return duckdb(cases, folder, ", all_varchar = true")


def postgresql(cases, folder):
    """COPY, into the first type that takes each column's cells."""
    error, results = module("psycopg").Error, dict.fromkeys(cases)
    with postgres_server() as connection:
        for name, (model, path) in cases.items():
            header = path.read_text("utf-8", "replace").splitlines()[0].split(_separator(path))
            columns = [f'"{title.strip()}"' for title in header]
            with suppress(error):
                connection.execute("DROP TABLE IF EXISTS data")
                connection.execute(f"CREATE TABLE data ({' TEXT, '.join(columns)} TEXT)")
                command = (
                    f"COPY data FROM STDIN (FORMAT csv, HEADER, DELIMITER '{_separator(path)}')"
                )
                with connection.cursor().copy(command) as copy:
                    copy.write(path.read_bytes())
                for column in columns:
                    _give_type(connection, column, error)
                results[name] = [row[0] for row in connection.execute(model.export("sql"))]
    return results


def _give_type(connection, column, error):
    for kind in ("INTEGER", "DOUBLE PRECISION", "BOOLEAN", "DATE"):
        with suppress(error):
            connection.execute(
                f"ALTER TABLE data ALTER {column} TYPE {kind} USING {column}::{kind}"
            )
            return


def r(cases, folder, load='read.csv("{path}", sep = "{separator}")'):
    script = []
    for at, (model, path) in enumerate(cases.values()):
        (folder / f"{at}.R").write_text(model.export("r"), encoding="utf-8")
        data = load.format(path=path, separator=_separator(path))
        script.append(
            f'source("{at}.R")\n'
            f'cat(tryCatch(handful_predict({data}), error = function(it) "ERROR"), "\\n")'
        )
    (folder / "all.R").write_text("\n".join(script))
    out = run(program("Rscript"), "all.R", cwd=folder, env=os.environ | {"LC_ALL": "C.UTF-8"})
    lines = zip(cases, out.splitlines(), strict=True)
    return {name: None if "ERROR" in line else line.split() for name, line in lines}


def r_path(cases, folder):
    return r(cases, folder, '"{path}"')


def _convert(paths, folder, *options):
    profile = f"-env:UserInstallation={(folder.parent / 'profile').as_uri()}"
    target = ["--convert-to", "xlsx", "--outdir", folder]
    run(program("soffice"), profile, "--headless", *options, *target, *paths)
    return [
        module("openpyxl").load_workbook(folder / f"{path.stem}.xlsx", data_only=True)
        for path in paths
    ]


def _pasted(cases, tables, folder):
    """The first columns of each table go over the yellow headers, with their own."""
    paths = [folder / f"pasted{at}.xlsx" for at in range(len(cases))]
    widths = []
    for (model, _), table, path in zip(cases.values(), tables, paths, strict=True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("handful.export.excel.ROWS", len(table) - 1)
            book = module("openpyxl").load_workbook(io.BytesIO(model.export("excel")))
        widths.append([cell.value for cell in book["data"][1]].index("prediction"))
        for row, cells in enumerate(table, start=1):
            for column, cell in enumerate(cells[: widths[-1]], start=1):
                book["data"].cell(row, column, cell)
        book.save(path)
    results = {}
    for name, book, width in zip(cases, _convert(paths, folder / "run"), widths, strict=True):
        with closing(book):
            labels = [row[width] or "#" for row in book["data"].iter_rows(2, values_only=True)]
        results[name] = [None if label.startswith("#") else label for label in labels]
    return results


def workbook(cases, folder, to_paste):
    """The files are opened as in the USA, dates and truths detected; or are pasted as text."""
    lines = {
        name: path.read_text("utf-8", "replace").splitlines() for name, (_, path) in cases.items()
    }
    # A spreadsheet reads each cell by itself, so one file can hold them all.
    (folder / "all.csv").write_text("\n".join(chain(*lines.values())), encoding="utf-8")
    options = "--infilter=CSV:44/59,34,76,1,,1033,false,true"
    rows = _convert([folder / "all.csv"], folder / "opened", options)[0].active.values
    opened = {(name, "opened"): list(islice(rows, len(own))) for name, own in lines.items()}
    pasted = {
        (name, "pasted"): list(csv.reader(lines[name], delimiter=_separator(cases[name][1])))
        for name in to_paste
    }
    tables = opened | pasted
    found = _pasted({key: cases[key[0]] for key in tables}, tables.values(), folder)
    return {
        how: {name: labels for (name, way), labels in found.items() if way == how}
        for how in ("opened", "pasted")
    }
