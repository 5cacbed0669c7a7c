"""An R script that defines functions of a data frame, with no packages."""

import textwrap

from handful.export.guards import Arithmetic
from handful.export.program import BREAK, Program, comments, wrapped, writable
from handful.export.reading import CELL_LIMIT
from handful.export.subject import Label, Subject
from handful.formula.operators import LIMIT
from handful.formula.printing import number_text

# No fmod: R's %% takes the sign of the divisor, and is inexact for large quotients.
_SPELLINGS = {
    **{it: f"{it}({{}})" for it in ("abs", "cos", "exp", "floor", "held", "log1p", "sign")},
    "ln": "log({})",
    "min": "pmin({}, {})",
    "max": "pmax({}, {})",
    "pow": "`^`({}, {})",
    "flag": "as.numeric({})",
    "number": "number({}, {})",
    "count": "count({})",
    "missing": "absent(cells({}))",
    "date": "days({}, {})",
    "is": "level({}) %in% {}",
    "words": "words({})",
    "times": "times({}, {})",
    "total": "Reduce(`+`, lapply(total_columns, count))",
}
# Each with the kinds of expression that need it.
_HELPERS = {
    "cell": """
cells <- function(name) {
  if (!name %in% names(data)) stop("The data lacks the column ", name, call. = FALSE)
  x <- data[[match(name, names(data))]]
  if (is.factor(x)) as.character(x) else x
}""",
    "number count date": """
absent <- function(x) {
  marks <- c("", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL", "?", ".")
  if (is.character(x)) is.na(x) | toupper(trimws(x)) %in% marks else is.na(x)
}""",
    "number count": f"""
number <- function(name, fill) {{
  x <- cells(name)
  gap <- absent(x)
  if (is.character(x)) x <- sub("^false$", "0", sub("^true$", "1", tolower(trimws(x))))
  x <- suppressWarnings(as.numeric(x))
  if (any(!gap & (is.na(x) | abs(x) > {number_text(CELL_LIMIT)})))
    stop("Column ", name, " has a cell that is not a usable number", call. = FALSE)
  replace(x, gap, fill)
}}""",
    "count": """
count <- function(name) {
  x <- number(name, 0)
  if (any(x < 0)) stop("Column ", name, " has a negative count", call. = FALSE)
  x
}""",
    "date": r"""
days <- function(name, fill) {
  x <- cells(name)
  gap <- absent(x)
  if (is.character(x)) {
    x <- sub("Z$", "", sub("T", " ", trimws(x)))
    zone <- ifelse(grepl(" .*[-+]", x), gsub(":", "", sub(".*([-+])", "\\1", x)), "+")
    time <- sub("^(\\S+ [0-9:]+).*", "\\1", x)
    time <- paste0(time, substring("0000-00-00 00:00:00", nchar(time) + 1))
    zone <- substr(paste0(zone, "0000"), 1, 5)
    x <- as.POSIXct(paste(time, zone), format = "%Y-%m-%d %H:%M:%S %z", tz = "UTC")
  }
  if (any(is.na(x) & !gap)) stop("Column ", name, " needs dates like 2024-12-31", call. = FALSE)
  replace(floor(as.numeric(as.POSIXct(x))) / 86400, gap, fill)
}""",
    "is words": """
level <- function(name) {
  x <- cells(name)
  if (is.logical(x)) return(ifelse(x, "True", "False"))
  if (is.numeric(x)) ifelse(x == round(x), sprintf("%.0f", as.numeric(x)), as.character(x))
  else enc2utf8(as.character(x))
}""",
    "words": r"""
words <- function(name) {
  text <- as.character(level(name))
  text[is.na(text)] <- ""
  if (tolower("\u00c9") != "\u00e9" && anyNA(iconv(text, "UTF-8", "ASCII")))
    stop("Run R in a UTF-8 locale to read the column ", name, call. = FALSE)
  # Unicode's two special cases of lower case: a dotted I, and a final sigma.
  text <- gsub("\u0130", "i\u0307", text, fixed = TRUE)
  final <- "([\\p{Lu}\\p{Ll}][\\p{Mn}'.:]*)\u03a3(?![\\p{Mn}'.:]*[\\p{Lu}\\p{Ll}])"
  text <- tolower(gsub(final, "\\1\u03c2", text, perl = TRUE))
  regmatches(text, gregexpr("[\\p{L}\\p{N}]+", text, perl = TRUE))
}
times <- function(rows, word) vapply(rows, function(found) sum(found == word), numeric(1))""",
    "held": f"\nheld <- function(x) pmax(-{number_text(LIMIT)}, pmin(x, {number_text(LIMIT)}))",
}
_PREDICT = """
# The label of each row of a data frame.
handful_predict <- function(data) {{
  classes <- c({classes})
  classes[max.col(handful_bids(data), ties.method = "first")]
}}
"""


class _R(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    reserved = (
        *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE"),
        *("FALSE", "NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_"),
        *("data", "cells", "absent", "number", "count", "days", "level", "words", "times"),
        *("held", "total_columns"),
    )

    def number(self, value: float) -> str:
        return number_text(value)

    def string(self, text: str) -> str:
        """In ASCII, so that the script reads the same in any locale."""
        escaped = writable(text).replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if " " <= c <= "~" else f"\\U{{{ord(c):x}}}" for c in escaped) + '"'

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        opened = "".join(f"ifelse({test}, {value}, " for test, value in branches)
        return opened + otherwise + ")" * len(branches)

    def label(self, label: Label) -> str:
        return self.string(label) if isinstance(label, str) else repr(label).upper()


def write(subject: Subject) -> str:
    program = _R(subject)
    body = [code for kinds, code in _HELPERS.items() if program.kinds & set(kinds.split())]
    if "total" in program.kinds:
        names = f",{BREAK}".join(map(program.string, subject.schema.total))
        body.append(f"\ntotal_columns <- c({wrapped(names, '')})")
    body.append("\n")
    body += [f"\n{it.name} <- {wrapped(it.code, '', True)}" for it in program.steps]
    body += [f"\n{it.name} <- {wrapped(it.code, '', True)}" for it in program.outputs]
    columns = f",{BREAK}".join(f"{it} = rep_len({it}, nrow(data))" for it in subject.outputs)
    body.append(f"\ncbind({wrapped(columns, '')})")
    name = f"handful_{subject.kind.function}"
    notes = [*program.notes("is an error"), "Read a file with read.csv(check.names = FALSE)."]
    text = (
        f"{comments('#', notes)}\n\n"
        f"# A matrix with a row for each row of a data frame.\n{name} <- function(data) {{\n"
        f"{textwrap.indent(''.join(body).strip(), '  ')}\n}}\n"
    )
    if subject.labels:
        classes = wrapped(f",{BREAK}".join(map(program.label, subject.labels)), "  ")
        text += _PREDICT.format(classes=classes)
    return text
