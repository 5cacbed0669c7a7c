"""The table of terms: how each is proposed for a column, priced, and computed or printed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from handful.arrays import Floats, Ints
from handful.formula.operators import OPERATORS, Op
from handful.rounding import between, rounded
from handful.search.settings import TUNED


class Profile:
    """Most columns are looked at only once, so what is dear is worked out only on demand.

    `read` gives a column's cells, and `shares` is their share of the weight. Both are (rows,).
    """

    def __init__(self, column: int, read: Callable[[int], Floats], shares: Floats) -> None:
        self.column, self._read, self._shares = column, read, shares
        cells = np.sort(read(column))
        self._low, high = float(cells[0]), float(cells[-1])
        self.graded = bool(((cells > self._low) & (cells < high)).any())  # over two values
        self.positive = self.graded and self._low > 0
        others = cells[cells != 0]
        self.zero_heavy = (
            self.graded and self._low == 0 and len(others) < (1 - TUNED.zeros) * len(cells)
        )
        self.log_scale = _log_scale(others) if self.graded and self._low >= 0 else 0.0
        self.mostly_once = self.zero_heavy and others[0] == others[len(others) // 2]  # as words are
        self.high_level = _high_level(others) if self.zero_heavy else None
        self._has_zero_end = 0 in (self._low, high)

    @cached_property
    def centre(self) -> float:
        """A short number near the mean; or of only two values, one of them."""
        if not self.graded:
            return 0.0 if self._has_zero_end else self._low
        cells = self._read(self.column)
        mean = float(cells @ self._shares)
        return rounded(mean, float(np.abs(cells - mean) @ self._shares) / 4)


def _log_scale(ascending: Floats) -> float:
    """1 / a typical small value, if these positive values have a long tail; or else 0."""
    unit = ascending[len(ascending) // 10]
    return rounded(1 / unit, 0.4 / unit) if ascending[-1] > TUNED.long_tail * unit > 1e-140 else 0.0


def _high_level(ascending: Floats) -> float:
    """A threshold near the middle of these values, of which there are two or more."""
    gaps = np.flatnonzero(ascending[1:] > ascending[:-1])
    at = gaps[np.abs(gaps - len(ascending) / 2).argmin()]
    return between(float(ascending[at]), float(ascending[at + 1]))


class Family(Enum):
    """Moves ask for a term by its family."""

    SIMPLE = auto()  # of one column, with no constant to choose
    THRESHOLD = auto()  # of one column, with a constant, which a scan of its values retunes
    PAIR = auto()


class Algebra(NamedTuple):
    """What a term is built from: arrays to compute it, or a formula's nodes to print it."""

    column: Callable[[int], Any]
    number: Callable[[float], Any]
    call: Callable[..., Any]

    def apply(self, op: Op, column: int, number: float) -> Any:
        return self.call(op, self.column(column), self.number(number))


def on_arrays(column: Callable[[int], Floats]) -> Algebra:
    return Algebra(column, float, lambda op, *operands: OPERATORS[op](*operands))


@dataclass(frozen=True)
class Term(ABC):
    """A small function of some stored columns. Each subclass is a type of term."""

    family: ClassVar[Family] = Family.SIMPLE
    jumps: ClassVar[bool] = False  # such a term would pile a picture's points on lines
    spread: ClassVar[float] = 0.0  # if set, all of this type are scaled by it, and so shrunk alike

    column: int

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)

    @property
    def size(self) -> int:
        """Its symbols, with its weight, which each use pays for."""
        return 2

    @property
    def surcharge(self) -> float:
        """Nats, paid once, for the ways in which it can fit noise."""
        return 0.0

    @property
    def mentions(self) -> int:
        """How often it names a column."""
        return len(self.columns)

    def features(self, by_column: Ints) -> frozenset[int]:
        """What it counts as, against the limit on columns, given each column's feature."""
        return frozenset(int(by_column[column]) for column in self.columns)

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self | None:
        """A term of column x, and for a pair of y too; or None if this type does not suit them."""
        return cls(x.column)

    @abstractmethod
    def express(self, algebra: Algebra) -> Any: ...


class Plain(Term):
    """x"""

    def express(self, algebra: Algebra) -> Any:
        return algebra.column(self.column)


class Has(Term):
    """has(x)"""

    size, jumps = 3, True

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self | None:
        return cls(x.column) if x.zero_heavy else None

    def express(self, algebra: Algebra) -> Any:
        return algebra.call(Op.HAS, algebra.column(self.column))


@dataclass(frozen=True)
class Log(Term):
    """log1p(scale*x), for counts and amounts with a long tail"""

    size, surcharge = 4, TUNED.log_price
    scale: float

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self | None:
        return cls(x.column, x.log_scale) if x.log_scale else None

    def express(self, algebra: Algebra) -> Any:
        scaled = algebra.call(Op.MUL, algebra.number(self.scale), algebra.column(self.column))
        return algebra.call(Op.LOG1P, scaled)


@dataclass(frozen=True)
class Threshold(Term):
    family, size, surcharge = Family.THRESHOLD, 4, TUNED.threshold_price
    op: ClassVar[Op]
    knot: float

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self | None:
        return cls(x.column, x.centre) if x.graded else None

    def express(self, algebra: Algebra) -> Any:
        return algebra.apply(self.op, self.column, self.knot)


class Step(Threshold):
    """x > knot"""

    op, jumps = Op.ABOVE, True


class Floor(Threshold):
    """max(x, knot)"""

    op = Op.MAX


class Cap(Threshold):
    """min(x, knot)"""

    op = Op.MIN


@dataclass(frozen=True)
class Pair(Term):
    family, size, surcharge = Family.PAIR, 5, TUNED.pair_price
    other: int

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple({self.column, self.other})


@dataclass(frozen=True)
class Product(Pair):
    """(x - its centre)*(y - its centre), or a square"""

    centres: tuple[float, float]

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self:
        x, y = (x, y) if x.column <= y.column else (y, x)
        return cls(x.column, y.column, (x.centre, y.centre))

    def express(self, algebra: Algebra) -> Any:
        left = algebra.apply(Op.SUB, self.column, self.centres[0])
        if self.column == self.other:
            return algebra.call(Op.POW, left, algebra.number(2.0))
        return algebra.call(Op.MUL, left, algebra.apply(Op.SUB, self.other, self.centres[1]))


class Ratio(Pair):
    """x/y, where both are always positive"""

    @classmethod
    def propose(cls, x: Profile, y: Profile, generator: Random) -> Self | None:
        suits = x.column != y.column and x.positive and y.positive
        return cls(x.column, y.column) if suits else None

    def express(self, algebra: Algebra) -> Any:
        return algebra.call(Op.DIV, algebra.column(self.column), algebra.column(self.other))


class Intercept(Term):
    """1, which every sum has"""

    size = 0

    @property
    def columns(self) -> tuple[int, ...]:
        return ()

    def express(self, algebra: Algebra) -> Any:
        return algebra.number(1.0)


class TermSet(NamedTuple):
    """The types of term that a search may propose."""

    types: tuple[type[Term], ...]
    has_interactions: bool = False  # whether pairs of columns are screened, and conditions joined


LINEAR = TermSet((Plain,))
ANY = TermSet((Plain, Has, Log, Step, Floor, Cap, Product, Ratio), has_interactions=True)
SMOOTH = ANY._replace(types=tuple(term_type for term_type in ANY.types if not term_type.jumps))
