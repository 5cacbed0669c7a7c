"""`handful score`."""

from dataclasses import replace
from typing import Any

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import say, tell
from handful.cli.using import (
    Align,
    AsIs,
    Mix,
    Prevalence,
    aligned,
    judge,
    read_prevalence,
    stated_mix,
)
from handful.errors import HandfulError
from handful.io.options import ReadOptions


@options.reads_data(with_outcome=True)
def score(
    model: options.ModelFile,
    data: options.Data,
    *,
    columns: options.Columns = None,
    prevalence: Prevalence = None,
    as_is: AsIs = False,
    align: Align = False,
    mix: Mix = None,
    reading: ReadOptions,
) -> None:
    """Measure a model on rows whose outcome is known."""
    from handful.io.reading import read

    chosen = load_model(model, columns)
    stated = stated_mix(align, mix, prevalence)
    asked = {"prevalence": read_prevalence(prevalence)} if prevalence else {}
    if asked:
        chosen.with_prevalence(**asked)  # refused by a model that has no classes
    dataset = read(data, model=chosen, **vars(_with_outcome_of(chosen, reading)))
    if dataset.y is None:
        raise HandfulError(
            f"Name the outcome in {dataset.source} with --target, or with --time and --event; or "
            "give a file of outcomes with --labels."
        )
    for note in dataset.notes:
        tell(note)
    if align:
        chosen = aligned(chosen, dataset.X, stated)
    result = chosen.evaluate(dataset.X, dataset.y, as_is=True, groups=dataset.groups, **asked)
    judge(chosen.check(dataset.X), as_is)
    say(result.with_model())


def _with_outcome_of(model: Any, reading: ReadOptions) -> ReadOptions:
    """A number, or a time and an event, has its name in training unless another is given."""
    names: Any = () if reading.outcome_columns or len(model.classes) else model.outcome_names
    if len(names) == 2:
        return replace(reading, time=names[0], event=names[1])
    return replace(reading, target=names[0]) if names else reading
