"""Saving and loading. A model file holds no code, no pickle and no training rows."""

import re
from math import nan
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.formula import Formula
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.formula.schema import Input, Schema
from handful.model import records
from handful.model.atomic import write_atomically
from handful.model.front import Front
from handful.model.printed import HEADER, from_text
from handful.model.projection import Projection
from handful.model.team import Bid, Team

VERSION = 2
MAX_BYTES = 64 * 2**20
MAX_FORMULA_TEXT = 4_000_000  # characters in all, which bounds the time to load

_LABEL_TYPES = r"str|object|bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[\w+\]"


def save(model: Any, path: str | PathLike[str]) -> None:
    write_atomically(path, to_bytes(model))


def to_bytes(model: Any) -> bytes:
    record = records.FileRecord(
        format="handful-model",
        version=VERSION,
        schema=msgspec.convert(model.schema, records.SchemaRecord, from_attributes=True),
        classes=_classes_record(model.classes),
        chosen=model.front.index(model),
        front=[_model_record(it) for it in model.front],
    )
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def load(path: str | PathLike[str]) -> Team | Projection:
    """The chosen model of a saved file, whose `front` holds the others; or a printed model."""
    text = _read(path)
    if HEADER.search(text):
        return _printed(path, text)
    try:
        version = msgspec.json.decode(text, type=records.Header).version
    except (msgspec.DecodeError, RecursionError) as error:
        if '"handful-model"' in text[:200]:
            raise _damaged(path, error) from None
        raise _foreign(path) from None
    if version > VERSION:
        raise HandfulError(
            f"{path} has format version {version}, and this Handful reads up to {VERSION}. "
            "Upgrade Handful to open it."
        )
    try:
        return _model(msgspec.json.decode(text, type=records.FileRecord))
    except (msgspec.DecodeError, ValueError, OverflowError) as error:
        raise _damaged(path, error) from None


def _printed(path: str | PathLike[str], text: str) -> Team | Projection:
    try:
        if len(text) > MAX_FORMULA_TEXT:
            raise HandfulError(f"it is past {MAX_FORMULA_TEXT:,} characters. Use its model.json")
        return from_text(text)
    except HandfulError as error:
        cause = str(error).rstrip(".")
        raise HandfulError(f"Cannot load {path}: {cause}{'.' * (cause[-1] != '?')}") from None


def _read(path: str | PathLike[str]) -> str:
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


def _classes_record(classes: NDArray[Any]) -> records.ClassesRecord:
    labels = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    return records.ClassesRecord(
        type="str" if classes.dtype.kind in "UT" else classes.dtype.name,
        labels=[it.item() if isinstance(it, np.generic) else it for it in labels],
    )


def _model_record(model: Team | Projection) -> records.TeamRecord | records.ProjectionRecord:
    if isinstance(model, Projection):
        axes = [to_text(axis) for axis in model.axes]
        return records.ProjectionRecord(model.score, model.separation, dict(model.judges), axes)
    bids = [
        records.BidRecord(it.action, to_text(it.formula), it.share, it.precision)
        for it in model.bids
    ]
    return records.TeamRecord(model.score, model.temperature, bids)


def _model(record: records.FileRecord) -> Team | Projection:
    schema, classes = _schema(record.schema), _classes(record.classes)
    _require(record.chosen < len(record.front), "the chosen model is not on the front")
    _require(len(set(map(type, record.front))) == 1, "the front mixes teams and projections")
    length = sum(
        sum(len(bid.formula) for bid in it.bids)
        if isinstance(it, records.TeamRecord)
        else sum(map(len, it.axes))
        for it in record.front
    )
    _require(length <= MAX_FORMULA_TEXT, f"its formulas are past {MAX_FORMULA_TEXT:,} characters")
    return Front(
        _team(it, schema, classes)
        if isinstance(it, records.TeamRecord)
        else _projection(it, schema, classes)
        for it in record.front
    )[record.chosen]


def _schema(record: records.SchemaRecord) -> Schema:
    inputs = tuple(Input(**msgspec.structs.asdict(it)) for it in record.inputs)
    _require(len({it.name for it in inputs}) == len(inputs), "two inputs have the same name")
    width = record.width or int(record.named)  # 0 if columns go by name alone
    _require(all(it.position < width for it in inputs), "an input lies past the width")
    for it in inputs:
        is_word = it.kind == "word"
        _require(is_word == (it.text is not None) == bool(it.word), f"{it.name!r} is half a word")
        _require(it.kind != "count" or record.normalize, f"{it.name!r} has no normalising rule")
    counted = [(it.text, it.word) for it in inputs if it.word]
    _require(len(set(counted)) == len(counted), "two inputs count the same word")
    _require((record.normalize == "cpm") == bool(record.total), "the row total is out of place")
    return Schema(**msgspec.structs.asdict(record) | {"inputs": inputs})


def _classes(record: records.ClassesRecord) -> NDArray[Any]:
    _require(re.fullmatch(_LABEL_TYPES, record.type), f"{record.type!r} is not a type of label")
    try:
        classes = np.array(record.labels, dtype=record.type)
    except TypeError as error:
        raise ValueError(f"the labels cannot be of type {record.type}") from error
    _require(_classes_record(classes) == record, f"the labels are not of type {record.type}")
    _require(len(set(record.labels)) == len(classes), "two classes have the same label")
    return classes


def _team(record: records.TeamRecord, schema: Schema, classes: NDArray[Any]) -> Team:
    actions = [bid.action for bid in record.bids]
    _require(len(classes) > 1, "a team has fewer than two classes")
    _require(max(actions) < len(classes), "a bid is for a class that does not exist")
    _require(actions == sorted(actions), "the bids are not in the order of their classes")
    bids = tuple(
        Bid(it.action, _formula(it.formula, schema), _figure(it.share), _figure(it.precision))
        for it in record.bids
    )
    return Team(
        schema=schema,
        classes=classes,
        bids=bids,
        score=_figure(record.score),
        temperature=record.temperature,
    )


def _projection(
    record: records.ProjectionRecord, schema: Schema, classes: NDArray[Any]
) -> Projection:
    return Projection(
        schema=schema,
        classes=classes,
        axes=tuple(_formula(text, schema) for text in record.axes),
        score=_figure(record.score),
        separation=_figure(record.separation),
        judges=record.judges,
    )


def _figure(value: float | None) -> float:
    return nan if value is None else value  # JSON has null for NaN


def _formula(text: str, schema: Schema) -> Formula:
    formula = parse(text)
    for leaf in formula.leaves:
        _require(leaf.name in schema, f"a formula reads {leaf.name!r}, which is not an input")
        kind = schema[leaf.name].kind
        is_category = leaf.level is not None
        _require((kind == "category") == is_category, f"{leaf.name!r} is misread: a {kind}")
    return formula


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
