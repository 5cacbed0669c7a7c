"""What the try-it panel runs: one function for all the models' formulas, and for their terms."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from handful.errors import HandfulError
from handful.export.javascript import as_function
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

    def __init__(self, kind: TaskReport) -> None:
        self._kind, models = kind, kind.evidence.models
        self._fields = {name: at for at, name in enumerate(sources(models))}
        self._terms = list(dict.fromkeys(term.formula for it in models for term in kind.terms(it)))
        every = dict.fromkeys(
            [*self._terms, *(formula for it in models for formula in it.subject.formulas)]
        )
        self._places = {formula: at for at, formula in enumerate(every)}

    def function(self) -> Markup:
        """From a row of fields to the values of `terms`, and then of the whole formulas."""
        subject = self._kind.evidence.model.subject
        subject = replace(subject, formulas=list(self._places), labels=(), rule=None)
        return as_function(subject, self._fields)

    def terms(self) -> list[dict[str, Any]]:
        return [{"html": self._kind.term_html(it), "words": self._words(it)} for it in self._terms]

    def of_model(self, model: Any) -> dict[str, Any]:
        return {
            "fields": places_read(model, self._fields),
            "formulas": [self._places[it] for it in model.subject.formulas],
            "terms": [
                {"of": it.place, "weight": it.weight, "at": self._places[it.formula]}
                for it in self._kind.terms(model)
            ],
            "isStable": _is_stable(model),
            "rules": self._kind.rules(model),
        }

    def _words(self, term: Formula) -> list[tuple[int, str]]:
        """Each word that it counts, after the place of its text among the fields."""
        inputs = (self._kind.evidence.model.schema[it.name] for it in term.leaves)
        return [(self._fields[it.source], it.word) for it in inputs if it.kind == "word"]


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
    leaves = dict.fromkeys(leaf for it in models for f in it.formulas for leaf in f.leaves)
    for leaf in sorted(leaves, key=lambda it: (schema[it.name].position, it.name)):
        found[schema[leaf.name].source].append(leaf)
    return dict(found)


def blank_fields(models: list[Any]) -> list[Field]:
    """One for each of `sources`, in order, and then one for any row total."""
    schema = models[0].schema
    found: list[Field] = [
        {
            "name": printable(name),
            "kind": schema[leaves[0].name].kind,
            "levels": [[it.level, printable(it.level)] for it in leaves if it.level is not None],
        }
        for name, leaves in sources(models).items()
    ]
    total: Field = {"name": "Total of the row's counts", "kind": "total", "levels": []}
    return [*found, *[total] * bool(schema.total)]


def places_read(model: Any, places: dict[str, int]) -> list[int]:
    """The fields that one model needs."""
    has_counts = any(model.schema[it].kind == "count" for it in model.columns)
    total = [len(places)] * bool(model.schema.total and has_counts)
    return [*(places[it] for it in sources([model])), *total]


def filled_fields(evidence: Evidence) -> list[Field]:
    """With a range, and values as they would be typed: each band's `typical`, and the `usual`."""
    schema, rows, by_source = evidence.model.schema, evidence.summarised, sources(evidence.models)
    cells = evidence.cells([leaf for it in by_source.values() for leaf in it], raw=True)
    frames = [pd.DataFrame({leaf: cells[leaf] for leaf in it}) for it in by_source.values()]
    if summed := set(schema.total):
        positions = [at for at in range(rows.table.width) if rows.table.name(at) in summed]
        frames.append(pd.DataFrame(row_totals(rows.table, positions)))
    return [
        field
        | {
            "typical": _typical(evidence, field["kind"], frame, rows.labels),
            "usual": _usual(evidence, field["kind"], frame),
            "range": _range(field["kind"], frame),
        }
        for field, frame in zip(blank_fields(evidence.models), frames, strict=True)
    ]


def _usual(evidence: Evidence, kind: str, cells: pd.DataFrame) -> str:
    return "" if kind == "word" else _typical(evidence, kind, cells, np.zeros(len(cells)))[0]


def _typical(evidence: Evidence, kind: str, cells: pd.DataFrame, labels: np.ndarray) -> list[str]:
    if kind in ("category", "word"):
        shares = (cells > 0).groupby(labels).mean()
        return _levels(shares) if kind == "category" else _texts(evidence, shares)
    # The lower median is a value that the column can have, such as a whole count.
    medians = cells.iloc[:, 0].groupby(labels).quantile(0.5, interpolation="lower")
    written = _date if kind == "date" else _number
    spread = cells.iloc[:, 0].max() - cells.iloc[:, 0].min()
    return ["" if np.isnan(it) else written(it, spread) for it in medians]


def _range(kind: str, cells: pd.DataFrame) -> list[float] | None:
    """Rounded outwards, so that its ends are no row's own values."""
    low, high = cells.iloc[:, 0].min(), cells.iloc[:, 0].max()
    if kind in ("category", "word", "date") or not low < high:
        return None
    unit = 10 ** (np.floor(np.log10(high - low)) - 1)
    return [float(f"{it * unit:.12g}") for it in (np.floor(low / unit), np.ceil(high / unit))]


def _number(value: float, spread: float) -> str:
    is_whole = value.is_integer() and abs(value) < 1e15
    offset = np.log10(max(abs(value) / spread, 1)) if spread else 0
    return str(int(value)) if is_whole else f"{value:.{5 + int(offset)}g}"


def _date(days: float, _: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def _levels(shares: pd.DataFrame) -> list[str]:
    """The commonest level, or none if the levels that no formula names are commoner."""
    return [it.idxmax().level if it.max() >= 1 - it.sum() else "" for _, it in shares.iterrows()]


def _texts(evidence: Evidence, shares: pd.DataFrame) -> list[str]:
    """A few words that are commoner in the class than in any other."""
    own = shares.where(shares == shares.max())
    schema = evidence.model.schema
    return [
        " ".join(schema[leaf.name].word for leaf in it.dropna().nlargest(_TYPICAL_WORDS).index)
        for _, it in own.iterrows()
    ]
