"""The columns that a model of pairs may compare."""

from dataclasses import replace

import numpy as np

from handful.errors import HandfulError
from handful.estimators.choice import Choice
from handful.estimators.columns import column_inputs, plain_numbers
from handful.formula.table import Table


def comparable(table: Table, choice: Choice) -> frozenset[str]:
    """The counts if there are any, and otherwise all numbers; but none that is required."""
    is_number = plain_numbers(table)
    for it in column_inputs(table, np.flatnonzero(~is_number).tolist()):
        is_number[it.position] = it.kind == "number"
    names = frozenset(map(table.name, table.rules.counts or np.flatnonzero(is_number).tolist()))
    names = (names & choice.allowed if choice.allowed else names) - set(choice.required)
    if len(names) < 2:
        raise HandfulError(
            f"Pairs need two or more columns of numbers to compare, and there are {len(names)} "
            "feature(s). Add some, or use other terms."
        )
    return names


def as_measured(table: Table) -> Table:
    """Normalising changes no comparison, and would make the model need counts."""
    rules = replace(table.rules, counts=(), normalize=None)
    return Table(table.data, table.names, table.lookups, rules)
