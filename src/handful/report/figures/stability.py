"""How often each column comes up: in other searches, and on a projection's front."""

import pandas as pd

from handful.mog3p.mining import mine
from handful.report.evidence import Evidence
from handful.report.figures import style
from handful.report.figures.style import ACCENT, PALE, Figure, Trace, axis, figure, hover
from handful.report.text import inert, percent

_OWN, _OTHERS = 60, 8  # the most columns shown from inside the model, and from outside it
_SERIES = {
    "or_substitute": "Other searches that chose it or a substitute",
    "chosen": "Other searches that chose it",
    "front": "Models of the front that read it",
}


def stability(evidence: Evidence) -> Figure | None:
    shares = _shares(evidence)
    if shares.empty:
        return None
    shares = shares.sort_values(list(shares), ascending=False, kind="stable")
    is_own = shares.index.isin(evidence.model.columns)
    own, others = shares[is_own][:_OWN], shares[~is_own][:_OTHERS]
    shown = pd.concat([own, others])
    names = [f"<b>{inert(it, 24)}</b>" for it in own.index] + [inert(it, 24) for it in others.index]
    longest = min(24, max(map(len, shown.index)))
    slots = max(len(names), 12)  # so that a few bars are not vast
    is_slanted = longest * slots > 130
    return figure(
        [
            _series(shown[it], name, shown.shape[1] == 1)
            for it, name in _SERIES.items()
            if it in shown
        ],
        220 + 5 * longest * is_slanted,
        barmode="overlay",
        xaxis=style.named_axis(names, tickangle=-55 * is_slanted, range=[-0.5, slots - 0.5]),
        yaxis=axis(tickformat=".0%", range=[0, 1.06], fixedrange=True),
        **style.legend_above(),
    )


def substitutes(evidence: Evidence) -> dict[str, list[tuple[str, float]]]:
    """For each of the model's columns that has any: their names and correlations."""
    if (found := evidence.study.stability) is None:
        return {}
    return {
        column: list(zip(it["substitute"], it["correlation"], strict=True))
        for column, it in found.substitutes.groupby("column")
    }


def _shares(evidence: Evidence) -> pd.DataFrame:
    parts, found = {}, evidence.study.stability
    if found and found.n_searches:
        parts = {it: found.columns[it] for it in ("chosen", "or_substitute")}
    if not evidence.is_team:
        parts["front"] = mine(evidence.model.front).columns["share"]
    return pd.DataFrame(parts, dtype=float).fillna(0)


def _series(shares: pd.Series, name: str, is_alone: bool) -> Trace:
    texts = (f"{inert(column, 200)}<br>{name}: {percent(it)}" for column, it in shares.items())
    trace = {"name": name, "x": list(range(len(shares))), "y": shares.tolist(), **hover(texts)}
    if shares.name == "front" and not is_alone:
        diamond = {"symbol": "diamond", "size": 9, "line": {"color": "white", "width": 1}}
        return trace | {"mode": "markers", "marker": diamond | {"color": style.colour(1)}}
    colour = PALE if shares.name == "or_substitute" else ACCENT
    return trace | {"type": "bar", "width": 0.66, "marker": {"color": colour}}
