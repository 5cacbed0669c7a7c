"""Models written as formulas, and the rows that every export must agree with them on."""

from dataclasses import replace
from functools import cache
from itertools import product
from math import frexp, ldexp

import numpy as np
import pandas as pd

from handful import Card, Projection, Team
from handful.formula.nodes import Builder, Column
from handful.formula.operators import LIMIT, OPERATORS, Binding, Op
from handful.formula.parsing import parse
from handful.formula.printing import name_text, quoted, to_text
from handful.schema.schema import Input, Schema
from handful.schema.summary import Summary
from handful.tasks.classification.model import Bid
from handful.tasks.classification.risks import Risks
from handful.tasks.regression.model import Interval, Regression, Subgroup
from handful.tasks.survival.baseline_hazard import Baseline
from handful.tasks.survival.model import Survival

GUIDED = "0.8*has(w) + 1.2*log1p(2*x) - 0.4*(y > 3) + 0.1*(a - 5)*(b - 2) + 0.3*max(z, 7) + 2*u/v"
EDGES = [0, 1, -1, 2, -2, 0.5, 7, 100, 1e-100, -1e-100, 1e100, -1e100]
ODD = [
    *("HLA-DRB1", "1", "a b", 'a"b', "exp", "r0", "r1", "select", "=1+1", "</script>", "β", "a'b"),
    *("a`b", "a\\", "??/", "*/ x", "two\nlines", "{0}", "100%", "$x_1$", "bid1", "row", "data"),
    *("NAN", "if", "held", "prediction", "unusable", "a_b", "a.b", "x  y", "# coding: ascii", "😀"),
]


def schema_of(formulas, inputs=(), **more):
    """Columns that `inputs` does not describe are numbers, or categories if read as such."""
    known = {feature.name: feature for feature in inputs}
    for leaf in (leaf for formula in formulas for leaf in formula.leaves):
        kind = "number" if leaf.level is None else "category"
        known.setdefault(leaf.name, Input(leaf.name, len(known), kind))
    return Schema(tuple(known.values()), **{"width": len(known) + 1, "named": True} | more)


def team(bids, inputs=(), classes=None, **more):
    """`bids` pairs labels with formulas, in the order of their classes."""
    formulas = [parse(text) for _, text in bids]
    classes = np.array(list(dict(bids)) if classes is None else classes)
    made = (
        Bid(list(classes).index(label), formula, 0.25, 0.5)
        for (label, _), formula in zip(bids, formulas, strict=True)
    )
    schema = schema_of(formulas, inputs, **more)
    return Team(schema=schema, classes=classes, bids=tuple(made), score=0.5, temperature=0.37)


def projection(texts, inputs=(), **more):
    axes = tuple(map(parse, texts))
    figures = {"score": 0.5, "separation": 1.0, "judges": {}}
    schema = schema_of(axes, inputs, **more)
    return Projection(schema=schema, classes=np.array([0, 1]), axes=axes, **figures)


def regression(text, interval=None, inputs=()):
    formula = parse(text)
    return Regression(
        schema=schema_of([formula], inputs), score=0.5, formula=formula, interval=interval
    )


def survival(text, inputs=(), times=(0.5, 2.5, 12)):
    formula, baseline = parse(text), Baseline([1, 2.5, 7, 12], [0.01, 0.2, 0.2, 1.5])
    figures = {"score": 0.5, "baseline": baseline, "cutoffs": (-1, 0.5), "times": times}
    return Survival(schema=schema_of([formula], inputs), formula=formula, **figures)


def call(op, *operands):
    spelling = OPERATORS[op].spelling
    if OPERATORS[op].binding is Binding.ATOM or op is Op.NEG:
        return f"{spelling}({', '.join(operands[: OPERATORS[op].arity])})"
    return f"({operands[0]}) {spelling} ({operands[1]})"


def random_formula(random, ops, length):
    builder = Builder()
    places = [builder.add(Column(leaf)) for leaf in "ab"] + [
        builder.constant(leaf) for leaf in (3, -0.25)
    ]
    for op in map(Op, random.choice(ops, length)):
        operands = [places[-1], places[random.integers(len(places))]][: OPERATORS[op].arity]
        places.append(builder.call(op, *map(int, random.permutation(operands))))
    return to_text(builder.formula(places[-1]))


def pairs(random):
    """Edge values against each other, then numbers of ordinary size and of any size."""
    spread = random.normal(size=(30, 2)) * 10.0 ** random.integers(-115, 115, (30, 2))
    special = [(1e-300, 1e100), (1e100, 1e-300), (1e-200, 1e-200), (345.5, 1), (-744.5, 2)]
    special += [(2, -1050), (2, 498.3), (2, 1100)]
    rows = [*product(EDGES, repeat=2), *special, *random.normal(0, 30, (20, 2)), *spread]
    return pd.DataFrame(rows, columns=["a", "b"]).map(lambda cell: float(f"{cell:.6g}"))


def _operator(op):
    """Between columns, against constants, and on operands that reach the limit."""
    operands = [("a", "b"), ("a*a*b", "b*b"), ("a > 1", "b > 1"), ("a", "2"), ("a", "-3")]
    operands += [
        ("a", "1.5"),
        ("a", "0.5"),
        ("-2", "b"),
        ("0", "b"),
        ("7", "2"),
        ("max(a, 2)", "min(b, -1)"),
    ]
    texts = dict.fromkeys(call(op, *pair) for pair in operands)
    rows = pairs(np.random.default_rng(op))
    if op in (Op.MOD, Op.COS, Op.SIN):  # where reading a number a digit off would change the result
        rows = rows.map(lambda cell: ldexp(round(frexp(cell)[0] * 64), frexp(cell)[1] - 6))
    return projection(texts), rows


def _tangled():
    """Shared steps, from the operators that IEEE 754 makes exact."""
    random = np.random.default_rng(0)
    inexact = Op.COS, Op.EXP, Op.LOG, Op.LOG1P, Op.POW, Op.SIN, Op.TANH
    ops = [op for op in Op if op not in inexact]
    rows = pd.DataFrame(random.integers(-40, 40, (60, 2)) / 8, columns=["a", "b"])
    return projection([random_formula(random, ops, 10) for _ in range(25)]), rows


def _guided():
    random = np.random.default_rng(1)
    cells = [*random.normal(3, 4, (60, 8)).round(1), *random.choice([*EDGES, np.nan], (120, 8))]
    rows = pd.DataFrame(cells, columns=list("wxyabzuv"))
    fills = [Input("x", 0, fill=2.5), Input("v", 1, fill=-4.0)]
    bids = [("low", "4.5"), ("high", GUIDED), ("high", "x - 2*y"), ("other", "0.1*a*b - u/v")]
    return {
        "guided team": (team(bids, fills), rows),
        "guided axes": (projection([GUIDED, "x"], fills), rows),
    }


def _built():
    """Laws and joined conditions, of columns that have the names of functions."""
    cells = [*EDGES[:5], 1e-100, 1e100, np.nan]
    rows = pd.DataFrame(
        product(cells, cells, ["basic", "gold", None]), columns=["sin", "and", "plan"]
    )
    rows = rows.assign(sqrt=2.5, tanh=-0.5)
    axes = [
        '2*(sin > 0 and and < 2 and plan != "basic") - (sin > 0 and plan == "basic")',
        "(sin >= 1) + 2*(and <= -1) + 4*(sin/and < 1 and has(and))",
        "8.314*sqrt(sin^2 + and^2)/abs(and) + sin(sqrt)*tanh(tanh*sin) + sin*sin^2",
    ]
    return projection(axes, [Input("sin", 0, fill=0.5)]), rows


def _missing():
    """Of each type of column, read for its gaps alone or for its value too."""
    cells = [0.0, -1e100, -999, np.nan], [0.0, 3.0, np.nan], ["a", "b", None], ["2024-02-29", None]
    rows = pd.DataFrame(product(*cells), columns=["x", "missing", "ward", "day"])
    inputs = [Input("x", 0, fill=2.0), Input("missing", 1, "count", 0.5)]
    inputs += [Input("ward", 2, "category"), Input("day", 3, "date")]
    rules = {"normalize": "log1p", "reading": (("missing in x", "-999"),)}
    alone = ["missing(x)", "missing(`missing`)", "missing(ward)", "missing(day)"]
    mixed = ["x - 3*missing(x)", "`missing`*missing(day) + missing(`missing`)"]
    mixed.append('2*(missing(x) and ward != "a") - missing(ward)')
    interval = Interval(-1, 2, False, (Subgroup("missing(x)", 0.1, 5),), (("x", 1.5),))
    return {
        "gaps alone": (projection(alone, inputs, **rules), rows),
        "gaps and values": (projection(mixed, inputs, **rules), rows),
        "a number with a gap's term": (regression(mixed[0], interval, inputs[:1]), rows),
    }


def _gaps_in_pairs():
    """A model of pairs takes a missing cell for lower than any number."""
    rows = pd.DataFrame(product([-1e100, 0.0, np.nan, 2.0], repeat=2), columns=["a", "b"])
    inputs = [Input("a", 0, fill=-LIMIT), Input("b", 1, fill=-LIMIT)]
    score = "2*(a > b) - 0.5*(b > a) - 1"
    return {
        "pairs with gaps": (team([("no", "0"), ("yes", score)], inputs), rows),
        "survival of pairs with gaps": (survival(score, inputs), rows),
    }


def _ties():
    rows = pd.DataFrame(product([0.0, 1.0, 2.0], repeat=3), columns=list("abc"))
    kinds = {"text": ["z", "0", "1"], "whole": [42, -3, 7], "real": [0.5, 1.5, 0.1]}
    cases = {
        f"ties among {kind} labels": (team([(x, "a"), (y, "b"), (y, "1"), (z, "c")]), rows)
        for kind, (x, y, z) in kinds.items()
    }
    silent = team([("b", "1"), ("c", "1")], classes=["a", "b", "c"])
    return cases | {
        "booleans": (team([(False, "a"), (True, "b")]), rows),
        "no columns": (silent, rows),
        "one bid": (team([("b", "a")], classes=["a", "b"]), rows),
    }


def _risks():
    """The columns have the names of results, and reach scores at which exp overflows."""
    cells = [0.0, 1.0, -2.5, 40.0, -1e4, 1e100]
    rows = pd.DataFrame(product(cells, repeat=2), columns=["score", "risk"]).assign(bids=0.5)
    rule = team(
        [("well", "0"), ("ill", "0.5*score - 2*(risk > score) + bids")], (), ["ill", "well"]
    )
    several = team([(0, "score"), (0, "bids"), (1, "risk"), (1, "2*score"), (1, "-1")])
    labels = ["silent", 'a "b"', "A", "β"]
    many = team([('a "b"', "score"), ("A", "risk"), ("A", "0.25"), ("β", "bids")], (), labels)
    return {
        "one rule": (replace(rule, risks=Risks((0.03, 0.97), (0.4, 0.0), 0)), rows),
        "two classes": (replace(several, risks=Risks((0.8, 0.2), (0.0, 0.0), 1)), rows),
        "many risks": (replace(many, risks=Risks((0.1, 0.2, 0.3, 0.4), (0, 1.5, 0, -1))), rows),
        "card": card(),
    }


def _outcomes():
    """The columns have the names of results, and reach the cut-offs and the ends of exp."""
    cells = [0.0, 1.0, -2.5, 6.0, 40.0, -744.5, 1e100]
    rows = pd.DataFrame(product(cells, repeat=2), columns=["low", "risk"]).assign(values=0.5)
    total, factors = "low - 2*(risk > low) + values*risk", Interval(0.25, 3, relative=True)
    cases = {
        "a number": regression(total, Interval(-1.25, 2)).named("*/ a\nb\\"),
        "a number with no interval": regression("3"),
        "a skewed number": regression(f"exp({total})", factors),
        "a share of a number of any sign": regression(total, factors),
        "survival": survival(total).named("days", "it's = dead"),
        "survival before any event": survival("0", times=[0]),
    }
    return {name: (model, rows) for name, model in cases.items()}


def _uneven_intervals():
    """Subgroups, and missing numbers and categories."""
    rows = pd.DataFrame(product([0.5, 7, np.nan], ["a", "b", None]), columns=["x", "ward"])
    subgroups = Subgroup("x > 3", 0.1, 5), Subgroup('ward == "a"', 0.2, 9)
    gaps = ("x", 1.5), ("ward", 0.4)
    total, inputs = 'x - 2*(ward == "a")', [Input("x", 0, fill=2.0)]
    cases = {
        "subgroups and gaps": regression(total, Interval(-1, 2, False, subgroups, gaps), inputs),
        "skewed, with gaps": regression(f"exp({total})", Interval(0, 2, True, subgroups, gaps)),
        "a missing category": regression('ward == "a"', Interval(-1, 1, gaps=gaps)),
    }
    return {name: (model, rows) for name, model in cases.items()}


def card():
    score = (
        "3*(1 - (65 > age)) + 2*(age > 80) + 2*(90 > `=systolic`) - 1*has(vaccinated)"
        ' + 1*(ward == "a, b") - 3.5'
    )
    inputs = [Input("age", 0, fill=70.0), Input("=systolic", 1, fill=120.0)]
    inputs.append(Input("ward", 2, "category", summary=Summary(levels=("a, b", "c"))))
    plain = team([("lived", "0"), ("died", score)], inputs, ["died", "lived"])
    fields = {name: getattr(plain, name) for name in ("schema", "classes", "bids", "score")}
    cells = product([64.0, 65.0, 81.0, np.nan], [89.0, 90.0, np.nan], [0.0, 1.0], ["a, b", "c"])
    rows = pd.DataFrame(cells, columns=["age", "=systolic", "vaccinated", "ward"])
    return Card(**fields, temperature=1.6, risks=Risks((0.1, 0.9), (0.2, 0.0), 0)), rows


def _odd():
    rows = pd.DataFrame(np.eye(len(ODD)), columns=ODD)
    levels = [f"`is it` == {quoted(level, chr(34))}" for level in ODD]
    categories = pd.DataFrame({"is it": [*ODD, "hla-drb1", "unknown", None]})
    return {
        "odd names": (team([(name, name_text(name)) for name in ODD]), rows),
        "odd levels": (team([("none", "0.5"), *zip(ODD, levels, strict=True)]), categories),
    }


def _counts():
    random, cases = np.random.default_rng(2), {}
    for name, rule, width in [("log1p", "log1p", 3), ("cpm", "cpm", 5), ("wide cpm", "cpm", 150)]:
        genes = tuple(f"g-{at}" for at in range(width))
        rows = pd.DataFrame(1.0 * random.poisson(2, (30, width)), columns=genes)
        rows = rows.mask(random.random(rows.shape) < 0.15).assign(age=40.0)
        rows.loc[0, list(genes)] = 0
        inputs = [Input("g-0", 0, "count", 1.25), Input("g-2", 2, "count")]
        total = genes if rule == "cpm" else ()
        axes = ["`g-0`", "`g-2`/age + 0.5*`g-0`"]
        cases[name] = projection(axes, inputs, normalize=rule, total=total), rows
    return cases


def _dates():
    days = ["2024-02-29", "2024-03-01", "1969-12-31", "2000-01-01", "2100-03-01", None]
    times = ["2024-12-31 23:59:58", "2024-06-01T08:30", "2024-06-01T08:30:00.75Z", "1970-01-01"]
    times += ["2024-06-01 08:30:00+02:00", "2024-06-01 08:30:00-03:30"]
    inputs = [Input("day", 0, "date", 19000.5), Input("time", 1, "date")]
    rows = pd.DataFrame({"day": days, "time": times})
    return projection(["day", "time", "time - 19875"], inputs), rows


def _codes():
    rows = pd.DataFrame({"site": ["001", "1.0", "10", "X", "1x", "-0.5", None, "0", "TRUE"]})
    axes = [f'site == "{code}"' for code in ("01", "X", "-.50", "0", "True")]
    return projection(axes, [Input("site", 0, "category", by_value=True)]), rows


def _words(rule):
    texts = ["FREE, free_free!", "freed 2 Été", "", None, "ΟΔΟΣ İ x² été", "nan 2\n2", "i free"]
    texts += ["哈哈哈，free好𠀀", "हिन्दी e\u0301"]  # noqa: RUF001
    counted = [
        "free",
        "2",
        "été",
        "οδος",
        "nan",
        "i",
        "x²",
        "哈",
        "哈哈",
        "好𠀀",
        "हिन्दी",
        "ह",
        "e",
    ]
    inputs = [Input(word, 0, "word", text="the text", word=word) for word in counted]
    inputs.append(Input("title:free", 1, "word", text="title", word="free"))
    rows = pd.DataFrame({"the text": texts, "title": texts[::-1]})
    return projection([name_text(feature.name) for feature in inputs], inputs, word_rule=rule), rows


@cache
def written():
    """By name: a model, and rows for it."""
    cases = {f"operator {op.name}": _operator(op) for op in Op}
    long_sum = " + ".join(f"{at}.5*(a > {at})*b" for at in range(300))
    deep = "max(1 - " * 60 + "a" + ", b)" * 60
    cases["long and deep"] = projection([long_sum, deep]), _tangled()[1][:5]
    cases |= {
        "built terms": _built(),
        "shared steps": _tangled(),
        "dates": _dates(),
        "codes": _codes(),
    }
    cases |= {"words": _words("pairs"), "words of version 1": _words("runs")}
    cases |= _missing() | _gaps_in_pairs() | _uneven_intervals()
    return cases | _guided() | _ties() | _risks() | _outcomes() | _odd() | _counts()


FITTED = ["fitted team", "fitted projection"]


@cache
def fitted():
    from sklearn.datasets import load_wine

    from handful import FormulaProjector, TeamClassifier

    X, y = load_wine(return_X_y=True, as_frame=True)
    searches = TeamClassifier(max_generations=5), FormulaProjector(max_generations=2)
    models = (search.set_params(random_state=0).fit(X, y).model_ for search in searches)
    return {name: (model, X) for name, model in zip(FITTED, models, strict=True)}
