"""How people write a missing cell, true and false. Readers, checks and exports share these."""

import numpy as np
from numpy.typing import NDArray

# What programs write for a missing cell. In a column of categories, they may be words.
GAP_MARKS = ("", "?", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL")
# What GDC, TCGA and cBioPortal write, which is a missing cell in any column.
REGISTRY_MARKS = (
    *("'--", "[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Not Reported]"),
    *("[Unknown]", "[Discrepancy]", "[Pending]"),
)
_WORDS = ("--", "NaT", "unknown", "missing", "not available", "not applicable", "not reported")
# All that stands for a missing number or date, in lower case. Joined, it must fit the 255
# characters of a text in an Excel formula.
MISSING = tuple(mark.lower() for mark in (*GAP_MARKS, *REGISTRY_MARKS, *_WORDS))
MISSING_CODES = (-9, *(sign * (10**digits - 1) for digits in range(2, 10) for sign in (-1, 1)))

TRUTHS = {"true": 1.0, "false": 0.0}
# What databases also take for those, as they load a file.
LOOSE_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes"], "true"),
    **dict.fromkeys(["false", "f", "no"], "false"),
}

_RANGES_APART = 2  # a long tail can leave a gap as wide as the range below it


def missing_codes(values: NDArray[np.float64]) -> list[int]:
    """The values such as -9 or 999 that lie too far from a column's others to be measurements."""
    is_nines = np.isin(values, MISSING_CODES)
    others = values[~is_nines & np.isfinite(values)]
    if not len(others) or (low := others.min()) == (high := others.max()):
        return []
    found = []
    for code, rows in zip(*np.unique(values[is_nines], return_counts=True), strict=True):
        is_far = max(low - code, code - high) > _RANGES_APART * (high - low)
        # One row of 999 may be an outlier, and one of -9 a small loss. One of -999 is neither.
        if (is_far or code < 0 <= low) and (rows > 1 or (is_far and code < -9)):
            found.append(int(code))
    return found
