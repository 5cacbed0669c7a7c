"""What a column's name hints that it identifies: a patient, a sample, a row or a time."""

import re
from collections.abc import Collection

# Not ID1 or ID2, which are genes.
_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[Dd]")
_COUNTER = re.compile(
    r"index|row([\W_]?(names?|num|number|no))?|unnamed: \d|level_0|__index_level_0__|\.\.\.1|#",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"t|time(stamp)?|date|year|yr|quarter|month|week|day|hour|period|step")
_NUMBER = r"[\W_]?(id|identifier|no\.?|nr\.?|num|number|code|barcode|name|key|#)"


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


def words(name: str) -> list[str]:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split()


def are_row_numbers(cells: Collection[str | None]) -> bool:
    """Whether these are whole numbers of about the size that counting the rows gives."""
    return all(
        cell is not None and cell.isdecimal() and float(cell) <= 2 * len(cells) for cell in cells
    )
