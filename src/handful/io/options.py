"""What a user can say about how a file is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, get_args

from handful.errors import HandfulError

Format = Literal[
    "csv",
    "excel",
    "parquet",
    "spss",
    "stata",
    "sas",
    "rds",
    "h5ad",
    "mtx",
    "svmlight",
    "npz",
    "arff",
    "docword",
]
Normalize = Literal["log1p", "cpm"]  # as in schema.table, which is too slow to import for --help
Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]
Outcome = Literal["classes", "number", "survival"]
TargetOutcome = Literal["classes", "number"]
FilePath = str | PathLike[str]

_CHOICES = {
    "format": Format,
    "normalize": Normalize,
    "decimal": Decimal,
    "date_order": DateOrder,
    "outcome": TargetOutcome,
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `handful.read`. Each is also an option of the command line."""

    # What the columns are for
    target: str | None = None
    outcome: TargetOutcome | None = None  # by default, as the target's cells show
    time: str | None = None
    event: str | None = None
    positive: Any = None  # the value, or the values, of `event` that mean that it happened
    group: str | None = None  # by default a repeated patient or sample column; or "none"
    id: str | None = None
    text: Sequence[str] = ()
    category: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    require: Sequence[str] = ()  # as `keep`, but a name that is no column may be a word
    normalize: Normalize | None = None
    # Files that go with the data
    labels: FilePath | None = None
    names: FilePath | None = None
    row_names: FilePath | None = None
    # How the file is laid out
    format: Format | None = None
    transpose: bool = False
    header: bool = True
    skip_rows: str | None = None  # such as "3" or "2-4,9": rows of the file, counted from 1
    sheet: str | None = None
    layer: str | None = None
    feature_type: Sequence[str] = ()
    separator: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.target, self.time, self.event) if name]

    @property
    def group_column(self) -> str | None:
        return None if (self.group or "").lower() == "none" else self.group

    def __post_init__(self) -> None:
        for name in ("text", "category", "drop", "keep", "require", "feature_type"):
            if isinstance(given := getattr(self, name), str):
                object.__setattr__(self, name, (given,))
        for name, literal in _CHOICES.items():
            choices = get_args(literal)
            if (given := getattr(self, name)) not in (None, *choices):
                raise HandfulError(f"{name} is {given!r}. Give one of {', '.join(choices)}.")
        if self.time or self.event:
            self._check_survival()

    def _check_survival(self) -> None:
        if self.target or self.outcome:
            raise HandfulError(
                f"--{'target' if self.target else 'outcome'} is for classes or a number. For "
                "survival, leave it out, and give both --time COL and --event COL."
            )
        if not self.time or not self.event or self.time.casefold() == self.event.casefold():
            raise HandfulError(
                "Survival needs two columns: --time COL, how long each row was followed, and "
                "--event COL, whether the event happened then."
            )


def require_handled(outcome: Outcome | None, *handled: str | None) -> None:
    """For a step that treats each sort of outcome in its own way, so that a new one is noticed."""
    if outcome not in handled:
        raise ValueError(f"This step does not handle the outcome {outcome!r}. Add a case for it.")
