"""`handful.load`: a model of any kind, from its file or its printed text."""

from os import PathLike
from typing import Any

from handful.errors import HandfulError
from handful.model import file, printed
from handful.model.base import Model
from handful.model.front import Front
from handful.model.projection import Projection
from handful.model.team import Team

KINDS: tuple[type[Model], ...] = (Team, Projection)


def load(path: str | PathLike[str]) -> Any:
    """The chosen model of a saved file, whose `front` holds the others; or a printed model."""
    text = file.read_text(path)
    starts = {kind: at for kind in KINDS if (at := printed.find(text, kind.header)) is not None}
    if starts:
        kind = min(starts, key=starts.__getitem__)
        return _from_printed(path, text, kind, starts[kind])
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
        return kind.from_printed(printed.read(text, start, kind.sentences))
    except HandfulError as error:
        cause = str(error).rstrip(".")
        raise HandfulError(f"Cannot load {path}: {cause}{'.' * (cause[-1] != '?')}") from None
