"""The columns that `only`, `require` and `monotonic_cst` name."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from handful.engine.problem import Encoding
from handful.errors import HandfulError, did_you_mean
from handful.schema.table import Table
from handful.wording import listed


@dataclass(frozen=True)
class Choice:
    """Names of a table's columns, or of words in its text."""

    only: tuple[str, ...] | None = None
    required: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, only: Any = None, require: Any = None) -> Self:
        required = () if require is None else _names("require", require, table)
        return cls(None if only is None else _names("only", only, table, required), required)

    @property
    def allowed(self) -> frozenset[str] | None:
        """What a model may read. None is everything."""
        return None if self.only is None else frozenset(self.only + self.required)

    def narrowed(self, table: Table) -> Table:
        """With a row total of the allowed columns alone, since new data may have no others."""
        if (allowed := self.allowed) is None:
            return table
        counts = tuple(at for at in table.rules.counts if table.name(at) in allowed)
        normalize = table.rules.normalize if counts else None
        rules = replace(table.rules, counts=counts, normalize=normalize)
        return Table(table.data, table.names, table.lookups, rules)

    def check_only(self, encoding: Encoding) -> None:
        """A panel may list columns that the data lacks, so long as it has some."""
        if self.only is None:
            return
        known = _features(encoding)
        absent = [name for name in self.only if name not in known]
        if len(absent) == len(self.only):
            raise none_left(self.only, known)
        if absent:
            warnings.warn(
                f"The data lacks {len(absent):,} of the {len(self.only):,} columns to choose "
                f"among: {listed(absent)}.",
                stacklevel=5,
            )

    def required_features(self, encoding: Encoding) -> frozenset[int]:
        known = _features(encoding) if self.required else {}
        for name in self.required:
            if name not in known:
                hint = did_you_mean(name, known) or " Add it to the data, or do not require it."
                raise HandfulError(f"The required column {name!r} is not in the data.{hint}")
            if known[name] in encoding.rules.text:
                raise HandfulError(f"{name!r} is free text. Require some of its words instead.")
            if known[name] not in encoding.features:
                raise HandfulError(f"No category of {name!r} occurs twice. Do not require it.")
        return frozenset(known[name] for name in self.required)


def monotonic_signs(given: Any, table: Table, encoding: Encoding) -> dict[int, int]:
    """By feature, the signs of `monotonic_cst` that are not 0."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        by_name = {_names("monotonic_cst", [key], table)[0]: sign for key, sign in given.items()}
    elif np.shape(given) == (table.n_columns,):
        by_name = {table.name(at): sign for at, sign in enumerate(np.asarray(given).tolist())}
    else:
        raise HandfulError(
            "Give monotonic_cst as a dict, such as {'age': 1, 'income': -1}, or as 1, 0 or -1 for "
            f"each of the {table.n_columns:,} columns."
        )
    known, signs = _features(encoding), {}
    categories = set(encoding.features[list(encoding.levels)].tolist())
    for name, sign in by_name.items():
        if name not in known:
            hint = did_you_mean(name, known) or " Add it to the data, or give it no direction."
            raise HandfulError(f"monotonic_cst names {name!r}, which is not in the data.{hint}")
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise HandfulError(f"monotonic_cst has {sign!r} for {name!r}. Give 1, 0 or -1.")
        if not sign:
            continue
        if known[name] in categories or known[name] in encoding.rules.text:
            raise HandfulError(
                f"{name!r} holds categories or text, which have no order to rise or fall with. "
                "Code it as numbers, or leave it out of monotonic_cst."
            )
        signs[known[name]] = 1 if sign == 1 else -1
    return signs


def none_left(only: Collection[str], known: Collection[str]) -> HandfulError:
    return HandfulError(
        f"The data has none of the columns to choose among, such as {listed(sorted(only), 3)}. "
        f"Name them as the data does, such as {listed(list(known)[:3])}."
    )


def _features(encoding: Encoding) -> dict[str, int]:
    return {encoding.name(at): at for at in [*range(encoding.n_table_columns), *encoding.derived]}


def _names(
    parameter: str, given: Any, table: Table, required: Collection[str] = ()
) -> tuple[str, ...]:
    """From names, positions or a mask. Where a frame labels its columns by number, those count."""
    given = [given] if isinstance(given, str | Integral) else given
    if not isinstance(given, Collection) or (parameter == "only" and not len(given)):
        raise HandfulError(f"{parameter} is {given!r}. Give a list of column names or positions.")
    items = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        # An AnnData's required columns of obs come after those that a mask of its genes covers.
        uncovered = set(map(table.name, range(len(items), table.n_columns))) - set(required)
        if uncovered or len(items) > table.n_columns or not any(items):
            raise HandfulError(
                f"{parameter} is a mask of {len(items):,} values. Give one for each of the "
                f"{table.n_columns:,} columns, and make some True."
            )
        return tuple(map(table.name, np.flatnonzero(items).tolist()))
    by_label = table.is_frame and table.names and isinstance(table.data.columns[0], Integral)
    names = []
    for item in items:
        if by_label or not isinstance(item, Integral):
            names.append(str(item))
        elif 0 <= int(item) < table.n_columns:
            names.append(table.name(int(item)))
        else:
            raise HandfulError(
                f"{parameter} has the position {item}. Give 0 to {table.n_columns - 1}, or "
                "names as text."
            )
    return tuple(dict.fromkeys(names))
