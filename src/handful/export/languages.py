"""Choosing a language by name, and refusing a model that it would get wrong."""

from importlib import import_module
from typing import Any, get_args

import numpy as np

from handful.arrays import Flags, Floats
from handful.errors import HandfulError, did_you_mean
from handful.export import Language
from handful.export.reading import check_spaces
from handful.export.spec import ExportSpec
from handful.formula.nodes import Column
from handful.formula.operators import LIMIT, OPERATORS, Op

TOLERANCE = 1e-9
_ROWS = 1000
_INEXACT = {Op.COS, Op.EXP, Op.LOG, Op.LOG1P, Op.POW, Op.SIN, Op.TANH}


def export(spec: ExportSpec, to: str) -> str | bytes:
    if to not in (known := get_args(Language)):
        raise HandfulError(
            f"Cannot export to {to!r}. Choose one of {', '.join(known)}."
            + did_you_mean(str(to), known)
        )
    if to != "latex":  # which is read, and never run
        check_conditioning(spec)
        check_spaces(spec)
    return import_module(f"handful.export.{to}").write(spec)


def check_conditioning(spec: ExportSpec) -> None:
    """Run the model on trial rows, as it is and with each library function one digit off."""
    if not (inexact := _INEXACT & {op for formula in spec.formulas for op in formula.operators}):
        return
    random = np.random.default_rng(0)
    columns = {leaf: _trial_column(spec, leaf, random) for leaf in spec.leaves}
    exact, up, down = (_values(spec, columns, nudge) for nudge in (0, 1, -1))
    differs = _other_label if spec.labels else _other_place
    if changed := np.count_nonzero(differs(spec, exact, up) | differs(spec, exact, down)):
        functions = ", ".join(OPERATORS[op].spelling for op in sorted(inexact))
        raise HandfulError(
            f"This model is too ill-conditioned to export: a change in the last digit of "
            f"{functions}, where maths libraries differ, changes the "
            f"{'label' if spec.labels else 'result'} of {changed:,} of {_ROWS:,} trial rows. "
            "Run it with `handful predict`, export a smaller one with --columns, or fit with "
            "--search guided."
        )


def _trial_column(spec: ExportSpec, leaf: Column, random: np.random.Generator) -> Floats:
    """A model keeps no training rows, so these scatter about the training median."""
    feature = spec.schema[leaf.name]
    if feature.kind == "category":
        return 1.0 * (random.random(_ROWS) < 0.5)
    if feature.fill:
        return np.clip(feature.fill * random.lognormal(0, 0.5, _ROWS), -LIMIT, LIMIT)
    return 1.0 * random.poisson(1.5, _ROWS)


def _values(spec: ExportSpec, columns: dict[Column, Floats], nudge: int) -> Floats:
    def call(op: Op, *operands: Any) -> Floats:
        value = OPERATORS[op](*operands)
        if not nudge or op not in _INEXACT or (op is Op.POW and np.all(operands[1] == 2)):
            return value
        # Every library agrees on cos(0), 2^3 and the limit, and gives equal operands equal results.
        agreed = (value == LIMIT) | ((value == np.round(value)) & (np.abs(value) < 2**53))
        towards = np.where(value.view(np.int64) & 1, nudge, -nudge) * np.inf
        return np.where(agreed, value, np.nextafter(value, towards))

    return np.array(spec.fold(columns.__getitem__, lambda value: np.full(_ROWS, value), call))


def _other_label(spec: ExportSpec, exact: Floats, nudged: Floats) -> Flags:
    labels, rows = np.array(spec.labels, dtype=object), np.arange(_ROWS)
    winner, new_winner = exact.argmax(axis=0), nudged.argmax(axis=0)
    lead = exact[winner, rows] - exact[new_winner, rows]
    is_clear = (lead == 0) | (lead > TOLERANCE * np.abs(exact[winner, rows]))
    return is_clear & (labels[winner] != labels[new_winner])


def _other_place(spec: ExportSpec, exact: Floats, nudged: Floats) -> Flags:
    # Any sum loses its digits where it crosses 0, so the axis's usual size is the least scale.
    scale = np.maximum(np.abs(exact), np.median(np.abs(exact), axis=1, keepdims=True))
    return np.any(np.abs(nudged - exact) > TOLERANCE * scale, axis=0)
