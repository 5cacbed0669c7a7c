"""Formulas as text. Parsing the text gives back the same formula, to the last digit."""

import re

from handful.formula.nodes import (
    Call,
    Column,
    Comparison,
    Constant,
    Formula,
    comparison_at,
    is_condition,
)
from handful.formula.operators import OPERATORS, Binding, Op
from handful.wording import printable

NAME = r"[^\W\d]\w*"
STEP = r"r[0-9]+"
QUOTED_NAME = r"`(?:\\.|[^`\\])*`"
QUOTED_LEVEL = r'"(?:\\.|[^"\\])*"'
FUNCTIONS = {entry.spelling: op for op, entry in OPERATORS.items() if entry.binding is Binding.ATOM}

_RESERVED = {*FUNCTIONS, "and", "missing"}
_TIGHT = {Op.MUL, Op.DIV, Op.POW}  # written without spaces
_WORD = re.compile(rf"(?:[-+%] |and )?(?:{QUOTED_NAME}|{QUOTED_LEVEL}| [=!<>]=? |\S)+")

_Text = tuple[str, Binding]


def to_text(formula: Formula) -> str:
    """One line: any shared steps, as in `r1 = a + b;`, and then the value."""
    return "; ".join(_statements(formula))


def to_lines(formula: Formula, line_length: int) -> list[str]:
    """The text of `to_text` with a line for each step, wrapped between terms."""
    *steps, value = _statements(formula)
    lines: list[str] = []
    for statement in [*(step + ";" for step in steps), value]:
        first, *words = _pieces(statement, line_length - 2)
        lines.append(first)
        for word in words:
            if len(lines[-1]) + len(word) < line_length:
                lines[-1] += " " + word
            else:
                lines.append("  " + word)
    return lines


def name_text(name: str) -> str:
    """A column name, in backquotes if it could be read as anything else."""
    plain = re.fullmatch(NAME, name) and not re.fullmatch(STEP, name) and name not in _RESERVED
    return name if plain else quoted(name, "`")


def number_text(value: float) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", repr(float(value)).removesuffix(".0"))


def quoted(text: str, mark: str) -> str:
    return mark + printable(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def _pieces(statement: str, line_length: int) -> list[str]:
    """The parts between which a line may break. Brackets that fit on a line stay together."""
    terms: list[list[str]] = []
    depth = 0
    for word in _WORD.findall(statement):
        if not depth:
            terms.append([])
        terms[-1].append(word)
        bare = re.sub(f"{QUOTED_NAME}|{QUOTED_LEVEL}", "", word)
        depth += bare.count("(") - bare.count(")")
    parts = (term if len(" ".join(term)) > line_length else [" ".join(term)] for term in terms)
    return [piece for part in parts for piece in part]


def _statements(formula: Formula) -> list[str]:
    steps: list[str] = []
    texts: list[_Text] = []
    for at, node in enumerate(formula.nodes):
        if comparison := comparison_at(formula.nodes, at):
            text = _comparison(comparison)
        elif isinstance(node, Call):
            text = _call(node.op, [texts[operand] for operand in node.operands])
            if formula.uses[at] > 1 and not is_condition(formula.nodes, at):
                steps.append(f"r{len(steps) + 1} = {text[0]}")
                text = f"r{len(steps)}", Binding.ATOM
        else:
            text = _leaf(node)
        texts.append(text)
    return [*steps, texts[-1][0]]


def _leaf(node: Column | Constant) -> _Text:
    if isinstance(node, Constant):
        return number_text(node.value), Binding.SIGN if node.value < 0 else Binding.ATOM
    name = name_text(node.name)
    return f"missing({name})" if node.missing else name, Binding.ATOM


def _comparison(comparison: Comparison) -> _Text:
    name, sign, other = comparison
    right = quoted(other, '"') if isinstance(other, str) else number_text(other)
    return f"{name_text(name)} {sign} {right}", Binding.COMPARISON


def _call(op: Op, operands: list[_Text]) -> _Text:
    spelling, binding = OPERATORS[op].spelling, OPERATORS[op].binding
    if binding is Binding.ATOM:
        return f"{spelling}({', '.join(text for text, _ in operands)})", binding
    if op is Op.NEG:
        text = _held(operands[0], Binding.ATOM)
        return (f"-({text})" if text[0].isdigit() else f"-{text}"), binding
    chains = binding in (Binding.AND, Binding.SUM, Binding.PRODUCT)
    left = _held(operands[0], binding if chains else binding + 1)
    right = _held(operands[1], binding + 1)
    if op is Op.ABOVE and re.fullmatch(r"-?[0-9][-.0-9e]*", left):  # a number reads best last
        return f"{right} < {left}", binding
    if right.startswith("-") and binding > Binding.COMPARISON:
        right = f"({right})"
    return (spelling if op in _TIGHT else f" {spelling} ").join((left, right)), binding


def _held(operand: _Text, binding: int) -> str:
    """The operand, in brackets unless it binds at least this tightly."""
    return operand[0] if operand[1] >= binding else f"({operand[0]})"
