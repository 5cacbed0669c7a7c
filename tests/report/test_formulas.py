"""The formulas as a browser runs them, and as a reader sees them."""

import json
import re
from collections import defaultdict
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from export.models import projection, written
from hypothesis import given, settings
from plain import EDGES, formulas

from handful import Team
from handful.export.javascript import as_function, as_rule
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.report.calculator import sources
from handful.report.text import MINUS, typeset
from handful.schema.cells import MARKS, UNSPACED
from handful.schema.spellings import MISSING
from handful.tasks.classification.report import TeamReport

CELLS = [it for it in EDGES if abs(it) < 1e120]
PAIRS = pd.DataFrame([(a, b) for a in CELLS for b in CELLS], columns=["a", "b"])


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.add_script_tag(
            content=f"const [MISSING, UNSPACED, MARKS] = {json.dumps([MISSING, UNSPACED, MARKS])};"
        )
        page.add_script_tag(path=files("handful.report") / "assets" / "cells.js")
        yield page


def in_browser(page, model, rows, with_rule=False):
    places = {name: at for at, name in enumerate(sources([model]))}
    typed = rows[list(places)].assign(_total=rows[list(model.schema.total)].sum(axis=1))
    texts = [["" if pd.isna(it) else str(it) for it in row] for row in typed.to_numpy(object)]
    function = as_function(model.subject, places)
    if with_rule:
        function = f"(row) => ({as_rule(model.subject, places)})(row, ({function})(row))"
    script = f"""([fields, rows]) => rows.map((row) =>
        ({function})(fields.map((it, at) => ({{...it, value: row[at]}}))))"""
    fields = [{"type": model.schema[it[0].name].kind} for it in sources([model]).values()]
    found = page.evaluate(script, [[*fields, {"type": "total"}], texts])
    return pd.DataFrame(found) if with_rule else np.array(found, float)


def results_of(page, model, values):
    """By a team's compiled rule."""
    rule = as_rule(TeamReport.spec(model), defaultdict(int))
    return page.evaluate(f"(rows) => rows.map((values) => ({rule})([], values))", values)


@pytest.mark.parametrize("case", written())
def test_the_browser_agrees_on_every_case_of_the_exports(page, case):
    model, rows = written()[case]
    found = in_browser(page, model, rows)[:, : len(model.formulas)]  # less an interval's conditions
    np.testing.assert_allclose(found, model._values(rows, as_is=True).T, rtol=1e-9, atol=1e-300)
    if isinstance(model, Team):
        results = results_of(page, model, found.tolist())
        actions = [model.bids[result["winner"]].action for result in results]
        assert (model.classes[actions] == model.predict(rows)).all()
        shares = [result["risks"] for result in results]
        np.testing.assert_allclose(shares, model.predict_proba(rows), atol=1e-9)


@pytest.mark.filterwarnings("ignore:This model does not say")
@pytest.mark.parametrize("case", ["guided team", "no columns"])
def test_the_browser_gives_the_models_risks(page, case):
    model, rows = written()[case]
    model = model.with_prevalence(dict(zip(model.classes, [0.9, 0.08, 0.02], strict=True)))
    results = results_of(page, model, in_browser(page, model, rows).tolist())
    found = [result["risks"] for result in results]
    np.testing.assert_allclose(found, model.predict_proba(rows, as_is=True), atol=1e-9)


def test_the_browser_gives_the_interval_of_subgroups_and_gaps(page):
    model, rows = written()["subgroups and gaps"]
    found = in_browser(page, model, rows, with_rule=True)[["low", "high"]]
    np.testing.assert_allclose(found, model.predict_interval(rows, as_is=True))


def test_a_tie_goes_to_the_otherwise(page):
    model = written()["one rule"][0]
    (results,) = results_of(page, model, [[0, 0]])
    assert model.classes[model.bids[results["winner"]].action] == "well"


@settings(max_examples=40)
@given(formulas())
def test_the_browser_equals_numpy_on_any_formula(page, formula):
    # Libraries differ in the last digit of the others, which the cases above hold one at a time.
    text = re.sub(r"\b(cos|exp|log|log1p|sin|tanh)\(", "-(", to_text(formula)).replace("^", "/")
    model = projection([text])
    np.testing.assert_array_equal(in_browser(page, model, PAIRS), model.transform(PAIRS))


@pytest.mark.parametrize(
    ("kind", "text"),
    [("number", it) for it in ("1,5", "0x10", "Infinity", "1e121")]
    + [("date", it) for it in ("2023-02-30", "1/2/2024", "2024-13-01")]
    + [("count", "-1")],
)
def test_a_bad_cell_is_refused_by_name(page, kind, text):
    script = f"(value) => Cells.{kind}({{name: 'age', value}}, 0)"
    with pytest.raises(Exception, match="RangeError: age "):
        page.evaluate(script, text)


@given(formulas())
def test_a_typeset_formula_means_what_the_model_does(formula):
    model = projection([to_text(formula).replace("^", "*")])
    lines = typeset(model.axes[0])
    text = "; ".join(f"{it.step} = " * bool(it.step) + " ".join(it.terms) for it in lines)
    text = re.sub(r"\N{MULTIPLICATION SIGN}10<sup>(.*?)</sup>", r"e\1", text)
    spellings = {'<span class="fraction">': "(", "</span><span>": ")/(", "<span>": "("}
    spellings |= {"</span>": ")", MINUS: "-", "·": "*", "&#62;": ">", "&#37;": "%"}
    spellings |= {"&#60;": "<", "≤": "<=", "≥": ">="}
    for typeset_as, printed_as in spellings.items():
        text = text.replace(typeset_as, printed_as)
    read = projection([to_text(parse(re.sub("</?(i|sub)( class=.*?)?>", "", text)))])
    np.testing.assert_array_equal(read.transform(PAIRS), model.transform(PAIRS))
