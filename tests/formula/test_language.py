from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain import EDGES, ODD_NAMES, UNARY, apply, formulas

from handful import HandfulError
from handful.formula.nodes import Builder, Column, evaluate
from handful.formula.operators import OPERATORS, Op
from handful.formula.parsing import parse
from handful.formula.printing import to_lines, to_text
from handful.formula.simplify import Simplifier

A, B = map(np.array, zip(*product(EDGES, EDGES), strict=True))
names = st.sampled_from(ODD_NAMES) | st.text(max_size=4)
odd_leaves = st.builds(Column, names, st.none() | names) | st.builds(
    Column, names, missing=st.just(True)
)


def simplify(formula):
    builder = Simplifier()
    return builder.formula(builder.include(formula))


def values(formula):
    return evaluate([formula], {Column("a"): A, Column("b"): B}, len(A))[0]


@pytest.mark.parametrize("op", list(Op))
def test_each_operator_has_its_documented_meaning(op):
    found = OPERATORS[op](A) if op in UNARY else OPERATORS[op](A, B)
    expected = [apply(op, a, b) for a, b in zip(A.tolist(), B.tolist(), strict=True)]
    np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("exp(exp(1000))", 1e150),
        ("3/0", 0),
        ("3 % 0", 0),
        ("(-4)^0.5", 2),
        ("-7 % 3", -1),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("1 - 2 - 3", -4),
        ("12/2*3", 18),
        ("1 + 2 > 2", 1),
        ("3 > 2 > 1", 0),
        ("2 > 1 and 1 + 1 < 3", 1),
        ("2 and 1 - 1", 0),
        ("(2 <= 2) + 2*(2 >= 2) + 4*(2 < 2) + 8*(1 >= 2) + 16*(2 <= 1)", 3),
        ("sqrt(-9) + abs(-2) + sin(1e12) + tanh(1e100)", 6),
        ("r1 = 1 + 2; r2 = r1*r1; r2 - r1", 6),
    ],
)
def test_text_means_what_a_reader_expects(text, value):
    assert values(parse(text))[0] == value


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("calls > 3 and minutes < 160", 2),
        ('2*(plan == "basic" and age >= 65 and debt/income < -0.5)', 4),
        ('(plan != "basic" and age <= 30) - 3*(plan != "basic" and x > 1) + 2*(x > 1)', 5),
        ("`and` and `sqrt` > sqrt(`missing`)", 3),
    ],
)
def test_conditions_print_as_they_are_said(text, length):
    assert to_text(parse(text)) == text
    assert parse(text).length == length


@settings(max_examples=300)
@given(formulas(odd_leaves))
def test_printing_then_parsing_gives_the_same_formula(formula):
    assert parse(to_text(formula)) == formula
    assert parse("\n".join(to_lines(formula, 20))) == formula
    assert to_text(formula).isprintable()


@settings(max_examples=400)
@given(formulas())
def test_simplifying_changes_no_value(formula):
    np.testing.assert_array_equal(values(simplify(formula)), values(formula))


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("(a - a)*b + 1*a", "a"),
        ("a - (0 - b)", "a + b"),
        ("cos(-a)/1 + exp(0)", "cos(a) + 1"),
        ("a + a", "2*a"),
        ("a/a", "has(a)"),
    ],
)
def test_simplifying_shortens(long, short):
    assert to_text(simplify(parse(long))) == short


@pytest.mark.parametrize(
    ("text", "size"),
    [("0", 1), ("2*a - b + 1", 4), ("a/a", 3), ("3*(a > 2)", 4), ("r1 = log(a); r1*r1 + r1", 2)],
)
def test_size_counts_mentions_constants_and_hard_operators(text, size):
    assert parse(text).size == size


def test_a_value_reused_48_times_prints_as_steps():
    builder = Builder()
    place = builder.add(Column("a"))
    for _ in range(48):
        place = builder.call(Op.MUL, place, place)
    assert len(to_text(builder.formula(place))) < 1000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a +", "its end"),
        ("a b", "expected an operator"),
        ("lgo(a)", "Did you mean 'log'"),
        ("min(a)", "expected ','"),
        ("r3 + 1", "no step has this name"),
        ("1 < a < 3", "join two comparisons"),
        ("a != 3", "expected a category"),
        ("missing(2*a)", "takes a column"),
        ("1e999", "at most"),
        ("(" * 500 + "a" + ")" * 500, "nests"),
    ],
)
def test_bad_text_names_its_fault(text, cause):
    with pytest.raises(HandfulError, match=cause):
        parse(text)
