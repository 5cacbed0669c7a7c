"""What a column's name hints that it holds: a patient, a sample, a row, a time or an endpoint."""

import re
from collections.abc import Collection

from handful.targets.events import EVENT_WORD, NO_EVENT_WORD

# Not ID1 or ID2, which are genes.
_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[Dd]")
_COUNTER = re.compile(
    r"index|row([\W_]?(names?|num|number|no))?|unnamed: \d|level_0|__index_level_0__|\.\.\.1|#",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"t|time(stamp)?|date|year|yr|quarter|month|week|day|hour|period|step")
_NUMBER = r"[\W_]?(id|identifier|no\.?|nr\.?|num|number|code|barcode|name|key|#)"

PUBLISHED = re.compile(  # the endpoints that a standard defines, as `words` between spaces
    r"(os|pfs|pfi|dfs|dfi|rfs|dss|efs|dmfs)( ?(time|days|months|status|event))?"  # TCGA, cBioPortal
    r"|(.* )?(vital status|days to (death|last .*)|cause of death|new tumor event.*)"
    r"|(person neoplasm cancer|tumor) status|treatment outcome first course"
    r"|cnsr|evntdesc|cnsdtdsc|adt|srcdom|srcvar|srcseq"  # CDISC's ADTTE
)
_ENDPOINT = re.compile(
    rf"({EVENT_WORD.pattern}|{NO_EVENT_WORD.pattern}|surv(ival)?|follow(up)?|fup?)"
    r"(time|days|months|years|stat|status)?"
)
_PLAIN = re.compile(r"times?|days|weeks|months|years|duration|status|outcome|overall|to|up")
_EARLIER = {"since", "prior", "previous", "history", "family"}
TIMED = re.compile(r"(?i)time|days|months")


def _naming(nouns: str, abbreviations: str) -> re.Pattern[str]:
    """`patient`, `PatientID`, `bcr_patient_barcode` or `id_patient`, but not `is_patient`."""
    noun = f"({nouns.replace(' ', '|')})"
    forms = [f"_?{noun}({_NUMBER})?", rf".*[\W_]{noun}[\W_]?(id|barcode)", rf"id[\W_]?{noun}"]
    return re.compile("|".join([*forms, *abbreviations.split()]), re.IGNORECASE)


_PATIENTS = (
    "patient subject subj participant volunteer respondent person individual donor "
    "animal mouse rat speaker customer user"
)
_SAMPLES = "sample specimen biopsy record"
_PATIENT = _naming(_PATIENTS, r"u?subjid (pt|pat|case)[\W_]?(id|no|num|number) pid mrn")
_SAMPLE = _naming(_SAMPLES, r"id orig\.ident")
# Each of those names holds one of these, which is far quicker to look for among many genes.
_HINT = re.compile(
    rf"id index row unnamed level \.\.\. # pt pat case mrn {_PATIENTS} {_SAMPLES}".replace(" ", "|")
)


def is_patient(name: str) -> bool:
    """Whether it names who was measured: a person or an animal."""
    return bool(_PATIENT.fullmatch(name))


def is_subject(name: str) -> bool:
    """Whether it names who or what was measured: a patient or a sample."""
    return is_patient(name) or bool(_SAMPLE.fullmatch(name))


def is_counter(name: str) -> bool:
    """Whether it is what programs call the rows' numbers."""
    return bool(_COUNTER.fullmatch(name))


def is_bare(name: str) -> bool:
    """Whether it is a noun alone. `donor` may be living or deceased; `donor_id` may not."""
    return not _ID.fullmatch(name) and not re.search(f"(?i){_NUMBER}$|^mrn$", name)


def is_id(name: str) -> bool:
    if not _HINT.search(name.lower()):
        return False
    return bool(_ID.fullmatch(name)) or is_subject(name) or is_counter(name)


def is_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch((words(name) or [""])[-1]))


def hints_at_endpoint(name: str) -> bool:
    own = words(name.replace("5-FU", "a drug"))
    return any(map(_ENDPOINT.fullmatch, own)) and _EARLIER.isdisjoint(own)


def says_no_more(name: str) -> bool:
    """Whether it names only an endpoint, as `relapse_status` does, but not `cell_death`."""
    own = words(re.sub(r"\(.*\)", "", name))
    return bool(own) and all(_ENDPOINT.fullmatch(word) or _PLAIN.fullmatch(word) for word in own)


def names_half(name: str) -> bool:
    """Whether it names the event or the time of a survival outcome."""
    return says_no_more(name) or (hints_at_endpoint(name) and bool(TIMED.search(name)))


def words(name: str) -> list[str]:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split()


def are_row_numbers(cells: Collection[str | None]) -> bool:
    """Whether these are whole numbers of about the size that counting the rows gives."""
    return all(
        cell is not None and cell.isdecimal() and float(cell) <= 2 * len(cells) for cell in cells
    )
