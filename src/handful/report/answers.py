"""The top of the page, in plain words: what the model is, how good, and whether to believe it."""

import math
from typing import Any, NamedTuple

from handful.report.evidence import LUCK, UNTESTED, Evidence, Shown
from handful.report.task import TaskReport
from handful.study.validation import AHEAD, BEHIND, UNCLEAR, Validation
from handful.wording import counted, printable, series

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


def answers(task: TaskReport, shown: Shown) -> list[Answer]:
    return [
        Answer("What is the model?", *_what(task, shown.model)),
        Answer("How good is it on held-out rows?", *_how_good(task, shown)),
        Answer("Should I believe it?", *_belief(task, shown)),
    ]


def _what(task: TaskReport, model: Any) -> tuple[str, list[str]]:
    n_columns, kinds = (
        task.evidence.study.rows.data.table.n_columns,
        {one.kind for one in model.inputs},
    )
    read = counted(len(model.columns), "word" if kinds == {"word"} else "column")
    if "word" not in kinds and len(model.columns) < n_columns:
        read = f"{len(model.columns):,} of {n_columns:,} columns"
    return f"{task.made_of(model)} on {read}", [task.how_it_works(model)]


def _how_good(task: TaskReport, shown: Shown) -> tuple[str, list[str]]:
    measure, whole = task.measure, task.evidence.study.validation
    if (estimate := task.evidence.estimate(shown)) is None or whole is None:
        score = f"Its {measure.name} is {measure.written(shown.model.score)}"
        return "Not measured", [f"{score} on the rows that it came from. Expect less."]
    sentences = [f"That is {measure.meaning}."]
    if not math.isnan(estimate.low):
        low, high = map(measure.written, estimate[1:])
        sentences.append(f"Its 95% interval is {low} to {high}.")
    sentences.append(f"{task.guess} gets {measure.written(measure.chance)}.")
    sentences += task.in_practice(shown.validation) if shown.validation else []
    if whole.n_folds:
        sizes = {"columns": counted(shown.model.width, shown.model.width_unit)}
        sizes["length"] = f"a length of {shown.model.length}"
        limit = " and ".join(sizes[name] for name in shown.limits)
        sentences.append(
            f"The whole search was repeated in {whole.n_folds} folds"
            + (f", held to {limit}: each found a model of its own." if limit else ".")
        )
        if whole.n_groups:
            sentences.append("Rows of one group were never parted.")
    else:
        rows = counted(len(whole.predictions), "row")
        sentences.append(f"The search never saw these {rows} of the test set.")
        if whole.is_aligned:
            assumption = task.evidence.study.rows.assumption
            sentences.append(f"The model was aligned to them, {assumption}.")
    if shown.limits:
        sentences.append("If you pick this model for its score, expect a little less.")
    return f"{measure.title} {measure.written(estimate.score)}", sentences


def _belief(task: TaskReport, shown: Shown) -> tuple[str, list[str], str]:
    evidence, columns = task.evidence, _doubts(task.evidence, shown.model)
    if (found := evidence.study.validation) is None:
        remedy = "Fit it again with --cv 5, or with --test."
        if evidence.study.interrupted:
            remedy = "The run was stopped before it could be validated."
        warning = "No rows were held out, and a search can fit even pure noise."
        if evidence.study.checks.problem:
            warning = "The test set was not scored, as it is unlike the training rows."
            remedy = "The box below says how. To score it anyway, add --as-is."
        return "Not tested", [warning, remedy, *columns], "unknown"
    # Where the whole search failed, one size among many could still pass by luck.
    if found.better_than_chance and (found := shown.validation) is None:
        remedy = "For its held-out figures, fit again with --max-columns or --max-length."
        return "Not judged at this size", [remedy, *columns], "unknown"
    if found.is_undecided:
        warning = "Do not interpret the formulas yet."
        return "Too few rows to say", [found.verdict, warning], "unknown"
    if not found.better_than_chance:
        warning = "Nothing was found that holds up. Do not interpret the formulas or their columns."
        return "It is no better than chance", [warning, *_shuffles(found)], "bad"
    if not found.score_beats_chance:
        sentences = [found.verdict, *columns, *_others(task, shown, found)]
        return "It ranks rows better than chance", sentences, "unknown"
    above = ["Its whole interval lies above guessing."] if found.low > found.chance else []
    sentences = [*(_shuffles(found) or above), *task.weaknesses(found), *columns]
    gain = [f"{found.gain_finding}."] if found.gain is not None else []
    return "It is better than chance", [*sentences, *gain, *_others(task, shown, found)], "good"


def _doubts(evidence: Evidence, model: Any) -> list[str]:
    marks = evidence.marks(model)
    lucky = [printable(name) for name in model.columns if evidence.doubts.get(name) == LUCK]
    sentences = (
        [f"In the model, but may be luck ({LUCK}): {series(lucky, 'and')}."] if lucky else []
    )
    if UNTESTED in marks:
        sentences.append(
            f"Not tested for luck ({UNTESTED}): {counted(marks.count(UNTESTED), 'column')}."
        )
    return (
        ["Each of its columns is related to the outcome."] if marks and not sentences else sentences
    )


def _others(task: TaskReport, shown: Shown, found: Validation) -> list[str]:
    if comparison := task.evidence.study.comparison:
        return [] if shown.limits else [_VERDICTS[comparison.verdict]]
    return task.against_baselines(shown.model, found)


def _shuffles(found: Validation) -> list[str]:
    if found.p_value is None:
        return []
    shuffles = counted(len(found.shuffled_scores), "shuffle")
    return [f"Against {shuffles} of the outcome, p = {found.p_value:.2g}."]
