"""Whatever our own parsers are given, they return a result or raise HandfulError."""

import json
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handful import HandfulError, load, read
from handful.engine.encoding import encode_columns
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.io import source
from handful.io.text import grid
from handful.model.file import to_bytes
from handful.schema.schema import Input

fuzz = settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])

PIECES = [
    *"\n\t\r ,;|:\"'#!%{}?.-_=\0é\\", "", "0", "1", "007", "1,234", "1e999", "9" * 25, "nan", "NA",
    "inf", "true", "2024-02-30", "1/2/2024", "class", "a", "Total", "\n\n", "qid:", "__",
]  # fmt: skip
SAMPLES = {
    "a.csv": 'id,a,b,c,class\ns1,1.5,x,2024-01-02,u\ns2,2,"y",2024-01-03,v\ns3,,x,2024-01-04,u\n',
    "a.tsv": "\ta\tclass\nr1\t1,5\t1\nr2\t2,5\t2\n",
    "geo.txt": '!Series_\n!Sample_characteristics\t"class: u"\t"class: v"\nID\ts\tt\na\t1\t2\n',
    "a.svm": "1 1:2 3:4 # c\n-1 qid:1 2:1\n",
    "docword.a.txt": "2\n3\n2\n1 1 4\n2 3 1\n",
    "a.arff": "@relation r\n@attribute a real\n@attribute class {u,v}\n@data\n1,u\n2,v\n",
    "b.arff": "@relation r\n@attribute a string\n@attribute class {u,v}\n@data\n{0 x}\n{1 v}\n",
}


@st.composite
def edited(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        at, length = draw(st.integers(0, len(text))), draw(st.integers(0, 6))
        text = text[:at] + draw(st.sampled_from(PIECES)) + text[at + length :]
    return text


def outcome(path, cells, **options):
    try:
        data = read(path, **options)
    except HandfulError as error:
        # A cause means that the message is the catch-all for other people's parsers.
        assert error.__cause__ is None, error  # noqa: PT017
        return None
    assert str(data)
    return data, cells(data)


@pytest.mark.parametrize("name", SAMPLES)
@fuzz
@given(data=st.data())
def test_edited_files(write, cells, team_of, name, data):
    path = write(data.draw(edited(SAMPLES[name])), name)
    options = {"target": "class"} if "class" in SAMPLES[name] else {}
    options["transpose"] = name.endswith("sv") and data.draw(st.booleans())
    team = team_of("a", a="number")
    with suppress(HandfulError):
        if found := outcome(path, cells, **options):
            encode_columns(found[0].X)
    with suppress(HandfulError):
        if found := outcome(path, cells, model=team, **options):
            team.predict(found[0].X)


@fuzz
@given(text=edited("a,b,c,class\n" + '1.5,x,3,"u"\n,y,NA,v\n' * 3))
def test_the_size_of_blocks_changes_nothing(write, cells, text):
    path = write(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("handful.io.text.layout._HEAD_ROWS", 2)
        whole = outcome(path, cells)
        patch.setattr(source, "_BLOCK", 16)
        patch.setattr(grid, "_BLOCK_CELLS", 1)
        patch.setattr(grid, "_WIDE_BLOCK_CELLS", 1)
        patch.setattr("handful.io.text.layout._LAST_ROWS", 6)
        in_blocks = outcome(path, cells)
    assert (whole and whole[1]) == (in_blocks and in_blocks[1])


SIGNS = [*'+-*/%^>()`",;=\\ .', "==", "r1", "a", "1", "1e", "1e999", "exp", "min", "\\u{d800}", "²"]


@fuzz
@given(st.lists(st.sampled_from(SIGNS), max_size=12).map("".join) | st.text(max_size=20))
def test_formula_text(text):
    try:
        formula = parse(text)
    except HandfulError:
        return
    assert parse(to_text(formula)) == formula


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


VALUES = [None, True, -1, 0, 1, 10**30, 1e308, 1e-320, "", "a", "word", "count", "date", "cpm"]
VALUES += ["object", "int8", "float16", "datetime64[x]", "datetime64[s]", [], {}, ["a"], [1, "a"]]


@fuzz
@given(data=st.data())
def test_edited_model_files(write, team_of, data):
    team = team_of('a + (b == "x") + w', a="count", b="category")
    inputs = (*team.schema.inputs, Input("w", 2, "word", text="t", word="w"))
    schema = replace(team.schema, inputs=inputs, width=3, normalize="cpm", total=("a",))
    record = json.loads(to_bytes(replace(team, schema=schema)))
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = data.draw(st.sampled_from(list(places(record))))
        holder[key] = json.loads(json.dumps(data.draw(st.sampled_from(VALUES))))
    with suppress(HandfulError):
        model = load(write(json.dumps(record), "model.json"))
        assert str(model)
        model.predict_proba(pd.DataFrame({"a": [1.0], "b": ["x"], "t": ["w w"]}))
