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
from typing import Any
from zlib import crc32

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from handful.errors import HandfulError
from handful.estimators.base import decisive_parameters
from handful.export.spec import guard_notes
from handful.files import write_atomically
from handful.formula.printing import number_text
from handful.io.dataset import Dataset
from handful.model import story
from handful.report import tables
from handful.report.calculator import Calculator, filled_fields
from handful.report.evidence import Evidence
from handful.report.figures import runs
from handful.report.task import TaskReport, report_on
from handful.report.text import named, sentence, size_of, tag, typeset, unquoted_names
from handful.schema.cells import MARKS, UNSPACED
from handful.schema.spellings import MISSING
from handful.study.baselines import TRAINING_ROWS
from handful.study.study import Study
from handful.wording import counted, fine_percent, printable, series

# By target: its name on the page, and its files' suffix.
DOWNLOADS = {
    "python": ("Python", "py"),
    "r": ("R", "R"),
    "sql": ("SQL", "sql"),
    "c": ("C", "c"),
    "latex": ("LaTeX", "tex"),
}
_MOST_CHARACTERS = 400_000  # of all the exports in a page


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
    task = report_on(Evidence(study, data, test))
    write_atomically(path, _page(task, command, predict_arguments).encode())


def _page(task: TaskReport, command: str | None, predict_arguments: Sequence[str] | None) -> str:
    evidence = task.evidence
    calculator = Calculator(task)
    function, rules = calculator.function(), [*map(calculator.rule, evidence.models)]
    run, typed = _run_name(evidence, predict_arguments), filled_fields(evidence)
    figures = {name: task.figure(name) for name in task.of_search} | runs.of(evidence.study)
    exports, models = _exports_of(evidence), list[dict[str, Any]]()
    for shown in evidence.shown:
        own = {name: task.figure(name, shown) for name in ("columns", *task.held_out, "stability")}
        about = {"name": run + shown.suffix, "exports": exports[shown.model][0], "figures": own}
        validated = {"isValidated": shown.validation is not None}
        models.append(calculator.of_model(shown.model) | about | validated)
    payload = task.payload() | {
        "run": run,
        "key": crc32(str([function, typed, len(evidence.folds)]).encode()),
        "bands": list(zip(evidence.bands.names, evidence.bands.colours, strict=True)),
        "chosen": evidence.models.index(evidence.model),
        "models": models,
        "terms": calculator.terms(),
        "fields": typed,
        "figures": {name: figure for name, figure in figures.items() if figure},
    }
    template = _templates().get_template("page.html")
    return template.render(
        task=task,
        evidence=evidence,
        study=evidence.study,
        payload=payload,
        function=function,
        rules=rules,
        drawn={name for model in models for name, figure in model["figures"].items() if figure},
        predict_arguments=predict_arguments,
        exports=exports,
        search=_search(evidence.study),
        command=command,
        plotly=Markup(get_plotlyjs()),
    )


def _run_name(evidence: Evidence, predict_arguments: Sequence[str] | None) -> str:
    """What downloads are named after: the data's file, and the result's folder."""
    parts = [PurePath(evidence.data.source).name.partition(".")[0]] if evidence.data else []
    parts += [PurePath(predict_arguments[0]).parent.name] if predict_arguments else []
    return "-".join(re.findall(r"\w+", " ".join(dict.fromkeys(parts))))[:80] or "handful"


def _asset(name: str) -> Markup:
    """A file of assets/, or a task's own, which is named "package/file"."""
    package, _, file = name.rpartition("/")
    folder = files(package) if package else files("handful.report") / "assets"
    return Markup((folder / file).read_text("utf-8"))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda name: str(_asset(name))),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    compact = {"separators": (",", ":"), "default": lambda array: array.tolist()}
    environment.policies["json.dumps_kwargs"] = compact
    environment.filters |= {"percent": fine_percent, "printable": printable, "counted": counted}
    environment.filters |= {"number": number_text, "sentence": sentence, "size_of": size_of}
    environment.filters |= {"tag": tag, "named": named, "unquoted": unquoted_names}
    environment.filters["shell"] = lambda words: printable(shlex.join(words))
    environment.filters["quoted"] = lambda text: printable(json.dumps(text, ensure_ascii=False))
    environment.globals |= {
        "asset": _asset,
        "typeset": typeset,
        "guard_notes": guard_notes,
        "baseline_rows": TRAINING_ROWS,
        "tables": tables,
        "downloads": DOWNLOADS,
        "spellings": (MISSING, UNSPACED, MARKS),
        "story": story,
        "named": named,
        "series": series,
        "version": version,
    }
    return environment


def _search(study: Study) -> str:
    """The estimator, as it would be typed."""
    parameters = decisive_parameters(study.estimator)
    if (panel := study.rows.choice.only) is not None:  # it may have thousands of names
        parameters["only"] = f"<{counted(len(panel), 'name')}>"
    declared = signature(type(study.estimator)).parameters
    optional = (name for name in declared if declared[name].default is None)
    unset = {"random_state", *(name for name in optional if parameters.get(name) == "None")}
    given = (f"{name}={value}" for name, value in parameters.items() if name not in unset)
    return printable(" ".join(f"{type(study.estimator).__name__}({', '.join(given)})".split()))


def _exports_of(evidence: Evidence) -> dict[Any, tuple[dict[str, str], list[str]]]:
    """Each model's code by target, and why any is lacking. The saved model has room first."""
    found, room = {}, _MOST_CHARACTERS
    for model in dict.fromkeys([evidence.model, *evidence.models]):
        code, refusals = found[model] = dict[str, str](), list[str]()
        for target in DOWNLOADS if room > 0 else ():
            try:
                code[target] = model.export(target)
            except HandfulError as error:
                refusals.append(printable(str(error)))
        room -= sum(map(len, code.values()))
    return found
