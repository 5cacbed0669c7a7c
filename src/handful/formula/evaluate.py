"""A formula's value on rows, in float64. Every reported score and prediction comes from here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.formula import Call, Column, Formula
from handful.formula.operators import OPERATORS

Columns = Mapping[Column, NDArray[np.float64]]

_BLOCK = 16_384  # rows at a time, so that the steps of a long formula stay in cache


def evaluate(formulas: Sequence[Formula], columns: Columns, n_rows: int) -> NDArray[np.float64]:
    """Each formula on each row: shape (formulas, rows)."""
    result = np.empty((len(formulas), n_rows))
    for start in range(0, n_rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        for formula, out in zip(formulas, result, strict=True):
            out[block] = _evaluate_block(formula, columns, block)
    return result


@np.errstate(all="ignore")
def _evaluate_block(formula: Formula, columns: Columns, block: slice) -> Any:
    values: list[Any] = []
    for node in formula.nodes:
        if isinstance(node, Call):
            values.append(OPERATORS[node.op].held(*(values[at] for at in node.operands)))
        elif isinstance(node, Column):
            values.append(columns[node][block])
        else:
            values.append(np.float64(node.value))
    return values[-1]
