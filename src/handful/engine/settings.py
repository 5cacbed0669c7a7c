"""Checks on the numbers that users set."""

from numbers import Integral, Real
from typing import Any

from handful.errors import HandfulError


def require_count(name: str, value: Any, least: int = 1, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        span = f"of {least} or more" if most is None else f"from {least} to {most:,}"
        raise HandfulError(f"{name} is {value!r}. Give a whole number {span}.")


def require_share(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise HandfulError(f"{name} is {value!r}. Give a number from 0 to 1.")


def require_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise HandfulError(f"{name} is {value!r}. Give a number above 0.")
