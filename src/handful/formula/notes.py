"""The sentences that say how a model reads its columns."""

from handful.formula.sentences import (
    NAME,
    NAMES,
    NUMBER,
    REMARK,
    TEXT,
    WHOLE,
    Sentence,
    Slot,
    listed,
    one_of,
    paired,
)
from handful.formula.words import RULES

_FILLS = listed(paired(NAME, NUMBER))
_WORD_RULE = Slot(
    r"(?:\. A word is .*)?",
    write=lambda rule: f". {RULES[rule]}".removesuffix("."),
    read=lambda text: "pairs" if "without spaces" in text else "runs",
)

WORDS = Sentence("Words counted in {text}: {names}{rule}", text=NAME, names=NAMES, rule=_WORD_RULE)
LOG1P = Sentence("{names}: read as ln(1 + count)", names=NAMES)
CPM = Sentence("{names}: read as 1e6 * count / row total{remark}", names=NAMES, remark=REMARK)
NOT_NORMALISED = Sentence("{names}: not normalised", names=NAMES)
TOTAL = Sentence("The row total adds up {names}", names=NAMES)
TOTAL_LEFT_OUT = Sentence("`handful show --full` {remark}", remark=REMARK)
DATES = Sentence("{names}: read as days since 1970-01-01", names=NAMES)
CODES = Sentence("{names}: codes match by value, so 01 is 1.0 and TRUE is true", names=NAMES)
FILLS = Sentence(
    "A missing cell counts as {fills}{rest}",
    fills=_FILLS,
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
READING = Sentence("Files are read with {options}", options=listed(paired(NAME, TEXT)))
