"""Users' text and formulas as the page shows them."""

import re
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple
from zlib import crc32

from markupsafe import Markup

from handful.formula.nodes import Call, Column, Comparison, Constant, Formula, comparison_at
from handful.formula.operators import OPERATORS, Binding, Op
from handful.formula.parsing import unquoted
from handful.formula.printing import QUOTED_NAME, number_text
from handful.wording import counted, printable

MINUS = "\N{MINUS SIGN}"
# Plotly reads tags, entities, %{templates} and $TeX$ in any label, and knows few named entities.
_ACTIVE = re.compile(r"""[&<>"'%$]""")

_SHORT = 20  # characters of a shared step that reads better repeated than named
_SIGNS = {"-": MINUS, "*": "·", "==": "is", "!=": "is not", "<=": "≤", ">=": "≥"}
_FRACTION = '<span class="fraction"><span>{}</span><span>{}</span></span>'


def inert(text: object, most: int | None = None) -> str:
    """Text that both HTML and Plotly show as it is. A long one loses its middle."""
    shown = printable(str(text))
    if most is not None and len(shown) > most:
        tail = most // 3  # long names often differ only at the end
        shown = f"{shown[: most - tail - 1]}…{shown[-tail:]}"
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", shown)


def shortened(names: Sequence[str], most: int) -> list[str]:
    """Each `inert`, and no two alike: those that would be lose what they begin with in common."""
    short = [inert(name, most) for name in names]
    for text in set(short):
        alike = [at for at, other in enumerate(short) if other == text]
        if len(distinct := {names[at] for at in alike}) > 1:
            shared = sum(takewhile(bool, map(eq, min(distinct), max(distinct))))
            start = max(1, shared - most // 4)
            rests = shortened([names[at][start:] for at in alike], most - 1)
            for at, rest in zip(alike, rests, strict=True):
                short[at] = f"…{rest}"
    return short


def tag(name: str) -> str:
    """The CSS class of a column's name, by which the page marks it wherever it appears."""
    return f"c{crc32(printable(name).encode()):x}"


def named(name: str) -> Markup:
    return Markup('<span class="{}">{}</span>').format(tag(name), printable(name))


def unquoted_names(text: str) -> Markup:
    """Printed text, without the backquotes of its names."""
    parts = enumerate(re.split(f"({QUOTED_NAME})", text))
    return Markup().join(named(unquoted(part)) if at % 2 else printable(part) for at, part in parts)


def sentence(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def size_of(model: Any) -> str:
    """As `--columns` and `--length` count it."""
    width = counted(model.width, model.width_unit) + (
        " besides the required" if model.required else ""
    )
    return width if model.length == model.width else f"{width}, length {model.length}"


class Line(NamedTuple):
    step: Markup | None  # the name of a shared step, or None for the formula's value
    terms: list[Markup]


class _Math(NamedTuple):
    terms: tuple[str, ...]
    binding: int = Binding.ATOM
    statement: str = ""  # if it is one: the text within its brackets

    def within(self, binding: int, may_be_signed: bool = True) -> str:
        text = " ".join(self.terms)
        is_bare = self.binding >= binding and (may_be_signed or not text.startswith(MINUS))
        return text if is_bare else f"({text})"


def typeset(formula: Formula, stacked: bool = True) -> list[Line]:
    """Any shared steps, then its value. Unless `stacked`, Plotly can draw it."""
    lines: list[Line] = []
    found: list[_Math] = []
    for at, node in enumerate(formula.nodes):
        if comparison := comparison_at(formula.nodes, at):
            found.append(_comparison(comparison))
            continue
        if not isinstance(node, Call):
            found.append(_leaf(node))
            continue
        math = _call(node.op, [found[place] for place in node.operands], stacked)
        if formula.uses[at] > 1 and len(Markup(math.within(0)).striptags()) > _SHORT:
            name = Markup(f"r<sub>{len(lines) + 1}</sub>")
            lines.append(Line(name, [Markup(term) for term in math.terms]))
            math = _Math((str(name),))
        found.append(math)
    return [*lines, Line(None, [Markup(term) for term in found[-1].terms])]


def as_factor(formula: Formula) -> Markup:
    """On one line, to follow a weight. A bare number is left to that weight."""
    if not formula.leaves:
        return Markup()
    *steps, value = typeset(formula)
    text = Markup(" ").join(value.terms)
    named = (
        Markup(", where {} = ").format(line.step) + Markup(" ").join(line.terms) for line in steps
    )
    return (Markup("({})").format(text) if len(value.terms) > 1 else text) + Markup().join(named)


def typeset_leaf(node: Column | Constant) -> str:
    return str(typeset(Formula((node,)))[0].terms[0])


def _leaf(node: Column | Constant) -> _Math:
    if isinstance(node, Constant):
        digits, _, power = number_text(node.value).replace("-", MINUS).partition("e")
        if power:
            return _Math((f"{digits}\N{MULTIPLICATION SIGN}10<sup>{power}</sup>",), Binding.PRODUCT)
        return _Math((digits,), Binding.SIGN if node.value < 0 else Binding.ATOM)
    # In quotes, a name such as 2 or -1 is not taken for a number.
    name = inert(node.name if node.name[:1].isalpha() else f"“{node.name}”")
    name = f'<i class="{tag(node.name)}">{name}</i>'
    return _statement(f"{name} is missing") if node.missing else _Math((name,))


def _statement(text: str) -> _Math:
    return _Math((f"({text})",), statement=text)


def _comparison(comparison: Comparison) -> _Math:
    name, sign, other = comparison
    right = f"“{inert(other)}”" if isinstance(other, str) else typeset_leaf(Constant(other))
    return _statement(f"{typeset_leaf(Column(name))} {_SIGNS.get(sign) or inert(sign)} {right}")


def _call(op: Op, operands: list[_Math], stacked: bool) -> _Math:
    spelling, binding = OPERATORS[op].spelling, OPERATORS[op].binding
    sign, (a, b) = _SIGNS.get(spelling) or inert(spelling), (operands[0], operands[-1])
    if binding is Binding.ATOM:
        return _Math((f"{sign}({', '.join(operand.within(0) for operand in operands)})",))
    if op is Op.NEG:
        return _Math((sign + a.within(Binding.POWER),), binding)
    if op is Op.POW:
        # Only an odd power would be misread without its bars.
        is_plain = re.fullmatch(rf"{MINUS}?([0-9]*[02468]|[0-9]+\.[0-9]+)", b.within(0))
        base = a.within(Binding.ATOM) if is_plain else f"|{a.within(0)}|"
        return _Math((f"{base}<sup>{b.within(0)}</sup>",), binding)
    if op is Op.DIV and stacked:
        return _Math((_FRACTION.format(a.within(0), b.within(0)),), Binding.POWER)
    if op is Op.ABOVE:
        return _statement(f"{a.within(0)} {sign} {b.within(0)}")
    if op is Op.AND:
        return _statement(f"{a.statement or a.within(0)} and {b.statement or b.within(0)}")
    right = b.within(binding + 1, may_be_signed=False)
    if binding is Binding.SUM:
        return _Math((*a.terms, f"{sign} {right}"), binding)
    return _Math((f"{a.within(binding)}{f' {sign} ' if op is Op.MOD else sign}{right}",), binding)
