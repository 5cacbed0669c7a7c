"""What either search builds with: operators of the language, and new ones written in it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from handful.engine.evaluator import Line, constant_line
from handful.errors import HandfulError
from handful.formula.nodes import Call, Column, Constant
from handful.formula.operators import OPERATORS, Op
from handful.formula.parsing import parse
from handful.formula.printing import NAME

LANGUAGE = {entry.spelling: op for op, entry in OPERATORS.items() if op is not Op.NEG}

_DEFINITION = re.compile(rf"\s*({NAME})\s*\(\s*({NAME}(?:\s*,\s*{NAME})*)\s*\)\s*=(.*)", re.DOTALL)
_MOST_LINES = 30  # SBB keeps room for so many lines for each instruction of each learner


class Function(NamedTuple):
    """Code for the block evaluator, numbered as if a line for each argument came before it."""

    name: str
    number: int  # its `Op`, or a number past them all
    arity: int
    lines: tuple[Line, ...]


def read_functions(texts: Sequence[str]) -> list[Function]:
    """Each text is an operator's spelling, or a definition such as "square(a) = a*a"."""
    if not isinstance(texts, list | tuple) or not texts:
        raise HandfulError(f"functions is {texts!r}. Give a list of one or more.")
    functions = []
    for place, text in enumerate(texts):
        try:
            functions.append(_read(str(text), len(Op) + place))
        except HandfulError as error:
            raise HandfulError(f"functions has {text!r}. {error}") from None
    meanings = {function.name: function.lines for function in functions}
    for function in functions:
        if function.lines != meanings[function.name]:
            raise HandfulError(f"functions defines {function.name} twice. Rename one of them.")
    return functions


def _read(text: str, number: int) -> Function:
    if text in LANGUAGE:
        op, arity = int(LANGUAGE[text]), OPERATORS[LANGUAGE[text]].arity
        return Function(text, op, arity, ((op, 0, arity - 1),))
    if not (definition := _DEFINITION.fullmatch(text)):
        raise HandfulError(
            f'Choose from {" ".join(LANGUAGE)}, or define one in text, as in "square(a) = a*a".'
        )
    name, arguments, body = definition[1], re.findall(NAME, definition[2]), parse(definition[3])
    if name in LANGUAGE:
        raise HandfulError(f"The language has {name} already. Choose another name.")
    if len(set(arguments)) < len(arguments):
        raise HandfulError("Two arguments share a name. Rename one of them.")
    if set(body.leaves) != set(map(Column, arguments)):
        raise HandfulError(
            f"Its formula must read {' and '.join(arguments)}, as numbers, and no other name."
        )
    places: list[int] = []
    lines: list[Line] = []
    for node in body.nodes:
        match node:
            case Column(argument):
                places.append(arguments.index(argument))
                continue
            case Constant(value):
                lines.append(constant_line(value))
            case Call(operator, operands):
                lines.append((int(operator), places[operands[0]], places[operands[-1]]))
        places.append(len(arguments) + len(lines) - 1)
    if not 1 <= len(lines) <= _MOST_LINES:
        raise HandfulError(f"Write it with 1 to {_MOST_LINES} operators and numbers.")
    return Function(name, number, len(arguments), tuple(lines))
