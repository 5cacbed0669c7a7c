"""The layout of a model file. Version 1 lacks some fields, and their defaults are what it means."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from handful.formula.operators import LIMIT
from handful.formula.schema import Kind
from handful.formula.table import Normalize
from handful.formula.words import WordRule

Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Figure = Share | None  # unknown for a model that was read from printed text


class Header(Struct):
    """The fields that every version has."""

    format: Literal["handful-model"]
    version: Annotated[int, Meta(ge=1)]


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class InputRecord(Record):
    name: str
    position: Count
    kind: Kind
    fill: Annotated[float, Meta(ge=-LIMIT, le=LIMIT)] = 0.0
    text: str | None = None
    word: str | None = None
    by_value: bool = False


class SchemaRecord(Record):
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


class BidRecord(Record):
    action: Count
    formula: str
    share: Figure
    precision: Figure


class TeamRecord(Record, tag="team", tag_field="kind"):
    score: Figure
    temperature: Annotated[float, Meta(gt=0)]
    bids: Annotated[list[BidRecord], Meta(min_length=1)]


class ProjectionRecord(Record, tag="projection", tag_field="kind"):
    score: Figure
    separation: float | None
    judges: dict[str, Share]
    axes: Annotated[list[str], Meta(min_length=1, max_length=3)]


class FileRecord(Header, forbid_unknown_fields=True):
    schema: SchemaRecord
    classes: ClassesRecord
    chosen: Count
    front: list[TeamRecord | ProjectionRecord]
