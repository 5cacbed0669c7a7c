"""The model file, for any task. It holds no code, no pickle and no training rows."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import nan
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from handful import registry
from handful.errors import HandfulError
from handful.formula.nodes import Formula
from handful.formula.parsing import parse
from handful.model.effects import Effect
from handful.schema.cells import WordRule
from handful.schema.schema import ColumnType, Input, Schema
from handful.schema.summary import Number, Share, Summary
from handful.schema.table import Normalize

Count = Annotated[int, Meta(ge=0)]
Figure = Share | None  # unknown for a model that was read from printed text
M = TypeVar("M")

VERSION = 3
MAX_BYTES = 64 * 2**20
MAX_FORMULA_TEXT = 4_000_000  # characters in all, which bounds the time to load

_LABEL_TYPES = r"str|object|bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[\w+\]"


class Header(Struct):
    """The fields that every version has."""

    format: Literal["handful-model"]
    version: Annotated[int, Meta(ge=1)]


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A part of a model file."""


class InputRecord(Record):
    """An `Input`, with the bounds and the defaults of a file, which may never change."""

    name: str
    position: Count
    kind: ColumnType
    fill: Number = 0.0
    text: str | None = None
    word: str | None = None
    by_value: bool = False
    has_twin: bool = False
    summary: Summary | None = None
    required: bool = False


# msgspec tells a default by identity, which a text does not keep through a pickle.
class SchemaRecord(Record, omit_defaults=False):
    width: Count
    named: bool
    inputs: list[InputRecord]
    normalize: Normalize | None = None
    total: tuple[str, ...] = ()
    first_index: Literal[0, 1] | None = None
    reading: tuple[tuple[str, str], ...] = ()
    word_rule: WordRule = "runs"


class ClassesRecord(Record):
    type: str  # NumPy's name for it, or "str"
    labels: list[bool | int | float | str]


class FileRecord(Header, Generic[M], forbid_unknown_fields=True, omit_defaults=True):
    schema: SchemaRecord
    classes: ClassesRecord  # without labels, unless the outcome is classes
    chosen: Count
    front: list[M]
    outcome: tuple[str, ...] = ()  # the target's name; or the time's and the event's
    ranks: list[int] = []  # one for each of `front`, unless all are 0
    effects: list[tuple[Effect, ...]] = []  # likewise, unless all are empty


class ModelRecord(Record):
    """How each task's record starts. It must also have `formulas`, the text of each."""

    kind: str  # the task's tag
    score: Figure


class FormulaRecord(ModelRecord):
    score: float | None
    formula: str

    @property
    def formulas(self) -> list[str]:
        return [self.formula]


class _Tag(Struct):
    kind: str


def or_nan(value: float | None) -> float:
    return nan if value is None else value  # JSON has null for NaN


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def shared_fields(
    model_type: Any, schema: Schema, classes: NDArray[Any], outcome_names: tuple[str, ...]
) -> dict[str, Any]:
    """Those that a file holds once for the whole front, as `Model.from_record` takes them."""
    fields = {"schema": schema, "outcome_names": outcome_names}
    return fields | {"classes": classes} if model_type.outcome == "classes" else fields


def to_bytes(model: Any) -> bytes:
    """The file of a model and its front."""
    compact = encode(model, _loadable_front(model))
    return msgspec.json.format(compact, indent=1) + b"\n"


def encode(model: Any, records: dict[Any, Any]) -> bytes:
    """The JSON of the chosen model's front, given the record of each member."""
    ranks = [int(member.rank) for member in records]
    effects = [member.fitted_effects for member in records]
    record = FileRecord(
        format="handful-model",
        version=VERSION,
        schema=msgspec.convert(model.schema, SchemaRecord, from_attributes=True),
        classes=_classes_record(model.classes),
        chosen=list(records).index(model),
        front=list(records.values()),
        outcome=model.outcome_names,
        ranks=ranks if any(ranks) else [],
        effects=effects if any(effects) else [],
    )
    return msgspec.json.encode(record)


def _loadable_front(model: Any) -> dict[Any, Any]:
    """The record of each model of its front, less the largest others if loading would refuse."""
    front = {member: member.to_record() for member in model.front}
    others = [member for member in front if member is not model]
    while _length(front.values()) > MAX_FORMULA_TEXT:
        if not others:
            raise HandfulError(
                f"The model's formulas are past the {MAX_FORMULA_TEXT:,} characters that a file "
                "may hold. Save a smaller model of its front, or give the columns shorter names."
            )
        del front[others.pop()]
    if lost := len(model.front) - len(front):
        warnings.warn(
            f"The front is too large for one file, which leaves out its {lost} largest other "
            "models. To keep one of them, save it to a file of its own.",
            stacklevel=4,
        )
    return front


def _length(front: Iterable[Any]) -> int:
    return sum(len(formula) for record in front for formula in record.formulas)


def decode(text: str, path: str | PathLike[str], is_limited: bool = True) -> tuple[list[Any], int]:
    """A file's models, and the place of the chosen one. `path` is only for messages."""
    _check_version(path, text)
    with _as_damage(path):
        tags = msgspec.json.decode(text, type=FileRecord[_Tag])
        require(tags.chosen < len(tags.front), "the chosen model is not on the front")
        require(len(tags.ranks) in (0, len(tags.front)), "the ranks do not fit the front")
        require(len(tags.effects) in (0, len(tags.front)), "the effects do not fit the front")
        require(len({tag.kind for tag in tags.front}) == 1, "the front mixes kinds of model")
    model_type = registry.find(tags.front[0].kind, "model")
    layout: Any = FileRecord
    with _as_damage(path):
        saved = msgspec.json.decode(text, type=layout[model_type.record_type])
        if is_limited:
            is_short = _length(saved.front) <= MAX_FORMULA_TEXT
            require(is_short, f"its formulas are past {MAX_FORMULA_TEXT:,} characters")
        schema = _schema(saved.schema)
        shared = shared_fields(model_type, schema, _classes(saved.classes), saved.outcome)
        models = []
        for at, record in enumerate(saved.front):
            formulas = [_formula(formula, schema) for formula in record.formulas]
            rank = saved.ranks[at] if saved.ranks else 0
            effects = saved.effects[at] if saved.effects else ()
            model = model_type.from_record(
                record, formulas, rank=rank, fitted_effects=effects, **shared
            )
            require(all(line.fits(model) for line in effects), "an effect does not fit its model")
            models.append(model)
    return models, saved.chosen


@contextmanager
def _as_damage(path: str | PathLike[str]) -> Iterator[None]:
    """A ValueError in building a file's models means damage, as one in decoding it does."""
    try:
        yield
    except (msgspec.DecodeError, ValueError, OverflowError) as error:
        raise _damaged(path, error) from None


def _check_version(path: str | PathLike[str], text: str) -> None:
    try:
        version = msgspec.json.decode(text, type=Header).version
    except (msgspec.DecodeError, RecursionError) as error:
        if '"handful-model"' in text[:200]:
            raise _damaged(path, error) from None
        raise _foreign(path) from None
    if version > VERSION:
        raise HandfulError(
            f"{path} has format version {version}, and this Handful reads up to {VERSION}. "
            "Upgrade Handful to open it."
        )


def read_text(path: str | PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HandfulError(
            f"Cannot open {path}: {error.strerror}. Give the path of a model.json."
        ) from None
    except UnicodeDecodeError:
        raise _foreign(path) from None
    if len(text) > MAX_BYTES:
        raise HandfulError(
            f"{path} is over {MAX_BYTES >> 20} MB, more than any model. Give a model.json."
        )
    return text


def _foreign(path: str | PathLike[str]) -> HandfulError:
    return HandfulError(
        f"{path} is not a Handful model. Give a model.json or a printed model, in UTF-8."
    )


def _damaged(path: str | PathLike[str], error: Exception) -> HandfulError:
    cause = str(error).rstrip(".")
    return HandfulError(f"{path} is damaged: {cause}. Restore it from a copy, or fit again.")


def _classes_record(classes: NDArray[Any]) -> ClassesRecord:
    labels = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    return ClassesRecord(
        type="str" if classes.dtype.kind in "UT" else classes.dtype.name,
        labels=[label.item() if isinstance(label, np.generic) else label for label in labels],
    )


def _schema(record: SchemaRecord) -> Schema:
    inputs = tuple(Input(**msgspec.structs.asdict(column)) for column in record.inputs)
    require(len({column.name for column in inputs}) == len(inputs), "two inputs have the same name")
    width = record.width or int(record.named)  # 0 if columns go by name alone
    require(all(column.position < width for column in inputs), "an input lies past the width")
    for column in inputs:
        is_word = column.kind == "word"
        require(
            is_word == (column.text is not None) == bool(column.word),
            f"{column.name!r} is half a word",
        )
        require(
            column.kind != "count" or record.normalize, f"{column.name!r} has no normalising rule"
        )
    counted = [(column.text, column.word) for column in inputs if column.word]
    require(len(set(counted)) == len(counted), "two inputs count the same word")
    require((record.normalize == "cpm") == bool(record.total), "the row total is out of place")
    fields: dict[str, Any] = msgspec.structs.asdict(record) | {"inputs": inputs}
    return Schema(**fields)


def _classes(record: ClassesRecord) -> NDArray[Any]:
    require(re.fullmatch(_LABEL_TYPES, record.type), f"{record.type!r} is not a type of label")
    try:
        classes = np.array(record.labels, dtype=record.type)
    except TypeError as error:
        raise ValueError(f"the labels cannot be of type {record.type}") from error
    require(_classes_record(classes) == record, f"the labels are not of type {record.type}")
    require(len(set(record.labels)) == len(classes), "two classes have the same label")
    return classes


def _formula(text: str, schema: Schema) -> Formula:
    formula = parse(text)
    for leaf in formula.leaves:
        require(leaf.name in schema, f"a formula reads {leaf.name!r}, which is not an input")
        source = schema[leaf.name]
        require(source.gives(leaf), f"{leaf.name!r} is misread: a {source.kind}")
    return formula
