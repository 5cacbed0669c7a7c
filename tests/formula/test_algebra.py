from fractions import Fraction

import numpy as np
import pytest
from export.models import projection, random_formula

from handful import TeamClassifier
from handful.export.spec import guard_notes
from handful.formula.algebra import tidied
from handful.formula.nodes import Call, Column
from handful.formula.operators import OPERATORS, Op
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.schema.schema import Input
from handful.schema.summary import Summary
from handful.schema.table import Table

EXACT = {
    Op.ADD: lambda a, b: a + b,
    Op.SUB: lambda a, b: a - b,
    Op.MUL: lambda a, b: a * b,
    Op.DIV: lambda a, b: a / b if b else b,
    Op.NEG: lambda a: -a,
    Op.MAX: max,
    Op.ABS: abs,
    Op.POW: lambda a, b: abs(a) ** b,
    Op.HAS: lambda a: Fraction(a != 0),
}


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("3*m + 3*a + (m - 3)*(a - 3) - 9", "m*a"),
        ("0.1*(m - 3)*(a - 0.7) + 0.07*m + 0.3*a + 2", "0.1*m*a + 2.21"),
        ("2*(x - 1.5)^2 + 6*x", "2*x^2 + 4.5"),
        ("1*a + 0 - -b + -2*c + 0.1*a", "1.1*a + b - 2*c"),
        ("x*x + a*b - b*a", "x^2"),
        ("0.5*m*v*v", "0.5*m*v^2"),
        ("2*(1/x)*3", "6/x"),
        ("2*(3*x + 1) - 1", "6*x + 1"),
        ("log(0.5 + CL - (1 + CW))", "log(CL - CW - 0.5)"),
    ],
)
def test_tidying_shortens(long, short):
    assert to_text(tidied(parse(long))) == short


@pytest.mark.parametrize(
    "text",
    [
        "0.5*age + 2*bmi + 0.1*(age - 50)*(bmi - 25) - 3",
        "8.314*n*T/V",
        "2*(a + b) - 0.4*max(3 - x, 0)*max(y - 1, 0)",
        "m/sqrt(1 - v^2/c^2)",
        '2*(plan != "basic") - (x <= 3 and y > 1) + 1',
        "r1 = a + b; r1*c + r1",
        "0",
    ],
)
def test_what_is_short_already_stays(text):
    assert to_text(tidied(parse(text))) == text


def exactly(formula, row):
    values = []
    for node in formula.nodes:
        if isinstance(node, Call):
            values.append(EXACT[node.op](*(values[at] for at in node.operands)))
        else:
            values.append(Fraction(row[node.name] if isinstance(node, Column) else node.value))
    return float(values[-1])


def test_tidying_keeps_the_value_of_exact_arithmetic():
    random, n_shorter = np.random.default_rng(0), 0
    ops = [Op.ADD, Op.SUB, Op.MUL] * 3 + [Op.DIV, Op.NEG, Op.MAX, Op.ABS]
    for _ in range(400):
        formula = parse(random_formula(random, ops, 8))
        short, row = tidied(formula), dict(zip("ab", random.normal(0, 3, 2), strict=True))
        assert exactly(short, row) == pytest.approx(exactly(formula, row), rel=1e-9, abs=1e-9)
        n_shorter += len(to_text(short)) < len(to_text(formula))
    assert n_shorter > 200


def test_folding_classic_programs_changes_no_label():
    random = np.random.default_rng(1)
    X = random.integers(-5, 6, (60, 2)) * random.choice([1, 0.37], (60, 1))
    problem = TeamClassifier()._problem(Table(X, ["a", "b"]), np.arange(60) % 2, None, None)
    problem.leaf(0), problem.leaf(1)
    n_changed = 0
    for _ in range(100):
        team = [parse(random_formula(random, range(Op.LOG + 1), 7)) for _ in range(3)]
        short = problem.folded(team)
        before, after = problem.evaluate(team), problem.evaluate(short)
        assert (after.argmax(axis=0) == before.argmax(axis=0)).all()
        scale = np.abs(before) + np.median(np.abs(before), axis=1, keepdims=True)
        assert (np.abs(after - before) <= 1e-5 * scale).all()
        n_changed += sum(a != b for a, b in zip(team, short, strict=True))
    assert n_changed > 150
    (short,) = problem.folded([parse("log(0.5403023058681398 + a - (1 + b))")])
    assert to_text(short) == "log(a - b - 0.459698)"


@pytest.mark.parametrize(
    ("text", "guarded"),
    [
        ("mass^1.5 + sqrt(mass) + x^2/4 + sqrt(1 + x^2)", []),
        ("sin(2*x) + exp(-x) + x/(1 + mass) + log(2 + mass) + tanh(abs(x))", []),
        ('x > 1 and mass <= 2 and plan != "basic"', [Op.ABOVE]),
        ("x and mass", [Op.AND]),
        ("x/mass + log(mass)", [Op.DIV, Op.LOG]),
        ("x^3 + sqrt(mass - 1)", [Op.POW, Op.SQRT]),
        ("mass^(-2)", [Op.POW]),
        ("exp(100*x) + sin(1e12*x) + cos(unknown)", [Op.COS, Op.EXP, Op.SIN]),
    ],
)
def test_a_guard_is_mentioned_only_where_it_can_matter(text, guarded):
    inputs = [
        Input("mass", 0, summary=Summary(quantiles=(1, 2, 3, 4, 5, 6, 7))),
        Input("x", 1, summary=Summary(quantiles=(-3, -2, -1, 0, 1, 2, 3))),
    ]
    model = projection([text], inputs)
    assert guard_notes(model.formulas, model.schema) == [OPERATORS[op].guard for op in guarded]
