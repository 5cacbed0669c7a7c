"""The top of the page, in plain words: what the model is, how good, and whether to believe it."""

from itertools import accumulate
from typing import NamedTuple

from handful.formula.printing import printable
from handful.model.base import counted
from handful.report.evidence import Evidence
from handful.report.text import percent
from handful.study.comparison import HANDFUL
from handful.study.validation import Validation

_NAMES_ROOM = 60  # characters
_WEAK = 0.5  # a recall worth a warning


class Answer(NamedTuple):
    question: str
    short: str
    sentences: list[str]
    tone: str = ""  # "good", "bad" or "unknown"


def answers(evidence: Evidence) -> list[Answer]:
    return [
        Answer("What is the model?", *_what(evidence)),
        Answer("How good is it on unseen rows?", *_how_good(evidence)),
        Answer("Should I believe it?", *_belief(evidence)),
    ]


def _what(evidence: Evidence) -> tuple[str, list[str]]:
    model, width = evidence.model, evidence.study.rows.data.table.width
    # Those that the smallest models already read come first.
    ranked = dict.fromkeys(it for small in model.front for it in small.columns)
    names = sorted(model.columns, key=list(ranked).index)
    kinds = {model.schema[it].kind for it in names}
    read = counted(len(names), "word" if kinds == {"word"} else "column")
    if "word" not in kinds and len(names) < width:
        read = f"{len(names):,} of {width:,} columns"
    how = (
        "Each formula bids for one class, and the highest bid labels the row."
        if evidence.is_team
        else "Each formula is one axis of a picture that draws the classes apart."
    )
    shown = max(1, sum(it <= _NAMES_ROOM for it in accumulate(len(it) + 2 for it in names)))
    more = f" and {len(names) - shown:,} more" * (len(names) > shown)
    listed = f"It reads {', '.join(map(printable, names[:shown]))}{more}."
    return f"{counted(len(model.formulas), 'formula')} on {read}", [how, *[listed] * bool(names)]


def _how_good(evidence: Evidence) -> tuple[str, list[str]]:
    if (found := evidence.study.validation) is None:
        score = percent(evidence.model.score)
        return "Not measured", [f"It scores {score} on the rows that it came from. Expect less."]
    vote = "Rows are labelled by a vote of classifiers that see only the picture."
    rows = counted(len(found.predictions), "row")
    how = f"The search never saw these {rows} of the test set."
    if found.n_folds:
        how = f"The whole search was repeated in {found.n_folds} folds."
    return f"{percent(found.score)} correct", [
        f"That is the mean over the classes; its 95% interval is {percent(found.low)} to "
        f"{percent(found.high)}. Guessing gets {percent(found.chance)}.",
        *[vote] * (not evidence.is_team),
        how,
        *["Rows of one group were never parted."] * bool(found.n_folds and found.n_groups),
    ]


def _belief(evidence: Evidence) -> tuple[str, list[str], str]:
    study = evidence.study
    if (found := study.validation) is None:
        remedy = "Validate it with --cv 5, or with --test."
        if study.interrupted:
            remedy = "The run was stopped before it could be validated."
        warning = "No rows were held out, and a search can fit even pure noise."
        return "Not tested", [warning, remedy, *_recurrence(evidence)], "unknown"
    if not found.better_than_chance:
        warning = "Nothing was found that holds up. Do not interpret the formulas or their columns."
        return "It is no better than chance", [warning, *_shuffles(found)], "bad"
    above = ["Its whole interval lies above guessing."] * bool(found.low > found.chance)
    sentences = [*(_shuffles(found) or above), *_weakest(found), *_recurrence(evidence)]
    return "It is better than chance", [*sentences, *_rival(evidence, found)], "good"


def _shuffles(found: Validation) -> list[str]:
    if found.p_value is None:
        return []
    shuffles = counted(len(found.shuffled_scores), "shuffle")
    return [f"Against {shuffles} of the labels, p = {found.p_value:.2g}."]


def _rival(evidence: Evidence, found: Validation) -> list[str]:
    if not evidence.is_team:
        table = evidence.rivals.table
        if table is None or not (others := [it for it in ("PCA", "MDA") if it in table]):
            return []
        means = " and ".join(f"{percent(table.at['mean', it])} on {it}" for it in others)
        return [f"The classifiers average {percent(table.at['mean', HANDFUL])} on it, {means}."]
    curve = evidence.curves.query("method == 'ANOVA + logistic'").sort_values("columns")
    if curve.empty:
        return []
    enough = curve[curve["columns"] >= len(evidence.model.columns)]
    rival = enough.iloc[0] if len(enough) else curve.iloc[-1]
    columns = counted(round(rival["columns"]), "top-ranked column")
    verdict = ", which is clearly better" * bool(rival["low"] > found.high)
    return [f"Logistic regression on {columns} gets {percent(rival['score'])}{verdict}."]


def _recurrence(evidence: Evidence) -> list[str]:
    found = evidence.study.stability
    if found is None or not found.n_searches or not evidence.model.columns:
        return []
    own = found.columns[found.columns["in_model"]]
    others = f"at least half of {found.n_searches} other searches"
    others = others if found.n_searches > 1 else "another search"
    return [
        f"Of its {counted(len(own), 'column')}, {(own['chosen'] >= 0.5).sum()} came up in {others}."
    ]


def _weakest(found: Validation) -> list[str]:
    recall = found.recall["recall"]
    if recall.min() >= _WEAK:
        return []
    share = f"only {percent(recall.min())}" if recall.min() else "none"
    return [f"It finds {share} of “{printable(str(recall.idxmin()))}”."]
