"""`handful.read`: any supported file as a Dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from handful.errors import HandfulError
from handful.io import assembly
from handful.io.dataset import Dataset, Expected
from handful.io.formats import genes
from handful.io.formats.choice import raws
from handful.io.formats.stored import loaded
from handful.io.naming import apply_names
from handful.io.options import (
    DateOrder,
    Decimal,
    FilePath,
    Format,
    Normalize,
    ReadOptions,
    TargetOutcome,
)
from handful.io.raw import Raw, Request
from handful.io.samples import sheets

BLOCK_CELLS = 500_000


def read(
    data: Any,
    *,
    target: str | None = None,
    outcome: TargetOutcome | None = None,
    time: str | None = None,
    event: str | None = None,
    positive: Any = None,
    model: Any = None,
    group: str | None = None,
    id: str | None = None,
    text: Sequence[str] = (),
    category: Sequence[str] = (),
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    require: Sequence[str] = (),
    normalize: Normalize | None = None,
    labels: FilePath | None = None,
    names: FilePath | None = None,
    row_names: FilePath | None = None,
    format: Format | None = None,
    transpose: bool = False,
    header: bool = True,
    skip_rows: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    feature_type: Sequence[str] = (),
    separator: str | None = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a table as the command line does, and say which columns are inputs.

    IDs, row numbers and columns that give the outcome away are left out. Column names match in any
    letter case. Most files need only `target`, or `time` and `event`.

    Parameters
    ----------
    data : path, pandas.DataFrame or AnnData
        A file of text, Excel, Parquet, SPSS, Stata, SAS, RDS, h5ad, Matrix Market, svmlight, npz,
        ARFF or UCI Bag of Words; or "-" for standard input. Of a very large h5ad file, a sample of
        the rows is read.
    target : str, optional
        The column to predict: classes or a number.
    outcome : {"classes", "number"}, optional
        Which of those `target` is. By default, words and up to 20 different numbers are classes.
    time, event : str, optional
        For survival: the columns that say how long each row was followed, and whether the event
        happened then.
    positive : value or list, optional
        What in `event` means that it happened, where that is not plain, as with 1 and 2.
    model : model, fitted estimator or Dataset, optional
        Read a new file as the training file was read: the same columns, of the same types.
    group : str, optional
        The column whose rows must stay together in validation. By default, a patient's or a
        sample's ID that repeats, or blocks of time. Give "none" if the rows are independent.
    id : str, optional
        The column of row IDs.
    text : str or list of str, optional
        Columns of free text, to read as words.
    category : str or list of str, optional
        Columns of numbers that are codes, such as a site's.
    drop, keep : str or list of str, optional
        Columns to leave out; and columns to use, though they would be left out or are in the
        sample sheet.
    require : str or list of str, optional
        As `keep`, but a name may also be a word of a text column.
    normalize : {"log1p", "cpm"}, optional
        For raw counts: ln(1 + count), or counts per million of the row's total.
    labels : path, optional
        Another file with the outcome: a sample sheet, which is joined by ID, or one value a line.
    names, row_names : path, optional
        Files with a matrix's column names, and its row IDs, one a line.
    format : str, optional
        "csv", "excel", "parquet", "spss", "stata", "sas", "rds", "h5ad", "mtx", "svmlight", "npz",
        "arff" or "docword", if neither the file's name nor its start shows which.
    transpose : bool, default False
        The file has a sample in each column, as tables of genes do.
    header : bool, default True
        False if the first row is data.
    skip_rows : str, optional
        Rows of the file to leave out, counted from 1, such as "2-4,9".
    sheet : str, optional
        The sheet of a workbook. By default, the first that holds a table.
    layer : str, optional
        The matrix of an AnnData: "X" (the default), "raw" or a layer's name.
    feature_type : str or list of str, optional
        Of single cells, the features to read, or "all". By default, genes.
    separator : str, optional
        One character, "tab" or "space". By default it is detected.
    decimal : {"point", "comma"}, optional
        The decimal mark, where the cells do not show it.
    date_order : {"dmy", "mdy"}, optional
        For dates such as 01/02/2024.
    encoding : str, optional
        Of a text file, such as "cp1250". By default it is detected.

    Returns
    -------
    Dataset
        The inputs `X` and the outcome `y`. Print it for a summary.

    Raises
    ------
    HandfulError
        If the file cannot be read in just one way. The message gives the cause and the remedy.

    Examples
    --------
    >>> import handful
    >>> from sklearn.datasets import load_iris
    >>> data = handful.read(load_iris(as_frame=True).frame, target="target")
    >>> print(data)
    The frame: 150 rows by 4 columns (4 number).
    Classes in 'target': 0 (50), 1 (50), 2 (50).
    """
    given = locals()
    options = ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions)})
    (dataset,) = _datasets(data, options, model, None)
    return dataset


def read_blocks(data: Any, model: Any, options: ReadOptions) -> Iterator[Dataset]:
    """The rows to predict, in order. Tall text, Parquet and HDF5 files come a block at a time."""
    return _datasets(data, options, model, BLOCK_CELLS)


def _datasets(data: Any, options: ReadOptions, model: Any, cells: int | None) -> Iterator[Dataset]:
    request = Request(options, None if model is None else _expected_by(model), cells)
    assemble = assembly.for_model if request.model else assembly.for_fitting
    whole = options.labels or options.row_names  # these are matched with all the rows at once
    for name, raw in raws(data, replace(request, block_cells=None) if whole else request):
        if 0 in raw.matrix.shape[: 1 if request.model else 2]:
            raise HandfulError(f"{name} has no rows or no columns. Give a table with some.")
        apply_names(raw, request)
        for part in loaded(_with_labels(raw, request), request, name):
            yield assemble(part, request, name)


def _expected_by(model: Any) -> Expected:
    if isinstance(model, Dataset):
        return Expected.like(model)
    fitted = getattr(model, "model_", model)
    if not hasattr(fitted, "expected"):
        raise HandfulError(
            f"model is a {type(fitted).__name__}, with no formulas. Give a fitted estimator, or "
            "what handful.load returns."
        )
    return fitted.expected()


def _with_labels(raw: Raw, request: Request) -> Raw:
    path = request.options.labels
    is_list = path is not None and sheets.is_list(raw, request)
    if path is not None and not is_list:
        ((name, sheet),) = raws(path, sheets.sheet_request(request))
        raw = sheets.attach_sheet(raw, sheet, request, name)
    genes.check_samples(raw)
    if is_list:
        sheets.attach_list(raw, request)
    return raw
