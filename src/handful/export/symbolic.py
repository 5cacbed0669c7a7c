"""The formulas as SymPy expressions."""

import operator
from collections.abc import Callable
from typing import Any

from handful.errors import HandfulError, missing_library
from handful.export.expression import FLAG, Arithmetic, Expr, constant, in_order, step
from handful.export.spec import ExportSpec
from handful.formula.nodes import Column
from handful.formula.printing import quoted

try:
    import sympy
except ImportError:
    raise missing_library("to_sympy", "sympy") from None

_LARGEST = 20_000  # nodes once shared steps are written out, as SymPy walks them


class when(sympy.Function):
    """when(test, a, b): a Piecewise, which would take exponential time to nest in its own tests."""

    is_real = True

    @classmethod
    def eval(cls, test: Any, value: Any, otherwise: Any) -> Any:
        return {sympy.true: value, sympy.false: otherwise}.get(test)


def _cases(*args: Any) -> Any:
    *branches, result = args
    for test, value in zip(branches[-2::-2], branches[::-2], strict=True):
        if test.has(sympy.Piecewise):
            result = when(test, value, result)
        else:
            result = sympy.Piecewise((value, test), (result, True))
    return result


def _fmod(a: Any, b: Any) -> Any:
    return a - b * sympy.sign(a / b) * sympy.floor(abs(a / b))


_SPELLINGS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "pow": operator.pow,
    "<": sympy.Lt,
    ">": sympy.Gt,
    ">=": sympy.Ge,
    "==": sympy.Eq,
    "!=": sympy.Ne,
    **{name: getattr(sympy, name) for name in ("cos", "exp", "sin", "sqrt", "tanh")},
    "abs": sympy.Abs,
    "both": sympy.And,
    "ln": sympy.log,
    "min": sympy.Min,
    "max": sympy.Max,
    "log1p": lambda a: sympy.log(1 + a),
    "fmod": _fmod,
    "flag": lambda test: _cases(test, sympy.Integer(1), sympy.Integer(0)),
    "cases": _cases,
}


def to_sympy(spec: ExportSpec) -> list[Any]:
    arithmetic = Arithmetic(_SPELLINGS, "never")
    roots = spec.fold(_symbol, constant, arithmetic.call)
    if spec.rule and not spec.labels:
        results = spec.rule.results(roots, arithmetic)
        roots = [value for result in results for value in result.values]
    order = in_order(roots)
    sizes: dict[Expr, int] = {}
    for expr in order:
        sizes[expr] = 1 + sum(sizes[arg] for arg in expr.args)
    if max(sizes.values()) > _LARGEST:
        raise HandfulError(
            "This model reuses its steps too often to be written out for SymPy. "
            "Choose a smaller one with model.front.at_most(columns)."
        )
    made: dict[Expr, Any] = {}
    for expr in order:
        if expr.kind == "constant":
            is_whole = expr.value % 1 == 0 and abs(expr.value) < 1e6
            made[expr] = sympy.Integer(int(expr.value)) if is_whole else sympy.Float(expr.value)
        elif expr.kind == "text":
            made[expr] = sympy.Symbol(expr.value)
        elif expr.kind == "cell":
            made[expr] = sympy.Symbol(expr.value, real=True)
        else:
            made[expr] = _SPELLINGS[expr.kind](*(made[arg] for arg in expr.args))
    return [made[root] for root in roots]


def _symbol(leaf: Column) -> Expr:
    if leaf.missing:
        return step(Expr("cell", value=f"missing({leaf.name})"), FLAG)
    if leaf.level is None:
        return Expr("cell", value=leaf.name)
    return step(Expr("cell", value=leaf.name + " == " + quoted(leaf.level, '"')), FLAG)
