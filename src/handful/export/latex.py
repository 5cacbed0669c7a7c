"""The formulas typeset for a paper. The fragment needs only amsmath."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from handful.export.expression import Expr, constant, in_order
from handful.export.spec import ExportSpec, guard_notes
from handful.formula.nodes import Column, Comparison
from handful.formula.operators import OPERATORS, Binding, Op
from handful.formula.printing import number_text
from handful.wording import Listing, printable

TIE_RULE = "The highest formula labels the row, and the upper one wins a tie."
_TERMS_A_LINE = 3
_ANY, _, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = Binding
# A template, its binding, and the binding that each operand must have to go without brackets.
_SPELLINGS: dict[Op, tuple[str, Binding, tuple[Binding, ...]]] = {
    Op.ADD: ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    Op.SUB: ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    Op.MUL: (r"{} \cdot {}", _PRODUCT, (_PRODUCT, _POWER)),
    Op.DIV: (r"\frac{{{}}}{{{}}}", _POWER, (_ANY, _ANY)),
    Op.MOD: (r"\operatorname{{rem}}\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.COS: (r"\cos\left({}\right)", _ATOM, (_ANY,)),
    Op.SIN: (r"\sin\left({}\right)", _ATOM, (_ANY,)),
    Op.TANH: (r"\tanh\left({}\right)", _ATOM, (_ANY,)),
    Op.SQRT: (r"\sqrt{{{}}}", _ATOM, (_ANY,)),
    Op.ABS: (r"\left|{}\right|", _ATOM, (_ANY,)),
    Op.EXP: (r"\exp\left({}\right)", _ATOM, (_ANY,)),
    Op.LOG: (r"\ln\left|{}\right|", _ATOM, (_ANY,)),
    Op.MIN: (r"\min\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.MAX: (r"\max\left({}, {}\right)", _ATOM, (_ANY, _ANY)),
    Op.POW: (r"\left|{}\right|^{{{}}}", _POWER, (_ANY, _ANY)),
    Op.NEG: ("-{}", _SIGN, (_POWER,)),
    Op.LOG1P: (r"\ln\left(1 + \left|{}\right|\right)", _ATOM, (_ANY,)),
}
_PLAIN_POWER = "{}^{{{}}}", _POWER, (_ATOM, _ANY)
_RELATIONS = {"==": "=", "!=": r"\neq", "<=": r"\leq", ">=": r"\geq"}
_SIGNS = {sign: "\\" + sign for sign in "#$%&_{}"} | {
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
    statement: str = ""  # if it is one: the text within its square brackets


def write(spec: ExportSpec) -> str:
    own = spec.rule.latex(spec) if spec.rule else None
    return own or aligned(equations(spec)) + notes(spec)


def equations(spec: ExportSpec, titles: Sequence[str | None] = ()) -> list[str]:
    """One for each long shared step, and for each formula but those whose title is None."""
    roots = spec.fold(
        lambda leaf: Expr("typeset", value=_column(leaf)),
        constant,
        lambda op, *args: Expr("call", args, op),
        lambda comparison: Expr("typeset", value=_comparison(comparison)),
    )
    order = in_order(roots)
    uses = Counter([*roots, *(arg for expr in order for arg in expr.args)])
    typeset: dict[Expr, _Math] = {}
    lines: list[str] = []
    for expr in order:
        typeset[expr] = _math(expr, [typeset[arg] for arg in expr.args])
        if expr.args and uses[expr] > 1 and len("".join(typeset[expr].terms)) > 80:
            name = f"r_{{{len(lines) + 1}}}"
            lines.append(_equation(name, typeset[expr]))
            typeset[expr] = _Math((name,))
    for title, root in zip(titles or _titles(spec), roots, strict=True):
        if title:
            lines.append(_equation(title, typeset[root]))
    return lines


def aligned(lines: Sequence[str]) -> str:
    body = " \\\\\n".join(lines)
    return f"% Needs amsmath.\n\\begin{{align*}}\n{body}\n\\end{{align*}}\n"


def side_by_side(listings: Sequence[Listing]) -> str:
    tables = "\\quad\n".join(_table(*listing) for listing in listings)
    return f"\\begin{{center}}\n{tables}\\end{{center}}\n"


def number(value: float) -> str:
    digits, _, power = number_text(value).partition("e")
    return rf"{digits} \times 10^{{{power}}}" if power else digits


def notes(spec: ExportSpec, decision: str = TIE_RULE, has_brackets: bool = True) -> str:
    """The sentences under the model. `decision` says how any label is chosen."""
    used = {op for formula in spec.formulas for op in formula.operators}
    sentences = [decision, *spec.notes] if spec.labels else [*spec.notes]
    has_flags = any(leaf.is_flag for leaf in spec.leaves)
    if has_brackets and (used & {Op.ABOVE, Op.HAS, Op.AND} or has_flags):
        sentences.append("A statement in square brackets is 1 if true, and otherwise 0.")
    shown = {OPERATORS[op].guard for op in (Op.ABOVE, Op.HAS, Op.AND, Op.LOG1P)}
    if guards := [guard for guard in guard_notes(spec.formulas, spec.schema) if guard not in shown]:
        sentences.append(f"Here {'; '.join(guards).replace('%', 'rem')}.")
    sentences += spec.schema.notes([column.name for column in spec.inputs])
    return "\n".join(map(_text, sentences)) + "\n"


def _titles(spec: ExportSpec) -> list[str | None]:
    """A rule that gives no label is shown by its first formula, named for its first result."""
    if spec.figures and not spec.labels:
        return [rf"\mathrm{{{spec.figures[0]}}}", *[None for _ in spec.formulas[1:]]]
    stem = rf"\mathrm{{{spec.naming.output}}}"
    classes = [rf"(\text{{{_text(str(label))}}})" for label in spec.labels]
    suffixes = classes or ["" for _ in spec.formulas]
    return [f"{stem}_{{{at}}}{suffix}" for at, suffix in enumerate(suffixes, start=1)]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    # The braces keep a leading [ or * from being read as part of the line break before it.
    head, *body = ("{}" + " & ".join(map(_text, row)) + r" \\" for row in [header, *rows])
    start = rf"\begin{{tabular}}[t]{{{align.replace('<', 'l').replace('>', 'r')}}}"
    table = "\n".join([start, head, r"\hline", *body, r"\end{tabular}", ""])
    return table.replace(_text(" >= "), r" $\geq$ ").replace(_text(" <= "), r" $\leq$ ")


def _math(expr: Expr, args: list[_Math]) -> _Math:
    if expr.kind == "typeset":
        return expr.value
    if expr.kind == "constant":
        if " " in (text := number(expr.value)):  # with a power of ten
            return _Math((text,), _PRODUCT)
        return _Math((text,), _SIGN if expr.value < 0 else _ATOM)
    if expr.value is Op.ABOVE:
        return _statement(" > ".join(" ".join(arg.terms) for arg in args))
    if expr.value in (Op.HAS, Op.AND):
        sides = (arg.statement or rf"{' '.join(arg.terms)} \neq 0" for arg in args)
        return _statement(r" \text{ and } ".join(sides))
    template, binding, needed = _SPELLINGS[expr.value]
    # Only an odd power would be misread without its bars.
    if expr.value is Op.POW and expr.args[1].kind == "constant" and expr.args[1].value % 2 != 1:
        template, binding, needed = _PLAIN_POWER
    texts = []
    for at, (arg, least) in enumerate(zip(args, needed, strict=True)):
        text = " ".join(arg.terms)
        is_bare = arg.binding >= least and not (at and least != _ANY and text.startswith("-"))
        texts.append(text if is_bare else rf"\left({text}\right)")
    if binding is _SUM:
        return _Math((*args[0].terms, template.format("", texts[1]).strip()), binding)
    return _Math((template.format(*texts),), binding)


def _statement(text: str) -> _Math:
    return _Math((rf"\left[{text}\right]",), statement=text)


def _name(name: str) -> str:
    return rf"\textit{{{_text(name)}}}"


def _column(leaf: Column) -> _Math:
    name = _name(leaf.name)
    return _statement(rf"{name} \text{{ is missing}}") if leaf.missing else _Math((name,))


def _comparison(comparison: Comparison) -> _Math:
    name, sign, other = comparison
    right = rf"\text{{{_text(other)}}}" if isinstance(other, str) else number(other)
    return _statement(f"{_name(name)} {_RELATIONS.get(sign, sign)} {right}")


def _equation(name: str, math: _Math) -> str:
    starts = range(0, len(math.terms), _TERMS_A_LINE)
    lines = (" ".join(math.terms[at : at + _TERMS_A_LINE]) for at in starts)
    return f"{name} &= " + " \\\\\n  &\\quad ".join(lines)


def _text(text: str) -> str:
    return "".join(_SIGNS.get(char, char) for char in unicodedata.normalize("NFC", printable(text)))
