"""What a user can say about a study."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from handful.engine.settings import require_count, require_positive
from handful.errors import HandfulError

DEFAULT_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The keyword arguments of `handful.validate` and `handful.compare`, which explain them."""

    cv: int | None = None
    permutations: int = 0
    restarts: int = 0
    as_is: bool = False
    align: bool = False
    mix: Any = None
    prevalence: Any = None
    max_time: float | None = None
    scheduler: str | None = None
    folder: str | PathLike[str] | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        if self.cv not in (None, 0):
            require_count("cv", self.cv, 2)
        require_count("permutations", self.permutations, 0)
        require_count("restarts", self.restarts, 0)
        if self.max_time is not None:
            require_positive("max_time", self.max_time)
        if self.mix is not None and not self.align:
            raise HandfulError("mix describes a test set to align to. Add align=True.")
        if self.resume and self.folder is None:
            raise HandfulError("There is nothing to resume from. Give the folder of the first run.")

    @property
    def test_mix(self) -> Any:
        return self.prevalence if self.mix is None else self.mix

    def folds(self, has_test: bool) -> int:
        if self.align and not has_test:
            raise HandfulError("--align moves the model to a test set. Give one with --test.")
        if self.cv == 0 and self.permutations and not has_test:
            raise HandfulError("Permutations need held-out rows. Give --cv 2 or more, or --test.")
        if self.cv is None:
            return 0 if has_test else DEFAULT_FOLDS
        return self.cv
