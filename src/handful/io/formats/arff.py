"""WEKA's ARFF, dense and sparse."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io.raw import Raw, Request, clean, distinct
from handful.io.source import Source, check_shape

# As WEKA splits a line: a quoted value, a comment, a brace, a bare value; or a quote left open.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The letters of Java's SimpleDateFormat, for strptime.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a",
    "Z": "%z", "X": "%z", "z": "%Z",
}  # fmt: skip
_ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"


@dataclass
class _Attribute:
    name: str
    column_type: str  # numeric, nominal, string or date
    codes: dict[str, int] = field(default_factory=dict)  # a sparse row omits the one that is 0
    date_format: str = ""

    def value(self, token: str) -> float:
        """The number or the code of a cell."""
        if token == "?":
            return np.nan
        text = _unquoted(token)
        if self.column_type == "numeric":
            return float(text)
        if self.column_type == "date":
            moment = datetime.strptime(text, self.date_format)
            text = str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
        text = clean(text)
        if self.column_type == "nominal" and text not in self.codes:
            raise ValueError(f"{text!r} is not among the values of {self.name!r}")
        return self.codes.setdefault(text, len(self.codes))


def read(source: Source, request: Request) -> Iterator[Raw]:
    attributes: list[_Attribute] = []
    starts, indices, values, lines = [0], array("q"), array("d"), array("q")
    in_data = is_sparse = is_weighted = False
    for number, line in enumerate(source.lines(), start=1):
        if in_data and request.names_only:
            break
        try:
            tokens = _tokens(line)
            if tokens and not in_data:
                in_data = tokens[0].lower() == "@data"
                if tokens[0].lower() not in ("@data", "@relation"):
                    attributes.append(_attribute(tokens))
            elif tokens:
                is_sparse |= tokens[0] == "{"
                if not lines:
                    check_shape(source.n_lines, len(attributes), 0 if is_sparse else None)
                if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                    tokens, is_weighted = tokens[:-3], True
                for at, token in _cells(tokens, len(attributes)).items():
                    indices.append(at)
                    values.append(attributes[at].value(token))
                starts.append(len(indices))
                lines.append(number)
        except HandfulError:
            raise
        except ValueError as error:
            raise HandfulError(
                f"Line {number} of {source.name} is not valid ARFF: {error}. "
                "Correct that line, or save the file again from WEKA."
            ) from None
    matrix = sparse.csr_array((values, indices, starts), shape=(len(lines), len(attributes)))
    matrix.sort_indices()
    names = distinct(attribute.name for attribute in attributes)
    raw = Raw(matrix if is_sparse else matrix.toarray(), names, lines=np.array(lines))
    for at, attribute in enumerate(attributes):
        if attribute.column_type != "numeric":
            raw.lookups[at] = np.array([level or None for level in attribute.codes], dtype=object)
        if attribute.column_type == "nominal":
            raw.declared.add(names[at])
    if is_weighted:
        raw.notes.append("Its rows' weights are not used.")
    yield raw


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote does not close")
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(tokens: list[str]) -> _Attribute:
    if tokens[0].lower() != "@attribute" or len(tokens) < 3:
        raise ValueError("it should be @relation, @data, or @attribute with a name and a type")
    name, column_type = _unquoted(tokens[1]), tokens[2].lower()
    rest = list(map(_unquoted, tokens[3:]))
    if column_type in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if column_type == "string":
        return _Attribute(name, column_type, {"": 0})
    if column_type == "date":
        pattern = " ".join(rest) or _ISO_DATE
        date_format = re.sub(r"'([^']*)'|([A-Za-z])\2*", _date_field, pattern.replace("%", "%%"))
        return _Attribute(name, column_type, {"1970-01-01": 0}, date_format)
    if column_type == "{" and len(rest) > 1 and tokens[-1] == "}":
        levels = dict.fromkeys(map(clean, rest[:-1]))
        return _Attribute(name, "nominal", {level: code for code, level in enumerate(levels)})
    raise ValueError(f"the type of {name!r} should be numeric, string, date or a list in braces")


def _date_field(match: re.Match[str]) -> str:
    if match[1] is not None:
        return match[1]
    for letters, directive in _DATE_FIELDS.items():
        if match[0].startswith(letters):
            return directive
    raise ValueError(f"{match[0]!r} in a date's format is not supported")


def _cells(tokens: list[str], n_columns: int) -> dict[int, str]:
    """A row's values by their columns."""
    if tokens[0] != "{":
        if len(tokens) != n_columns:
            raise ValueError(f"it has {len(tokens):,} values for {n_columns:,} attributes")
        return dict(enumerate(tokens))
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row should be pairs of an index and a value, in braces")
    cells = dict(zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=True))
    if not all(0 <= at < n_columns for at in cells):
        raise ValueError(f"an index is not between 0 and {n_columns - 1:,}")
    return cells
