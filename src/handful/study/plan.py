"""What a user can say about a study."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from handful.engine.settings import require_count, require_positive
from handful.errors import HandfulError

DEFAULT_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The keyword arguments of `handful.validate` and `handful.compare`."""

    cv: int | None = None  # folds. None is 5, or none beside a test set
    permutations: int = 0  # repeats of the whole validation on shuffled labels
    restarts: int = 0  # searches on all the rows from other seeds, for stability
    as_is: bool = False  # score a test set even if it is plainly unlike the training rows
    align: bool = False  # move the model's constants to the test set's scale, to score it
    prevalence: Any = None  # the mix of classes that the model's risks are to assume
    max_time: float | None = None  # seconds, shared among all the searches
    scheduler: str | None = None  # the address of a Dask scheduler
    folder: str | PathLike[str] | None = None  # keeps finished runs and checkpoints until the end
    resume: bool = False  # go on from what the folder holds

    def __post_init__(self) -> None:
        if self.cv not in (None, 0):
            require_count("cv", self.cv, 2)
        require_count("permutations", self.permutations, 0)
        require_count("restarts", self.restarts, 0)
        if self.max_time is not None:
            require_positive("max_time", self.max_time)
        if self.resume and self.folder is None:
            raise HandfulError("There is nothing to resume from. Give the folder of the first run.")

    def folds(self, has_test: bool) -> int:
        if self.align and not has_test:
            raise HandfulError("--align moves the model to a test set. Give one with --test.")
        if self.cv == 0 and self.permutations and not has_test:
            raise HandfulError("Permutations need held-out rows. Give --cv 2 or more, or --test.")
        if self.cv is None:
            return 0 if has_test else DEFAULT_FOLDS
        return self.cv
