"""What the calculator runs: the models' compiled formulas and rules, and the fields they read."""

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
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text
from handful.report.evidence import Evidence
from handful.report.task import TaskReport
from handful.report.text import tag
from handful.schema.cells import row_totals
from handful.schema.schema import Input
from handful.schema.spellings import LOOSE_TRUTHS
from handful.schema.summary import of_levels
from handful.wording import printable

Field = dict[str, Any]
_TYPICAL_WORDS = 4
_OTHER = "\0"  # equals no level, since a compiled formula cannot name one with this character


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
    formulas = (formula for model in models for formula in model.formulas)
    leaves = dict.fromkeys(leaf for formula in formulas for leaf in formula.leaves)
    for leaf in sorted(leaves, key=lambda leaf: (schema[leaf.name].position, leaf.name)):
        found[schema[leaf.name].source].append(leaf)
    return dict(found)


def places_read(model: Any, places: dict[str, int]) -> list[int]:
    """The fields that one model needs."""
    found = [places[name] for name in sources([model])]
    if model.schema.total and any(model.schema[name].kind == "count" for name in model.columns):
        found.append(len(places))
    return found


def filled_fields(evidence: Evidence) -> list[Field]:
    """One for each of `sources`, in order, and then one for any row total.

    Each has values as they would be typed: each band's `typical`, and the `usual`. Its `fill` says
    in words what a missing cell counts as.
    """
    schema, rows, by_source = evidence.model.schema, evidence.summarised, sources(evidence.models)
    names = dict.fromkeys(leaf.name for leaves in by_source.values() for leaf in leaves)
    cells = schema.cells(rows.table, [schema[name] for name in names])
    fields = []
    for source, leaves in by_source.items():
        column, raw = schema[leaves[0].name], cells[leaves[0].name].raw
        if column.kind == "word":
            counts = {schema[leaf.name].word: cells[leaf.name].raw for leaf in leaves}
            field = _text_field(pd.DataFrame(counts), rows.y)
        elif column.kind == "category":
            field = _menu(column, leaves, raw, rows.y)
        else:
            field = _number_field(column, raw, rows.y) | {"codes": schema.missing_codes(source)}
        fields.append({"name": printable(source), "tag": tag(source), "type": column.kind} | field)
    if summed := set(schema.total):
        positions = [at for at in range(rows.table.n_columns) if rows.table.name(at) in summed]
        field = _number_field(Input("", 0, "count"), row_totals(rows.table, positions), rows.y)
        fields.append({"name": "Total of the row's counts", "type": "total"} | field)
    return fields


def is_yes_no(column: Input, cells: np.ndarray) -> bool:
    return column.kind == "number" and set(cells[~np.isnan(cells)]) == {0, 1}


def _text_field(counts: pd.DataFrame, bands: np.ndarray) -> Field:
    """A band's typical text is a few words that are commoner in it than in any other."""
    shares = (counts > 0).groupby(bands).mean()
    own = shares.where(shares == shares.max())
    texts = [" ".join(band.dropna().nlargest(_TYPICAL_WORDS).index) for _, band in own.iterrows()]
    return {"typical": texts, "usual": "", "fill": "no words"}


def _menu(column: Input, leaves: list[Column], cells: np.ndarray, bands: np.ndarray) -> Field:
    """Of the levels that a formula names or a summary keeps, which leaves out those of one row."""
    seen = of_levels(cells, 0)
    named = (leaf.level for leaf in leaves)
    by_key = {column.key(level): level for level in (*seen.levels, *named) if level}
    chosen = pd.Series([by_key.get(column.key(cell), _OTHER) if cell else "" for cell in cells])
    typical = [band.mode()[0] for _, band in chosen.groupby(bands)]
    field = {"typical": typical, "usual": chosen.mode()[0], "fill": "none of its levels"}
    answers = {LOOSE_TRUTHS.get(level.lower()): level for level in by_key.values()}
    if len(by_key) == 2 and answers.keys() == {"true", "false"} and _OTHER not in set(chosen):
        return field | {"yesNo": [[answers[truth]] * 2 for truth in ("true", "false")]}
    in_order = sorted(by_key, key=lambda key: (isinstance(key, str), key))
    levels = [[by_key[key], printable(by_key[key])] for key in in_order]
    return field | {"levels": [*levels, [_OTHER, "(another value)"]]}


def _number_field(column: Input, cells: np.ndarray, bands: np.ndarray) -> Field:
    numbers = pd.Series(cells)
    low, high = numbers.min(), numbers.max()

    def typed(value: float) -> str:
        if np.isnan(value):
            return ""
        return _date(value) if column.kind == "date" else _number(value, high - low)

    # The lower median is a value that the column can have, such as a whole count.
    typical = numbers.groupby(bands).quantile(0.5, interpolation="lower").tolist()
    usual = typed(float(numbers.quantile(0.5, interpolation="lower")))
    field: Field = {"typical": [*map(typed, typical)], "usual": usual, "fill": _fill(column)}
    if is_yes_no(column, cells):
        fill = {1.0: "yes", 0.0: "no"}.get(column.fill, field["fill"])
        return field | {"yesNo": [["1", "Yes"], ["0", "No"]], "fill": fill}
    if column.kind == "date" or not low < high:
        return field
    # Rounded outwards, so that its ends are no row's own values.
    unit = 10 ** (np.floor(np.log10(high - low)) - 1)
    ends = [float(f"{end * unit:.12g}") for end in (np.floor(low / unit), np.ceil(high / unit))]
    return field | {"range": ends, "leastSign": int(np.sign(low))}


def _fill(column: Input) -> str:
    if column.fill == -LIMIT:
        return "lower than any value"
    if column.kind == "date":
        return _date(column.fill)
    is_normalised = column.kind == "count" and column.fill
    return number_text(column.fill) + (" after normalising" if is_normalised else "")


def _number(value: float, spread: float) -> str:
    is_whole = value.is_integer() and abs(value) < 1e15
    offset = np.log10(max(abs(value) / spread, 1)) if spread else 0
    return str(int(value)) if is_whole else f"{value:.{5 + int(offset)}g}"


def _date(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
