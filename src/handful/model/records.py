"""The layout of a model file. Older versions lack some fields, and mean their defaults."""

from math import nan
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from handful.formula.operators import LIMIT
from handful.formula.schema import Kind
from handful.formula.summary import Share, Summary
from handful.formula.table import Normalize
from handful.formula.words import WordRule
from handful.model.abstention import Abstention
from handful.model.interval import Interval

Count = Annotated[int, Meta(ge=0)]
Number = Annotated[float, Meta(ge=-LIMIT, le=LIMIT)]
Figure = Share | None  # unknown for a model that was read from printed text
M = TypeVar("M")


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


class BidRecord(Record):
    action: Count
    formula: str
    share: Figure
    precision: Figure


class RisksRecord(Record):
    mix: tuple[Annotated[float, Meta(gt=0, le=1)], ...]
    shifts: tuple[Number, ...]
    positive: Literal[0, 1] | None = None


class AimRecord(Record):
    measure: Literal["sensitivity", "specificity"]
    share: Share


class TeamRecord(Record, tag="team", tag_field="kind"):
    score: Figure
    temperature: Annotated[float, Meta(gt=0)]
    bids: Annotated[list[BidRecord], Meta(min_length=1)]
    risks: RisksRecord | None = None
    aim: AimRecord | None = None
    abstention: Abstention | None = None

    @property
    def formulas(self) -> list[str]:
        return [bid.formula for bid in self.bids]

    def check(self, n_classes: int) -> None:
        actions = [bid.action for bid in self.bids]
        require(n_classes > 1, "it has fewer than two classes")
        require(max(actions) < n_classes, "a formula is for a class that does not exist")
        in_order = actions == sorted(actions, reverse=n_classes == 2 and actions[0] == 1)
        require(in_order, "the formulas are not in the order of their classes")
        if doubt := self.abstention:
            fits = len(doubt.bids) == len(doubt.distances) == n_classes
            require(fits, "the limits for abstaining do not fit the classes")
        if it := self.risks:
            fits = len(it.mix) == len(it.shifts) == n_classes
            require(
                fits and (it.positive is None) == (n_classes > 2),
                "the risks do not fit the classes",
            )


class CardRecord(TeamRecord, tag="card"):
    pass


class ProjectionRecord(Record, tag="projection", tag_field="kind"):
    score: Figure
    separation: float | None
    judges: dict[str, Share]
    axes: Annotated[list[str], Meta(min_length=1, max_length=3)]

    @property
    def formulas(self) -> list[str]:
        return self.axes


class RegressionRecord(Record, tag="regression", tag_field="kind"):
    score: Annotated[float, Meta(le=1)] | None
    formula: str
    interval: Interval | None = None
    outcome_range: tuple[Number, Number] | None = None

    @property
    def formulas(self) -> list[str]:
        subgroups = self.interval.subgroups if self.interval else ()
        return [self.formula, *(subgroup.condition for subgroup in subgroups)]


class BaselineRecord(Record):
    times: tuple[Number, ...]
    hazards: tuple[Number, ...]
    complete: bool = True


class SurvivalRecord(Record, tag="survival", tag_field="kind"):
    score: Figure
    formula: str
    cutoffs: tuple[Number, Number]
    times: tuple[Number, ...]
    baseline: BaselineRecord
    span: tuple[Number, Number] | None = None  # of the training rows' risks

    @property
    def formulas(self) -> list[str]:
        return [self.formula]


class FileRecord(Header, Generic[M], forbid_unknown_fields=True, omit_defaults=True):
    schema: SchemaRecord
    classes: ClassesRecord
    chosen: Count
    front: list[M]  # each kind's record has a `kind` tag and `formulas`
    outcome: tuple[str, ...] = ()  # the target's name; or the time's and the event's


def figure(value: float | None) -> float:
    return nan if value is None else value  # JSON has null for NaN


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
