"""An R script that defines functions of a data frame, with no packages."""

import textwrap

from handful.export.expression import Arithmetic, Expr, Label
from handful.export.program import BREAK, Function, Program, Step, comments, with_commas, wrapped
from handful.export.reading import CELL_LIMIT, writable
from handful.export.spec import ExportSpec
from handful.formula.operators import LIMIT, Binding
from handful.formula.printing import number_text
from handful.schema.cells import CODE, MARKS, UNSPACED
from handful.schema.spellings import MISSING

# No fmod: R's %% takes the sign of the divisor, and is inexact for large quotients.
_SPELLINGS = {
    **{name: f"{name}({{}})" for name in ("abs", "cos", "exp", "floor", "held", "log1p", "sign")},
    **{name: f"{name}({{}})" for name in ("sin", "sqrt", "tanh")},
    "ln": "log({})",
    "min": "pmin({}, {})",
    "max": "pmax({}, {})",
    "pow": "`^`({}, {})",
    "flag": "as.numeric({})",
    "number": "number({}, {})",
    "count": "count({})",
    "missing": "absent(cells({}))",
    "date": "days({}, {})",
    "level": "level({})",
    "only_text": "text({})",
    "is": "{} %in% {}",
    "both": "{} & {}",
    "either": "{} | {}",
    "code": "code({})",
    "is_code": "{} %in% {}",
    "words": "words({})",
    "times": "times({}, {})",
    "total": "Reduce(`+`, lapply(total_columns, count))",
}
_PREDICT = """
# The label of each row of the data.
handful_predict <- function(data) {{
  classes <- c({classes})
  classes[max.col(handful_bids(data), ties.method = "first")]
}}
"""

_MARKS = with_commas((f'"{mark}"' for mark in MISSING), "  ")
# Each with the kinds of expression that need it.
_HELPERS = {
    "cell": r"""
if (is.character(data)) {  # a file, whose cells are kept as they are written
  header <- strsplit(readLines(data, 1), "", useBytes = TRUE)[[1]]
  sep <- names(which.max(sapply(c(",", ";", "\t", "|"), function(it) sum(header == it))))
  data <- read.csv(data, sep = sep, colClasses = "character", na.strings = character(),
                   check.names = FALSE, fill = FALSE, row.names = NULL, encoding = "UTF-8")
}
cells <- function(name) {
  at <- match(name, trimws(names(data), whitespace = "[\\h\\v]"))
  # read.csv turns a-b into a.b, and numbers the names that then clash.
  if (is.na(at) && !paste0(make.names(name), ".1") %in% names(data))
    at <- match(make.names(name), names(data))
  if (is.na(at)) stop("The data lacks the column ", name, ". Give the file's path", call. = FALSE)
  x <- if (is.factor(data[[at]])) as.character(data[[at]]) else data[[at]]
  if (!is.character(x) || !length(x)) return(x)
  Encoding(x) <- ifelse(Encoding(x) == "latin1", "latin1", "UTF-8")
  if (!all(validEnc(x))) stop("Column ", name, " is not UTF-8. Give fileEncoding", call. = FALSE)
  trimws(enc2utf8(x), whitespace = "[\\h\\v]")
}""",
    "number count date missing": f"""
absent <- function(x) {{
  marks <- c({_MARKS})
  if (is.character(x)) is.na(x) | tolower(x) %in% marks else is.na(x)
}}""",
    "number count": f"""
number <- function(name, fill) {{
  x <- cells(name)
  gap <- absent(x)
  if (is.character(x)) x <- sub("^false$", "0", sub("^true$", "1", tolower(x)))$decimals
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
    x[!grepl("^\\d{4}-\\d\\d-\\d\\d([ T]\\d\\d:[-+:.0-9]+Z?)?$", x)] <- NA
    x <- sub("Z$", "", sub("T", " ", x))
    zone <- ifelse(grepl(" .*[-+]", x), gsub(":", "", sub(".*([-+])", "\\1", x)), "+")
    time <- sub("^(\\S+ [0-9:]+).*", "\\1", x)
    time <- paste0(time, substring("0000-00-00 00:00:00", nchar(time) + 1))
    zone <- substr(paste0(zone, "0000"), 1, 5)
    x <- as.POSIXct(paste(time, zone), format = "%Y-%m-%d %H:%M:%S %z", tz = "UTC")
  }
  if (any(is.na(x) & !gap)) stop("Column ", name, " needs dates like 2024-12-31", call. = FALSE)
  replace(floor(as.numeric(as.POSIXct(x))) / 86400, gap, fill)
}""",
    "level words": """
level <- function(name) {
  x <- cells(name)
  if (is.logical(x)) return(tolower(x))
  if (is.numeric(x)) ifelse(x == round(x), sprintf("%.0f", as.numeric(x)), as.character(x))
  else as.character(x)
}""",
    "only_text": """
text <- function(name) {
  x <- cells(name)
  if (!is.character(x) && !all(is.na(x) & !is.nan(x)))
    stop("Column ", name, " must be read as text. Give the file's path", call. = FALSE)
  as.character(x)
}""",
    "code": f"""
code <- function(x) as.numeric(ifelse(grepl(r"(^{CODE.pattern}$)", x, perl = TRUE), x, NA))""",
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
  find <- function(pattern, x) regmatches(x, gregexpr(pattern, x, perl = TRUE))$words
}
times <- function(rows, word) vapply(rows, function(found) sum(found == word), numeric(1))""",
    "held": f"\nheld <- function(x) pmax(-{number_text(LIMIT)}, pmin(x, {number_text(LIMIT)}))",
}
_IS_NA_WORD = """
is_na_word <- function(x) {
  if (anyNA(x)) stop("NA is a category here, and R lost it. Give the file's path", call. = FALSE)
  x == "NA"
}"""
# With a decimal comma, a point marks thousands, and read.csv would have made 3.75 of 3.750.
_DECIMAL_COMMA = """
  if (is.character(x)) x <- chartr(",.", ".,", x)
  else if (is.double(x) && name %in% thousands && any(!gap) && all(gap | abs(x) < 1000))
    stop("Column ", name, " may have had thousands marks. Remove any, and give the file's path",
         call. = FALSE)"""
_RUNS = r"""
  find("[\\p{L}\\p{N}]+", text)"""
_PAIRS = r"""
  unspaced <- {unspaced}
  marks <- {marks}
  runs <- paste0("[\\p{{L}}\\p{{N}}](?:[\\p{{L}}\\p{{N}}]|", marks, ")*")
  pieces <- function(x) c(x, paste0(head(x, -1), x[-1]))
  Map(function(found, stretches) c(found, unlist(lapply(strsplit(stretches, ""), pieces))),
      find(runs, gsub(unspaced, " ", text, perl = TRUE)), find(unspaced, text))"""


class _R(Program):
    spellings = _SPELLINGS
    arithmetic = Arithmetic(_SPELLINGS)
    conditional, cases_binding = "ifelse({test}, {value}, {otherwise})", Binding.ATOM
    reserved = """if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA
    NA_integer_ NA_real_ NA_character_ data cells absent number count days level words times held
    total_columns text code thousands is_na_word bids"""

    def number(self, value: float) -> str:
        return number_text(value)

    def string(self, text: str) -> str:
        """In ASCII, so that the script reads the same in any locale."""
        escaped = writable(text).replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if " " <= c <= "~" else f"\\U{{{ord(c):x}}}" for c in escaped) + '"'

    def function(self, expr: Expr, args: list[str]) -> str:
        if expr.kind == "is" and expr.args[1].value == "NA":
            return f"is_na_word({args[0]})"
        return super().function(expr, args)

    def label(self, label: Label) -> str:
        return self.string(label) if isinstance(label, str) else repr(label).upper()


def write(spec: ExportSpec) -> str:
    program = _R(spec)
    body = [_helpers(program)]
    if "total" in program.kinds:
        body.append(f"total_columns <- c({with_commas(map(program.string, spec.schema.total))})")
    columns = with_commas(f"{name} = rep_len({name}, nrow(data))" for name in spec.outputs)
    body += ["", *map(_assignment, program.steps + program.outputs), f"cbind({columns})"]
    notes = program.notes("is an error")
    notes += program.spelling_notes("Give a data frame, or the path of a CSV file.")
    text = f"{comments('#', notes)}\n\n# A matrix with a row for each row of the data.\n"
    text += _definition(spec.naming.function, body)
    if spec.labels:
        classes = with_commas(map(program.label, spec.labels), "  ")
        text += _PREDICT.format(classes=classes)
    return text + "".join(_function(program, function) for function in program.functions)


def _assignment(step: Step) -> str:
    return f"{step.name} <- {wrapped(step.code, '', brackets=True)}"


def _function(program: _R, function: Function) -> str:
    spec, (result, steps, values) = program.spec, function
    returned, outputs = values[0], spec.naming.outputs
    if result.keys:
        names = f",{BREAK}".join(program.string(str(key)) for key in result.keys)
        returned = f"`colnames<-`(cbind({f',{BREAK}'.join(values)}),{BREAK}c({names}))"
    lines = [
        f"{outputs} <- unname(handful_{spec.naming.function}(data))",
        *(f"{name} <- {outputs}[, {at}]" for at, name in enumerate(spec.outputs, start=1)),
        *map(_assignment, steps),
        wrapped(returned, ""),
    ]
    # The helpers are local to each function, to keep the user's names free.
    if any("cells(" in line or "held(" in line for line in lines):
        lines.insert(0, _helpers(program).strip())
    return f"\n# Each row's {result.about}.\n" + _definition(result.name, lines)


def _definition(name: str, lines: list[str]) -> str:
    body = textwrap.indent("\n".join(lines).strip(), "  ")
    return f"handful_{name} <- function(data) {{\n{body}\n}}\n"


def _helpers(program: Program) -> str:
    reading, spec = program.reading, program.spec
    unspaced, marks = program.string(f"[{UNSPACED}]+"), program.string(f"[{MARKS}]")
    pairs = _PAIRS.format(unspaced=unspaced, marks=marks)
    code = "".join(program.needed(_HELPERS))
    code = code.replace("$words", pairs if spec.schema.word_rule == "pairs" else _RUNS)
    code = code.replace("$decimals", _DECIMAL_COMMA if reading.has_decimal_comma else "")
    if reading.has_decimal_comma:
        code += f"\nthousands <- c({with_commas(map(program.string, reading.thousands))})"
    if any(str(leaf.level).strip() == "NA" for leaf in spec.leaves):
        code += _IS_NA_WORD
    return code
