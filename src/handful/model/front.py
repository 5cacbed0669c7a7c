"""The best model at each size."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

from handful.errors import HandfulError
from handful.wording import Listing, counted, table_html, table_lines


class Member(Protocol):
    """What a front asks of its models."""

    @property
    def width(self) -> int: ...

    @property
    def merit(self) -> tuple[float, ...]: ...

    @property
    def figures(self) -> dict[str, str]: ...

    def is_like(self, other: Any) -> bool: ...


M = TypeVar("M", bound=Member)


class Front(Sequence[M]):
    """The best models of one search, from few columns to many. It is a sequence of them.

    Parameters
    ----------
    models : iterable of models
        Of one fit. Each then has this as its `front`.

    Examples
    --------
    >>> print(model.front)
    >>> [len(it.columns) for it in model.front]
    """

    def __init__(self, models: Iterable[M]) -> None:
        self._models = tuple(models)
        if not self._models or not all(self[0].is_like(it) for it in self._models[1:]):
            raise HandfulError("A front shares one schema and its classes. Give models of one fit.")
        for model in self._models:
            object.__setattr__(model, "front", self)

    def at_most(self, columns: int) -> M:
        """The best model that reads this many columns or fewer, besides any that were required.

        Parameters
        ----------
        columns : int
            With 0, it is the model of the required columns alone.

        Returns
        -------
        model
            Of the same kind as the others.

        Examples
        --------
        >>> print(classifier.front_.at_most(5))
        """
        if fitting := [model for model in self._models if model.width <= columns]:
            return max(fitting, key=lambda model: model.merit)
        fewest = min(model.width for model in self._models)
        raise HandfulError(
            f"No model reads {counted(columns, 'column')} or fewer. Ask for {fewest} or more."
        )

    def __len__(self) -> int:
        return len(self._models)

    def __getitem__(self, index: Any) -> Any:
        return self._models[index]

    def _listing(self) -> Listing:
        header = list(self[0].figures)
        rows = [list(it.figures.values()) for it in self._models]
        return Listing(header, rows, ">" * len(header))

    def __str__(self) -> str:
        return "\n".join(table_lines(*self._listing()))

    def _repr_html_(self) -> str:
        return table_html(f"A front of {counted(len(self), 'model')}.", self._listing())

    def __repr__(self) -> str:
        return f"<Front of {counted(len(self), 'model')}>"
