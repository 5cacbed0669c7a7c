"""The sentences under a printed model, which hold all else that predicting needs."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.formula.nodes import Column
from handful.formula.operators import LIMIT
from handful.formula.parsing import unquoted
from handful.formula.printing import QUOTED_LEVEL, name_text, quoted
from handful.schema.cells import words
from handful.schema.schema import ColumnType, Input, Schema
from handful.schema.sentences import (
    CODES,
    CPM,
    DATES,
    FILLS,
    GUARDS,
    LOG1P,
    LOWEST,
    NAME,
    NAMES,
    NOT_NORMALISED,
    NUMBER,
    PERCENT,
    POSITIONS,
    READING,
    SVMLIGHT,
    TEXT,
    TOTAL,
    TOTAL_LEFT_OUT,
    UNKNOWN_CATEGORY,
    WHOLE,
    WORDS,
    ZERO_FILLS,
    Sentence,
    Slot,
    list_of,
    paired,
)
from handful.schema.summary import PERCENTILES, ClassSummary, Summary
from handful.schema.table import Normalize

_TOTAL_SHOWN = 10

_LABELS = list_of(Slot(rf'{QUOTED_LEVEL}|[^\s,"]*[^\s,".]', str, str))
_CLASSES = Sentence(
    "Classes{type}: {labels}",
    type=Slot(r"(?: \(\S+\))?", lambda name: f" ({name})" if name else "", lambda text: text[2:-1]),
    labels=_LABELS,
)
_PLAIN_CLASSES = Sentence("The classes are {labels}", labels=_LABELS)  # their type shows
_TARGET = Sentence("The target is {name}", name=NAME)
_TIME_AND_EVENT = Sentence("The time is {time}, and the event is {event}", time=NAME, event=NAME)
_REQUIRED = Sentence("Required in every model: {names}", names=NAMES)
_FIXED = (GUARDS, UNKNOWN_CATEGORY, ZERO_FILLS, TOTAL_LEFT_OUT)

_HEADING = "# New data is checked against the lines below. Delete a column's lines to skip it."
_BY_CLASS = list_of(paired(TEXT, paired(NUMBER, NUMBER, "±")))

# By the field of Summary that each holds.
_SENTENCES = {
    "missing": Sentence("{name}: missing in at most {value} of a class", name=NAME, value=PERCENT),
    "rows": Sentence("{name}: summed up from {value} rows", name=NAME, value=WHOLE),
    "quantiles": Sentence(
        f"{{name}}: percentiles {'/'.join(map(str, PERCENTILES))} were about {{value}}",
        name=NAME,
        value=list_of(NUMBER),
    ),
    "classes": Sentence(
        "{name}: by class, {value}",
        name=NAME,
        value=Slot(
            _BY_CLASS.pattern,
            lambda classes: _BY_CLASS.write((it.label, it[1:]) for it in classes),
            lambda text: tuple(ClassSummary(label, *it) for label, it in _BY_CLASS.read(text)),
        ),
    ),
    "whole": Sentence(
        "{name}: {value}", name=NAME, value=Slot("whole numbers", lambda _: "whole numbers", bool)
    ),
    "levels": Sentence("{name}: categories were {value}", name=NAME, value=list_of(TEXT)),
    "other": Sentence("{name}: rarer categories made up {value}", name=NAME, value=PERCENT),
}


def classes_note(classes: NDArray[Any]) -> str:
    values = classes.astype(np.int64) if classes.dtype.kind == "m" else classes
    labels = [quoted(str(it), '"') if isinstance(it, str) else str(it) for it in values]
    if classes.dtype.name in ("bool", "int64", "float64"):
        return _PLAIN_CLASSES.write(labels=labels)
    is_text = all(isinstance(it, str) for it in classes)
    return _CLASSES.write(type="" if is_text else classes.dtype.name, labels=labels)


def outcome_notes(names: Sequence[str]) -> list[str]:
    if len(names) == 2:
        return [_TIME_AND_EVENT.write(time=names[0], event=names[1])]
    return [_TARGET.write(name=it) for it in names]


def layout_notes(schema: Schema, columns: Sequence[str], full: bool) -> list[str]:
    """What a printed model needs beyond `Schema.notes` in order to be loaded."""
    required = [name for name in columns if schema[name].required]
    lines = [_REQUIRED.write(names=required)] if required else []
    if schema.normalize and (raw := [it for it in columns if schema[it].kind == "number"]):
        lines.append(NOT_NORMALISED.write(names=raw))
    if schema.total and any(schema[name].kind == "count" for name in columns):
        if full or len(schema.total) <= _TOTAL_SHOWN:
            lines.append(TOTAL.write(names=schema.total))
        else:
            remark = "and `to_text()` list the columns of that total"
            lines.append(TOTAL_LEFT_OUT.write(remark=remark))
    if (first := schema.first_index) is not None and schema.width:
        lines.append(SVMLIGHT.write(first=first, last=first + schema.width - 1))
    elif not schema.named:
        lines.append(POSITIONS.write(last=schema.width - 1))
    if schema.reading:
        lines.append(READING.write(options=schema.reading))
    return lines


@dataclass
class Notes:
    """What the sentences of a printed model say."""

    expected: Sequence[Sentence]  # the sentences of this kind of model alone
    said: dict[Sentence, dict[str, Any]] = field(default_factory=dict)  # the values in those
    in_order: list[tuple[Sentence, dict[str, Any]]] = field(default_factory=list)  # with repeats
    classes: NDArray[Any] | None = None
    outcome_names: tuple[str, ...] = ()
    schema: Schema = field(default_factory=lambda: Schema((), width=0, named=True))
    kinds: dict[str, ColumnType] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # the column that each word is counted in
    fills: dict[str, float] = field(default_factory=dict)
    summaries: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of each
    coded: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)

    def read_own(self, line: str) -> bool:
        """Take in a line if it is one of this kind of model's own sentences."""
        for sentence in self.expected:
            if (values := sentence.read(line)) is not None:
                self.said[sentence] = values
                self.in_order.append((sentence, values))
                return True
        return False

    def read(self, line: str) -> bool:
        """Take in a line, and say whether it is one of the sentences."""
        if self.read_own(line):
            return True
        if it := _CLASSES.read(line):
            self.classes = _classes(it["type"] or "str", it["labels"])
        elif it := _PLAIN_CLASSES.read(line):
            self.classes = _classes(_plain_type(it["labels"]), it["labels"])
        elif it := _TARGET.read(line) or _TIME_AND_EVENT.read(line):
            self.outcome_names = tuple(it.values())
        elif it := WORDS.read(line):
            self.texts |= dict.fromkeys(it["names"], it["text"])
            self.schema = replace(self.schema, word_rule=it["rule"])
        elif it := DATES.read(line):
            self.kinds |= dict.fromkeys(it["names"], "date")
        elif it := LOG1P.read(line):
            self._counts(it["names"], "log1p")
        elif it := CPM.read(line):
            self._counts(it["names"], "cpm")
        elif it := NOT_NORMALISED.read(line):
            self.kinds |= dict.fromkeys(it["names"], "number")
        elif it := CODES.read(line):
            self.coded.update(it["names"])
        elif it := _REQUIRED.read(line):
            self.required.update(it["names"])
        elif it := TOTAL.read(line):
            self.schema = replace(self.schema, total=tuple(dict.fromkeys(it["names"])))
        elif it := FILLS.read(line):
            self.fills.update(it["fills"])
        elif it := LOWEST.read(line):
            self.fills |= dict.fromkeys(it["names"], -LIMIT)
        elif it := SVMLIGHT.read(line):
            width = it["last"] + 1 - it["first"]
            self.schema = replace(self.schema, first_index=it["first"], width=width)
        elif it := POSITIONS.read(line):
            self.schema = replace(self.schema, named=False, width=it["last"] + 1)
        elif it := READING.read(line):
            self.schema = replace(self.schema, reading=tuple(it["options"]))
        elif found := read_summary(line):
            self.summaries.setdefault(found[0], {}).update(found[1])
        else:
            return any(sentence.read(line) for sentence in _FIXED)
        return True

    def schema_for(self, leaves: Sequence[Column]) -> Schema:
        inputs: dict[str, Input] = {}
        for leaf in leaves:
            source = replace(self._input(leaf), required=leaf.name in self.required)
            if leaf.name in self.summaries:
                source = replace(source, summary=Summary(**self.summaries[leaf.name]))
            if (source.kind == "category") != (leaf.level is not None) or (
                inputs.setdefault(leaf.name, source) != source
            ):
                raise HandfulError(f"{leaf.name!r} is read both as a category and as a number")
        schema = self.schema
        if schema.normalize == "cpm" and not schema.total:
            raise HandfulError(
                "it does not list the columns of its row total. Print it with "
                "`handful show MODEL --full` or `model.to_text()`, and edit that"
            )
        if schema.normalize != "cpm":
            schema = replace(schema, total=())
        self._warn_of_raw([it.name for it in inputs.values() if it.kind == "number"])
        return _placed(schema, list(inputs.values()))

    def _counts(self, names: Sequence[str], rule: Normalize) -> None:
        if self.schema.normalize not in (None, rule):
            raise HandfulError("a model has one rule for counts, and this is a second")
        self.kinds |= dict.fromkeys(names, "count")
        self.schema = replace(self.schema, normalize=rule)

    def _input(self, leaf: Column) -> Input:
        if leaf.name in self.texts:
            word = leaf.name.rpartition(":")[2]
            if word not in words(word, self.schema.word_rule):
                raise HandfulError(f"{word!r} is not a word: use letters and digits, in lower case")
            return Input(leaf.name, 0, "word", text=self.texts[leaf.name], word=word)
        kind = self.kinds.get(leaf.name, "number" if leaf.level is None else "category")
        by_value = kind == "category" and leaf.name in self.coded
        return Input(leaf.name, 0, kind, self.fills.get(leaf.name, 0.0), by_value=by_value)

    def _warn_of_raw(self, numbers: list[str]) -> None:
        if self.schema.normalize and (raw := [it for it in numbers if it not in self.kinds]):
            warnings.warn(
                f"{', '.join(map(name_text, raw))}: read as it is, not normalised. If it holds "
                "counts, add it to the line that says how counts are read.",
                stacklevel=2,
            )


def _placed(schema: Schema, inputs: list[Input]) -> Schema:
    """Only a numbered column has a known position. Without those, the width is 0: unknown."""
    first = schema.first_index or 0
    numbers = [re.fullmatch(r"x(0|[1-9][0-9]{0,9})", it.source) for it in inputs]
    positions = [int(it[1]) - first if it else -1 for it in numbers]
    if odd := [it for it, at in zip(inputs, positions, strict=True) if not 0 <= at < schema.width]:
        if not schema.named:
            raise HandfulError(f"{odd[0].source!r} is not one of x0 to x{schema.width - 1}")
        return replace(schema, inputs=tuple(inputs), width=0)
    placed = (replace(it, position=at) for it, at in zip(inputs, positions, strict=True))
    return replace(schema, inputs=tuple(placed))


def _plain_type(texts: Sequence[str]) -> str:
    patterns = {"bool": "True|False", "int64": "-?[0-9]+", "float64": '[^"]+'}
    fitting = (name for name, it in patterns.items() if all(re.fullmatch(it, x) for x in texts))
    return next(fitting, "str")


def _classes(kind: str, texts: Sequence[str]) -> NDArray[Any]:
    try:
        dtype = np.dtype(kind)
        if dtype.kind not in "biufOUMm":
            raise TypeError
        classes = np.array([_label(it, dtype.kind) for it in texts], dtype=dtype)
    except (TypeError, ValueError, OverflowError, SyntaxError):
        raise HandfulError(f"the classes are not all of type {kind}") from None
    if len(set(map(str, classes))) < len(classes):
        raise HandfulError("a class is listed twice")
    return classes


def _label(text: str, kind: str) -> Any:
    if text.startswith('"') or kind in "UM":
        return unquoted(text) if text.startswith('"') else text
    if text in ("True", "False"):
        return text == "True"
    if kind in "bium" or re.fullmatch(r"-?[0-9]+", text):
        return int(text)
    return float(text)


def summary_notes(inputs: Sequence[Input]) -> list[str]:
    lines = [
        sentence.write(name=it.name, value=value)
        for it in inputs
        for part, sentence in _SENTENCES.items()
        if it.summary and (value := getattr(it.summary, part))
    ]
    return ["", _HEADING, *lines] if lines else []


def read_summary(line: str) -> tuple[str, dict[str, Any]] | None:
    """The input that a line is about, and the field of its summary that the line gives."""
    for part, sentence in _SENTENCES.items():
        if said := sentence.read(line):
            return said["name"], {part: said["value"]}
    return None
