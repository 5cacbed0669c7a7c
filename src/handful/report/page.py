"""The page: one file that holds its own scripts, styles and numbers."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import PurePath
from typing import Any
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from handful.errors import HandfulError
from handful.export.reading import MISSING
from handful.formula.printing import guard_notes, printable
from handful.io.dataset import Dataset
from handful.model.atomic import write_atomically
from handful.model.layout import counted
from handful.report import baselines, fields, provenance, tables, usage
from handful.report.answers import answers
from handful.report.evidence import Evidence
from handful.report.figures import columns, stability
from handful.report.figures.style import colour
from handful.report.javascript import checked_function
from handful.report.kinds import Kind, kind_of
from handful.report.text import percent
from handful.report.typeset import typeset
from handful.study.study import Study


def write(
    study: Study,
    path: str | PathLike[str],
    *,
    data: Dataset | None = None,
    test: Dataset | None = None,
    command: str | None = None,
    predict_arguments: Sequence[str] | None = None,
) -> None:
    """Write the result of `handful.validate` or `handful.compare` as a page that works offline.

    `data` and `test`, from `handful.read`, add what was read and the rows' IDs. `command` is
    shown as the way to repeat the study. `predict_arguments` are the saved model's path, a data
    file and its options, for the commands that the page offers.
    """
    kind = kind_of(Evidence(study, data, test))
    write_atomically(path, _page(kind, command, predict_arguments).encode())


def _page(kind: Kind, command: str | None, predict_arguments: Sequence[str] | None) -> str:
    evidence = kind.evidence
    places = {name: at for at, name in enumerate(fields.sources(evidence.models))}
    functions = [_function(it, places) for it in evidence.models]
    spreads, run = columns.spreads(evidence), _run_name(evidence, predict_arguments)
    figures = {"scores": kind.score_figure()} | kind.figures() | columns.panels(evidence, spreads)
    typed = fields.filled_fields(evidence)
    payload = kind.payload() | {
        "run": run,
        "key": crc32(str([functions, typed, len(evidence.folds)]).encode()),
        "outcome": kind.outcome,
        "classes": [[name, colour(at)] for at, name in enumerate(evidence.classes)],
        "chosen": evidence.models.index(evidence.model),
        "models": _for_scripts(kind, places, run),
        "fields": typed,
        "figures": {name: it for name, it in figures.items() if it},
    }
    return (
        _templates()
        .get_template("page.html")
        .render(
            kind=kind,
            evidence=evidence,
            study=evidence.study,
            answers=answers(kind),
            payload=payload,
            functions=functions,
            n_spreads=len(spreads),
            substitutes=stability.substitutes(evidence),
            commands=[usage.commands(kind, it, predict_arguments) for it in evidence.models],
            data_lines=provenance.data_lines(evidence),
            class_counts=provenance.class_counts(evidence),
            settings=provenance.settings(evidence),
            command=command and printable(command),
            plotly=Markup(get_plotlyjs()),
        )
    )


def _run_name(evidence: Evidence, predict_arguments: Sequence[str] | None) -> str:
    """What downloads are named after: the data's file, and the result's folder."""
    parts = [PurePath(evidence.data.source).name.partition(".")[0]] if evidence.data else []
    parts += [PurePath(predict_arguments[0]).parent.name] if predict_arguments else []
    return "-".join(re.findall(r"\w+", " ".join(dict.fromkeys(parts))))[:80] or "handful"


def _for_scripts(kind: Kind, places: dict[str, int], run: str) -> list[dict[str, Any]]:
    evidence = kind.evidence
    return [
        {
            "name": f"{run}-{model.width}-columns" if model is not evidence.model else run,
            "fields": fields.places_read(model, places),
            "rules": kind.rules(model),
            "exports": exports,
        }
        for model, exports in zip(evidence.models, usage.exports(evidence), strict=True)
    ]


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
        "tables": tables,
        "downloads": usage.DOWNLOADS,
        "missing": MISSING,
        "most_panels": columns.MOST_PANELS,
    }
    return environment
