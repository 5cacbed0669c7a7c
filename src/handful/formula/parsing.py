"""Text to a Formula."""

import re
import sys
from typing import NamedTuple, NoReturn

from handful.errors import HandfulError, did_you_mean
from handful.formula.nodes import Builder, Column, Formula
from handful.formula.operators import LIMIT, OPERATORS, Binding, Op
from handful.formula.printing import FUNCTIONS, NAME, QUOTED_LEVEL, QUOTED_NAME, STEP

MAX_NESTING = 200
MAX_TOKENS = 10_000
MAX_LENGTH = 200_000

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})"
    rf"|(?P<step>{STEP}\b)|(?P<name>{NAME})|(?P<quoted>{QUOTED_NAME})|(?P<level>{QUOTED_LEVEL})"
    r"|(?P<sign>[=!<>]=|\S)"
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-f]{1,6})\}|(.))")
_INFIX = {
    entry.spelling: op
    for op, entry in OPERATORS.items()
    if entry.arity == 2 and entry.binding < Binding.ATOM
} | dict.fromkeys(["<", "<=", ">="], Op.ABOVE)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(text: str) -> Formula:
    """Read a formula as `to_text` writes it, or as a person would."""
    return _Parser(text).formula()


def unquoted(text: str) -> str:
    """The inverse of `printing.quoted`."""
    return _ESCAPE.sub(lambda m: m[2] or chr(min(int(m[1], 16), sys.maxunicode)), text[1:-1])


def _name(token: _Token) -> str:
    return unquoted(token.text) if token.kind == "quoted" else token.text


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[_Token] = []
        for match in _TOKEN.finditer(text):
            self.tokens.append(token := _Token(str(match.lastgroup), match[0], match.start()))
            if len(text) > MAX_LENGTH or len(self.tokens) > MAX_TOKENS:
                limit = f"{MAX_TOKENS:,} names, numbers and signs, or {MAX_LENGTH:,} characters"
                self._fail(f"it is past the limit of {limit}; shorten it", token)
            if token.text in ("`", '"'):
                self._fail("this quote is never closed", token)
        self.tokens += [_Token("end", "", len(text))] * 2  # so that there is always one to peek at
        self.at = 0
        self.builder = Builder()
        self.steps: dict[str, int] = {}

    def formula(self) -> Formula:
        while self._peek().kind == "step" and self._peek(1).text == "=":
            name = self._take().text
            self._take()
            self.steps[name] = self._expression(Binding.AND, 0)
            self._expect(";")
        root = self._expression(Binding.AND, 0)
        if self._peek().kind != "end":
            self._fail("expected an operator", self._peek())
        return self.builder.formula(root)

    def _expression(self, loosest: int, depth: int) -> int:
        if depth > MAX_NESTING:
            self._fail(f"it nests over {MAX_NESTING} deep; name a step, as r1 = ...;", self._peek())
        left = self._operand(depth + 1)
        while (op := _INFIX.get(self._peek().text)) is not None:
            binding = OPERATORS[op].binding
            if binding < loosest:
                break
            sign = self._take().text
            right = self._expression(binding if op is Op.POW else binding + 1, depth + 1)
            if op is Op.ABOVE:
                left = self._comparison(left, sign, right)
            else:
                left = self.builder.call(op, left, right)
        return left

    def _comparison(self, left: int, sign: str, right: int) -> int:
        # Saved text may have a > b > c, which is (a > b) > c.
        if _INFIX.get(self._peek().text) is Op.ABOVE and {sign, self._peek().text} != {">"}:
            self._fail("join two comparisons with and, as in x > 1 and x < 3", self._peek())
        above = self.builder.call(
            Op.ABOVE, *((left, right) if sign in (">", "<=") else (right, left))
        )
        return above if sign in (">", "<") else self._opposite(above)

    def _opposite(self, condition: int) -> int:
        return self.builder.call(Op.SUB, self.builder.constant(1), condition)

    def _operand(self, depth: int) -> int:
        token = self._take()
        if token.text == "(":
            inner = self._expression(Binding.AND, depth)
            self._expect(")")
            return inner
        if token.text == "-":
            if self._peek().kind == "number" and self._peek(1).text != "^":
                return self.builder.constant(-self._number(self._take()))
            return self.builder.call(Op.NEG, self._expression(Binding.SIGN, depth))
        if token.kind == "number":
            return self.builder.constant(self._number(token))
        if token.kind == "step":
            if token.text not in self.steps:
                self._fail(f"no step has this name; write `{token.text}` for a column", token)
            return self.steps[token.text]
        if token.kind == "name" and self._peek().text == "(":
            return self._missing() if token.text == "missing" else self._function(token, depth)
        if token.kind not in ("name", "quoted"):
            self._fail("expected a number, a column or a bracket", token)
        return self._column(token)

    def _function(self, token: _Token, depth: int) -> int:
        if token.text not in FUNCTIONS:
            hint = did_you_mean(token.text, FUNCTIONS) or f" Use one of {', '.join(FUNCTIONS)}."
            self._fail("there is no such function", token, hint)
        op = FUNCTIONS[token.text]
        operands = []
        for before in "(,"[: OPERATORS[op].arity]:
            self._expect(before)
            operands.append(self._expression(Binding.AND, depth))
        self._expect(")")
        return self.builder.call(op, *operands)

    def _missing(self) -> int:
        _, token = self._take(), self._take()
        if token.kind not in ("name", "quoted"):
            self._fail("missing(...) takes a column", token)
        self._expect(")")
        return self.builder.add(Column(_name(token), missing=True))

    def _column(self, token: _Token) -> int:
        name = _name(token)
        if self._peek().text not in ("==", "!="):
            return self.builder.add(Column(name))
        sign, level = self._take(), self._take()
        if level.kind != "level":
            self._fail("expected a category in double quotes", level)
        equals = self.builder.add(Column(name, unquoted(level.text)))
        return equals if sign.text == "==" else self._opposite(equals)

    def _number(self, token: _Token) -> float:
        if float(token.text) > LIMIT:
            self._fail(f"a number may be at most {LIMIT:g}", token)
        return float(token.text)

    def _peek(self, ahead: int = 0) -> _Token:
        return self.tokens[self.at + ahead]

    def _take(self) -> _Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def _expect(self, sign: str) -> None:
        if (token := self._take()).text != sign:
            self._fail(f"expected {sign!r}", token)

    def _fail(self, problem: str, token: _Token, hint: str = "") -> NoReturn:
        where = repr(self.text[token.start : token.start + 20]) if token.text else "its end"
        raise HandfulError(f"Cannot read the formula at {where}: {problem}.{hint}")
