"""Counts, lists, figures and tables, as users read them."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import zip_longest
from typing import Any, NamedTuple


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Text with line breaks and terminal controls written as escapes."""
    return "".join(c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in text)


def first_few(phrases: Sequence[str], most: int = 5) -> str:
    """Such as "a, b, c and 7 more"."""
    more = f" and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return ", ".join(phrases[:most]) + more


def listed(names: Iterable[Any], most: int = 5) -> str:
    """The first few names, each quoted and cut to a readable length."""
    return first_few([repr(str(name)[:60]) for name in names], most)


def series(phrases: Sequence[str], conjunction: str, most: int = 6) -> str:
    """Such as "a, b or c". Past `most`, the last phrase counts the rest."""
    if len(phrases) > most:
        phrases = [*phrases[: most - 1], f"{len(phrases) - most + 1} more"]
    if len(phrases) < 2:
        return "".join(phrases)
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}"


def figure(value: float) -> str:
    """In a user's own units, to three digits or to the nearest whole number."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(share: float) -> str:
    """In whole percents, but with tenths or more where those would pass for none or all."""
    decimals = next((places for places in range(4) if 0 < round(100 * share, places) < 100), 0)
    return f"{share:.{max(decimals, int(0.99 < share < 1))}%}"


def fine_percent(share: float) -> str:
    """In tenths of a percent, and never rounded up to 100% or down to 0%."""
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.0%}"


def risk_percent(risk: float) -> str:
    """In tenths of a percent, and never certain, as no model is."""
    if risk < 0.001:
        return "<0.1%"
    return ">99.9%" if risk > 0.999 else f"{risk:.1%}"


class Listing(NamedTuple):
    header: Sequence[str]  # empty for none
    rows: Sequence[Sequence[str]]  # a cell may hold several lines
    align: str  # < or > for each column


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """The parts of a `Listing`, as aligned lines."""
    lines = [
        line
        for row in ([header, *rows] if header else rows)
        for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
    ]
    sizes = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if header:
        lines.insert(1, tuple("-" * size for size in sizes))
    template = "  ".join(f"{{:{side}{size}}}" for side, size in zip(align, sizes, strict=True))
    return [template.format(*line).rstrip() for line in lines]


def table_html(title: str, listing: Listing, notes: Sequence[str] = ()) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if side == "<" else "right" for side in listing.align)
        return "".join(
            f'<{tag} style="text-align: {side}; white-space: pre-wrap">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )

    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in listing.rows)
    # The classes keep MathJax 2 and 3 from typesetting a name that has dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p><table>'
        f"<thead><tr>{row('th', listing.header)}</tr></thead><tbody>{body}</tbody></table>"
        f"<p>{'<br>'.join(map(escape, notes))}</p></div>"
    )
