"""What the commands that use a saved model share."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from handful.cli.help import CLASSES
from handful.cli.results import load_model
from handful.cli.terminal import tell
from handful.errors import HandfulError
from handful.io.options import ReadOptions

Prevalence = Annotated[
    list[str] | None,
    Option(
        metavar="SHARE", help="Give risks for this mix: 1%, or CLASS=0.01.", rich_help_panel=CLASSES
    ),
]
At = Annotated[
    list[float] | None, Option(metavar="TIME", help="A time at which to give survival. Repeatable.")
]
AsIs = Annotated[bool, Option("--as-is", help="Use even rows unlike the training rows.")]
Align = Annotated[bool, Option("--align", help="First move the model to this lab's scale.")]
AlignTo = Annotated[
    Path | None, Option(metavar="FILE", help="First move the model to this file's scale.")
]
Mix = Annotated[
    list[str] | None,
    Option(metavar="SHARE", help="For --align, that lab's mix: same, 20%, or CLASS=0.2."),
]

_SHARE = r"\s*([-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*(%?)\s*"


def chosen_model(
    path: Path, columns: int | None, prevalence: list[str] | None, at: list[float] | None
) -> Any:
    model = load_model(path, columns)
    if at:
        if not hasattr(model, "at_times"):
            raise HandfulError("--at applies only to a model of survival. Leave it out.")
        model = model.at_times(at)
    return model.with_prevalence(read_prevalence(prevalence)) if prevalence else model


def stated_mix(align: object, mix: list[str] | None, prevalence: list[str] | None) -> Any:
    """As `aligned_to` takes it. --prevalence serves where there is no --mix."""
    if not mix:
        return read_prevalence(prevalence) if prevalence else None
    if not align:
        raise HandfulError("--mix describes a cohort to align to. Add --align, or leave it out.")
    return "same" if mix == ["same"] else read_prevalence(mix, "--mix", "same, a share")


def aligned(model: Any, X: Any, mix: Any) -> Any:
    moved = model.aligned_to(X, mix)
    if moved.formulas == model.formulas:
        tell("The model suits the scale of this data already, so aligning changed nothing.")
        return moved
    if mix == "same":
        assumed = "their outcomes to be spread as in training"
    else:
        shares = mix if isinstance(mix, dict) else {model.classes[model.risks.positive]: mix}
        assumed = ", ".join(f'{100 * share:g}% to be "{label}"' for label, share in shares.items())
    tell(f"Aligned to these {len(X):,} rows, taking {assumed}.")
    return moved


def aligned_to_file(model: Any, path: Path | None, reading: ReadOptions, mix: Any) -> Any:
    if path is None:
        if reading != ReadOptions():
            raise HandfulError("Options on reading a file need one. Add --align FILE.")
        return model
    from handful.io.reading import read

    dataset = read(path, model=model, **vars(reading))
    for note in dataset.notes:
        tell(note)
    return aligned(model, dataset.X, mix)


def judge(check: Any, as_is: bool) -> None:
    """Refuse the rows of a check, or remark on them."""
    if not as_is:
        check.raise_if_refused()
    for remark in check.remarks:
        tell(remark)


def read_prevalence(
    options: list[str], flag: str = "--prevalence", wanted: str = "a share"
) -> float | dict[str, float]:
    """The values of --prevalence, as `with_prevalence` takes them."""
    text = ",".join(options)
    if alone := re.fullmatch(_SHARE, text):
        return _share(*alone.groups())
    named = rf"(.+?)={_SHARE}(?:,\s*|$)"
    if re.sub(named, "", text) or not text:
        raise HandfulError(f"{flag} is {text!r}. Give {wanted} such as 0.01 or 1%, or CLASS=0.01.")
    return {label: _share(number, sign) for label, number, sign in re.findall(named, text)}


def read_share(text: str) -> float:
    if not (found := re.fullmatch(_SHARE, text)):
        raise BadParameter("give a share such as 0.9 or 90%")
    return _share(*found.groups())


def _share(number: str, percent_sign: str) -> float:
    return float(f"{float(number) / 100:.12g}") if percent_sign else float(number)
