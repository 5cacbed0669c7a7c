"""A report on formulas that draw a picture."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from handful.errors import HandfulError
from handful.formula.nodes import Formula
from handful.report.baselines import BESIDE
from handful.report.classes import ClassReport
from handful.report.evidence import Evidence
from handful.report.figures import scatter, scores, style
from handful.report.figures.columns import stability
from handful.report.figures.scatter import Cloud
from handful.report.figures.scores import Measure
from handful.report.figures.style import MUTED, Figure, figure
from handful.report.text import percent, typeset
from handful.sampling import sample_rows
from handful.study.comparison import HANDFUL
from handful.study.rows import TEST, Rows
from handful.study.validation import Validation
from handful.tasks.projection.ensemble import mine

_FOLDS_SHOWN = 5

_POINTS, _PANEL_POINTS = 3_000, 1_000
_NUMBERS = 120_000  # in the pictures of a whole front
_TITLE_WIDTH, _TITLE_LINES = 78, 5
_AXES = {HANDFUL: "Axis", "PCA": "Component", "MDA": "Discriminant"}


class ProjectionReport(ClassReport):
    template = "projection.html"
    how_it_works = "Each formula is one axis of a picture that draws the classes apart."
    rows_held = (
        "It also holds the ID, class and place of each row that is drawn, by the formulas and by "
        "PCA and MDA."
    )
    method = "transform"
    outcome = "place"

    @property
    def title(self) -> str:
        return f"A picture of {len(self.evidence.classes)} classes, drawn by formulas"

    @property
    def measure(self) -> Measure:
        usual = super().measure
        vote = ", by a vote of classifiers that see only the picture"
        return usual._replace(meaning=usual.meaning + vote * bool(self.evidence.study.validation))

    def score_figure(self) -> Figure:
        return scores.against_columns(self.evidence, self.measure, height=270)

    def figures(self) -> dict[str, Figure | None]:
        on_front = mine(self.evidence.model.front).columns["share"]
        return super().figures() | {
            "front": scores.front(self.evidence, self.measure),
            "classifiers": scores.classifiers(self.evidence, self.measure),
            "stability": stability(self.evidence, on_front),
        }

    def rivals(self, found: Validation) -> list[str]:
        table = self.evidence.rivals.table
        if table is None or not (others := [it for it in BESIDE if it in table]):
            return []
        leads = {it: 100 * (table.at["mean", HANDFUL] - table.at["mean", it]) for it in others}
        phrases = (
            f"{abs(lead):.1f} points {'worse' if lead < 0 else 'better'} than on {method}"
            for method, lead in leads.items()
        )
        return [f"On this picture, classifiers do {', and '.join(phrases)}."]

    def payload(self) -> dict[str, Any]:
        evidence = self.evidence
        drawn = of_models(evidence, evidence.models)
        for later in drawn[1:]:  # the rest of each trace is as in the first
            later["data"] = [
                {it: trace[it] for it in "xyz" if it in trace} for trace in later["data"]
            ]
        folds = [fold_panels(evidence, it) for it in evidence.folds[:_FOLDS_SHOWN]]
        return {"pictures": drawn, "folds": folds}


def of_models(evidence: Evidence, models: list[Any]) -> list[Figure]:
    """The same rows by each model. Only a test set is held out from these."""
    rows = evidence.study.rows
    parts = [it for it in (rows.data, rows.test) if it]
    every, n_trained = np.concatenate([it.labels for it in parts]), len(rows.data.labels)
    most = min(_POINTS, _NUMBERS // sum(len(it.axes) for it in models))
    some = sample_rows(2 * every + (np.arange(len(every)) >= n_trained), most)
    labels, held_out = every[some], some >= n_trained
    drawn = [some[~held_out], some[held_out] - n_trained][: len(parts)]
    tables = [it.table.rows(places) for it, places in zip(parts, drawn, strict=True)]
    ids = np.concatenate([evidence.ids(it, in_test=bool(at)) for at, it in enumerate(drawn)])
    points = (_points(rows, model, tables) for model in models)
    return [
        _picture(evidence, model, Cloud(it, labels, held_out, ids), len(every))
        for model, it in zip(models, points, strict=True)
    ]


def _points(rows: Rows, model: Any, tables: list[Any]) -> Any:
    """Of the training rows, and then of any test set, to which the model may be aligned."""
    models = [model, model]
    if rows.align:
        with suppress(HandfulError):  # as when it was scored, a narrow model may refuse
            models[1] = rows.split(TEST).aligned(model)
    return np.vstack([it.transform(X, as_is=True) for it, X in zip(models, tables, strict=False)])


def fold_panels(evidence: Evidence, fold: int) -> list[Figure]:
    """`side_by_side` as a small figure for each method, without its legend."""
    found = [side_by_side(evidence, fold, [it]) for it in _methods(evidence, fold)]
    for it in found:
        it["layout"] |= {"showlegend": False, "height": 340}
    return found


def _methods(evidence: Evidence, fold: int) -> list[str]:
    drawn = set(evidence.rivals.points.query("fold == @fold")["method"])
    return [it for it in (HANDFUL, *BESIDE) if it in drawn]


def side_by_side(evidence: Evidence, fold: int, methods: list[str] | None = None) -> Figure:
    points = evidence.rivals.points.query("fold == @fold")
    methods = methods or _methods(evidence, fold)
    traces, layout, notes = [], {}, []
    for at, domain in enumerate(style.domains(len(methods), 0.065)):
        method, n = methods[at], style.suffix(at)
        cloud = _cloud(evidence, points[points["method"] == method])
        axes = scatter.axes(cloud, [f"{_AXES[method]} {it}" for it in (1, 2, 3)])
        place = {"scene": f"scene{n}"} if cloud.is_3d else {"xaxis": f"x{n}", "yaxis": f"y{n}"}
        size = _point_size(cloud) * 0.8
        traces += [it | place for it in scatter.traces(cloud, evidence.classes, size)]
        if cloud.is_3d:
            layout[f"scene{n}"] = scatter.scene(cloud, axes, domain={"x": domain})
        else:
            layout[f"xaxis{n}"] = axes[0] | {"domain": domain, "anchor": f"y{n}"}
            layout[f"yaxis{n}"] = axes[1] | {"anchor": f"x{n}"}
        notes += [style.note(_heading(evidence, method), sum(domain) / 2, 1)]
        notes += scatter.beyond(cloud, domain[1])
    return _with_key(evidence, traces, 380, layout | {"annotations": notes})


def _picture(evidence: Evidence, model: Any, cloud: Cloud, total: int) -> Figure:
    titles = [_title(at + 1, it) for at, it in enumerate(model.axes)]
    notes = scatter.beyond(cloud, 1)
    remarks = [f"{len(cloud.labels):,} of {total:,} rows"] * (len(cloud.labels) < total)
    if remarks := remarks + ["Rows at one place are spread out"] * scatter.coincide(cloud):
        place = {"xanchor": "left", "yanchor": "top", "align": "left", "font": {"color": MUTED}}
        notes.append(style.note("<br>".join(remarks), 0, 1, **place))
    if cloud.is_3d:  # titles turn with the scene, where long ones cannot be read
        axes = scatter.axes(cloud, ["Axis 1", "Axis 2", "Axis 3"])
        legend = "<br>".join(
            f"<b>Axis {at + 1}</b> = {it}".replace("<br>", "<br>" + "&nbsp;" * 14)
            for at, it in enumerate(titles)
            if it[:5] != "Axis "
        )
        legend *= legend.count("<br>") <= _TITLE_LINES  # any more would crowd the scene out
        notes.append(
            style.note(legend, 0, 0, xanchor="left", yanchor="top", align="left", name="formulas")
        )
        margin = {"l": 0, "r": 0, "t": 10, "b": 24 + 16 * legend.count("<br>")}
        layout = {"scene": scatter.scene(cloud, axes), "margin": margin}
    else:
        layout = dict(zip(("xaxis", "yaxis"), scatter.axes(cloud, titles), strict=True))
        for it in layout.values():
            it["title"]["font"]["size"] = 12 if "<br>" in "".join(titles) else 13
    traces = scatter.traces(cloud, evidence.classes, _point_size(cloud))
    return _with_key(evidence, traces, 600, layout | {"annotations": notes})


def _with_key(evidence: Evidence, traces: list[Any], height: int, layout: Any) -> Figure:
    is_3d = traces[0]["type"] == "scatter3d"
    key = scatter.key(evidence.classes, is_3d)
    legend = style.legend_above()
    legend["legend"] |= {"y": 1.08 if height < 500 else 1.01, "tracegroupgap": 0}
    lines = len(key) * (8 + min(34, max(map(len, evidence.classes)))) // 110
    return figure([*traces, *key], height + 19 * min(lines, 12), **legend | layout)


def _cloud(evidence: Evidence, points: pd.DataFrame) -> Cloud:
    rows = evidence.study.rows
    labels = pd.Index(rows.classes).get_indexer(points["label"])
    held_out = points["held_out"].to_numpy()
    some = sample_rows(2 * labels + held_out, _PANEL_POINTS)
    labels, held_out, numbers = labels[some], held_out[some], points["row"].to_numpy()[some]
    ids = np.empty(len(some), object)
    ids[~held_out] = evidence.ids(numbers[~held_out], in_test=False)
    ids[held_out] = evidence.ids(numbers[held_out], in_test=rows.test is not None)
    places = points.filter(like="axis").dropna(axis=1, how="all")  # MDA may have fewer axes
    return Cloud(np.nan_to_num(places.to_numpy()[some]), labels, held_out, ids)


def _heading(evidence: Evidence, method: str) -> str:
    table = evidence.rivals.table
    return f"<b>{method}</b>" + (
        "" if table is None else f": classifiers average {percent(table.at['mean', method])}"
    )


def _point_size(cloud: Cloud) -> float:
    return 9 if len(cloud.labels) < 400 else 7 if len(cloud.labels) < 1_500 else 6


def _title(number: int, formula: Formula) -> str:
    """The formula, broken between terms; or the axis's name, if that takes too much room."""
    *steps, value = typeset(formula, stacked=False)
    lines, widths = [""], [0]
    for term in value.terms:
        width = len(term.striptags()) + 1
        if widths[-1] and widths[-1] + width > _TITLE_WIDTH:
            lines, widths = [*lines, ""], [*widths, 0]
        lines[-1], widths[-1] = f"{lines[-1]} {term}".lstrip(), widths[-1] + width
    fits = not steps and len(lines) <= _TITLE_LINES and max(widths) <= _TITLE_WIDTH
    return "<br>".join(lines) if fits else f"Axis {number}"
