"""The formulas typeset for a paper. The fragment needs only amsmath."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from handful.export.expression import Expr, constant, in_order
from handful.export.spec import TIE_RULE, ExportSpec
from handful.formula.nodes import Column
from handful.formula.operators import OPERATORS, Binding, Op
from handful.formula.parsing import parse
from handful.formula.printing import guard_notes, number_text
from handful.wording import printable

_TERMS_A_LINE = 3
_ANY, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = Binding
# A template, its binding, and the binding that each operand must have to go without brackets.
_SPELLINGS: dict[Op, tuple[str, Binding, tuple[Binding, ...]]] = {
    Op.ADD: ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    Op.SUB: ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    Op.MUL: (r"{} \cdot {}", _PRODUCT, (_PRODUCT, _POWER)),
    Op.DIV: (r"\frac{{{}}}{{{}}}", _POWER, (_ANY, _ANY)),
    Op.MOD: (r"\operatorname{{rem}}\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.COS: (r"\cos\left({}\right)", _ATOM, (_ANY,)),
    Op.EXP: (r"\exp\left({}\right)", _ATOM, (_ANY,)),
    Op.LOG: (r"\ln\left|{}\right|", _ATOM, (_ANY,)),
    Op.MIN: (r"\min\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.MAX: (r"\max\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.POW: (r"\left|{}\right|^{{{}}}", _POWER, (_ANY, _ANY)),
    Op.NEG: ("-{}", _SIGN, (_POWER,)),
    Op.LOG1P: (r"\ln\left(1 + \left|{}\right|\right)", _ATOM, (_ANY,)),
    Op.ABOVE: (r"\left[{} > {}\right]", _ATOM, (_ANY, _ANY)),
    Op.HAS: (r"\left[{} \neq 0\right]", _ATOM, (_ANY,)),
}
_SIGNS = {it: "\\" + it for it in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    "±": r"\ensuremath{\pm}",
}
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi . pi rho
varsigma sigma tau upsilon phi chi psi omega"""
_SIGNS |= {
    chr(0x3B1 + at): r"\ensuremath{" + ("o" if name == "." else "\\" + name) + "}"
    for at, name in enumerate(_GREEK.split())
}


class _Math(NamedTuple):
    terms: tuple[str, ...]  # of a sum, so that a long one can be broken
    binding: Binding = Binding.ATOM


def write(subject: ExportSpec) -> str:
    if subject.tables:
        tables = "\\quad\n".join(_table(*it) for it in subject.tables)
        return f"\\begin{{center}}\n{tables}\\end{{center}}\n{_notes(subject)}\n"
    roots = subject.fold(
        lambda leaf: Expr("cell", value=leaf), constant, lambda op, *args: Expr("call", args, op)
    )
    order = in_order(roots)
    uses = Counter([*roots, *(arg for expr in order for arg in expr.args)])
    typeset: dict[Expr, _Math] = {}
    lines: list[str] = []
    for expr in order:
        typeset[expr] = _math(expr, [typeset[it] for it in expr.args])
        if expr.args and uses[expr] > 1 and len("".join(typeset[expr].terms)) > 80:
            name = f"r_{{{len(lines) + 1}}}"
            lines.append(_equation(name, typeset[expr]))
            typeset[expr] = _Math((name,))
    for title, root in zip(_names(subject), roots, strict=True):
        lines += [_equation(title, typeset[root])] if title else []
    if (rule := subject.risks) and rule.positive is not None:
        divisor = f" / {_math(constant(rule.temperature), []).terms[0]}"
        scaled = r"\mathrm{score}" + divisor * (rule.temperature != 1)
        odds = f"{scaled} {'-' if rule.intercept < 0 else '+'} {abs(rule.intercept):.4f}"
        lines.append(rf"\mathrm{{risk}} &= \frac{{1}}{{1 + \exp\left(-\left({odds}\right)\right)}}")
    body = " \\\\\n".join(lines)
    return f"% Needs amsmath.\n\\begin{{align*}}\n{body}\n\\end{{align*}}\n{_notes(subject)}\n"


def _names(subject: ExportSpec) -> list[str | None]:
    """What each formula is called. Where one is the score, the other is 0 and is left out."""
    if subject.is_rule and subject.formulas[:-1] == [parse("0")]:
        return [None, r"\mathrm{score}"]
    if subject.figures and not subject.labels:
        return [rf"\mathrm{{{subject.figures[0]}}}", *[None for _ in subject.formulas[1:]]]
    whose = [rf"(\text{{{_text(str(it))}}})" for it in subject.labels or subject.outputs]
    return [
        rf"\mathrm{{{subject.kind.output}}}_{{{at}}}{it * bool(subject.labels)}"
        for at, it in enumerate(whose, start=1)
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    # The braces keep a leading [ or * from being read as part of the line break before it.
    head, *body = ("{}" + " & ".join(map(_text, it)) + r" \\" for it in [header, *rows])
    start = rf"\begin{{tabular}}[t]{{{align.replace('<', 'l').replace('>', 'r')}}}"
    table = "\n".join([start, head, r"\hline", *body, r"\end{tabular}", ""])
    return table.replace(_text(" >= "), r" $\geq$ ").replace(_text(" <= "), r" $\leq$ ")


def _math(expr: Expr, args: list[_Math]) -> _Math:
    if expr.kind == "cell":
        return _Math((_column(expr.value),))
    if expr.kind == "constant":
        digits, _, power = number_text(expr.value).partition("e")
        if power:
            return _Math((rf"{digits} \times 10^{{{power}}}",), _PRODUCT)
        return _Math((digits,), _SIGN if expr.value < 0 else _ATOM)
    template, binding, needed = _SPELLINGS[expr.value]
    texts = []
    for at, (arg, least) in enumerate(zip(args, needed, strict=True)):
        text = " ".join(arg.terms)
        is_bare = arg.binding >= least and not (at and least != _ANY and text.startswith("-"))
        texts.append(text if is_bare else rf"\left({text}\right)")
    if binding is _SUM:
        return _Math((*args[0].terms, template.format("", texts[1]).strip()), binding)
    return _Math((template.format(*texts),), binding)


def _column(leaf: Column) -> str:
    name = rf"\textit{{{_text(leaf.name)}}}"
    return name if leaf.level is None else rf"\left[{name} = \text{{{_text(leaf.level)}}}\right]"


def _equation(name: str, math: _Math) -> str:
    starts = range(0, len(math.terms), _TERMS_A_LINE)
    lines = (" ".join(math.terms[at : at + _TERMS_A_LINE]) for at in starts)
    return f"{name} &= " + " \\\\\n  &\\quad ".join(lines)


def _notes(subject: ExportSpec) -> str:
    used = {op for formula in subject.formulas for op in formula.operators}
    notes = [subject.kind.summary if subject.is_rule else TIE_RULE] * bool(subject.labels)
    notes += subject.notes
    has_levels = any(it.level is not None for it in subject.leaves)
    if (used & {Op.ABOVE, Op.HAS} or has_levels) and not subject.tables:
        notes.append("A statement in square brackets is 1 if true, and otherwise 0.")
    shown = {OPERATORS[op].guard for op in (Op.ABOVE, Op.HAS, Op.LOG1P)}
    if guards := [it for it in guard_notes(subject.formulas) if it not in shown]:
        notes.append(f"Here {'; '.join(guards).replace('%', 'rem')}.")
    notes += subject.schema.notes([it.name for it in subject.inputs])
    return "\n".join(map(_text, notes))


def _text(text: str) -> str:
    return "".join(_SIGNS.get(it, it) for it in unicodedata.normalize("NFC", printable(text)))
