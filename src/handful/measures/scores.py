"""The score of each sort of outcome. A loaded model names its own, so this must stay light."""

from typing import NamedTuple


class Score(NamedTuple):
    """A measure on which higher is better, and 1 is perfect."""

    name: str
    meaning: str
    chance: float  # what a model scores that has learned nothing

    @property
    def title(self) -> str:
        """The name, to begin a sentence."""
        return self.name[0].upper() + self.name[1:]


R_SQUARED = Score("R²", "the share of the outcome's variance that is explained", 0.0)
C_INDEX = Score(
    "C-index", "how often, of two rows, the one with the higher risk has its event first", 0.5
)
BALANCED_ACCURACY = Score(
    "balanced accuracy", "the share of each class that is found, averaged", 0.5
)


def balanced_accuracy_of(n_classes: int) -> Score:
    """Its chance depends on the number of classes. `BALANCED_ACCURACY` is that of two."""
    return BALANCED_ACCURACY._replace(chance=1 / n_classes)
