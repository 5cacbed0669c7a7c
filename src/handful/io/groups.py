"""Which rows belong together, being of one patient or one sample."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from handful.io import identifiers, screening
from handful.io.dataset import Dataset
from handful.io.raw import Texts, listed
from handful.model.layout import counted

ROW_NAMES = "row names"

_SHARE_REPEATED = 0.1  # fewer repeats among other IDs may be accidents, such as namesakes
_LARGEST_SHARE = 0.2  # a value that fills more than a fold is rather a category


def subject_column(ids: Mapping[str, Texts]) -> str | None:
    """Of these columns of IDs, the one that says whose each row is.

    A patient comes before a sample, which may just number each patient's rows, and a sample
    before any other ID. Among equals, the column with the largest groups.
    """
    counts = {name: screening.tally(cells) for name, cells in ids.items()}
    names = sorted(ids, key=lambda name: len(counts[name]))
    subjects = [it for it in names if identifiers.is_subject(it)]
    choices = chain(
        (it for it in subjects if identifiers.is_patient(it)),
        (it for it in subjects if counts[it].total() > len(counts[it])),
        (it for it in names if _has_small_groups(counts[it])),
        (it for it in subjects if not _counts_up(counts[it])),  # to keep a test set apart by
    )
    return next(choices, None)


def _has_small_groups(counts: Counter[str]) -> bool:
    n_rows = counts.total()
    return (
        len(counts) > screening.MANY_VALUES
        and len(counts) <= (1 - _SHARE_REPEATED) * n_rows
        and max(counts.values()) <= _LARGEST_SHARE * n_rows
    )


def _counts_up(counts: Counter[str]) -> bool:
    """Whether these are like s1, s2, s3, which the next file will use for other samples."""
    numbers = [re.search(r"\d{1,9}$", it) for it in counts]
    return all(numbers) and max(int(it[0]) for it in numbers if it) <= len(counts)


def grouped(data: Dataset, name: str, cells: Texts, is_given: bool) -> Dataset:
    """With these subjects, which are its groups too if any repeats or the user named them."""
    if is_given:
        return replace(data, groups=cells, subjects=cells, subject_name=name)
    counts = screening.tally(cells)
    missing = [row for row, it in enumerate(cells.tolist()) if it not in counts]
    subjects, own = cells.copy(), cells.copy()
    subjects[missing] = None
    own[missing] = [f"row {row + 1} of {data.source}" for row in missing]
    repeats = counts.total() > len(counts)
    return replace(data, groups=own if repeats else None, subjects=subjects, subject_name=name)


def notes(data: Dataset) -> list[str]:
    """What groups the rows, and which classes cannot be told from the one group that holds them."""
    if data.groups is None:
        return []
    if data.blocked_by:
        return [
            f"In the order of {data.blocked_by}, each outcome is like those just before it, so "
            f"validation holds out {len(set(data.groups))} blocks of time. If the rows are "
            "independent, give --group none."
        ]
    found = [
        f"Grouped by {data.group_name!r}: {counted(len(set(data.groups)), 'group')}, never parted "
        "in validation. --group names another column, or none."
    ]
    if data.y is None or data.outcome != "classes":
        return found
    pairs = set(zip(data.y.tolist(), data.groups, strict=True))
    spread = Counter(label for label, _ in pairs)
    if lone := sorted(label for label, count in spread.items() if count == 1):
        found.append(
            f"Warning: the rows of {listed(lone)} come from one group each, so no score can show "
            "that such a class would be recognised in another."
        )
    return found
