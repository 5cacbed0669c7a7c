"""`handful predict`."""

import csv
import sys
from typing import Annotated, Any

from typer import Option

from handful.cli import options
from handful.cli.results import load_model
from handful.cli.terminal import as_text, tell
from handful.errors import HandfulError
from handful.io.options import ReadOptions


@options.reads_data(fitting=False)
def predict(
    model: options.ModelFile,
    data: options.Data,
    *,
    columns: options.Columns = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    formula: Annotated[bool, Option("--formula", help="Add the formula that won the row.")] = False,
    reading: ReadOptions,
) -> None:
    """Write each row's label, or its place in a projection, as CSV on standard output."""
    from handful.io.reading import read_blocks

    chosen = load_model(model, columns)
    if not hasattr(chosen, "predict") and (probabilities or formula):
        raise HandfulError("A projection makes no bids. Leave out --probabilities and --formula.")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    told: set[str] = set()
    for number, block in enumerate(read_blocks(data, chosen, reading)):
        table = _results(chosen, block.X, probabilities, formula)
        if block.ids is not None:
            table.insert(0, (block.id_name or "id", as_text(block.ids)))
        if not number:
            writer.writerow(as_text(name for name, _ in table))
        writer.writerows(zip(*(cells for _, cells in table), strict=True))
        for note in block.notes:
            if note not in told:
                told.add(note)
                tell(note)


def _results(model: Any, X: Any, probabilities: bool, formula: bool) -> list[tuple[str, Any]]:
    """The output's columns, each with its name."""
    from handful.formula.printing import to_text

    if not hasattr(model, "predict"):
        return list(zip(model.axis_names, model.transform(X).T.tolist(), strict=True))
    winners = model.winners(X).tolist()
    labels = as_text(model.classes[bid.action] for bid in model.bids)
    table = [("prediction", [labels[at] for at in winners])]
    if probabilities:
        names = (f"p_{label}" for label in model.classes)
        table += zip(names, model.predict_proba(X).T.tolist(), strict=True)
    if formula:
        formulas = as_text(map(to_text, model.formulas))
        table.append(("formula", [formulas[at] for at in winners]))
    return table
