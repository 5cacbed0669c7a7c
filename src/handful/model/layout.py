"""Plain-text tables."""

from collections.abc import Sequence
from itertools import zip_longest


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Aligned lines. A cell may hold several lines; `align` has < or > for each column."""
    lines = [
        line
        for row in [header, *rows]
        for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    template = "  ".join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=True))
    return [template.format(*line).rstrip() for line in lines]
