"""Choosing a language by name, and refusing a model that it would get wrong."""

from importlib import import_module
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, did_you_mean
from handful.export import Language
from handful.export.reading import check_spaces
from handful.export.spec import ExportSpec
from handful.formula.nodes import Column
from handful.formula.operators import LIMIT, OPERATORS, Op

TOLERANCE = 1e-9
_ROWS = 1000
_INEXACT = {Op.COS, Op.EXP, Op.LOG, Op.LOG1P, Op.POW}

Floats = NDArray[np.floating[Any]]


def export(subject: ExportSpec, to: str) -> str | bytes:
    if to not in (known := get_args(Language)):
        raise HandfulError(
            f"Cannot export to {to!r}. Choose one of {', '.join(known)}."
            + did_you_mean(str(to), known)
        )
    if to != "latex":  # which is read, and never run
        check_conditioning(subject)
        check_spaces(subject)
    return import_module(f"handful.export.{to}").write(subject)


def check_conditioning(subject: ExportSpec) -> None:
    """Run the model on trial rows, as it is and with each library function one digit off."""
    if not (inexact := _INEXACT & {op for it in subject.formulas for op in it.operators}):
        return
    random = np.random.default_rng(0)
    columns = {leaf: _trial_column(subject, leaf, random) for leaf in subject.leaves}
    exact, up, down = (_values(subject, columns, nudge) for nudge in (0, 1, -1))
    differs = _other_label if subject.labels else _other_place
    if changed := np.count_nonzero(differs(subject, exact, up) | differs(subject, exact, down)):
        functions = ", ".join(OPERATORS[op].spelling for op in sorted(inexact))
        raise HandfulError(
            f"This model is too ill-conditioned to export: a change in the last digit of "
            f"{functions}, where maths libraries differ, changes the "
            f"{'label' if subject.labels else 'result'} of {changed:,} of {_ROWS:,} trial rows. "
            "Run it with `handful predict`, export a smaller one with --columns, or fit with "
            "--search guided."
        )


def _trial_column(subject: ExportSpec, leaf: Column, random: np.random.Generator) -> Floats:
    """A model keeps no training rows, so these scatter about the training median."""
    source = subject.schema[leaf.name]
    if source.kind == "category":
        return 1.0 * (random.random(_ROWS) < 0.5)
    if source.fill:
        return np.clip(source.fill * random.lognormal(0, 0.5, _ROWS), -LIMIT, LIMIT)
    return 1.0 * random.poisson(1.5, _ROWS)


def _values(subject: ExportSpec, columns: dict[Column, Floats], nudge: int) -> Floats:
    def call(op: Op, *operands: Any) -> Floats:
        value = OPERATORS[op](*operands)
        if not nudge or op not in _INEXACT:
            return value
        # Every library agrees on cos(0), 2^3 and the limit, and gives equal operands equal results.
        agreed = (value == LIMIT) | ((value == np.round(value)) & (np.abs(value) < 2**53))
        towards = np.where(value.view(np.int64) & 1, nudge, -nudge) * np.inf
        return np.where(agreed, value, np.nextafter(value, towards))

    return np.array(subject.fold(columns.__getitem__, lambda it: np.full(_ROWS, it), call))


def _other_label(subject: ExportSpec, exact: Floats, nudged: Floats) -> NDArray[np.bool_]:
    labels, rows = np.array(subject.labels, dtype=object), np.arange(_ROWS)
    winner, rival = exact.argmax(axis=0), nudged.argmax(axis=0)
    lead = exact[winner, rows] - exact[rival, rows]
    is_clear = (lead == 0) | (lead > TOLERANCE * np.abs(exact[winner, rows]))
    return is_clear & (labels[winner] != labels[rival])


def _other_place(subject: ExportSpec, exact: Floats, nudged: Floats) -> NDArray[np.bool_]:
    # Any sum loses its digits where it crosses 0, so the axis's usual size is the least scale.
    scale = np.maximum(np.abs(exact), np.median(np.abs(exact), axis=1, keepdims=True))
    return np.any(np.abs(nudged - exact) > TOLERANCE * scale, axis=0)
