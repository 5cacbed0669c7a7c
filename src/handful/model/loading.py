"""`handful.load`: a model of any kind, from its file or its printed text."""

from os import PathLike
from typing import Any

from handful.errors import HandfulError
from handful.model import card_text, file, printed
from handful.model.base import Model
from handful.model.card import Card
from handful.model.front import Front
from handful.model.projection import Projection
from handful.model.team import Team

KINDS: tuple[type[Model], ...] = (Team, Card, Projection)
# How the formulas of each kind of printed model start.
_STARTS = {printed.header_pattern(kind.header): kind for kind in KINDS} | {
    printed.SCORE: Team,
    printed.header_pattern(["class", "bid"]): Team,  # as 0.1.0 printed it
}


def load(path: str | PathLike[str]) -> Any:
    """Open a saved or printed model. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A model.json, or a text file that holds what `model.to_text()` gave, edited or not.

    Returns
    -------
    Team or Projection
        The chosen model. Its `front` holds the file's other models.

    Examples
    --------
    >>> model = handful.load("result/model.json")
    >>> model.front.at_most(5).predict(new_rows)
    """
    text = file.read_text(path)
    found = {printed.find(text, pattern): kind for pattern, kind in _STARTS.items()}
    if starts := [at for at in found if at is not None]:
        return _from_printed(path, text, found[min(starts)], min(starts))
    kinds = {kind.record_type: kind for kind in KINDS}
    with file.decoded(path, text, tuple(kinds)) as saved:
        kind = kinds[type(saved.front[0])]
        models = (
            kind.from_record(it, saved.formulas(it), saved.schema, saved.classes)
            for it in saved.front
        )
        return Front(models)[saved.chosen]


def _from_printed(path: str | PathLike[str], text: str, kind: type[Model], start: int) -> Model:
    """Its scores are unknown, as an edit would have made the printed ones wrong."""
    try:
        if len(text) > file.MAX_FORMULA_TEXT:
            raise HandfulError(
                f"it is past {file.MAX_FORMULA_TEXT:,} characters. Use its model.json"
            )
        read = card_text.read if kind is Card else printed.read
        return kind.from_printed(read(text, start, kind.sentences))
    except HandfulError as error:
        cause = str(error).rstrip(".")
        raise HandfulError(f"Cannot load {path}: {cause}{'.' * (cause[-1] != '?')}") from None
