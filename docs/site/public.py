"""Handful's public names. The site gives each a page, and tests/docs checks their docstrings."""

import inspect
from functools import cached_property

import handful
from handful import report

NAMES = {f"handful.{name}": getattr(handful, name) for name in sorted(handful.__all__)}
REPORT = {f"handful.report.{name}": getattr(report, name) for name in report.__all__}

# Members that Handful's own folders ask of each other, and that may change.
INTERNAL = {
    "budget",
    "expected",
    "figures",
    "from_printed",
    "from_record",
    "group_codes",
    "group_name",
    "has_one_score",
    "inputs",
    "interval_notes",
    "is_exact",
    "link",
    "merit",
    "named",
    "offsets",
    "one_label_note",
    "outputs",
    "page",
    "risk_notes",
    "sides",
    "signs",
    "subject",
    "sums",
    "target",
    "task",
    "to_record",
    "winners",
    "with_figures",
}


def members(owner):
    """The public methods and properties that Handful gives a class, by name."""
    found = {}
    for base in reversed(owner.__mro__ if inspect.isclass(owner) else ()):
        for name, member in vars(base).items():
            if base.__module__.startswith("handful") and _is_public(name, member):
                found[name] = member
    return dict(sorted(found.items()))


def _is_public(name, member):
    is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
    return is_code and not name.startswith("_") and name not in INTERNAL
