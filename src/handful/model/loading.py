"""`handful.load`: a model of any task, from its file or its printed text."""

from os import PathLike
from typing import Any

from handful import registry
from handful.errors import HandfulError
from handful.model import file, printed
from handful.model.base import Model
from handful.model.front import Front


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
    model_types: list[type[Model]] = [registry.find(task, "model") for task in registry.TASKS]
    starts = [printed.find_line(text, model_type.opening()) for model_type in model_types]
    start = min(*starts, printed.find_line(text, printed.STEP))
    if start == len(text):
        models, chosen = file.decode(text, path)
        Front(models)
        return models[chosen]
    model_type = model_types[starts.index(min(starts))]
    try:
        if len(text) > file.MAX_FORMULA_TEXT:
            raise HandfulError(
                f"it is past {file.MAX_FORMULA_TEXT:,} characters. Use its model.json"
            )
        return model_type.from_printed(model_type.read_text(text, start))
    except HandfulError as error:
        cause = str(error).rstrip(".")
        stop = "" if cause.endswith("?") else "."
        raise HandfulError(f"Cannot load {path}: {cause}{stop}") from None
