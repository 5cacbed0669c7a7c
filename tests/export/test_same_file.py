"""On a file as people save it, an export gives the label of `predict` or none."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import pytest
from export import loaders, models

from handful import read
from handful.schema.cells import can_match_by_value
from handful.schema.schema import Input
from handful.schema.summary import Summary

AS_TEXT = ["python", "sqlite", "duckdb_text", "r_path", "pasted"]
TYPED = ["duckdb", "postgresql", "r", "opened"]
ALL = AS_TEXT + TYPED


class Case(NamedTuple):
    cells: list[str]  # of the column v
    formula: str  # above 0 for the rows of one class
    source: Input
    may_refuse: list[str]  # the other loaders must give every label
    reading: tuple = ()
    header: str = "v,z"
    encoding: str = "utf-8"


def level(cells, named, may_refuse=(), version=2, **more):
    levels = tuple({cell.strip() for cell in cells.split("|")} - {""})
    source = Input("v", 0, "category")
    if version == 2:
        summary = Summary(levels=levels)
        source = replace(source, by_value=can_match_by_value(levels), summary=summary)
    return Case(cells.split("|"), f'(v == "{named}") - 0.5', source, may_refuse, **more)


def number(cells, cut, may_refuse=(), fill=9.0, name="v", **more):
    return Case(
        cells.split("|"), f"`{name}` - {cut}", Input(name, 0, fill=fill), may_refuse, **more
    )


def date(cells, may_refuse=(), **more):
    """The cut is in April 2021."""
    return Case(cells.split("|"), "v - 18730", Input("v", 0, "date", 19000), may_refuse, **more)


COMMA = {"reading": (("decimal", "comma"),), "header": "v;z"}
DAY_FIRST = {"reading": (("date_order", "dmy"),)}
CASES = {
    "spaces": level(" north|south |north\t|\u00a0north|| northern", "north"),
    "inner spaces": level("a b|a  b| a b", "a b"),
    "yes and no": level("yes|no||yes", "yes"),
    "T and F": level("T|F|F", "F"),
    "a level NA": level("NA|EU||NA", "NA", ["r"]),
    "codes": level("001|010|002|001", "001"),
    "codes saved as reals": level("1.0|2.0||10.0", "1"),
    "codes among words": level("0|X|1-2|-||0", "0"),
    "codes of one value": level("1.1|1.10|2", "1.1", TYPED),
    "codes of version 1": level("001|010|002", "001", TYPED, version=1),
    "whole codes of version 1": level("1|1.5|2", "1", version=1),
    "yes in two spellings": level("yes|Yes|no", "yes", ["duckdb", "postgresql"]),
    "below a limit": number("<LOD|<0.5|7|>90", 5, ALL),
    "levels like dates": level("1-2|3-4|1-2|5-6", "1-2", ["opened"]),
    "levels like times": level("10:30|11:45|10:30", "10:30", ["duckdb", "opened"]),
    "accents": level("Größe|Grosse|Größe", "Größe"),
    "another encoding": level("Größe|Grosse|Größe", "Größe", ALL, encoding="cp1252"),
    "missing marks": number("1|?|.|NA|N/A|#N/A|<NA>|NaN|NULL|null|| 2 | NA", 5),
    "registries' marks": number("1|'--|[Not Available]|[unknown]|Not Reported|--|2", 5),
    "codes for missing": number(
        "1|-999|-999.0|99|-998||7", 5, reading=(("missing in v", "-999, 99"),)
    ),
    "codes for missing, filled low": number(
        "1|999|998|7", 5, fill=2.0, reading=(("missing in v", "999"),)
    ),
    "exponents": number("1e3|-2.5E-2|+7|.5|6.", 5),
    "truths": number("TRUE|FALSE||TRUE", 0.5, ["postgresql"], fill=0.0),
    "thousands": number('"1,234.5"|950|"12,000"', 1000, ALL),
    "decimal commas": number("1,75|1,250||2", 1.5, ["opened"], **COMMA),
    "points for thousands": number("3.750|2.900|4.000", 3000, ALL, fill=3500.0, **COMMA),
    "a name that R changes": number("1|7", 5, name="HLA-DRB1", header="HLA-DRB1,z"),
    "names that R confuses": number("1|7", 5, ["r"], name="a b", header="a b,a.b"),
    "a name with spaces": number("1|7", 5, ["sqlite"], header=" v ,z"),
    "a repeated name": number("1|7", 5, ["sqlite", "postgresql"], header="v,v"),
    "columns in another order": number("1|7", 5, ["opened", "pasted"], name="z", header="v,z"),
    "ISO dates": date("2021-03-04|2021-05-19|?|2021-04-13 01:30"),
    "month first": date("03/04/2021|05/19/2021|09/02/2021", [*AS_TEXT, "r"]),
    "day first": date("03/06/2021|19/05/2021|09/02/2021", [*AS_TEXT, "postgresql", "r", "opened"]),
    "day first, unshown": date("03/06/2021|09/02/2021", ALL, **DAY_FIRST),
    "ISO dates, after those": date(
        "2021-06-03|2021-02-09", ["duckdb", "postgresql", "opened"], **DAY_FIRST
    ),
    "worded dates": date("4 Mar 2021|19 May 2021", [*AS_TEXT, "duckdb", "r", "opened"]),
}
# Each workbook takes a while, so only these are pasted as text as well as opened.
PASTED = ["missing marks", "levels like dates", "decimal commas", "ISO dates, after those"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("files"), {}
    for at, (name, case) in enumerate(CASES.items()):
        separator = ";" if ";" in case.header else ","
        rows = [f"{cell}{separator}{8 - 6 * row}" for row, cell in enumerate(case.cells)]
        path = folder / f"{at}.csv"
        path.write_text("\n".join([case.header, *rows, ""]), encoding=case.encoding)
        bids = [("low", "0"), ("high", case.formula)]
        found[name] = models.team(bids, [case.source], reading=case.reading), path
    return found


@pytest.fixture(scope="module")
def results(files, tmp_path_factory):
    @cache
    def of(loader):
        more = [PASTED] * (loader == "workbook")
        return getattr(loaders, loader)(files, tmp_path_factory.mktemp(loader), *more)

    return lambda how: of("workbook")[how] if how in ("opened", "pasted") else of(how)


@pytest.fixture(scope="module")
def labels(files):
    found = {}
    for name, (model, path) in files.items():
        options = dict(CASES[name].reading, encoding=CASES[name].encoding)
        options.pop("missing in v", None)  # which only a model says
        found[name] = model.predict(read(path, model=model, **options).X, as_is=True).tolist()
        assert len(set(found[name])) == 2, name
    return found


@pytest.mark.parametrize("loader", ALL)
def test_an_export_gives_the_label_of_predict_or_none(results, labels, loader):
    faults = {}
    for name, found in results(loader).items():
        expected = labels[name]
        found = found or [None] * len(expected)
        allowed = [
            (label, None) if loader in CASES[name].may_refuse else (label,) for label in expected
        ]
        if not all(label in them for label, them in zip(found, allowed, strict=True)):
            faults[name] = found, expected
    assert not faults, "\n".join(map(str, faults.items()))
