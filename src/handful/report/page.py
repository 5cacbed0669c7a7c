"""The page: one file that holds its own scripts, styles and numbers."""

from functools import cache
from importlib.resources import files
from os import PathLike
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from handful.errors import HandfulError
from handful.export.reading import MISSING
from handful.formula.printing import guard_notes, printable
from handful.io.dataset import Dataset
from handful.model.atomic import write_atomically
from handful.model.base import counted
from handful.report import baselines, fields, provenance
from handful.report.answers import answers
from handful.report.evidence import Evidence
from handful.report.figures import columns, confusion, pictures, scores, stability
from handful.report.figures.style import Figure, colour
from handful.report.javascript import checked_function
from handful.report.text import percent
from handful.report.typeset import typeset
from handful.study.study import Study

_FOLDS_SHOWN = 5


def write(
    study: Study,
    path: str | PathLike[str],
    *,
    data: Dataset | None = None,
    test: Dataset | None = None,
    command: str | None = None,
) -> None:
    """Write the result of `handful.validate` or `handful.compare` as a page that works offline.

    `data` and `test`, from `handful.read`, add what was read and the rows' IDs. `command` is
    shown as the way to repeat the study.
    """
    write_atomically(path, _page(Evidence(study, data, test), command).encode())


def _page(evidence: Evidence, command: str | None) -> str:
    places = {name: at for at, name in enumerate(fields.sources(evidence.models))}
    functions = [_function(it, places) for it in evidence.models]
    spreads = columns.spreads(evidence)
    payload = {
        "classes": [[name, colour(at)] for at, name in enumerate(evidence.classes)],
        "chosen": evidence.models.index(evidence.model),
        "models": [_for_scripts(evidence, it, places) for it in evidence.models],
        "fields": fields.filled_fields(evidence),
        "figures": _figures(evidence, spreads),
    }
    if not evidence.is_team:
        payload |= _pictures(evidence)
    return (
        _templates()
        .get_template("page.html")
        .render(
            evidence=evidence,
            study=evidence.study,
            answers=answers(evidence),
            payload=payload,
            functions=functions,
            missing=MISSING,
            n_spreads=len(spreads),
            substitutes=stability.substitutes(evidence),
            data_lines=provenance.data_lines(evidence),
            class_counts=provenance.class_counts(evidence),
            settings=provenance.settings(evidence),
            command=command and printable(command),
            plotly=Markup(get_plotlyjs()),
        )
    )


def _figures(evidence: Evidence, spreads: list[columns.Spread]) -> dict[str, Figure]:
    found = {
        "scores": scores.against_columns(evidence),
        "confusion": confusion.confusion(evidence),
        "stability": stability.stability(evidence),
    }
    # A figure for each line of panels, so that printed pages can break between them.
    for at in range(0, min(len(spreads), columns.MOST_PANELS), columns.ACROSS):
        line = columns.distributions(evidence, spreads[at : at + columns.ACROSS])
        found[f"columns-{at // columns.ACROSS + 1}"] = line
    if not evidence.is_team:
        found |= {"front": scores.front(evidence), "classifiers": scores.classifiers(evidence)}
    return {name: it for name, it in found.items() if it}


def _pictures(evidence: Evidence) -> dict[str, Any]:
    drawn = pictures.of_models(evidence, evidence.models)
    for figure in drawn[1:]:  # the rest of each trace is as in the first
        figure["data"] = [
            {it: trace[it] for it in "xyz" if it in trace} for trace in figure["data"]
        ]
    folds = [pictures.side_by_side(evidence, it) for it in evidence.folds[:_FOLDS_SHOWN]]
    return {"pictures": drawn, "folds": folds}


def _for_scripts(evidence: Evidence, model: Any, places: dict[str, int]) -> dict[str, Any]:
    found: dict[str, Any] = {"fields": fields.places_read(model, places)}
    if evidence.is_team:
        found |= {"actions": [it.action for it in model.bids], "temperature": model.temperature}
    return found


def _function(model: Any, places: dict[str, int]) -> Markup:
    try:
        return checked_function(model, places)
    except HandfulError:
        return Markup("null")


def _asset(name: str) -> Markup:
    return Markup(files("handful.report").joinpath("assets", name).read_text("utf-8"))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("handful.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    compact = {"separators": (",", ":"), "default": lambda array: array.tolist()}
    environment.policies["json.dumps_kwargs"] = compact
    environment.filters |= {"percent": percent, "printable": printable, "counted": counted}
    environment.globals |= {
        "asset": _asset,
        "typeset": typeset,
        "colour": colour,
        "guard_notes": guard_notes,
        "baselines": baselines,
        "most_panels": columns.MOST_PANELS,
    }
    return environment
