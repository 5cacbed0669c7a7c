"""The sentences under a printed model, which hold all else that predicting needs."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.export.subject import TIE_RULE
from handful.formula.formula import Column
from handful.formula.operators import LIMIT
from handful.formula.parsing import NUMBER, unquoted
from handful.formula.printing import NAME, QUOTED_LEVEL, QUOTED_NAME, name_text, number_text, quoted
from handful.formula.schema import Input, Kind, Schema
from handful.formula.table import Normalize
from handful.formula.words import words

_TOTAL_SHOWN = 10

_NAME = rf"(?:{NAME}|{QUOTED_NAME})"
_NAMES = rf"({_NAME}(?:\s*,\s*{_NAME})*)"
_NUMBER = rf"[-+]?{NUMBER}"
_FILL = rf"({_NAME})\s*=\s*({_NUMBER})"
_LABEL = rf'{QUOTED_LEVEL}|[^\s,"]+'
# Rules that no edit can change.
_FIXED = rf"{re.escape(TIE_RULE)}|Here .*|A missing or unknown category .*|#.*"


def classes_note(classes: NDArray[Any]) -> str:
    values = classes.astype(np.int64) if classes.dtype.kind == "m" else classes
    labels = (quoted(str(it), '"') if isinstance(it, str) else str(it) for it in values)
    kind = "" if all(isinstance(it, str) for it in classes) else f" ({classes.dtype.name})"
    return f"Classes{kind}: {', '.join(labels)}."


def temperature_note(temperature: float) -> str:
    return (
        f"Probabilities are the softmax of each class's highest bid / {number_text(temperature)}."
    )


def layout_notes(schema: Schema, columns: Sequence[str], full: bool) -> list[str]:
    """What a printed model needs beyond `Schema.notes` in order to be loaded."""
    notes = []
    if schema.normalize and (raw := [it for it in columns if schema[it].kind == "number"]):
        notes.append(f"{', '.join(map(name_text, raw))}: not normalised.")
    if schema.total and any(schema[name].kind == "count" for name in columns):
        if full or len(schema.total) <= _TOTAL_SHOWN:
            notes.append(f"The row total adds up {', '.join(map(name_text, schema.total))}.")
        else:
            notes.append("`handful show --full` and `to_text()` list the columns of that total.")
    if (first := schema.first_index) is not None and schema.width:
        notes.append(f"The svmlight indices run from {first} to {first + schema.width - 1}.")
    elif not schema.named:
        notes.append(f"Columns go by position, from x0 to x{schema.width - 1}.")
    return notes


@dataclass
class Notes:
    """What the sentences of a printed model say."""

    classes: NDArray[Any] | None = None
    temperature: float = 1.0
    schema: Schema = field(default_factory=lambda: Schema((), width=0, named=True))
    kinds: dict[str, Kind] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # the column that each word is counted in
    fills: dict[str, float] = field(default_factory=dict)

    def read(self, line: str) -> bool:
        """Take in a line, and say whether it is one of the sentences."""

        def match(pattern: str) -> re.Match[str] | None:
            return re.fullmatch(pattern, line.strip().removesuffix("."))

        if it := match(rf"Classes(?: \((\S+)\))?: ((?:{_LABEL})(?:\s*,\s*(?:{_LABEL}))*)"):
            self.classes = _classes(it[1] or "str", re.findall(_LABEL, it[2]))
        elif it := match(rf"Probabilities are the softmax .* / ({_NUMBER})"):
            self.temperature = _number(it[1], "The divisor of the bids", least=1 / LIMIT)
        elif it := match(rf"Words counted in ({_NAME}): {_NAMES}(?:\. A word is .*)?"):
            self.texts |= dict.fromkeys(_names(it[2]), _names(it[1])[0])
        elif it := match(rf"{_NAMES}: read as days since 1970-01-01"):
            self.kinds |= dict.fromkeys(_names(it[1]), "date")
        elif it := match(rf"{_NAMES}: read as (ln\(1 \+ count\)|1e6 \* count / row total.*)"):
            self._counts(_names(it[1]), "log1p" if it[2].startswith("ln") else "cpm")
        elif it := match(rf"{_NAMES}: not normalised"):
            self.kinds |= dict.fromkeys(_names(it[1]), "number")
        elif it := match(rf"The row total adds up {_NAMES}"):
            self.schema = replace(self.schema, total=tuple(dict.fromkeys(_names(it[1]))))
        elif match(rf"A missing cell counts as (?:{_FILL}\s*,\s*)*(?:{_FILL}|0|0 elsewhere)"):
            for name, value in re.findall(_FILL, line):
                self.fills[_names(name)[0]] = _number(value, f"The fill of {name}", least=-LIMIT)
        elif it := match(r"The svmlight indices run from ([01]) to ([0-9]{1,9})"):
            first = int(it[1])
            self.schema = replace(self.schema, first_index=first, width=int(it[2]) + 1 - first)
        elif it := match(r"Columns go by position, from x0 to x([0-9]{1,9})"):
            self.schema = replace(self.schema, named=False, width=int(it[1]) + 1)
        else:
            return bool(re.fullmatch(rf"{_FIXED}|`handful show --full` .*", line.strip()))
        return True

    def schema_for(self, leaves: Sequence[Column]) -> Schema:
        inputs: dict[str, Input] = {}
        for leaf in leaves:
            source = self._input(leaf)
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

    def _counts(self, names: list[str], rule: Normalize) -> None:
        if self.schema.normalize not in (None, rule):
            raise HandfulError("a model has one rule for counts, and this is a second")
        self.kinds |= dict.fromkeys(names, "count")
        self.schema = replace(self.schema, normalize=rule)

    def _input(self, leaf: Column) -> Input:
        if leaf.name in self.texts:
            word = leaf.name.rpartition(":")[2]
            if words(word) != [word]:
                raise HandfulError(f"{word!r} is not a word: use letters and digits, in lower case")
            return Input(leaf.name, 0, "word", text=self.texts[leaf.name], word=word)
        kind = self.kinds.get(leaf.name, "number" if leaf.level is None else "category")
        return Input(leaf.name, 0, kind, self.fills.get(leaf.name, 0.0))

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


def _names(text: str) -> list[str]:
    return [unquoted(it) if it.startswith("`") else it for it in re.findall(_NAME, text)]


def _number(text: str, what: str, least: float) -> float:
    if not least <= float(text) <= LIMIT:
        raise HandfulError(f"{what} must lie between {least:g} and {LIMIT:g}")
    return float(text)


def _classes(kind: str, texts: list[str]) -> NDArray[Any]:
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
