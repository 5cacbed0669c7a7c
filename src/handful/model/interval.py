"""How far a regression's prediction may be from the truth, here and in the exports."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.expression import Expr, apply, cases, constant, flag, step
from handful.export.guards import Arithmetic
from handful.export.kinds import Result
from handful.formula.operators import LIMIT, OPERATORS, Op
from handful.formula.schema import Schema


class Subgroup(Struct, frozen=True, forbid_unknown_fields=True):
    """Rows whose errors are larger than the others', and the ends of their interval."""

    condition: str  # a formula, such as `icu > 0.5`
    low: float
    high: float


class Interval(Struct, frozen=True, forbid_unknown_fields=True):
    """A 90% prediction interval.

    Attributes
    ----------
    low, high : float
        What is added to a prediction to give each end.
    relative : bool
        Whether the prediction is multiplied by them instead, as for a skewed target.
    subgroups : tuple
        Each has a `condition`, and a `low` and `high` for the rows that meet it. The last one wins.
    gaps : tuple of pairs
        A column, and how far a missing cell in it may move the prediction or, if `relative`, its
        logarithm.

    Examples
    --------
    >>> Interval(-2, 3).around(np.array([10.0]))
    array([[ 8., 13.]])
    """

    low: float
    high: float
    relative: bool = False
    subgroups: tuple[Subgroup, ...] = ()
    gaps: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        least = 0 if self.relative else -LIMIT
        ends = [(self.low, self.high), *((rows.low, rows.high) for rows in self.subgroups)]
        if not all(least <= low <= high <= LIMIT for low, high in ends):
            raise HandfulError("an interval runs from low to high, with no factor below 0")
        if not all(0 < reach <= LIMIT for _, reach in self.gaps):
            raise HandfulError("a missing cell moves a prediction by more than 0")
        for name, plain in ("low", float), ("high", float), ("relative", bool):
            structs.force_setattr(self, name, plain(getattr(self, name)))  # JSON has no NumPy types

    @property
    def half(self) -> float:
        """Its half-width, in the units of `gaps`. A low factor may be 0, which has no logarithm."""
        return math.log(max(self.high, 1)) if self.relative else (self.high - self.low) / 2

    def around(
        self, predicted: NDArray[np.float64], meets: Any = (), missing: Mapping[str, Any] = {}
    ) -> NDArray[np.float64]:
        """The two ends for each prediction: shape (rows, 2).

        `meets` has each subgroup's flags, and `missing` each column's.
        """

        def unheld(op: Op, *operands: Any) -> Any:
            return OPERATORS[op].meaning(*operands)

        ends = self._ends(unheld, np.float64, predicted, meets, missing)
        return np.sort(np.column_stack(ends), axis=1)

    def _ends(
        self,
        call: Callable[..., Any],
        number: Callable[[float], Any],
        value: Any,
        meets: Sequence[Any],
        missing: Mapping[str, Any],
    ) -> list[Any]:
        """In the formulas' own operators, so that arrays and exports share the arithmetic."""
        add, minus, times = (partial(call, op) for op in (Op.ADD, Op.SUB, Op.MUL))
        low, high = number(self.low), number(self.high)
        for subgroup, inside in zip(self.subgroups, meets, strict=False):
            outside = minus(number(1), inside)
            low = add(times(outside, low), times(inside, number(subgroup.low)))
            high = add(times(outside, high), times(inside, number(subgroup.high)))
        if gaps := [(missing[name], reach) for name, reach in self.gaps if name in missing]:
            # Columns may move together, so their reaches add up. The noise is independent of them.
            unit = max(self.half, *(reach for _, reach in gaps))  # lest squares overflow
            half = self.half / unit
            moved = reduce(add, (times(number(reach / unit), gap) for gap, reach in gaps))
            whole = call(Op.POW, add(number(half * half), times(moved, moved)), number(0.5))
            extra = times(number(unit), minus(whole, number(half)))
            if self.relative:
                factor = call(Op.EXP, extra)
                low, high = call(Op.DIV, low, factor), times(high, factor)
            else:
                low, high = minus(low, extra), add(high, extra)
        return [(times if self.relative else add)(value, end) for end in (low, high)]


class NumberRule(NamedTuple):
    """What an export makes of the formula's value, and of the subgroups' conditions."""

    interval: Interval | None
    notes: Sequence[str]
    schema: Schema

    def results(self, outputs: Sequence[Expr], arithmetic: Arithmetic) -> list[Result]:
        value, *meets = outputs
        results = [Result("predict", "prediction", ["prediction"], [value])]
        if self.interval is None:
            return results
        missing = {}
        if "missing" in arithmetic.functions:  # a symbol is never missing
            missing = {
                name: _is_missing(name, self.schema, arithmetic) for name, _ in self.interval.gaps
            }
        unheld = replace(arithmetic, overflow="never")  # every operand is within 1e150
        ends = self.interval._ends(unheld.call, constant, value, meets, missing)
        if self.interval.relative and value.span.low < 0:
            ends = [arithmetic.call(op, *ends) for op in (Op.MIN, Op.MAX)]
        for name, end in zip(("low", "high"), ends, strict=True):
            about = f"{name} end of the 90% interval"
            results.append(Result(name, about, [name], [step(end, name=name)]))
        return results


def _is_missing(column: str, schema: Schema, arithmetic: Arithmetic) -> Expr:
    operands = [Expr("cell", value=column)]
    if "spelling" in arithmetic.functions:
        operands.append(apply("spelling", operands[0]))
    gap = flag(apply("missing", operands[-1]), f"{column}_missing")
    if codes := schema.missing_codes(column):  # such as -999
        value = step(apply("number", operands[0], 0, *operands[1:]), name=f"{column}_number")
        gap = step(cases([(apply("==", value, code), 1) for code in codes], gap), gap.span)
    return gap
