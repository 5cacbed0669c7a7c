"""What a model looks for, in words and curves, against formulas whose answer is plain."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from export.models import regression, team
from hypothesis import given, settings
from markupsafe import Markup
from plain import formulas
from study.cases import planted, quick

from handful import load
from handful.formula.printing import to_text
from handful.model import story
from handful.model.effects import Effect
from handful.report.text import named
from handful.schema.schema import Input
from handful.schema.summary import Summary

SPREAD = Summary(rows=100, quantiles=(-3, -2, -1, 0, 1, 2, 3))
INPUTS = [Input(name, at, summary=SPREAD) for at, name in enumerate("abc")]


def of_one_result(text):
    return team([("no", "0"), ("yes", text)], INPUTS)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a + 3*b - c", "high b and a; low c"),
        ("a - 3*tanh(a)/10 - 2*a", "low a"),  # across all its terms
        ("2*a*a - b*b", "extreme a; middling b"),
        ("a*b", "depending on b and a"),
        ("(a > 2.5)", "high a"),  # in the tail alone
        ("(a > 0.5 and b < 0.5)", "high a; low b"),
        ('9*(kind == "x") - missing(a)', "with kind “x”; without a missing"),
    ],
)
def test_a_line_gives_each_columns_net_direction(text, line):
    assert story.lines(of_one_result(text))[1] == line


def test_a_level_is_escaped_once_on_the_reports_page():
    line = story.lines(of_one_result('(kind == "<30")'), named)[1]
    assert Markup(line).striptags() == "with kind “<30”"


def test_each_class_has_the_line_of_its_own_formula():
    model = team([("ant", "a - b/2"), ("bee", "b"), ("cat", "0")], INPUTS)
    assert story.lines(model) == ["high a; low b", "high b", "none of the others' signs"]
    assert story.lines(team([("no", "a"), ("yes", "0")], INPUTS)) == ["high a", "low a"]


def test_a_curve_is_the_formula_and_its_band_meets_the_interval():
    effect = Effect("a", 1, -1, 4, interval=(2, 8))
    model = replace(regression("a*a*a + a", inputs=INPUTS), fitted_effects=(effect,))
    svg = ElementTree.fromstring(story.curves(model)[0]).find("svg")
    *_, band, curve, _, bar = (
        np.array([point.split(",") for point in path.get("d")[1:].split()], float)
        for path in svg.iter("path")
    )
    a = np.interp(curve[:, 0], curve[[0, -1], 0], [-2, 2])
    slope, zero = np.polyfit(a**3 + a + 2, curve[:, 1], 1)
    assert (curve[:, 1] - zero) / slope == pytest.approx(a**3 + a + 2, abs=0.1)
    assert (bar[:, 1] - zero) / slope == pytest.approx([2, 8], abs=0.1)
    assert {*map(tuple, bar)} <= {*map(tuple, band)}


@settings(max_examples=40)
@given(formulas())
def test_any_formula_is_drawn_within_its_panel(formula):
    for panel in story.curves(model := of_one_result(to_text(formula))):
        paths = (path.get("d") for path in ElementTree.fromstring(panel).iter("path"))
        places = np.array(re.split("[ ,]", " ".join(paths).replace("M", "")), float)
        assert 0 <= places.min() < places.max() <= 260
    assert len(story.lines(model)) == 2


def test_a_fitted_estimator_shows_its_formulas_and_the_means_of_its_classes():
    (X, y), estimator = planted(60, 3), quick(max_columns=2)
    assert "standard deviations" not in estimator._repr_mimebundle_()["text/html"]
    html = estimator.fit(X, y).model_._repr_html_()
    assert estimator._repr_mimebundle_()["text/html"].endswith(html)
    assert len(html) < 10_000
    assert "<script" not in html
    shown = [*map(float, re.findall(r"background[^>]*>(.*?)<", html.partition("<th>c0")[2])[:3])]
    means = pd.Series(X["c0"]).groupby(y).mean()
    assert shown == pytest.approx(list((means - means.mean()) / X["c0"].std()), abs=0.11)


def test_the_models_of_earlier_releases_are_shown_too():
    paths = list(Path(__file__).parent.glob("released/**/*.json"))
    assert {"<strong>" in load(path)._repr_html_() for path in paths} == {True}
