"""The one error that bad input raises, and checks on the numbers that users set."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class HandfulError(ValueError):
    """Input that Handful cannot use. The message names the cause and the remedy."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known names; or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = [repr(by_folded[match]) for match in get_close_matches(name.casefold(), by_folded)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def missing_library(purpose: str, requirement: str) -> HandfulError:
    """Names the library, not Handful's extra, which pip would look for on PyPI."""
    return HandfulError(
        f'{purpose} needs another library. Run: pip install --upgrade "{requirement}"'
    )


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
