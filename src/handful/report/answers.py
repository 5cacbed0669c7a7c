"""The top of the page, in plain words: what the model is, how good, and whether to believe it."""

import math
from itertools import accumulate
from typing import NamedTuple

from handful.report.evidence import Evidence
from handful.report.task import TaskReport
from handful.report.text import series
from handful.study.task import AHEAD, BEHIND, UNCLEAR
from handful.study.validation import Validation
from handful.wording import counted, printable

_NAMES_ROOM = 60  # characters
_VERDICTS = {
    AHEAD: "It is ahead of every other readable method that was tried.",
    BEHIND: "Another readable method does better: see below.",
    UNCLEAR: "No other readable method that was tried is clearly better.",
}


class Answer(NamedTuple):
    question: str
    short: str
    sentences: list[str]
    tone: str = ""  # "good", "bad" or "unknown"


def answers(kind: TaskReport) -> list[Answer]:
    return [
        Answer("What is the model?", *_what(kind)),
        Answer("How good is it on unseen rows?", *_how_good(kind)),
        Answer("Should I believe it?", *_belief(kind)),
    ]


def _what(kind: TaskReport) -> tuple[str, list[str]]:
    model, width = kind.evidence.model, kind.evidence.study.rows.data.table.width
    # Those that the smallest models already read come first.
    ranked = dict.fromkeys(it for small in model.front for it in small.columns)
    names = sorted(model.columns, key=list(ranked).index)
    kinds = {model.schema[it].kind for it in names}
    read = counted(len(names), "word" if kinds == {"word"} else "column")
    if "word" not in kinds and len(names) < width:
        read = f"{len(names):,} of {width:,} columns"
    shown = max(2, sum(it <= _NAMES_ROOM for it in accumulate(len(it) + 2 for it in names)))
    quoted = [printable(f"“{it}”" if model.schema[it].kind == "word" else it) for it in names]
    listed = f"It reads {series(quoted, 'and', shown + 1)}."
    sentences = [kind.how_it_works, *[listed] * bool(names)]
    return f"{kind.made_of} on {read}", sentences


def _how_good(kind: TaskReport) -> tuple[str, list[str]]:
    measure = kind.measure
    if (found := kind.evidence.study.validation) is None:
        score = f"Its {measure.name} is {measure.written(kind.evidence.model.score)}"
        return "Not measured", [f"{score} on the rows that it came from. Expect less."]
    rows = counted(len(found.predictions), "row")
    how = f"The search never saw these {rows} of the test set."
    if found.is_aligned:
        how += f" The model was aligned to them, {kind.evidence.study.rows.assumption}."
    if found.n_folds:
        how = f"The whole search was repeated in {found.n_folds} folds."
    interval = []
    if not math.isnan(found.low):
        low, high = map(measure.written, (found.low, found.high))
        interval.append(f"Its 95% interval is {low} to {high}.")
    return f"{measure.title} {measure.written(found.score)}", [
        f"That is {measure.meaning}.",
        *interval,
        f"{measure.guess} gets {measure.written(measure.chance)}.",
        *kind.in_practice(found),
        how,
        *["Rows of one group were never parted."] * bool(found.n_folds and found.n_groups),
    ]


def _belief(kind: TaskReport) -> tuple[str, list[str], str]:
    evidence = kind.evidence
    if (found := evidence.study.validation) is None:
        remedy = "Fit it again with --cv 5, or with --test."
        if evidence.study.interrupted:
            remedy = "The run was stopped before it could be validated."
        warning = "No rows were held out, and a search can fit even pure noise."
        if evidence.study.checks.problem:
            warning = "The test set was not scored, as it is unlike the training rows."
            remedy = "The box below says how. To score it anyway, add --as-is."
        return "Not tested", [warning, remedy, *_recurrence(evidence)], "unknown"
    if found._is_undecided:
        warning = "Do not interpret the formulas yet."
        return "Too few rows to say", [found.verdict, warning], "unknown"
    if not found.better_than_chance:
        warning = "Nothing was found that holds up. Do not interpret the formulas or their columns."
        return "It is no better than chance", [warning, *_shuffles(found)], "bad"
    if not found.score_beats_chance:
        sentences = [found.verdict, *_recurrence(evidence), *_rivals(kind, found)]
        return "It ranks rows better than chance", sentences, "unknown"
    above = ["Its whole interval lies above guessing."] * bool(found.low > found.chance)
    sentences = [*(_shuffles(found) or above), *kind.weaknesses(found), *_recurrence(evidence)]
    gain = [f"{found.gain_finding}."] if found.gain is not None else []
    return "It is better than chance", [*sentences, *gain, *_rivals(kind, found)], "good"


def _rivals(kind: TaskReport, found: Validation) -> list[str]:
    comparison = kind.evidence.study.comparison
    return [_VERDICTS[comparison.verdict]] if comparison else kind.rivals(found)


def _shuffles(found: Validation) -> list[str]:
    if found.p_value is None:
        return []
    shuffles = counted(len(found.shuffled_scores), "shuffle")
    return [f"Against {shuffles} of the outcome, p = {found.p_value:.2g}."]


def _recurrence(evidence: Evidence) -> list[str]:
    found = evidence.study.stability
    return [found.summary] if found and found.summary else []
