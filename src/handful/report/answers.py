"""The top of the page, in plain words: what the model is, how good, and whether to believe it."""

import math
from itertools import accumulate
from typing import NamedTuple

from handful.report.task import TaskReport
from handful.study.findings import summary
from handful.study.validation import AHEAD, BEHIND, UNCLEAR, Validation
from handful.wording import counted, printable, series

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


def answers(task: TaskReport) -> list[Answer]:
    return [
        Answer("What is the model?", *_what(task)),
        Answer("How good is it on unseen rows?", *_how_good(task)),
        Answer("Should I believe it?", *_belief(task)),
    ]


def _what(task: TaskReport) -> tuple[str, list[str]]:
    model, n_columns = task.evidence.model, task.evidence.study.rows.data.table.n_columns
    # Those that the smallest models already read come first.
    ranked = dict.fromkeys(name for small in model.front for name in small.columns)
    names = sorted(model.columns, key=list(ranked).index)
    column_types = {model.schema[name].kind for name in names}
    read = counted(len(names), "word" if column_types == {"word"} else "column")
    if "word" not in column_types and len(names) < n_columns:
        read = f"{len(names):,} of {n_columns:,} columns"
    shown = max(2, sum(end <= _NAMES_ROOM for end in accumulate(len(name) + 2 for name in names)))
    quoted = [
        printable(f"“{name}”" if model.schema[name].kind == "word" else name) for name in names
    ]
    sentences = [task.how_it_works]
    if names:
        sentences.append(f"It reads {series(quoted, 'and', shown + 1)}.")
    return f"{task.made_of} on {read}", sentences


def _how_good(task: TaskReport) -> tuple[str, list[str]]:
    measure = task.measure
    if (found := task.evidence.study.validation) is None:
        score = f"Its {measure.name} is {measure.written(task.evidence.model.score)}"
        return "Not measured", [f"{score} on the rows that it came from. Expect less."]
    sentences = [f"That is {measure.meaning}."]
    if not math.isnan(found.low):
        low, high = map(measure.written, (found.low, found.high))
        sentences.append(f"Its 95% interval is {low} to {high}.")
    sentences.append(f"{task.guess} gets {measure.written(measure.chance)}.")
    sentences += task.in_practice(found)
    if found.n_folds:
        sentences.append(f"The whole search was repeated in {found.n_folds} folds.")
        if found.n_groups:
            sentences.append("Rows of one group were never parted.")
    else:
        rows = counted(len(found.predictions), "row")
        sentences.append(f"The search never saw these {rows} of the test set.")
        if found.is_aligned:
            sentences.append(
                f"The model was aligned to them, {task.evidence.study.rows.assumption}."
            )
    return f"{measure.title} {measure.written(found.score)}", sentences


def _belief(task: TaskReport) -> tuple[str, list[str], str]:
    evidence, columns = task.evidence, summary(task.evidence.study.findings)
    if (found := evidence.study.validation) is None:
        remedy = "Fit it again with --cv 5, or with --test."
        if evidence.study.interrupted:
            remedy = "The run was stopped before it could be validated."
        warning = "No rows were held out, and a search can fit even pure noise."
        if evidence.study.checks.problem:
            warning = "The test set was not scored, as it is unlike the training rows."
            remedy = "The box below says how. To score it anyway, add --as-is."
        return "Not tested", [warning, remedy, *columns], "unknown"
    if found.is_undecided:
        warning = "Do not interpret the formulas yet."
        return "Too few rows to say", [found.verdict, warning], "unknown"
    if not found.better_than_chance:
        warning = "Nothing was found that holds up. Do not interpret the formulas or their columns."
        return "It is no better than chance", [warning, *_shuffles(found)], "bad"
    if not found.score_beats_chance:
        sentences = [found.verdict, *columns, *_others(task, found)]
        return "It ranks rows better than chance", sentences, "unknown"
    above = ["Its whole interval lies above guessing."] if found.low > found.chance else []
    sentences = [*(_shuffles(found) or above), *task.weaknesses(found), *columns]
    gain = [f"{found.gain_finding}."] if found.gain is not None else []
    return "It is better than chance", [*sentences, *gain, *_others(task, found)], "good"


def _others(task: TaskReport, found: Validation) -> list[str]:
    comparison = task.evidence.study.comparison
    return [_VERDICTS[comparison.verdict]] if comparison else task.against_baselines(found)


def _shuffles(found: Validation) -> list[str]:
    if found.p_value is None:
        return []
    shuffles = counted(len(found.shuffled_scores), "shuffle")
    return [f"Against {shuffles} of the outcome, p = {found.p_value:.2g}."]
