"""A model as named steps in a language's own spelling."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from handful.export.expression import Arithmetic, Expr, Result, constant, in_order
from handful.export.reading import CELL_LIMIT, Reading, writable
from handful.export.spec import ExportSpec, guard_notes
from handful.formula.operators import OPERATORS, Binding
from handful.formula.printing import name_text, number_text
from handful.wording import printable

BREAK = "\0"  # a space at which a line may wrap. Users' text never has one
LOOSE = -1  # the binding of `a if b else c`

_INFIX = dict.fromkeys(["<", ">=", "==", "!="], Binding.COMPARISON) | {
    op.spelling: op.binding for op in OPERATORS.values() if op.binding <= Binding.PRODUCT
}
# Well inside what SQLite, Excel and R can parse.
_DEEPEST, _LONGEST = 8, 2000


class Step(NamedTuple):
    name: str
    code: str
    layer: int  # 0 for one that reads only cells; otherwise one more than the steps that it reads


class Function(NamedTuple):
    """A result, in the language's spelling."""

    result: Result
    steps: list[Step]
    values: list[str]


class _Code(NamedTuple):
    text: str
    binding: int = Binding.ATOM
    depth: int = 0
    layer: int = 0
    step: Step | None = None  # the one that it names


class Program:
    """A model, compiled. A language is a subclass with its own spellings."""

    spellings: ClassVar[Mapping[str, str]]  # a template for each function, a sign for any infix
    arithmetic: ClassVar[Arithmetic]
    reserved: ClassVar[str] = ""  # names that no step may have, between spaces
    conditional: ClassVar[str] = "{test} ? {value} : {otherwise}"
    cases_binding: ClassVar[int] = LOOSE

    def __init__(self, spec: ExportSpec) -> None:
        self.spec, self.reading = spec, Reading(spec, self.arithmetic)
        self.steps: list[Step] = []  # from the cells to the formulas
        self.outputs: list[Step] = []  # the formulas' values
        self.later_steps: list[Step] = []  # from those to the rule's results
        self._taken = {name.lower() for name in (*self.reserved.split(), *spec.outputs)}
        self.kinds: set[str] = set()  # of all the expressions that are written
        self._n_unnamed = 0
        values = self.reading.values
        roots = spec.fold(values.__getitem__, constant, self.arithmetic.call)
        # A language without `or` has reading functions that refuse a bad cell themselves.
        check = self.reading.unusable() if "or" in self.spellings else None
        codes = self._write([*values.values(), *([check] if check else []), *roots], self.steps)
        self.unusable = codes[check].text if check else None
        last = max((step.layer + 1 for step in self.steps), default=0)
        outputs = []
        for name, root in zip(spec.outputs, roots, strict=True):
            code = _Code(self.reference(name), layer=last + 1)
            outputs.append(Expr("output", value=code, span=root.span))
            self.outputs.append(Step(name, codes[root].text, last))
        self.functions = self._functions(outputs)

    def number(self, value: float) -> str:
        text = number_text(value)
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def string(self, text: str) -> str:
        return repr(text)

    def cell(self, name: str) -> str:
        return self.string(name)

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        for test, value in reversed(branches):
            otherwise = self.conditional.format(test=test, value=value, otherwise=otherwise)
        return otherwise

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "cases":
            return self.cases(list(zip(args[:-1:2], args[1::2], strict=True)), args[-1])
        return self.spellings[expr.kind].format(*args)

    def reference(self, name: str) -> str:
        """How later steps read the one that is about to be added."""
        return name

    def identifier(self, wanted: str, taken: set[str] | None = None) -> str:
        """An ASCII name near to the user's, which is new among the steps or among `taken`."""
        taken = self._taken if taken is None else taken
        letters = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:40]
        name = stem = stem if stem[:1].isalpha() else f"x{stem}"
        number = 1
        while name.lower() in taken:
            name = f"{stem}_{(number := number + 1)}"
        taken.add(name.lower())
        return name

    def notes(self, refusal: str) -> list[str]:
        """Sentences for the top of the export. `refusal` is what a bad cell brings about."""
        guards = guard_notes(self.spec.formulas, self.spec.schema)
        return [
            self.spec.naming.summary,
            *([f"In its formulas {'; '.join(guards)}."] if guards else []),
            *self.spec.notes,
            *self.reading.notes,
            f"A cell that cannot be read, a number beyond ±{number_text(CELL_LIMIT)} or a negative "
            f"count {refusal}.",
        ]

    @property
    def all_steps(self) -> list[Step]:
        return self.steps + self.outputs + self.later_steps

    @property
    def figures(self) -> list[str]:
        """The value of each of `spec.figures`."""
        return [value for function in self.functions for value in function.values]

    def spelling_notes(self, load_as_text: str) -> list[str]:
        """How cells must be written. `load_as_text` says how to keep a loader from retyping."""
        column_types, notes = set(self.reading.cells.values()), []
        if column_types & {"number", "count"}:
            mark = "comma" if self.reading.has_decimal_comma else "point"
            notes.append(f"Write numbers with a decimal {mark}, and no thousands marks.")
        if "date" in column_types:
            notes.append("Write dates as 2024-12-31, or 2024-12-31 08:30:00.")
        if names := ", ".join(map(name_text, self.reading.as_text)):
            notes.append(f"These columns must be text, since a type would change them: {names}.")
        return [*notes, load_as_text]

    def needed(self, helpers: Mapping[str, str]) -> list[str]:
        """The helpers that the steps call. Each is keyed by the kinds of expression that do."""
        return [code for kinds, code in helpers.items() if self.kinds & set(kinds.split())]

    def _functions(self, outputs: list[Expr]) -> list[Function]:
        rule = self.spec.rule
        results = rule.results(outputs, self.arithmetic) if rule else []
        roots = [value for result in results for value in result.values]
        codes = self._write(roots, self.later_steps)
        return [
            Function(
                result,
                [step for expr in in_order(result.values) if (step := codes[expr].step)],
                [codes[value].text for value in result.values],
            )
            for result in results
        ]

    def _write(self, roots: list[Expr], steps: list[Step]) -> dict[Expr, _Code]:
        order, uses = in_order(roots), Counter(roots)
        self.kinds.update(expr.kind for expr in order)
        for expr in reversed(order):
            for arg in expr.args:
                uses[arg] += 1 if expr.is_step else uses[expr]
        codes: dict[Expr, _Code] = {}
        for expr in order:
            code = self._code(expr, [codes[arg] for arg in expr.args])
            unwieldy = code.depth > _DEEPEST or len(code.text) > _LONGEST
            if expr.is_step and (expr.name is not None or uses[expr] > 1 or unwieldy):
                self._n_unnamed += expr.name is None
                name = self.identifier(expr.name or f"r{self._n_unnamed}")
                reference = self.reference(name)
                steps.append(Step(name, code.text, code.layer))
                code = _Code(reference, layer=code.layer + 1, step=steps[-1])
            codes[expr] = code
        return codes

    def _code(self, expr: Expr, args: list[_Code]) -> _Code:
        if expr.kind == "constant":
            return _Code(self.number(expr.value), Binding.SIGN if expr.value < 0 else Binding.ATOM)
        if expr.kind == "output":
            return expr.value
        if expr.kind in ("text", "cell"):
            return _Code((self.string if expr.kind == "text" else self.cell)(writable(expr.value)))
        depth = max((arg.depth for arg in args), default=0) + 1
        layer = max((arg.layer for arg in args), default=0)
        if expr.kind == "neg":
            return _Code("-" + _within(args[0], Binding.ATOM), Binding.SIGN, depth, layer)
        if (binding := _INFIX.get(expr.kind)) is not None:
            sign = self.spellings.get(expr.kind, expr.kind)
            sign = {Binding.SUM: f"{BREAK}{sign} ", Binding.PRODUCT: sign}.get(binding, f" {sign} ")
            left, right = _within(args[0], binding), _within(args[1], binding + 1)
            if right.startswith("-") and binding != Binding.COMPARISON:
                right = f"({right})"
            depth = max(args[0].depth + (args[0].binding < binding), args[1].depth + 1)
            return _Code(left + sign + right, binding, depth, layer)
        is_cases = expr.kind == "cases"
        text = self.function(expr, [_within(arg, 0 if is_cases else LOOSE) for arg in args])
        own_binding = self.cases_binding if is_cases else Binding.ATOM
        return _Code(_unbroken(text), own_binding, depth, layer)


def _within(code: _Code, binding: int) -> str:
    return code.text if code.binding >= binding else f"({_unbroken(code.text)})"


def _unbroken(text: str) -> str:
    return text.replace(BREAK, " ") if len(text) < 60 else text


def wrapped(code: str, indent: str, brackets: bool = False) -> str:
    """Broken between terms. `brackets` keeps the lines of a long one together."""
    first, *terms = code.split(BREAK)
    lines = [first]
    for term in terms:
        if len(lines[-1]) + len(term) < 80:
            lines[-1] += " " + term
        else:
            lines.append(term)
    text = f"\n{indent}    ".join(lines)
    return f"(\n{indent}    {text}\n{indent})" if brackets and len(lines) > 1 else text


def with_commas(items: Iterable[str], indent: str = "") -> str:
    return wrapped(f",{BREAK}".join(items), indent)


def comments(mark: str, sentences: Sequence[str]) -> str:
    """Line comments that no text can break out of."""
    lines = (line for sentence in sentences for line in textwrap.wrap(printable(sentence), 96))
    # In C, a backslash or its trigraph would carry the comment over to the next line.
    ended = (f"{line} ." if line.endswith(("\\", "??/")) else line for line in lines)
    return "\n".join(f"{mark} {line}" for line in ended)
