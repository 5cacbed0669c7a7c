"""What the try-it panel runs: the models' compiled formulas and rules, and the fields they read."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from handful.errors import HandfulError
from handful.export.javascript import as_function, as_rule
from handful.export.languages import check_conditioning
from handful.formula.nodes import Column, Formula
from handful.report.evidence import Evidence
from handful.report.task import TaskReport
from handful.schema.cells import row_totals
from handful.wording import printable

Field = dict[str, Any]
_TYPICAL_WORDS = 4


class Calculator:
    """The models of one search share most of their terms, so each is written once."""

    def __init__(self, task: TaskReport) -> None:
        self._task, models = task, task.evidence.models
        self._fields = {name: at for at, name in enumerate(sources(models))}
        terms = (term.formula for model in models for term in task.terms(model))
        self._terms = list(dict.fromkeys(terms))
        whole = (formula for model in models for formula in model.subject.formulas)
        every = dict.fromkeys([*self._terms, *whole])
        self._places = {formula: at for at, formula in enumerate(every)}

    def function(self) -> Markup:
        """From a row of fields to the values of `terms`, and then of the whole formulas."""
        subject = self._task.evidence.model.subject
        subject = replace(subject, formulas=list(self._places), labels=(), rule=None)
        return as_function(subject, self._fields)

    def rule(self, model: Any) -> Markup:
        """From a row of fields and the values of one model's formulas, to its results."""
        return as_rule(self._task.spec(model), self._fields)

    def terms(self) -> list[dict[str, Any]]:
        return [
            {"html": self._task.term_html(term), "words": self._words(term)} for term in self._terms
        ]

    def of_model(self, model: Any) -> dict[str, Any]:
        return {
            "fields": places_read(model, self._fields),
            "formulas": [self._places[formula] for formula in model.subject.formulas],
            "terms": [
                {"of": term.place, "weight": term.weight, "at": self._places[term.formula]}
                for term in self._task.terms(model)
            ],
            "isStable": _is_stable(model),
            "details": self._task.details(model),
        }

    def _words(self, term: Formula) -> list[tuple[int, str]]:
        """Each word that it counts, after the place of its text among the fields."""
        inputs = (self._task.evidence.model.schema[leaf.name] for leaf in term.leaves)
        return [
            (self._fields[column.source], column.word) for column in inputs if column.kind == "word"
        ]


def _is_stable(model: Any) -> bool:
    """Whether a browser's maths library is sure to give the results of `predict`."""
    try:
        check_conditioning(model.subject)
    except HandfulError:
        return False
    return True


def sources(models: list[Any]) -> dict[str, list[Column]]:
    """What these models read from each column of the user's table."""
    found = defaultdict(list)
    schema = models[0].schema
    leaves = dict.fromkeys(
        leaf if schema[leaf.name].kind == "category" else Column(leaf.name)
        for model in models
        for formula in model.formulas
        for leaf in formula.leaves
    )
    for leaf in sorted(leaves, key=lambda leaf: (schema[leaf.name].position, leaf.name)):
        found[schema[leaf.name].source].append(leaf)
    return dict(found)


def blank_fields(models: list[Any]) -> list[Field]:
    """One for each of `sources`, in order, and then one for any row total."""
    schema = models[0].schema
    found: list[Field] = [
        {
            "name": printable(name),
            "type": schema[leaves[0].name].kind,
            "levels": [
                [leaf.level, printable(leaf.level)] for leaf in leaves if leaf.level is not None
            ],
        }
        for name, leaves in sources(models).items()
    ]
    if schema.total:
        found.append({"name": "Total of the row's counts", "type": "total", "levels": []})
    return found


def places_read(model: Any, places: dict[str, int]) -> list[int]:
    """The fields that one model needs."""
    found = [places[name] for name in sources([model])]
    if model.schema.total and any(model.schema[name].kind == "count" for name in model.columns):
        found.append(len(places))
    return found


def filled_fields(evidence: Evidence) -> list[Field]:
    """With a range, and values as they would be typed: each band's `typical`, and the `usual`."""
    schema, rows, by_source = evidence.model.schema, evidence.summarised, sources(evidence.models)
    cells = evidence.cells([leaf for leaves in by_source.values() for leaf in leaves], raw=True)
    frames = [pd.DataFrame({leaf: cells[leaf] for leaf in leaves}) for leaves in by_source.values()]
    if summed := set(schema.total):
        positions = [at for at in range(rows.table.n_columns) if rows.table.name(at) in summed]
        frames.append(pd.DataFrame(row_totals(rows.table, positions)))
    return [
        field
        | {
            "typical": _typical(evidence, field["type"], frame, rows.y),
            "usual": _usual(evidence, field["type"], frame),
            "range": _rounded_range(field["type"], frame),
        }
        for field, frame in zip(blank_fields(evidence.models), frames, strict=True)
    ]


def _usual(evidence: Evidence, column_type: str, cells: pd.DataFrame) -> str:
    if column_type == "word":
        return ""
    return _typical(evidence, column_type, cells, np.zeros(len(cells)))[0]


def _typical(
    evidence: Evidence, column_type: str, cells: pd.DataFrame, labels: np.ndarray
) -> list[str]:
    if column_type in ("category", "word"):
        shares = (cells > 0).groupby(labels).mean()
        return _levels(shares) if column_type == "category" else _texts(evidence, shares)
    # The lower median is a value that the column can have, such as a whole count.
    medians = cells.iloc[:, 0].groupby(labels).quantile(0.5, interpolation="lower")
    written = _date if column_type == "date" else _number
    spread = cells.iloc[:, 0].max() - cells.iloc[:, 0].min()
    return ["" if np.isnan(median) else written(median, spread) for median in medians]


def _rounded_range(column_type: str, cells: pd.DataFrame) -> list[float] | None:
    """Rounded outwards, so that its ends are no row's own values."""
    low, high = cells.iloc[:, 0].min(), cells.iloc[:, 0].max()
    if column_type in ("category", "word", "date") or not low < high:
        return None
    unit = 10 ** (np.floor(np.log10(high - low)) - 1)
    return [float(f"{end * unit:.12g}") for end in (np.floor(low / unit), np.ceil(high / unit))]


def _number(value: float, spread: float) -> str:
    is_whole = value.is_integer() and abs(value) < 1e15
    offset = np.log10(max(abs(value) / spread, 1)) if spread else 0
    return str(int(value)) if is_whole else f"{value:.{5 + int(offset)}g}"


def _date(days: float, _: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def _levels(shares: pd.DataFrame) -> list[str]:
    """The commonest level, unless the levels that no formula names are commoner."""
    return [
        (band.idxmax().level or "") if band.max() >= 1 - band.sum() else "(other)"
        for _, band in shares.iterrows()
    ]


def _texts(evidence: Evidence, shares: pd.DataFrame) -> list[str]:
    """A few words that are commoner in the class than in any other."""
    own = shares.where(shares == shares.max())
    schema = evidence.model.schema
    return [
        " ".join(schema[leaf.name].word for leaf in band.dropna().nlargest(_TYPICAL_WORDS).index)
        for _, band in own.iterrows()
    ]
