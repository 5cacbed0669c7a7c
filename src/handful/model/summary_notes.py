"""The summaries of the training columns, as the sentences that end a model's full text."""

from collections.abc import Sequence
from typing import Any

from handful.formula.schema import Input
from handful.formula.sentences import (
    NAME,
    NUMBER,
    PERCENT,
    TEXT,
    WHOLE,
    Sentence,
    Slot,
    listed,
    paired,
)
from handful.formula.summary import PERCENTILES, ClassSummary

_HEADING = "# New data is checked against the lines below. Delete a column's lines to skip it."
_BY_CLASS = listed(paired(TEXT, paired(NUMBER, NUMBER, "±")))

# By the field of Summary that each holds.
_SENTENCES = {
    "missing": Sentence("{name}: missing in at most {value} of a class", name=NAME, value=PERCENT),
    "rows": Sentence("{name}: summed up from {value} rows", name=NAME, value=WHOLE),
    "quantiles": Sentence(
        f"{{name}}: percentiles {'/'.join(map(str, PERCENTILES))} were about {{value}}",
        name=NAME,
        value=listed(NUMBER),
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
    "levels": Sentence("{name}: categories were {value}", name=NAME, value=listed(TEXT)),
    "other": Sentence("{name}: rarer categories made up {value}", name=NAME, value=PERCENT),
}


def summary_notes(inputs: Sequence[Input]) -> list[str]:
    lines = [
        sentence.write(name=it.name, value=value)
        for it in inputs
        for field, sentence in _SENTENCES.items()
        if it.summary and (value := getattr(it.summary, field))
    ]
    return ["", _HEADING, *lines] if lines else []


def read_summary(line: str) -> tuple[str, dict[str, Any]] | None:
    """The input that a line is about, and the field of its summary that the line gives."""
    for field, sentence in _SENTENCES.items():
        if said := sentence.read(line):
            return said["name"], {field: said["value"]}
    return None
