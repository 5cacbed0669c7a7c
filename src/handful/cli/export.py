"""`handful export`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from handful.cli import options
from handful.cli.terminal import harmless, tell
from handful.cli.using import (
    AlignTo,
    At,
    Mix,
    Prevalence,
    aligned_to_file,
    chosen_model,
    stated_mix,
)
from handful.errors import HandfulError
from handful.export import Target
from handful.io.options import ReadOptions


@options.reads_data()
def export(
    model: options.ModelFile,
    *,
    to: Annotated[Target, Option(metavar="KIND", help="python, r, sql, c, latex or excel.")],
    columns: options.Columns = None,
    at: At = None,
    prevalence: Prevalence = None,
    align: AlignTo = None,
    mix: Mix = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, not on standard output.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing FILE.")] = False,
    reading: ReadOptions,
) -> None:
    """Write a model as code or a workbook that needs no Handful."""
    from handful.model.atomic import write_atomically

    if to == "excel" and (out is None or out.suffix.lower() != ".xlsx"):
        raise HandfulError("A workbook needs a file that ends in .xlsx. Add --out model.xlsx.")
    if out is not None and os.path.exists(out):
        if not os.path.isfile(out):
            raise HandfulError(f"{out} is not a file. Give --out a file's name.")
        if not overwrite:
            raise HandfulError(f"{out} exists. Give another --out, or add --overwrite.")
    chosen = chosen_model(model, columns, prevalence, at)
    chosen = aligned_to_file(chosen, align, reading, stated_mix(align, mix, prevalence))
    content = chosen.export(to)
    if out is not None:
        write_atomically(out, content if isinstance(content, bytes) else content.encode())
        tell(f"Saved {out}")
    else:  # SQL has no escapes, so a name's control characters must reach a file unchanged
        sys.stdout.write(harmless(content) if sys.stdout.isatty() else content)
