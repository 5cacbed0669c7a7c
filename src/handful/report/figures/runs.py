"""How a search went, and the papers' figures of many trials."""

import pandas as pd

from handful.report.figures import style
from handful.report.figures.style import ACCENT, Figure, axis, figure
from handful.study.study import Study
from handful.study.trials import Trials


def of(study: Study) -> dict[str, Figure]:
    figures = {
        f"trials-{name}": draw(study.trials) for name, draw in OF_TRIALS.items() if study.trials
    }
    if study.estimator.search == "classic":
        figures["run-history"] = history(study.estimator.history_)
    return figures


def history(frame: pd.DataFrame) -> Figure:
    """Of a paper's search. It shows no time, so that the page is the same in every run."""
    titles = {"score": "Training score", "columns": "Columns", "diversity": "Diversity"}
    traces, layout = [], style.legend_above()
    for place, (name, title) in enumerate(titles.items()):
        x, y = (f"{letter}{style.suffix(place)}" for letter in "xy")
        for label, column, shade in (("Mean", f"mean_{name}", style.FAINT), ("Best", name, ACCENT)):
            if column in frame:
                trace = style.line(label, frame["generation"], frame[column], shade)
                traces.append(trace | {"xaxis": x, "yaxis": y, "showlegend": not place})
        layout[f"xaxis{x[1:]}"] = axis("Generation", domain=style.domains(3, 0.1)[place], anchor=y)
        layout[f"yaxis{y[1:]}"] = axis(title, anchor=x, rangemode="tozero" if place else "normal")
    return figure(traces, 260, meta={"least_width": 560}, **layout)


def scores(runs: Trials) -> Figure:
    name, rows = ("test_score", "Test") if "test_score" in runs.table else ("score", "Training")
    dots = style.dots(runs.table["columns"].tolist(), runs.table[name].tolist())
    dots |= style.hover(f"Trial {trial}" for trial in runs.table.index)
    return figure([dots], 300, xaxis=axis("Columns"), yaxis=axis(f"{rows} score"))


def complexity(runs: Trials) -> Figure:
    counts = {
        "Formulas<br>in a model": runs.table["formulas"],
        "Columns<br>in a formula": runs.formulas["columns"],
        "Operations<br>in a formula": runs.formulas["operations"],
    }
    box = {"type": "box", "marker": {"color": ACCENT}}
    boxes = [box | {"name": name, "y": values.tolist()} for name, values in counts.items()]
    return figure(boxes, 300, xaxis=axis(), yaxis=axis("Count", rangemode="tozero"))


def errors(runs: Trials) -> Figure:
    members = [member for model in runs.models for member in model.front]
    dots = style.dots([member.size for member in members], [1 - member.score for member in members])
    size = axis("Size, of each model of each front", rangemode="tozero")
    return figure([dots], 300, xaxis=size, yaxis=axis("Training error", rangemode="tozero"))


OF_TRIALS = {"scores": scores, "complexity": complexity, "errors": errors}
