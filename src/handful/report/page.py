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

from handful.formula.printing import guard_notes, number_text, printable
from handful.formula.spellings import MISSING
from handful.formula.words import MARKS, UNSPACED
from handful.io.dataset import Dataset
from handful.model.atomic import write_atomically
from handful.model.layout import counted
from handful.report import baselines, fields, provenance, tables, usage
from handful.report.answers import answers
from handful.report.calculator import Calculator
from handful.report.evidence import Evidence
from handful.report.figures import columns, stability
from handful.report.figures.style import colour
from handful.report.kinds import Kind, kind_of
from handful.report.text import percent, sentence, width_of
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
    """Write a study as one HTML page, which works offline.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.
    path : str or path
        The file to write. Any that is there is replaced.
    data, test : Dataset, optional
        What the training and test rows were read from. They add its summary, and the rows' IDs.
    command : str, optional
        Shown as the way to repeat the study.
    predict_arguments : list of str, optional
        The saved model's path, then a data file and its options, for the commands to copy.

    Examples
    --------
    >>> report.write(study, "report.html", predict_arguments=["model.json", "new.csv"])
    """
    kind = kind_of(Evidence(study, data, test))
    write_atomically(path, _page(kind, command, predict_arguments).encode())


def _page(kind: Kind, command: str | None, predict_arguments: Sequence[str] | None) -> str:
    evidence = kind.evidence
    calculator = Calculator(kind)
    function = calculator.function()
    spreads, run = columns.spreads(evidence), _run_name(evidence, predict_arguments)
    figures = {"scores": kind.score_figure()} | kind.figures() | columns.panels(evidence, spreads)
    typed, exports = fields.filled_fields(evidence), usage.exports(evidence)
    payload = kind.payload() | {
        "run": run,
        "key": crc32(str([function, typed, len(evidence.folds)]).encode()),
        "outcome": kind.outcome,
        "bands": list(zip(evidence.bands.names, evidence.bands.colours, strict=True)),
        "chosen": evidence.models.index(evidence.model),
        "models": [
            calculator.of_model(model) | {"name": _name(evidence, model, run), "exports": it.code}
            for model, it in zip(evidence.models, exports, strict=True)
        ],
        "terms": calculator.terms(),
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
            function=function,
            n_spreads=len(spreads),
            substitutes=stability.substitutes(evidence),
            commands=[usage.commands(kind, it, predict_arguments) for it in evidence.models],
            exports=exports,
            data_lines=provenance.data_lines(evidence),
            band_counts=provenance.band_counts(evidence),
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


def _name(evidence: Evidence, model: Any, run: str) -> str:
    return run if model is evidence.model else f"{run}-{model.width}-columns"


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
    environment.filters |= {"number": number_text, "sentence": sentence, "width_of": width_of}
    environment.globals |= {
        "asset": _asset,
        "typeset": typeset,
        "colour": colour,
        "guard_notes": guard_notes,
        "baselines": baselines,
        "tables": tables,
        "downloads": usage.DOWNLOADS,
        "spellings": (MISSING, UNSPACED, MARKS),
        "most_panels": columns.MOST_PANELS,
    }
    return environment
