"""A methods paragraph, with a study's own numbers."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from handful.measures.intervals import Estimate, with_interval
from handful.study.task import kind_of
from handful.study.validation import Validation
from handful.wording import counted, printable

if TYPE_CHECKING:
    from handful.study.study import Study

# By how the text cites each. Only those that it does are listed.
_REFERENCES = {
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


def methods(study: "Study") -> str:
    sentences = _fitting(study)
    for found in filter(None, (study.cross_validation, study.validation)):
        sentences += _scoring(found, study.rows.assumption)
    if study.validation:
        sentences += _intervals(study, study.validation)
    else:
        sentences.append("The model was not validated on held-out rows.")
    if study.comparison:
        sentences.append(study.comparison.sentence)
    text = " ".join(sentences)
    references = [full for short, full in _REFERENCES.items() if short in text]
    return "\n\n".join(filter(None, [text, "\n".join(references)]))


def _fitting(study: "Study") -> list[str]:
    estimator, model, rows = study.estimator, study.model, study.rows
    kind, table = kind_of(estimator, study.plan.prevalence is not None), rows.data.table
    limit = estimator.max_columns and f" and at most {counted(estimator.max_columns, 'column')}"
    sentences = [
        f"The data had {counted(table.n_rows, 'row')} ({kind.outcomes(rows)}) and "
        f"{counted(table.width, 'column')}.",
        f"A model was fitted with Handful {version('handful')}, using {kind.search()}, with seed "
        f"{rows.seed}{limit or ''}.",
    ]
    if rows.choice.only is not None:
        sentences.append("Columns were chosen from a list that was given beforehand.")
    if model.required:
        sentences.append(f"Every model had to include {printable(', '.join(model.required))}.")
    columns = printable(", ".join(model.columns))
    sentences.append(f"The final model reads {counted(len(model.columns), 'column')}: {columns}.")
    return [*sentences, *kind.decisions()]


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
        f"{it.Index} {with_interval(Estimate(it.score, it.low, it.high))}"
        for it in found.measures.dropna().itertuples()
    )
    sentences = [how, f"The results, with 95% confidence intervals, were: {figures}."]
    if found.p_value is not None:
        shuffles = counted(len(found.shuffled_scores), "permutation")
        sentences.append(f"Against {shuffles} of the outcome, p = {found.p_value:.3g}.")
    if not found.better_than_chance:
        sentences.append("That was no better than chance.")
    elif not found.score_beats_chance:
        sentences.append(found.verdict)
    return [*sentences, *filter(None, [found.gain_verdict])]


def _intervals(study: "Study", found: Validation) -> list[str]:
    in_folds = study.rows.folded.n_folds
    has_groups = any(it and it.n_groups for it in (found, study.cross_validation))
    allowances = ["groups of rows"] * has_groups + ["the folds' overlap"] * bool(in_folds)
    allowing = f", allowing for {' and '.join(allowances)}" * bool(allowances)
    return found.kind.intervals(found, allowing, bool(in_folds))
