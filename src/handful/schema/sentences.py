"""The sentences under a printed model are a file format. One declaration writes and reads each."""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from string import Formatter
from typing import Any, NamedTuple

from handful.errors import HandfulError
from handful.formula import parsing, printing
from handful.formula.operators import LIMIT
from handful.formula.printing import name_text, number_text, quoted
from handful.schema.cells import RULES


class Slot(NamedTuple):
    """A kind of value in a sentence."""

    pattern: str  # a regular expression with no capturing group
    write: Callable[[Any], str]
    read: Callable[[str], Any]


class Sentence:
    """A template such as "{names}: not normalised", with the kind of each value. It ends in "."."""

    def __init__(self, template: str, **slots: Slot) -> None:
        self._template, self._slots = template, slots
        pattern = ""
        for text, name, _, _ in Formatter().parse(template):
            pattern += re.escape(text)
            if name:
                pattern += f"(?P<{name}>{slots[name].pattern})"
        self._pattern = pattern

    def write(self, **values: Any) -> str:
        texts = {name: slot.write(values[name]) for name, slot in self._slots.items()}
        return self._template.format(**texts) + "."

    def read(self, line: str) -> dict[str, Any] | None:
        """The values in a line, or None if it is another sentence."""
        match = re.fullmatch(self._pattern + r"\.?", line.strip())
        if match is None:
            return None
        return {name: slot.read(match[name]) for name, slot in self._slots.items()}


Said = Mapping[Sentence, dict[str, Any]]  # the values in each sentence that a text has


def list_of(item: Slot) -> Slot:
    """One or more, with commas between."""

    def write(values: Iterable[Any]) -> str:
        return ", ".join(map(item.write, values))

    def read(text: str) -> tuple[Any, ...]:
        return tuple(map(item.read, re.findall(rf"({item.pattern})\s*(?:,\s*|$)", text)))

    return Slot(rf"(?:{item.pattern})(?:\s*,\s*(?:{item.pattern}))*", write, read)


def paired(key: Slot, value: Slot, sign: str = "=") -> Slot:
    """`key = value`, as a tuple."""

    def write(pair: tuple[Any, Any]) -> str:
        return f"{key.write(pair[0])} {sign} {value.write(pair[1])}"

    def read(text: str) -> tuple[Any, Any]:
        ((left, right),) = re.findall(rf"^({key.pattern})\s*{sign}\s*({value.pattern})$", text)
        return key.read(left), value.read(right)

    return Slot(rf"(?:{key.pattern})\s*{sign}\s*(?:{value.pattern})", write, read)


def one_of(texts: dict[Any, str]) -> Slot:
    """A value that has a wording of its own."""
    values = {text: value for value, text in texts.items()}
    return Slot("|".join(map(re.escape, values)), texts.__getitem__, values.__getitem__)


def _name(text: str) -> str:
    return parsing.unquoted(text) if text.startswith("`") else text


def _number(text: str) -> float:
    if abs(float(text)) > LIMIT:
        raise HandfulError(f"a number must lie between {-LIMIT:g} and {LIMIT:g}")
    return float(text)


def _percent_text(share: float) -> str:
    return f"{Decimal(repr(float(share))).scaleb(2):f}%"  # in decimal, so that no digit changes


def _percent(text: str) -> float:
    if not 0 <= _number(text[:-1]) <= 100:
        raise HandfulError("a share must lie between 0% and 100%")
    return float(Decimal(repr(float(text[:-1]))).scaleb(-2))


NAME = Slot(f"{printing.NAME}|{printing.QUOTED_NAME}", name_text, _name)
NAMES = list_of(NAME)
NUMBER = Slot(f"[-+]?{parsing.NUMBER}", number_text, _number)
SIGNED = Slot(  # as it is added to something: "+ 2" or "- 2"
    rf"[-+] ?{parsing.NUMBER}",
    lambda number: f"{'-' if number < 0 else '+'} {number_text(abs(number))}",
    lambda text: _number(text.replace(" ", "")),
)
PERCENT = Slot(f"{parsing.NUMBER}%", _percent_text, _percent)
WHOLE = Slot("[0-9]{1,9}", str, int)
TEXT = Slot(printing.QUOTED_LEVEL, lambda text: quoted(text, '"'), parsing.unquoted)
REMARK = Slot(".*", str, str)  # for the reader alone: no edit of it changes the model


_WORD_RULE = Slot(
    r"(?:\. A word is .*)?",
    write=lambda rule: f". {RULES[rule]}".removesuffix("."),
    read=lambda text: "pairs" if "without spaces" in text else "runs",
)

# How a schema reads its columns.
WORDS = Sentence("Words counted in {text}: {names}{rule}", text=NAME, names=NAMES, rule=_WORD_RULE)

LOG1P = Sentence("{names}: read as ln(1 + count)", names=NAMES)
CPM = Sentence("{names}: read as 1e6 * count / row total{remark}", names=NAMES, remark=REMARK)
NOT_NORMALISED = Sentence("{names}: not normalised", names=NAMES)
TOTAL = Sentence("The row total adds up {names}", names=NAMES)
TOTAL_LEFT_OUT = Sentence("`handful show --full` {remark}", remark=REMARK)
CATEGORIES = Sentence("{names}: read as categories", names=NAMES)
DATES = Sentence("{names}: read as days since 1970-01-01", names=NAMES)
CODES = Sentence("{names}: codes match by value, so 01 is 1.0 and TRUE is true", names=NAMES)
FILLS = Sentence(
    "A missing cell counts as {fills}{rest}",
    fills=list_of(paired(NAME, NUMBER)),
    rest=Slot(r"(?:\s*,\s*0(?: elsewhere)?)?", lambda rest: ", 0 elsewhere" if rest else "", bool),
)
LOWEST = Sentence("A missing cell counts as lower than any number in {names}", names=NAMES)
ZERO_FILLS = Sentence(
    "A missing cell counts as 0{elsewhere}", elsewhere=one_of({False: "", True: " elsewhere"})
)
UNKNOWN_CATEGORY = Sentence("A missing or unknown category {remark}", remark=REMARK)
GUARDS = Sentence("Here {remark}", remark=REMARK)
SVMLIGHT = Sentence(
    "The svmlight indices run from {first} to {last}", first=one_of({0: "0", 1: "1"}), last=WHOLE
)
POSITIONS = Sentence("Columns go by position, from x0 to x{last}", last=WHOLE)
READING = Sentence("Files are read with {options}", options=list_of(paired(NAME, TEXT)))
