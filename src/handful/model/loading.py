"""`handful.load`: a model of any kind, from its file or its printed text."""

from os import PathLike
from typing import Any

from handful.errors import HandfulError
from handful.model import file, printed
from handful.model.base import Model
from handful.model.front import Front
from handful.tasks.classification.model import Team
from handful.tasks.projection.model import Projection
from handful.tasks.regression.model import Regression
from handful.tasks.scorecard.model import Card, read_card
from handful.tasks.survival.model import Survival

KINDS: tuple[type[Model], ...] = (Team, Card, Projection, Regression, Survival)


def load(path: str | PathLike[str]) -> Any:
    """Open a saved or printed model. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A model.json, or a text file that holds what `model.to_text()` gave, edited or not.

    Returns
    -------
    Team, Regression, Survival or Projection
        The chosen model. Its `front` holds the file's other models.

    Examples
    --------
    >>> model.save("model.json")
    >>> model = handful.load("model.json")
    >>> model.front.at_most(5).predict(new_rows)
    """
    text = file.read_text(path)
    starts = {at: kind for kind in KINDS if (at := printed.find_line(text, kind.start)) is not None}
    steps = [at for at in [printed.find_line(text, printed.STEP)] if at is not None]
    if starts or steps:
        kind = starts[min(starts)] if starts else Team
        return _from_printed(path, text, kind, min([*starts, *steps]))
    kinds = {kind.record_type: kind for kind in KINDS}
    with file.decoded(path, text, tuple(kinds)) as saved:
        kind = kinds[type(saved.front[0])]
        models = (
            kind.from_record(it, saved.formulas(it), saved.schema, saved.classes)
            for it in saved.front
        )
        return Front(models)[saved.chosen].named(*saved.outcome)


def _from_printed(path: str | PathLike[str], text: str, kind: type[Model], start: int) -> Model:
    """Its scores are unknown, as an edit would have made the printed ones wrong."""
    try:
        if len(text) > file.MAX_FORMULA_TEXT:
            raise HandfulError(
                f"it is past {file.MAX_FORMULA_TEXT:,} characters. Use its model.json"
            )
        if kind is Card:
            return kind.from_printed(read_card(text, start, kind.sentences))
        return kind.from_printed(printed.read_printed(text, start, kind.sentences, kind.start))
    except HandfulError as error:
        cause = str(error).rstrip(".")
        raise HandfulError(f"Cannot load {path}: {cause}{'.' * (cause[-1] != '?')}") from None
