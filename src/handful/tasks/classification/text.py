"""What a printed classifier says of its labels and risks, and reading that back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.formula.additive import ZERO
from handful.formula.nodes import Formula
from handful.formula.parsing import NUMBER as _DIGITS
from handful.formula.printing import number_text, quoted, to_lines
from handful.model.printed import Printed
from handful.schema.sentences import (
    NUMBER,
    PERCENT,
    TEXT,
    Said,
    Sentence,
    Slot,
    list_of,
    one_of,
    paired,
)
from handful.targets.classes import class_place
from handful.tasks.classification.abstention import Abstention, Usual
from handful.tasks.classification.risks import Bid, Risks, pair
from handful.wording import Listing

# A lone score, or a table. 0.1.0 called a formula a bid.
START = r"score[ \t]*=(?!=)|class[ \t]+(?:formula|bid)\b"
_FORMULA_WIDTH = 56

LEAD_IN = Slot(r'(?:[^:"]*: )?', str, str)  # such as "A rule on 4 columns: "
_SHIFTS = list_of(paired(TEXT, NUMBER))
_ADDING = ", after adding to the formulas "
RULE = Sentence(
    "{title}{positive} if score > {cut}, otherwise {negative}",
    title=LEAD_IN,
    positive=TEXT,
    cut=NUMBER,
    negative=TEXT,
)
DIFFERENCE = Sentence(
    "The score is the highest formula for {positive} minus the highest for {negative}",
    positive=TEXT,
    negative=TEXT,
)
THRESHOLD = Sentence("The label is {label} if the risk is above {risk}", label=TEXT, risk=PERCENT)
AIM = Sentence(
    "The threshold was set for a {measure} of {share} on new rows",
    measure=one_of({"sensitivity": "sensitivity", "specificity": "specificity"}),
    share=PERCENT,
)

HIGHEST = Sentence("The highest formula labels the row, and the upper one wins a tie")
PREVALENCE = Sentence("Risks assume that {share} of rows are {label}", share=PERCENT, label=TEXT)
MIX = Sentence("Risks assume this mix of classes: {shares}", shares=list_of(paired(TEXT, PERCENT)))
SILENT = Sentence("For its risk, a class with no formula counts as tying with the highest")
EQUAL_MIX = Sentence(
    "They assume equally common classes, unless class_weight was changed, so they overstate a "
    "rare one"
)
# As 0.1.0 printed them.
_OLD_TIES = Sentence("The highest bid labels the row, and the upper one wins a tie")
_OLD_PROBABILITIES = Sentence(
    "Probabilities are the softmax of each class's highest bid / {temperature}", temperature=NUMBER
)

_HEADING = "# Only --abstain reads the lines below. Delete them if you change a formula."
_USUAL = paired(NUMBER, NUMBER, "±")
_BY_CLASS = list_of(paired(TEXT, _USUAL))

_LIMITS = Sentence(
    "A row is unknown if it wins by less than {least}, or its doubt is above {most}",
    least=NUMBER,
    most=NUMBER,
)
_MARGIN = Sentence("A row usually wins by {usual}", usual=_USUAL)
_WINNER = Sentence("The winning formula is usually {usual}", usual=_BY_CLASS)
_DISTANCE = Sentence("A row's distance from its class is usually {usual}", usual=_BY_CLASS)
_ABSTENTION = _LIMITS, _MARGIN, _WINNER, _DISTANCE


def _shifted_score(shift: float) -> str:
    return f"(score {'+' if shift > 0 else '-'} {number_text(abs(shift))})" if shift else "score"


def _divisor(sign: str) -> Slot:
    """Left out if it is 1."""
    return Slot(
        f"(?:{sign}{NUMBER.pattern})?",
        write=lambda number: "" if number == 1 else sign + number_text(number),
        read=lambda text: NUMBER.read(text.removeprefix(sign) or "1"),
    )


LOGISTIC = Sentence(
    "The risk of {label} is 1/(1 + exp(-{shift}{temperature})*(1 - p)/p), where p = {share} "
    "is its share of the rows",
    label=TEXT,
    share=PERCENT,
    shift=Slot(
        rf"score|\(score [-+] {_DIGITS}\)",
        _shifted_score,
        lambda text: NUMBER.read(text.strip("(score)").replace(" ", "") or "0"),
    ),
    temperature=_divisor("/"),
)

PROPORTIONAL = Sentence(
    "A class's risk is proportional to its share of the rows times exp(its highest formula"
    "{temperature}){shifts}",
    temperature=_divisor(" / "),
    shifts=Slot(
        pattern=f"(?:{_ADDING}{_SHIFTS.pattern})?",
        write=lambda pairs: _ADDING + _SHIFTS.write(pairs) if pairs else "",
        read=lambda text: _SHIFTS.read(text.removeprefix(_ADDING)),
    ),
)


# A model of version 1 has no mix of classes.
PROBABILITIES = Sentence(
    "Probabilities are proportional to exp(each class's highest formula{temperature})",
    temperature=_divisor(" / "),
)


SENTENCES = (
    *(RULE, DIFFERENCE, LOGISTIC, THRESHOLD, AIM, HIGHEST, PROPORTIONAL, PREVALENCE, MIX, SILENT),
    *(PROBABILITIES, EQUAL_MIX, _OLD_TIES, _OLD_PROBABILITIES, *_ABSTENTION),
)


def formula_table(bids: Sequence[Bid], names: Sequence[str], with_figures: bool) -> Listing:
    rows = [
        [
            _label_text(names[bid.action]),
            "\n".join(to_lines(bid.formula, _FORMULA_WIDTH)),
            f"{bid.share:.1%}",
            f"{bid.precision:.1%}" if bid.share else "",
        ]
        for bid in bids
    ]
    if with_figures:
        return Listing(["class", "formula", "rows", "correct"], rows, "<<>>")
    return Listing(["class", "formula"], [row[:2] for row in rows], "<<")


def _label_text(label: str) -> str:
    """In quotes if it could be taken for another part of the table."""
    is_plain = label.isprintable() and re.fullmatch(r'[^\s"#]\S*( \S+)*', label)
    return label if is_plain else quoted(label, '"')


def one_label_note(bids: Sequence[Bid], names: Sequence[str]) -> str | None:
    given = {names[bid.action] for bid in bids if bid.share > 0}
    if len(given) != 1:
        return None
    label = quoted(given.pop(), '"')
    return f"It gave {label} to every row that it was scored on, so it told no classes apart."


def risk_notes(
    risks: Risks | None, names: Sequence[str], temperature: float, is_rule: bool
) -> list[str]:
    if risks is None:
        return [PROBABILITIES.write(temperature=temperature), EQUAL_MIX.write()]
    shifts = [(name, shift) for name, shift in zip(names, risks.shifts, strict=True) if shift]
    formula = PROPORTIONAL.write(temperature=temperature, shifts=shifts)
    if (positive := risks.positive) is None:
        return [formula, MIX.write(shares=zip(names, risks.mix, strict=True))]
    label, share = names[positive], risks.mix[positive]
    if is_rule:
        shift = risks.shifts[positive] - risks.shifts[1 - positive]
        return [LOGISTIC.write(label=label, share=share, shift=shift, temperature=temperature)]
    return [formula, PREVALENCE.write(share=share, label=label)]


def read_members(printed: Printed) -> tuple[NDArray[Any], list[tuple[int, Formula]]]:
    """The classes, and each formula with the place of its class."""
    rule = printed.said.get(RULE)
    if rule is None and (printed.is_lone or printed.said.keys() & {DIFFERENCE, LOGISTIC}):
        raise HandfulError('a score needs a line such as: "yes" if score > 0, otherwise "no"')
    if rule is None:
        return _by_class(printed)
    sides = [rule["negative"], rule["positive"]]
    classes = np.unique(sides) if printed.classes is None else printed.classes
    negative, positive = (class_place(side, classes) for side in sides)
    members = [(negative, ZERO), (positive, printed.formulas[0])]
    if not printed.is_lone:
        members = [(class_place(row.name, classes), row.formula) for row in printed.rows]
    if len(classes) != 2 or len(dict(members)) != 2:
        raise HandfulError('"score > 0" needs two classes, and a formula for each')
    return classes, sorted(members, key=lambda member: member[0] == positive)


def _by_class(printed: Printed) -> tuple[NDArray[Any], list[tuple[int, Formula]]]:
    """The classes take the table's order, so that the upper formula still wins a tie."""
    rows = printed.rows
    bidding = list(dict.fromkeys(row.name for row in rows))
    classes = np.array(bidding) if printed.classes is None else printed.classes
    names = [str(label) for label in classes]
    for above, row in zip([None, *rows], rows, strict=False):
        if row.name not in names:
            raise HandfulError(
                f"line {row.line}: {row.name!r} is not on the line of classes. Add it there, or "
                f"correct it.{did_you_mean(row.name, names)}"
            )
        if above and bidding.index(row.name) < bidding.index(above.name):
            raise HandfulError(f"line {row.line}: move this formula up to the others for its class")
    if len(names) < 2:
        raise HandfulError("a model needs two classes or more. Add a formula for another")
    order, listed = list(range(len(names))), [names.index(name) for name in bidding]
    for place, code in zip(sorted(listed), listed, strict=True):
        order[place] = code
    actions = {names[code]: place for place, code in enumerate(order)}
    return classes[order], [(actions[row.name], row.formula) for row in rows]


def read_temperature(said: Said) -> float:
    forms = LOGISTIC, PROPORTIONAL, PROBABILITIES, _OLD_PROBABILITIES
    temperature = next((said[form]["temperature"] for form in forms if form in said), 1.0)
    if temperature <= 0:
        raise HandfulError("the divisor inside exp() must lie between 1e-150 and 1e150")
    return float(temperature)


def read_risks(said: Said, names: list[str]) -> Risks | None:
    """None if the text states no mix of classes, as in version 1."""
    if not said.keys() & {RULE, LOGISTIC, THRESHOLD, PROPORTIONAL, PREVALENCE, MIX}:
        return None
    classes, stated = np.array(names), said.get(PREVALENCE, said.get(LOGISTIC))
    if RULE in said:
        label = said[RULE]["positive"]
        stated = stated or {"label": label, "share": 0.5}
        if {stated["label"], said.get(LOGISTIC, stated)["label"]} != {label}:
            raise HandfulError(f"the lines on risks must name {label!r}, as the rule does")
    if stated and len(names) == 2:
        positive = class_place(stated["label"], classes)
        mix = pair(stated["share"], positive)
    else:
        shares = dict(said[MIX]["shares"] if MIX in said else ())
        mix, positive = tuple(shares.get(name, 0.0) for name in names), 1
    if min(mix) <= 0:
        raise HandfulError("the lines on risks must give every class a share above 0%")
    shifts = [0.0] * len(names)
    for name, shift in said.get(PROPORTIONAL, {}).get("shifts", ()):
        shifts[class_place(name, classes)] = shift
    if LOGISTIC in said:
        shifts[positive] = said[LOGISTIC]["shift"]
    return Risks(mix, tuple(shifts), positive if len(names) == 2 else None)


def abstention_notes(limits: Abstention, names: Sequence[str]) -> list[str]:
    return [
        "",
        _HEADING,
        _LIMITS.write(least=limits.least_margin, most=limits.most_doubt),
        _MARGIN.write(usual=astuple(limits.margin)),
        _WINNER.write(usual=zip(names, map(astuple, limits.bids), strict=True)),
        _DISTANCE.write(usual=zip(names, map(astuple, limits.distances), strict=True)),
    ]


def read_abstention(said: Said, names: Sequence[str]) -> Abstention | None:
    """None unless the text has every line, for just these classes."""
    if not all(sentence in said for sentence in _ABSTENTION):
        return None
    winners, distances = dict(said[_WINNER]["usual"]), dict(said[_DISTANCE]["usual"])
    if not set(names) == winners.keys() == distances.keys():
        return None
    return Abstention(
        margin=Usual(*said[_MARGIN]["usual"]),
        bids=tuple(Usual(*winners[name]) for name in names),
        distances=tuple(Usual(*distances[name]) for name in names),
        least_margin=said[_LIMITS]["least"],
        most_doubt=said[_LIMITS]["most"],
    )
