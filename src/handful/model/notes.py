"""The sentences under a printed model, which hold all else that predicting needs."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.spec import guard_notes
from handful.formula.nodes import Column, Formula
from handful.formula.operators import LIMIT
from handful.formula.parsing import unquoted
from handful.formula.printing import QUOTED_LEVEL, name_text, quoted
from handful.schema import sentences
from handful.schema.cells import words
from handful.schema.schema import ColumnType, Input, Schema
from handful.schema.sentences import NAME, NUMBER, PERCENT, TEXT, Sentence, Slot, list_of, paired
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
_REQUIRED = Sentence("Required in every model: {names}", names=sentences.NAMES)
_FIXED = (
    sentences.GUARDS,
    sentences.UNKNOWN_CATEGORY,
    sentences.ZERO_FILLS,
    sentences.TOTAL_LEFT_OUT,
)

_HEADING = "# New data is checked against the lines below. Delete a column's lines to skip it."
_BY_CLASS = list_of(paired(TEXT, paired(NUMBER, NUMBER, "±")))

# By the field of Summary that each holds.
_SUMMARY = {
    "missing": Sentence("{name}: missing in at most {value} of a class", name=NAME, value=PERCENT),
    "rows": Sentence("{name}: summed up from {value} rows", name=NAME, value=sentences.WHOLE),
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
            lambda classes: _BY_CLASS.write((summary.label, summary[1:]) for summary in classes),
            lambda text: tuple(
                ClassSummary(label, *usual) for label, usual in _BY_CLASS.read(text)
            ),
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
    labels = [quoted(str(value), '"') if isinstance(value, str) else str(value) for value in values]
    if classes.dtype.name in ("bool", "int64", "float64"):
        return _PLAIN_CLASSES.write(labels=labels)
    is_text = all(isinstance(label, str) for label in classes)
    return _CLASSES.write(type="" if is_text else classes.dtype.name, labels=labels)


def target_notes(outcome_names: Sequence[str]) -> list[str]:
    return [_TARGET.write(name=name) for name in outcome_names]


def shared_notes(
    formulas: Sequence[Formula], schema: Schema, columns: Sequence[str], full: bool
) -> list[str]:
    """What a model of any task says of its operators, and of how it reads its columns."""
    lines = []
    if guards := guard_notes(formulas, schema):
        lines.append(sentences.GUARDS.write(remark="; ".join(guards)))
    # Of a column that is only tested for gaps, nothing but its type matters.
    valued = {leaf.name for formula in formulas for leaf in formula.leaves if not leaf.missing}
    tested = {name: schema[name].kind for name in columns if name not in valued}
    lines += schema.notes(
        [name for name in columns if tested.get(name) not in ("number", "category")]
    )
    if categories := [name for name, kind in tested.items() if kind == "category"]:
        lines.append(sentences.CATEGORIES.write(names=categories))
    if required := [name for name in columns if schema[name].required]:
        lines.append(_REQUIRED.write(names=required))
    if schema.normalize and (raw := [name for name in columns if schema[name].kind == "number"]):
        lines.append(sentences.NOT_NORMALISED.write(names=raw))
    if schema.total and any(schema[name].kind == "count" for name in columns):
        if full or len(schema.total) <= _TOTAL_SHOWN:
            lines.append(sentences.TOTAL.write(names=schema.total))
        else:
            remark = "and `to_text()` list the columns of that total"
            lines.append(sentences.TOTAL_LEFT_OUT.write(remark=remark))
    if (first := schema.first_index) is not None and schema.width:
        lines.append(sentences.SVMLIGHT.write(first=first, last=first + schema.width - 1))
    elif not schema.named:
        lines.append(sentences.POSITIONS.write(last=schema.width - 1))
    if schema.reading:
        lines.append(sentences.READING.write(options=schema.reading))
    return lines


def summary_notes(inputs: Sequence[Input]) -> list[str]:
    lines = [
        sentence.write(name=column.name, value=value)
        for column in inputs
        for part, sentence in _SUMMARY.items()
        if column.summary and (value := getattr(column.summary, part))
    ]
    return ["", _HEADING, *lines] if lines else []


@dataclass
class Notes:
    """What the sentences of a printed model say."""

    expected: Sequence[Sentence]  # the sentences of this task alone
    in_order: list[tuple[Sentence, dict[str, Any]]] = field(default_factory=list)  # those found
    classes: NDArray[Any] | None = None
    outcome_names: tuple[str, ...] = ()
    schema: Schema = field(default_factory=lambda: Schema((), width=0, named=True))
    column_types: dict[str, ColumnType] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # the column that each word is counted in
    fills: dict[str, float] = field(default_factory=dict)
    summaries: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of each
    coded: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)

    def read_own(self, line: str) -> bool:
        """Take in a line if it is one of this task's own sentences."""
        for sentence in self.expected:
            if (values := sentence.read(line)) is not None:
                self.in_order.append((sentence, values))
                return True
        return False

    def read(self, line: str) -> bool:
        """Take in a line, and say whether it is one of the sentences."""
        if self.read_own(line):
            return True
        if said := _CLASSES.read(line):
            self.classes = _classes(said["type"] or "str", said["labels"])
        elif said := _PLAIN_CLASSES.read(line):
            self.classes = _classes(_plain_type(said["labels"]), said["labels"])
        elif said := _TARGET.read(line):
            self.outcome_names = (said["name"],)
        elif said := sentences.WORDS.read(line):
            self.texts |= dict.fromkeys(said["names"], said["text"])
            self.schema = replace(self.schema, word_rule=said["rule"])
        elif said := sentences.DATES.read(line):
            self.column_types |= dict.fromkeys(said["names"], "date")
        elif said := sentences.CATEGORIES.read(line):
            self.column_types |= dict.fromkeys(said["names"], "category")
        elif said := sentences.LOG1P.read(line):
            self._counts(said["names"], "log1p")
        elif said := sentences.CPM.read(line):
            self._counts(said["names"], "cpm")
        elif said := sentences.NOT_NORMALISED.read(line):
            self.column_types |= dict.fromkeys(said["names"], "number")
        elif said := sentences.CODES.read(line):
            self.coded.update(said["names"])
        elif said := _REQUIRED.read(line):
            self.required.update(said["names"])
        elif said := sentences.TOTAL.read(line):
            self.schema = replace(self.schema, total=tuple(dict.fromkeys(said["names"])))
        elif said := sentences.FILLS.read(line):
            self.fills.update(said["fills"])
        elif said := sentences.LOWEST.read(line):
            self.fills |= dict.fromkeys(said["names"], -LIMIT)
        elif said := sentences.SVMLIGHT.read(line):
            width = said["last"] + 1 - said["first"]
            self.schema = replace(self.schema, first_index=said["first"], width=width)
        elif said := sentences.POSITIONS.read(line):
            self.schema = replace(self.schema, named=False, width=said["last"] + 1)
        elif said := sentences.READING.read(line):
            self.schema = replace(self.schema, reading=tuple(said["options"]))
        else:
            return self._read_summary(line) or any(sentence.read(line) for sentence in _FIXED)
        return True

    def _read_summary(self, line: str) -> bool:
        for part, sentence in _SUMMARY.items():
            if said := sentence.read(line):
                self.summaries.setdefault(said["name"], {})[part] = said["value"]
                return True
        return False

    def schema_for(self, leaves: Sequence[Column]) -> Schema:
        inputs: dict[str, Input] = {}
        for leaf in sorted(leaves, key=lambda leaf: leaf.missing):  # which tells no type
            source = replace(self._input(leaf), required=leaf.name in self.required)
            if leaf.name in self.summaries:
                source = replace(source, summary=Summary(**self.summaries[leaf.name]))
            if not inputs.setdefault(leaf.name, source).gives(leaf):
                if leaf.missing:
                    raise HandfulError(f"{leaf.name!r} is a word, which is never missing")
                raise HandfulError(f"{leaf.name!r} is read both as a category and as a number")
        schema = self.schema
        if schema.normalize == "cpm" and not schema.total:
            raise HandfulError(
                "it does not list the columns of its row total. Print it with "
                "`handful show MODEL --full` or `model.to_text()`, and edit that"
            )
        if schema.normalize != "cpm":
            schema = replace(schema, total=())
        self._warn_of_raw([name for name, column in inputs.items() if column.kind == "number"])
        return _placed(schema, list(inputs.values()))

    def _counts(self, names: Sequence[str], rule: Normalize) -> None:
        if self.schema.normalize not in (None, rule):
            raise HandfulError("a model has one rule for counts, and this is a second")
        self.column_types |= dict.fromkeys(names, "count")
        self.schema = replace(self.schema, normalize=rule)

    def _input(self, leaf: Column) -> Input:
        if leaf.name in self.texts:
            word = leaf.name.rpartition(":")[2]
            if word not in words(word, self.schema.word_rule):
                raise HandfulError(f"{word!r} is not a word: use letters and digits, in lower case")
            return Input(leaf.name, 0, "word", text=self.texts[leaf.name], word=word)
        column_type = self.column_types.get(
            leaf.name, "number" if leaf.level is None else "category"
        )
        by_value = column_type == "category" and leaf.name in self.coded
        return Input(leaf.name, 0, column_type, self.fills.get(leaf.name, 0.0), by_value=by_value)

    def _warn_of_raw(self, numbers: list[str]) -> None:
        raw = [name for name in numbers if name not in self.column_types]
        if self.schema.normalize and raw:
            warnings.warn(
                f"{', '.join(map(name_text, raw))}: read as it is, not normalised. If it holds "
                "counts, add it to the line that says how counts are read.",
                stacklevel=2,
            )


def _placed(schema: Schema, inputs: list[Input]) -> Schema:
    """Only a numbered column has a known position. Without those, the width is 0: unknown."""
    first = schema.first_index or 0
    numbers = [re.fullmatch(r"x(0|[1-9][0-9]{0,9})", column.source) for column in inputs]
    positions = [int(number[1]) - first if number else -1 for number in numbers]
    if odd := [
        column for column, at in zip(inputs, positions, strict=True) if not 0 <= at < schema.width
    ]:
        if not schema.named:
            raise HandfulError(f"{odd[0].source!r} is not one of x0 to x{schema.width - 1}")
        return replace(schema, inputs=tuple(inputs), width=0)
    placed = (replace(column, position=at) for column, at in zip(inputs, positions, strict=True))
    return replace(schema, inputs=tuple(placed))


def _plain_type(texts: Sequence[str]) -> str:
    patterns = {"bool": "True|False", "int64": "-?[0-9]+", "float64": '[^"]+'}
    for name, pattern in patterns.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            return name
    return "str"


def _classes(type_name: str, texts: Sequence[str]) -> NDArray[Any]:
    try:
        dtype = np.dtype(type_name)
        if dtype.kind not in "biufOUMm":
            raise TypeError
        classes = np.array([_label(text, dtype.kind) for text in texts], dtype=dtype)
    except (TypeError, ValueError, OverflowError, SyntaxError):
        raise HandfulError(f"the classes are not all of type {type_name}") from None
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
