"""The page: one file that holds its own scripts, styles and numbers."""

import json
import re
import shlex
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from inspect import signature
from os import PathLike
from pathlib import PurePath
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from handful.errors import HandfulError
from handful.estimators.base import decisive_parameters
from handful.files import write_atomically
from handful.formula.printing import guard_notes, number_text
from handful.io.dataset import Dataset
from handful.report import baselines, tables
from handful.report.answers import answers
from handful.report.calculator import Calculator, filled_fields
from handful.report.evidence import Evidence
from handful.report.figures import columns
from handful.report.figures.columns import substitutes
from handful.report.figures.style import colour
from handful.report.task import TaskReport, kind_of
from handful.report.text import percent, sentence, typeset, width_of
from handful.schema.cells import MARKS, UNSPACED
from handful.schema.spellings import MISSING
from handful.study.study import Study
from handful.wording import counted, printable

# By target: its name on the page, and its files' suffix.
DOWNLOADS = {
    "python": ("Python", "py"),
    "r": ("R", "R"),
    "sql": ("SQL", "sql"),
    "c": ("C", "c"),
    "latex": ("LaTeX", "tex"),
}
_MOST_CHARACTERS = 1_000_000  # of all the exports in a page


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


def _page(kind: TaskReport, command: str | None, predict_arguments: Sequence[str] | None) -> str:
    evidence = kind.evidence
    calculator = Calculator(kind)
    function = calculator.function()
    spreads, run = columns.spreads(evidence), _run_name(evidence, predict_arguments)
    figures = {"scores": kind.score_figure()} | kind.figures() | columns.panels(evidence, spreads)
    typed, exports = filled_fields(evidence), exports_of(evidence)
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
            substitutes=substitutes(evidence),
            commands=[commands(kind, it, predict_arguments) for it in evidence.models],
            exports=exports,
            data_lines=data_lines(evidence),
            band_counts=band_counts(evidence),
            settings=settings(evidence),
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
        "downloads": DOWNLOADS,
        "spellings": (MISSING, UNSPACED, MARKS),
        "most_panels": columns.MOST_PANELS,
    }
    return environment


def data_lines(evidence: Evidence) -> list[str]:
    rows = evidence.study.rows
    table = rows.data.table
    lines = [f"{counted(table.n_rows, 'row')} by {counted(table.width, 'column')}."]
    if evidence.data is not None:
        lines = str(evidence.data).splitlines()
    if rows.data.groups is not None:
        lines.append(f"The rows fall in {counted(int(rows.data.groups.max()) + 1, 'group')}.")
    if rows.test:
        source = f" of {printable(evidence.test.source)}" if evidence.test else ""
        lines.append(f"Test set: {counted(rows.test.table.n_rows, 'row')}{source}.")
    return lines


def band_counts(evidence: Evidence) -> list[int]:
    return np.bincount(evidence.bands.codes).tolist()


def settings(evidence: Evidence) -> dict[str, str]:
    study = evidence.study
    parameters = decisive_parameters(study.estimator)
    if (panel := study.rows.choice.only) is not None:  # it may have thousands of names
        parameters["only"] = f"<{counted(len(panel), 'name')}>"
    optional = (
        it for it in signature(type(study.estimator)).parameters.values() if it.default is None
    )
    unset = {"random_state", *(it.name for it in optional if parameters.get(it.name) == "None")}
    given = (f"{name}={it}" for name, it in parameters.items() if name not in unset)
    n_folds = study.rows.folded.n_folds
    held_out = ["a test set"] * bool(study.rows.test) + [counted(n_folds, "fold")] * bool(n_folds)
    repeats = {"permutation": study.plan.permutations, "restart": study.plan.restarts}
    extras = (counted(count, name) for name, count in repeats.items() if count)
    return {
        "Search": printable(
            " ".join(f"{type(study.estimator).__name__}({', '.join(given)})".split())
        ),
        "Generations run": f"{study.estimator.n_generations_:,}",
        "Validation": ", ".join([*(held_out or ["no held-out rows"]), *extras]),
        "Seed": str(study.rows.seed),
        "Version": f"Handful {version('handful')}",
    }


class Command(NamedTuple):
    purpose: str
    text: str


class Exports(NamedTuple):
    code: dict[str, str]  # by target
    refusals: list[str]  # why any target is lacking


def commands(
    kind: TaskReport, model: Any, predict_arguments: Sequence[str] | None
) -> list[Command]:
    path, *data = predict_arguments or ["model.json", "new_rows.csv"]
    width, is_saved = model.width, model is kind.evidence.model
    choice = [] if is_saved else ["--columns", str(width)]
    load = f"model = handful.load({json.dumps(path, ensure_ascii=False)})"
    load += "" if is_saved else f".front.at_most({width})"
    workbook = ["--to", "excel", "--out", f"model{'' if is_saved else f'-{width}'}.xlsx"]
    save = Command("First save the models, in Python", 'study.model.save("model.json")')
    return [
        *[save] * (not predict_arguments),
        Command("Apply it to a file", _shell("predict", path, *data, *choice)),
        Command("Print its formulas", _shell("show", path, *choice)),
        Command("Make an Excel workbook", _shell("export", path, *choice, *workbook)),
        Command(
            "Apply it to a data frame, in Python",
            f"import handful\n{printable(load)}\nmodel.{kind.method}(frame)",
        ),
    ]


def exports_of(evidence: Evidence) -> list[Exports]:
    """Of each model. The saved model comes first, while there is room."""
    found = {it: Exports({}, []) for it in evidence.models}
    room = _MOST_CHARACTERS
    for model in dict.fromkeys([evidence.model, *evidence.models]):
        code, refusals = found[model]
        for target in DOWNLOADS if room > 0 else ():
            try:
                code[target] = model.export(target)
            except HandfulError as error:
                refusals.append(printable(str(error)))
        room -= sum(map(len, code.values()))
    return list(found.values())


def _shell(*words: str) -> str:
    return printable(shlex.join(["handful", *words]))
