"""A methods paragraph, with a study's own numbers."""

from importlib.metadata import version
from typing import Any

from handful.formula.operators import LIMIT
from handful.measures.intervals import Estimate, with_interval
from handful.schema.table import Table
from handful.study.comparison import Comparison
from handful.study.findings import FINDING
from handful.study.rows import Rows
from handful.study.task import TaskStudy
from handful.study.validation import Validation
from handful.wording import counted, printable, series

_MEDIAN = "a missing number was filled with the median of the training rows"
_LOWEST = "a missing number counted as lower than any other"
_FILLS = {"category": "a missing category matched no level", "word": "missing text had no words"}

# By how the text cites each. Only those that it does are listed.
_REFERENCES = {
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society, Series B 57(1):289-300.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. Journal of the Royal "
    "Statistical Society, Series B 34(2):187-220.",
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas "
    "under two or more correlated receiver operating characteristic curves: a nonparametric "
    "approach. Biometrics 44(3):837-845.",
    "Heywood (2009)": "Doucette J, Lichodzijewski P, Heywood M (2009). Evolving coevolutionary "
    "classifiers under large attribute spaces. In Genetic Programming Theory and Practice VII, "
    "37-54. Springer.",
    "Harrell et al. 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating "
    "the yield of medical tests. JAMA 247(18):2543-2546.",
    "Rosenberg (2010)": "Icke I, Rosenberg A (2010). Multi-objective genetic programming "
    "projection pursuit for exploratory data modeling. arXiv:1010.1888.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Medical Decision Making 26(6):565-574.",
    "Wilson 1927": "Wilson EB (1927). Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22(158):209-212.",
}


def methods(
    task: TaskStudy, rows: Rows, validations: list[Validation], comparison: Comparison | None
) -> str:
    """The validation to quote comes last."""
    sentences = _fitting(task, rows)
    for validation in validations:
        sentences += _scoring(validation, rows.assumption)
    if validations:
        in_folds = rows.folded.n_folds > 0
        sentences += task.intervals(validations[-1], _allowing(validations, in_folds), in_folds)
    else:
        sentences.append("The model was not validated on held-out rows.")
    sentences += _columns(task, rows)
    if comparison:
        sentences.append(comparison.sentence)
    text = " ".join(sentences)
    references = [full for short, full in _REFERENCES.items() if short in text]
    return "\n".join([text, "", *references]) if references else text


def _fitting(task: TaskStudy, rows: Rows) -> list[str]:
    estimator, model, table = task.estimator, task.estimator.model_, rows.data.table
    limit = ""
    if estimator.max_columns not in (None, "auto"):
        limit += f" and at most {counted(estimator.max_columns, 'column')}"
    if estimator.max_length:
        limit += f", naming columns at most {counted(estimator.max_length, 'time')} in a formula"
    data = "A random sample of the data was studied. It" if table.rules.is_sample else "The data"
    if table.rules.stands_for:
        data = "A random sample of each class was studied, weighted to the data's own mix. It"
    sentences = [
        f"{data} had {counted(table.n_rows, 'row')} ({rows.target.in_brief(rows.data.y)}) and "
        f"{counted(table.n_columns, 'column')}.",
        f"A model was fitted with Handful {version('handful')}, using {task.search()}, with seed "
        f"{rows.seed}{limit}.",
    ]
    if estimator.search == "guided" and estimator.terms == "any":
        sentences.append(
            "The terms were not specified beforehand: the search also tried transformations and "
            "cut-offs of the columns, and combinations such as ratios and products."
        )
    if rows.choice.only is not None:
        sentences.append("Columns were chosen from a list that was given beforehand.")
    if model.required:
        sentences.append(f"Every model had to include {printable(', '.join(model.required))}.")
    columns = printable(", ".join(model.columns))
    sentences.append(f"The final model reads {counted(len(model.columns), 'column')}: {columns}.")
    return [*sentences, *_missing(model, table), *task.decisions()]


def _missing(model: Any, table: Table) -> list[str]:
    cells = model.schema.cells(table, model.inputs)
    counts = {column.source: int(cells[column.name].missing.sum()) for column in model.inputs}
    gaps = [f"{name} ({counted(count, 'row')})" for name, count in counts.items() if count]
    rules = {
        _FILLS.get(column.kind, _LOWEST if column.fill == -LIMIT else _MEDIAN)
        for column in model.inputs
    }
    return [
        f"Values were missing in {printable(', '.join(gaps)) or 'none of these'}.",
        f"No row was left out for a missing input: {series(sorted(rules) or [_MEDIAN], 'and')}.",
    ]


def _columns(task: TaskStudy, rows: Rows) -> list[str]:
    model = task.estimator.model_
    beyond = ", beyond the required columns" if model.required else ""
    grouped = " They allowed for groups of rows." if rows.data.groups is not None else ""
    sentences = [
        f"Each of the model's columns was tested for association with the outcome{beyond}, by "
        "rank, alone and given the other findings, and through its terms, with a Bonferroni "
        "correction for their forms and partners.",
        f"The tests were combined by the harmonic mean of their p-values.{grouped}",
        "The q-values (Benjamini and Hochberg 1995) count all "
        f"{counted(task.estimator._n_choices_, 'candidate column')} as tests, but only the "
        f"model's as discoveries, and q ≤ {FINDING} was taken as a finding.",
    ]
    if model.fitted_effects:
        sentences.append(
            "Effects compare two values of a column in the final model. Their 95% intervals come "
            "from refitting its weights without the penalty, and are widened towards no effect "
            "to allow for the choice of columns."
        )
    return sentences if model.columns else []


def _scoring(found: Validation, assumption: str) -> list[str]:
    rows = counted(len(found.predictions), "row")
    if found.n_folds:
        how = (
            f"Performance was estimated by stratified {found.n_folds}-fold cross-validation, with "
            "the whole procedure, the choice of columns included, repeated inside each fold."
        )
        if found.n_groups:
            how += f" Each of {counted(found.n_groups, 'group')} of rows was kept in one fold."
    else:
        how = f"The final model was scored on a test set of {rows} that took no part in the fit."
        if found.is_aligned:
            how += f" Its constants were first moved to that set's scale, {assumption}."
    figures = ", ".join(
        f"{row.Index} {with_interval(Estimate(row.score, row.low, row.high))}"
        for row in found.measures.dropna().itertuples()
    )
    sentences = [how, f"The results, with 95% confidence intervals, were: {figures}."]
    if found.p_value is not None:
        shuffles = counted(len(found.shuffled_scores), "permutation")
        sentences.append(f"Against {shuffles} of the outcome, p = {found.p_value:.3g}.")
    if not found.better_than_chance:
        sentences.append("That was no better than chance.")
    elif not found.score_beats_chance:
        sentences.append(found.verdict)
    if found.gain_verdict:
        sentences.append(found.gain_verdict)
    return sentences


def _allowing(validations: list[Validation], in_folds: bool) -> str:
    allowances = ["groups of rows"] if any(found.n_groups for found in validations) else []
    if in_folds:
        allowances.append("the folds' overlap")
    return f", allowing for {' and '.join(allowances)}" if allowances else ""
