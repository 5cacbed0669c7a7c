"""What each value of `terms` means to the search."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

from handful.formula.formula import Formula
from handful.guided.basis import Basis
from handful.guided.fitter import Fitter
from handful.guided.rounding import to_formulas
from handful.guided.sums import Sums
from handful.guided.terms import ANY, Plain
from handful.guided.vocabulary import Vocabulary


class Style(NamedTuple):
    vocabulary: Callable[[Basis, Random], Vocabulary]
    splits_bids: bool = False  # whether a class may have several
    effort: float = 1.0  # scales how long the search may run
    reach: int = 1  # how many times one column can count against the limit
    to_formulas: Callable[[Fitter, Sums], list[Formula]] = to_formulas


STYLES = {
    "any": Style(partial(Vocabulary, kinds=ANY), splits_bids=True),
    "linear": Style(partial(Vocabulary, kinds=(Plain,))),
}
