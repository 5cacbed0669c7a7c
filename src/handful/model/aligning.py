"""A model's formulas and schema, moved to the scale of a new cohort."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from handful.arrays import Floats
from handful.errors import HandfulError
from handful.export.spec import ExportSpec
from handful.formula.nodes import Formula, only_compared
from handful.rounding import rounded_for_range
from handful.schema.align import (
    AffineMap,
    Classes,
    find_maps,
    shortened,
    substituted,
    training_shares,
)
from handful.schema.check import Check
from handful.schema.schema import Cells, Input, Schema
from handful.schema.spellings import missing_codes
from handful.schema.summary import ClassSummary, Summary, of_numbers
from handful.schema.table import Table
from handful.targets.classes import class_place

SAME = "same"
_ASK_FOR_CLASSES = (
    "Aligning needs the cohort's mix of classes: without labels, a cohort with more cases cannot "
    'be told from one on another scale. Add --mix same (in Python, mix="same"), which assumes '
    "that each class is as common as in training. Or give the shares, such as --mix {0}=0.2 "
    "(mix={{{1!r}: 0.2}}). For a cohort of one class, its share is 1."
)
_ASK_FOR_OUTCOMES = (
    'Aligning a model of a number or of survival needs --mix same (in Python, mix="same"). That '
    "assumes that the cohort's outcomes are spread as in training, and puts every difference down "
    "to measurement. Do not align rows that really differ, such as sicker patients: they would "
    "get the predictions of the training rows."
)


def stated_shares(mix: Any, classes: NDArray[Any], positive: int | None) -> dict[str, float]:
    """Those that `mix` gives, by class. "same" gives none, so that all are as in training."""
    if isinstance(mix, str) and mix == SAME:
        return {}
    if not len(classes):
        raise HandfulError(_ASK_FOR_OUTCOMES)
    example = classes.tolist()[-1 if positive is None else positive]
    if hasattr(mix, "items") and len(mix):
        given = {str(classes[class_place(label, classes)]): share for label, share in mix.items()}
    elif isinstance(mix, Real) and positive is not None:
        given = {str(classes[positive]): mix}
    else:
        raise HandfulError(_ASK_FOR_CLASSES.format(shlex.quote(str(example)), example))
    for share in given.values():
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise HandfulError(f"The mix has a share of {share!r}. Give one from 0 to 1, or 20%.")
    total = sum(given.values())
    if total > 1.011 or (total < 0.989 and len(given) == len(classes)):  # thirds may be 0.33 each
        raise HandfulError(
            f"The shares of the mix add up to {total:g}. Make them add up to 1, or to less if "
            "some classes are left out."
        )
    return {label: float(share) for label, share in given.items()}


def completed(stated: Mapping[str, float], training: Mapping[str, float]) -> dict[str, float]:
    """Classes without a stated share divide the rest as they did in training."""
    others = {label: share for label, share in training.items() if label not in stated}
    rest = max(1 - sum(stated.values()), 0)
    shares = {label: rest * share / sum(others.values()) for label, share in others.items()}
    shares.update(stated)
    return {label: share / sum(shares.values()) for label, share in shares.items()}


def aligned(
    model: ExportSpec, table: Table, classes: NDArray[Any], stated: Mapping[str, float]
) -> tuple[list[Formula], Schema]:
    if not any(column.summary for column in model.inputs) and model.inputs:
        raise HandfulError(
            "This model has no summaries of its training columns, which aligning needs. Use the "
            "model.json of a fit by this version of Handful."
        )
    schema = _without_normalising_logs(replace(model.schema, inputs=tuple(model.inputs)), table)
    cells, compared = schema.cells(table, schema.inputs), only_compared(model.formulas)
    summaries = {
        column.name: column.summary
        for column in model.inputs
        if column.summary and column.name not in compared and _has_a_scale(column, column.summary)
    }
    for name in summaries:
        if codes := missing_codes(cells[name].raw):
            raise HandfulError(
                f"{name!r} has rows of {codes[0]}, far from its other values. If that means "
                "missing, leave those cells empty."
            )
    cohort = {name: cells[name].values for name in summaries}
    refused = {name for name in cohort if Check([schema[name]]).add(cells, table.n_rows).problem}
    # For a number or a time, the classes are bands of the outcome.
    summarised = {label for trained in summaries.values() for label, _, _ in trained.classes}
    labels = sorted(summarised.union(map(str, classes))) or [""]
    training = dict(zip(labels, training_shares([*summaries.values()], labels), strict=True))
    maps = find_maps(cohort, summaries, refused, completed(stated, training))
    inputs = [
        _moved(column, summaries[column.name], maps[column.name], cells[column.name])
        if column.name in maps
        else column
        for column in schema.inputs
    ]
    schema = replace(schema, inputs=tuple(inputs))
    columns = schema.filled(cells, model.leaves)
    lows = {name: summary.quantiles[0] for name, summary in summaries.items()}
    formulas = [
        shortened(substituted(formula, maps, lows), columns, table.n_rows, formula)
        for formula in model.formulas
    ]
    return formulas, schema


def _without_normalising_logs(schema: Schema, table: Table) -> Schema:
    """A model of raw counts reads a cohort that has no such counts as plain numbers."""
    counts = [column for column in schema.inputs if column.kind == "count"]
    inputs = tuple(
        replace(column, kind="number") if column in counts else column for column in schema.inputs
    )
    plain = replace(schema, inputs=inputs, normalize=None, total=())
    cells = plain.cells(table, inputs)
    for column in counts:
        raw = np.nan_to_num(cells[column.name].raw)
        if raw.min(initial=0) < 0 or (column.summary and column.summary.whole and (raw % 1).any()):
            return plain
    return schema


def _has_a_scale(source: Input, trained: Summary) -> bool:
    """Dates, words and flags mean the same in every lab."""
    if source.kind not in ("number", "count") or len(set(trained.quantiles)) < 2:
        return False
    lowest, *_, highest = trained.quantiles
    if source.kind == "count" and lowest > 0:  # its quantiles are normalised, and may lie close
        return True
    return not (trained.whole and highest - lowest <= 1)


def _moved(source: Input, trained: Summary, move: AffineMap, cells: Cells) -> Input:
    """The input as if the model had been fitted in the cohort's lab."""
    one_class = np.zeros(len(cells.values), int)
    found = of_numbers(cells.values, cells.raw, trained.missing, one_class, [""])
    extent = found.quantiles[-1] - found.quantiles[0]
    fill = rounded_for_range(move.back(source.fill), extent / 100)
    classes = _moved_classes(trained, move, cells.values[~cells.missing], extent)
    # The cohort may lack a class that later rows have, so the range reaches every class.
    lowest, *inner, highest = found.quantiles
    for _, centre, spread in classes:
        low = rounded_for_range(centre - spread, extent)
        lowest = min(lowest, low if lowest < 0 else max(low, 0.0))
        highest = max(highest, rounded_for_range(centre + spread, extent))
    moved = structs.replace(found, quantiles=(lowest, *inner, highest), classes=classes)
    return replace(source, fill=fill, summary=moved)


def _moved_classes(
    trained: Summary, move: AffineMap, values: Floats, extent: float
) -> tuple[ClassSummary, ...]:
    if not trained.classes:
        return ()
    labels = [summary.label for summary in trained.classes]
    centres, spreads = move.old.moments(*Classes.of(trained, labels))
    centres, spreads = move.new.moments_back(
        (centres - move.offset) / move.slope, spreads / move.slope
    )
    # The cohort may be noisier than training was.
    spreads = np.maximum(spreads, np.median(np.abs(values - centres[:, None]).min(axis=0)))
    return tuple(
        ClassSummary(label, rounded_for_range(centre, extent), rounded_for_range(spread, extent))
        for label, centre, spread in zip(labels, centres, spreads, strict=True)
    )
