"""What a printed survival model says: its hazard ratios, risk groups and baseline."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from handful.errors import HandfulError
from handful.formula.additive import terms_of
from handful.formula.nodes import Call, Column, Formula, evaluate
from handful.formula.operators import EXP_LIMIT, Op
from handful.formula.printing import number_text, to_text
from handful.schema.schema import Schema
from handful.schema.sentences import NAME, NUMBER, REMARK, Said, Sentence, list_of, paired
from handful.schema.summary import PERCENTILES
from handful.tasks.survival.baseline_hazard import Baseline
from handful.wording import printable

_HAZARDS = list_of(paired(NUMBER, NUMBER, "at time"))

RATIOS = Sentence("Hazard ratios {remark}", remark=REMARK)
CUTOFFS = Sentence(
    "The risk group is low if risk < {low}, high if risk > {high}, and otherwise middle",
    low=NUMBER,
    high=NUMBER,
)
SURVIVAL = Sentence(
    "Survival, the chance of no event by a time, is exp(-H*exp(risk)), where H is {hazards}",
    hazards=_HAZARDS,
)
STEPS = Sentence("Until follow-up ends, H steps up from 0 to {hazards}", hazards=_HAZARDS)
OUTCOME = Sentence("The time is {time}, and the event is {event}", time=NAME, event=NAME)
SENTENCES = RATIOS, CUTOFFS, SURVIVAL, STEPS, OUTCOME

RATIO_NOTE = RATIOS.write(
    remark="above 1 mean earlier events. Any intervals allow for the choice of columns"
)
IF_EDITED = (
    "# If you change the formula, the groups and H below no longer fit it. Test them: "
    "`handful score`."
)

_SIDES = dict.fromkeys([Op.ABOVE, Op.AND], "true against false") | {
    Op.HAS: "present against absent"
}
_TABLE = re.compile(
    r"^[ \t]*(?:term|column[ \t]+comparing)[ \t]+hazard ratio\b.*(?:\n.*\S.*)*", re.MULTILINE
)
_MOST_NAMED = 3  # levels
_RANGES = (25, 75), (5, 95), (0, 100)  # the first in which a term varies


def outcome_notes(names: Sequence[str]) -> list[str]:
    return [OUTCOME.write(time=names[0], event=names[1])] if names else []


def result_notes(cutoffs: Sequence[float], baseline: Baseline, times: Sequence[float]) -> list[str]:
    """How a risk gives its group, and survival at each time."""
    return [
        CUTOFFS.write(low=cutoffs[0], high=cutoffs[1]),
        SURVIVAL.write(hazards=zip(baseline.at(times), times, strict=True)),
    ]


def steps_note(baseline: Baseline) -> str:
    return STEPS.write(hazards=zip(baseline.hazards, baseline.times, strict=True))


def without_hazard_table(text: str) -> str:
    """It only shows what follows from the formula. Later lines keep their numbers."""
    return _TABLE.sub(lambda table: "\n" * table[0].count("\n"), text)


def read_cutoffs(said: Said) -> tuple[float, float]:
    if CUTOFFS not in said:
        raise HandfulError(f"it needs a line such as: {CUTOFFS.write(low=-0.5, high=0.5)}")
    return said[CUTOFFS]["low"], said[CUTOFFS]["high"]


def read_baseline(said: Said) -> tuple[Baseline, tuple[float, ...]]:
    """The baseline, and the times at which survival is given."""
    if SURVIVAL not in said:
        raise HandfulError(f"it needs a line such as: {SURVIVAL.write(hazards=[(0.1, 12)])}")
    stated = sorted(said[SURVIVAL]["hazards"], key=lambda pair: pair[1])
    hazards, times = zip(*stated, strict=True)
    if STEPS not in said:
        return Baseline(times, hazards, complete=False), times
    heights, steps = zip(*said[STEPS]["hazards"], strict=True)
    baseline = Baseline(steps, heights)
    for time, hazard, actual in zip(times, hazards, baseline.at(times), strict=True):
        if hazard != actual:
            raise HandfulError(
                f"by the line of steps, H is {number_text(actual)} at time {number_text(time)}. "
                "Write that in the line on survival, or delete the line of steps"
            )
    return baseline, times


class HazardRatio(NamedTuple):
    term: str
    weight: float
    per_unit: float
    low: float  # the term where its column is low; NaN if the column's range is unknown
    high: float
    over_range: float
    compares: str  # that range, in words


def hazard_ratios(formula: Formula, schema: Schema) -> list[HazardRatio]:
    found = []
    for weight, term in terms_of(formula)[0]:
        sides = _two_sides(term, formula, schema)
        low, high, compares = (0.0, 1.0, sides) if sides else _typical_range(term, schema)
        unit, whole = np.exp(np.minimum([weight, weight * (high - low)], EXP_LIMIT)).tolist()
        found.append(HazardRatio(to_text(term), weight, unit, low, high, whole, compares))
    return found


def _two_sides(term: Formula, formula: Formula, schema: Schema) -> str | None:
    """What a term that is 1 or 0 compares. A level is set against those that have no term."""
    root = term.nodes[-1]
    if isinstance(root, Call):
        return _SIDES.get(root.op)
    if not isinstance(root, Column) or not root.is_flag:
        return None
    if root.missing:
        return "missing against known"
    source = schema[root.name]
    named = {source.key(leaf.level) for leaf in formula.leaves if leaf.name == root.name}
    levels = source.summary.levels if source.summary and not source.summary.other else ()
    others = [level for level in levels if source.key(level) not in named]
    rest = " or ".join(others) if 0 < len(others) <= _MOST_NAMED else "the rest"
    return printable(f"{root.level} against {rest}")


def _typical_range(term: Formula, schema: Schema) -> tuple[float, float, str]:
    """Two values of the term, as one of its columns moves over the middle half of its own.

    Any others stay at the high end, since a centred product is flat at their medians. Moving them
    too would compare rows that never occur, wherever the columns are correlated.
    """
    for percentiles, moved in product(_RANGES, term.leaves):
        ends = {leaf: _ends(leaf, schema, percentiles) for leaf in term.leaves}
        if not all(ends.values()):
            break
        cells = {
            leaf: np.array(pair if leaf == moved else pair[1:] * 2) for leaf, pair in ends.items()
        }
        low, high = evaluate([term], cells, 2)[0].tolist()
        if low != high:
            texts = {leaf: _cell_texts(leaf, pair, schema) for leaf, pair in ends.items()}
            first, last = texts.pop(moved)
            held = "".join(f", at {_leaf_text(leaf)} {pair[1]}" for leaf, pair in texts.items())
            return low, high, f"{_leaf_text(moved)} {last} with {first}{held}"
    return np.nan, np.nan, ""


def _ends(leaf: Column, schema: Schema, percentiles: tuple[int, int]) -> list[float]:
    if leaf.is_flag:
        return [0.0, 1.0]
    summary = schema[leaf.name].summary
    known = dict(zip(PERCENTILES, summary.quantiles if summary else (), strict=False))
    return [known[percentile] for percentile in percentiles if percentile in known]


def _cell_texts(leaf: Column, values: list[float], schema: Schema) -> list[str]:
    if schema[leaf.name].kind == "date" and all(
        value % 1 == 0 and abs(value) < 1e6 for value in values
    ):
        return [str(np.datetime64(int(value), "D")) for value in values]
    return [f"{value:g}" for value in values]


def _leaf_text(leaf: Column) -> str:
    text = to_text(Formula((leaf,)))
    return text if leaf.level is None else f"({text})"
