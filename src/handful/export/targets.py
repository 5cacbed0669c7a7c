"""Choosing a target by name."""

from importlib import import_module
from typing import get_args

from handful.errors import HandfulError, did_you_mean
from handful.export import Target
from handful.export.conditioning import check_conditioning
from handful.export.levels import check_spaces
from handful.export.subject import Subject


def export(subject: Subject, to: str) -> str | bytes:
    if to not in (known := get_args(Target)):
        raise HandfulError(
            f"Cannot export to {to!r}. Choose one of {', '.join(known)}."
            + did_you_mean(str(to), known)
        )
    if to != "latex":  # which is read, and never run
        check_conditioning(subject)
        check_spaces(subject)
    return import_module(f"handful.export.{to}").write(subject)
