"""The option --skip-rows: which rows it names, and what to advise a user to give it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError


def kept(numbers: NDArray[Any], skip_rows: str | None) -> NDArray[np.bool_]:
    """Which of these rows of the file are to be read."""
    keep = np.ones(len(numbers), dtype=bool)
    for first, last in _spans(skip_rows):
        keep &= (numbers < first) | (numbers > last)
    return keep


def advice(spans: Iterable[tuple[int, int]], skip_rows: str | None) -> str:
    """The option that leaves out these rows, each first to last, and those left out already."""
    merged: list[list[int]] = []
    for first, last in sorted([*spans, *_spans(skip_rows)]):
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    parts = (f"{first}-{last}" if last > first else str(first) for first, last in merged)
    return f"--skip-rows {','.join(parts)}"


def _spans(skip_rows: str | None) -> list[tuple[int, int]]:
    spans = []
    for part in [] if skip_rows is None else str(skip_rows).split(","):
        match = re.fullmatch(r" *([0-9]{1,15})(?: *- *([0-9]{1,15}))? *", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 0 < first <= last:
            raise HandfulError(
                f"--skip-rows is {skip_rows!r}. Give rows of the file, counted from 1, "
                "such as 3 or 2-4,9."
            )
        spans.append((first, last))
    return spans
