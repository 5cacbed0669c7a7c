"""A report on formulas that draw a picture."""

from contextlib import suppress
from typing import Any, cast

import numpy as np
import pandas as pd

from handful.arrays import Ints
from handful.errors import HandfulError
from handful.formula.nodes import Column, Formula
from handful.report.evidence import Evidence, Shown
from handful.report.figures import scores, style
from handful.report.figures.scores import BASELINE_COLOURS, Measure
from handful.report.figures.style import MUTED, Figure, figure, hover
from handful.report.tables import VERDICTS
from handful.report.task import ClassReport
from handful.report.text import inert, typeset, typeset_leaf
from handful.sampling import sample_rows
from handful.study.comparison import HANDFUL
from handful.study.rows import TEST, Rows
from handful.study.validation import Validation
from handful.tasks.projection import scatter
from handful.tasks.projection.scatter import Cloud
from handful.tasks.projection.study import BESIDE, ProjectionStudy
from handful.wording import fine_percent

_FOLDS_SHOWN = 5

_POINTS, _PANEL_POINTS = 3_000, 1_000
_NUMBERS = 120_000  # in the pictures of a whole front
_TITLE_LENGTH, _TITLE_LINES = 78, 5
_AXES = {HANDFUL: "Axis", "PCA": "Component", "MDA": "Discriminant"}
_JUDGES = {
    "naive_bayes": "Naive Bayes",
    "logistic": "Logistic",
    "svm": "SVM",
    "rbf": "RBF network",
    "nearest_neighbour": "Nearest neighbour",
    "cart": "CART",
    "c45": "C4.5",
    "mean": "<b>Mean</b>",
}


class ProjectionReport(ClassReport):
    template = f"{__package__}/sections.html"
    scripts = (f"{__package__}/outcome.js", f"{__package__}/scenes.js")
    held_out = ("confusion",)
    of_search = (*ClassReport.of_search, "classifiers")
    rows_held = (
        "It also holds the ID, class and place of each row that is drawn, by the formulas and by "
        "PCA and MDA."
    )
    method = "transform"

    @property
    def title(self) -> str:
        return f"A picture of {len(self.evidence.classes)} classes, drawn by formulas"

    def how_it_works(self, model: Any) -> str:
        return "Each formula is one axis of a picture that draws the classes apart."

    @property
    def measure(self) -> Measure:
        usual = super().measure
        if self.evidence.study.validation is None:
            return usual
        vote = "by a vote of classifiers that see only the picture"
        return usual._replace(meaning=f"{usual.meaning}, {vote}")

    def against_baselines(self, model: Any, found: Validation) -> str:
        return " ".join(
            f"Its lead over {row.method} is {100 * row.lead:+z.1f} points "
            f"({100 * row.lead_low:+z.1f} to {100 * row.lead_high:+z.1f}): {VERDICTS[row.verdict]}."
            for row in self.evidence.study.baselines.leads.itertuples()
            if row.method in BESIDE and model is self.evidence.model
        )

    def payload(self) -> dict[str, Any]:
        drawn = _pictures(self.evidence, self.evidence.models)
        for later in drawn[1:]:  # the rest of each trace is as in the first
            later["data"] = [
                {name: trace[name] for name in "xyz" if name in trace} for trace in later["data"]
            ]
        folds = [self._panels(fold) for fold in self.evidence.folds[:_FOLDS_SHOWN]]
        return {"pictures": drawn, "folds": folds}

    def draw_scores(self, _: Shown, limit: str = "columns") -> Figure:
        return scores.against(self.evidence, self.measure, limit)

    def draw_classifiers(self, _: Shown) -> Figure:
        return _classifiers(self.evidence, self.evidence.study.baselines.table, self.measure)

    def draw_picture(self, shown: Shown, model: Any) -> Figure:
        return _pictures(self.evidence, [model or shown.model])[0]

    def draw_held_out(self, _: Shown, fold: int) -> Figure:
        folds = self.evidence.folds
        if fold not in range(1, len(folds) + 1):
            raise HandfulError(f"There is no fold {fold!r}. Give one from 1 to {len(folds)}.")
        return self._side_by_side(folds[fold - 1], self._methods(folds[fold - 1]))

    def _methods(self, fold: int) -> list[str]:
        drawn = set(self.evidence.study.baselines.points.query("fold == @fold")["method"])
        return [method for method in (HANDFUL, *BESIDE) if method in drawn]

    def _panels(self, fold: int) -> list[Figure]:
        """A small figure for each method, without its legend."""
        panels = [self._side_by_side(fold, [method]) for method in self._methods(fold)]
        for panel in panels:
            panel["layout"] |= {"showlegend": False, "height": 340}
        return panels

    def _side_by_side(self, fold: int, methods: list[str]) -> Figure:
        evidence, table = self.evidence, self.evidence.study.baselines.table
        points = evidence.study.baselines.points.query("fold == @fold")
        traces, layout, notes = [], {}, []
        for at, domain in enumerate(style.domains(len(methods), 0.065)):
            method, n = methods[at], style.suffix(at)
            cloud = _cloud(evidence, points[points["method"] == method])
            axes = scatter.axes(cloud, [f"{_AXES[method]} {number}" for number in (1, 2, 3)])
            place = {"scene": f"scene{n}"} if cloud.is_3d else {"xaxis": f"x{n}", "yaxis": f"y{n}"}
            size = _point_size(cloud) * 0.8
            traces += [trace | place for trace in scatter.traces(cloud, evidence.classes, size)]
            if cloud.is_3d:
                layout[f"scene{n}"] = scatter.scene(cloud, axes, domain={"x": domain})
            else:
                layout[f"xaxis{n}"] = axes[0] | {"domain": domain, "anchor": f"y{n}"}
                layout[f"yaxis{n}"] = axes[1] | {"anchor": f"x{n}"}
            title = f"<b>{method}</b>"
            if table is not None:
                title += f": classifiers average {fine_percent(table.at['mean', method])}"
            notes += [style.note(title, sum(domain) / 2, 1)]
            notes += scatter.beyond(cloud, domain[1])
        return _with_key(evidence, traces, 380, layout | {"annotations": notes})


def _pictures(evidence: Evidence, models: list[Any]) -> list[Figure]:
    """The same rows by each model. Only a test set is held out from these."""
    rows = evidence.study.rows
    parts = [part for part in (rows.data, rows.test) if part]
    every = np.concatenate([_codes(evidence, part.y) for part in parts])
    n_trained = rows.data.table.n_rows
    most = min(_POINTS, _NUMBERS // sum(len(model.axes) for model in models))
    some = sample_rows(2 * every + (np.arange(len(every)) >= n_trained), most)
    labels, held_out = every[some], some >= n_trained
    drawn = [some[~held_out], some[held_out] - n_trained][: len(parts)]
    tables = [part.table.rows(places) for part, places in zip(parts, drawn, strict=True)]
    ids = np.concatenate(
        [evidence.ids(places, in_test=bool(at)) for at, places in enumerate(drawn)]
    )
    points = (_points(rows, model, tables) for model in models)
    return [
        _picture(evidence, model, Cloud(places, labels, held_out, ids), len(every))
        for model, places in zip(models, points, strict=True)
    ]


def _codes(evidence: Evidence, labels: Any) -> Ints:
    return cast(ProjectionStudy, evidence.study.task).codes(labels)


def _points(rows: Rows, model: Any, tables: list[Any]) -> Any:
    """Of the training rows, and then of any test set, to which the model may be aligned."""
    models = [model, model]
    if rows.align:
        with suppress(HandfulError):  # as when it was scored, a narrow model may refuse
            models[1] = rows.split(TEST).aligned(model)
    return np.vstack(
        [fitted.transform(X, as_is=True) for fitted, X in zip(models, tables, strict=False)]
    )


def _classifiers(evidence: Evidence, table: pd.DataFrame | None, measure: Measure) -> Figure:
    rows = "held-out"
    if table is None:
        table, rows = pd.DataFrame({HANDFUL: dict(evidence.model.judges)}), "training"
    names = [_JUDGES.get(judge) or inert(judge, 30) for judge in table.index]
    traces = [
        {
            "name": method,
            "x": scores.tolist(),
            "y": list(range(len(names))),
            "mode": "markers",
            "marker": style.marker(BASELINE_COLOURS[at - 1], 9) if at else style.marker(0, 12),
            **hover(f"{method}: {measure.written(score)}" for score in scores),
        }
        for at, (method, scores) in enumerate(table.items())
    ]
    return figure(
        [*traces, style.guide("Chance", [measure.chance] * 2, [-0.5, len(names) - 0.5])],
        100 + 26 * len(names),
        xaxis=measure.axis_for(rows, [measure.chance, *table.to_numpy().ravel()], showgrid=False),
        yaxis=style.named_axis(names, down=True, showgrid=True),
        **style.legend_above(),
    )


def _picture(evidence: Evidence, model: Any, cloud: Cloud, total: int) -> Figure:
    titles = [_title(at + 1, formula) for at, formula in enumerate(model.axes)]
    for name in filter(evidence.doubts.get, model.columns):
        own = typeset_leaf(Column(name))
        titles = [title.replace(own, own + evidence.doubts[name]) for title in titles]
    notes = scatter.beyond(cloud, 1)
    remarks = []
    if len(cloud.labels) < total:
        remarks.append(f"{len(cloud.labels):,} of {total:,} rows")
    if scatter.coincide(cloud):
        remarks.append("Rows at one place are spread out")
    if remarks:
        place = {"xanchor": "left", "yanchor": "top", "align": "left", "font": {"color": MUTED}}
        notes.append(style.note("<br>".join(remarks), 0, 1, **place))
    if cloud.is_3d:  # titles turn with the scene, where long ones cannot be read
        axes = scatter.axes(cloud, ["Axis 1", "Axis 2", "Axis 3"])
        legend = "<br>".join(
            f"<b>Axis {at + 1}</b> = {title}".replace("<br>", "<br>" + "&nbsp;" * 14)
            for at, title in enumerate(titles)
            if not title.startswith("Axis ")
        )
        if legend.count("<br>") > _TITLE_LINES:  # it would crowd the scene out
            legend = ""
        notes.append(
            style.note(legend, 0, 0, xanchor="left", yanchor="top", align="left", name="formulas")
        )
        margin = {"l": 0, "r": 0, "t": 10, "b": 24 + 16 * legend.count("<br>")}
        layout = {"scene": scatter.scene(cloud, axes), "margin": margin}
    else:
        layout = dict(zip(("xaxis", "yaxis"), scatter.axes(cloud, titles), strict=True))
        for axis in layout.values():
            axis["title"]["font"]["size"] = 12 if "<br>" in "".join(titles) else 13
    traces = scatter.traces(cloud, evidence.classes, _point_size(cloud))
    return _with_key(evidence, traces, 600, layout | {"annotations": notes})


def _with_key(evidence: Evidence, traces: list[Any], height: int, layout: Any) -> Figure:
    is_3d = traces[0]["type"] == "scatter3d"
    key = scatter.key(evidence.classes, is_3d)
    legend = style.legend_above(y=1.08 if height < 500 else 1.01)
    lines = len(key) * (8 + min(34, max(map(len, evidence.classes)))) // 110
    return figure([*traces, *key], height + 19 * min(lines, 12), **legend | layout)


def _cloud(evidence: Evidence, points: pd.DataFrame) -> Cloud:
    rows = evidence.study.rows
    labels = _codes(evidence, points["label"].to_numpy())
    held_out = points["held_out"].to_numpy()
    some = sample_rows(2 * labels + held_out, _PANEL_POINTS)
    labels, held_out, numbers = labels[some], held_out[some], points["row"].to_numpy()[some]
    ids = np.empty(len(some), object)
    ids[~held_out] = evidence.ids(numbers[~held_out], in_test=False)
    ids[held_out] = evidence.ids(numbers[held_out], in_test=rows.test is not None)
    places = points.filter(like="axis").dropna(axis=1, how="all")  # MDA may have fewer axes
    return Cloud(np.nan_to_num(places.to_numpy()[some]), labels, held_out, ids)


def _point_size(cloud: Cloud) -> float:
    return 9 if len(cloud.labels) < 400 else 7 if len(cloud.labels) < 1_500 else 6


def _title(number: int, formula: Formula) -> str:
    """The formula, broken between terms; or the axis's name, if that takes too much room."""
    *steps, value = typeset(formula, stacked=False)
    lines, lengths = [""], [0]
    for term in value.terms:
        length = len(term.striptags()) + 1
        if lengths[-1] and lengths[-1] + length > _TITLE_LENGTH:
            lines, lengths = [*lines, ""], [*lengths, 0]
        lines[-1], lengths[-1] = f"{lines[-1]} {term}".lstrip(), lengths[-1] + length
    fits = not steps and len(lines) <= _TITLE_LINES and max(lengths) <= _TITLE_LENGTH
    return "<br>".join(lines) if fits else f"Axis {number}"
