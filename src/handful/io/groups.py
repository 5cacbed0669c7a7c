"""Which rows belong together, being of one patient or one sample."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from handful.io import identifiers, screening
from handful.io.dataset import Dataset
from handful.io.raw import Texts, listed
from handful.io.spelling import GAPS
from handful.model.layout import counted

ROW_NAMES = "row names"

_SHARE_REPEATED = 0.1  # fewer repeats among other IDs may be accidents, such as namesakes
_LARGEST_SHARE = 0.2  # a value that fills more than a fold is rather a category


def subject_column(ids: Mapping[str, Texts]) -> str | None:
    """Of these columns of IDs, the one that says whose each row is.

    A patient comes before a sample, which may just number each patient's rows, and a sample
    before any other ID. Among equals, the column with the largest groups.
    """
    counts = {name: Counter(screening.known(cells)) for name, cells in ids.items()}
    names = sorted(ids, key=lambda name: len(counts[name]))
    subjects = [it for it in names if identifiers.is_subject(it)]
    patients = [it for it in subjects if identifiers.is_patient(it)]
    repeated = [it for it in subjects if counts[it].total() > len(counts[it])]
    others = [it for it in names if _has_small_groups(counts[it])]
    lasting = [it for it in subjects if not _counts_up(counts[it])]
    return next(iter([*patients, *repeated, *others, *lasting]), None)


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
    subjects = np.array([None if it in GAPS else it for it in cells], dtype=object)
    known = screening.known(subjects)
    data = replace(data, subjects=cells if is_given else subjects, subject_name=name)
    if is_given:
        return replace(data, groups=cells)
    if len(set(known)) == len(known):
        return data
    own = [it or f"row {row + 1} of {data.source}" for row, it in enumerate(subjects)]
    return replace(data, groups=np.array(own, dtype=object))


def notes(data: Dataset) -> list[str]:
    """What groups the rows, and which classes cannot be told from the one group that holds them."""
    if data.groups is None:
        return []
    found = [
        f"Grouped by {data.group_name!r}: {counted(len(set(data.groups)), 'group')}, never parted "
        "in validation. --group names another column, or none."
    ]
    pairs = set() if data.y is None else set(zip(data.y.tolist(), data.groups, strict=True))
    spread = Counter(label for label, _ in pairs)
    if lone := sorted(label for label, count in spread.items() if count == 1):
        found.append(
            f"Warning: the rows of {listed(lone)} come from one group each, so no score can show "
            "that such a class would be recognised in another."
        )
    return found
