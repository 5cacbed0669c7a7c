"""The best models by width and by length."""

from collections.abc import Iterable, Sequence
from numbers import Real
from operator import attrgetter
from typing import Any, TypeVar

from handful.errors import HandfulError
from handful.io.dataset import Expected
from handful.model import file
from handful.wording import Listing, counted, table_html, table_lines

M = TypeVar("M", bound=Any)  # a `Model`, which holds its front and so cannot be named here

LIMITS = {"columns": attrgetter("width"), "length": attrgetter("length")}  # those of `at_most`


class Front(Sequence[M]):
    """The best models of one search, by width and then by length. It is a sequence of them.

    Parameters
    ----------
    models : iterable of models
        Of one fit. Each then has this as its `front`.

    Examples
    --------
    >>> print(model.front)
    >>> [len(member.columns) for member in model.front]
    """

    def __init__(self, models: Iterable[M]) -> None:
        self._models = tuple(models)
        if not self._models or not all(_are_alike(self[0], model) for model in self._models[1:]):
            raise HandfulError("A front shares one schema and its classes. Give models of one fit.")
        if len(self) > 1 and any(model.rank for model in self):  # older pickles keep their order
            self._models = tuple(sorted(self._models, key=attrgetter("width", "length")))
        for model in self._models:
            object.__setattr__(model, "front", self)

    def at_most(self, columns: int | None = None, *, length: int | None = None) -> M:
        """The best model within these limits, by the evidence of the search's held-out rows.

        Parameters
        ----------
        columns : int, optional
            The most columns that it may read, besides any that were required. With 0, it is the
            model of the required columns alone.
        length : int, optional
            The most times that any one class or axis may name a column.

        Returns
        -------
        model
            Of the same kind as the others.

        Examples
        --------
        >>> print(classifier.front_.at_most(5))
        >>> print(classifier.front_.at_most(10, length=3))
        """
        for name, limit in (("columns", columns), ("length", length)):
            if limit is not None and not isinstance(limit, Real):
                raise HandfulError(f"{name} is {limit!r}. Give a whole number, or None.")
        narrow = [model for model in self._models if columns is None or model.width <= columns]
        if columns is not None and not narrow:
            fewest = min(model.width for model in self._models)
            raise HandfulError(
                f"No model reads {counted(columns, 'column')} or fewer. Ask for {fewest} or more."
            )
        if short := [model for model in narrow if length is None or model.length <= length]:
            return max(short, key=lambda model: model.merit)
        within = "" if columns is None else f" of up to {counted(columns, 'column')}"
        shortest = min(model.length for model in narrow)
        raise HandfulError(
            f"No model{within} has a length of {length} or less. Ask for {shortest} or more."
        )

    def expected(self) -> Expected:
        """What its models, between them, ask of a new file."""
        first = self._models[0]
        formulas = (formula for model in self._models for formula in model.formulas)
        return Expected.of(first.schema, formulas, first.outcome, first.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        # As a model file, which later releases read wherever their classes have moved to.
        records = {model: model.to_record() for model in self._models}
        return unpickle_front, (file.encode(self[0], records).decode(),)

    def __len__(self) -> int:
        return len(self._models)

    def __getitem__(self, index: Any) -> Any:
        return self._models[index]

    def _listing(self) -> Listing:
        header = list(self[0].figures)
        rows = [list(model.figures.values()) for model in self._models]
        return Listing(header, rows, ">" * len(header))

    def __str__(self) -> str:
        return "\n".join(table_lines(*self._listing()))

    def _repr_html_(self) -> str:
        return table_html(f"A front of {counted(len(self), 'model')}.", self._listing())

    def __repr__(self) -> str:
        return f"<Front of {counted(len(self), 'model')}>"


def _are_alike(one: Any, other: Any) -> bool:
    same_classes = one.classes.tolist() == other.classes.tolist()
    return type(one) is type(other) and one.schema == other.schema and same_classes


def unpickle_front(text: str) -> Front[Any]:
    """Pickles call this as `handful.unpickle_front`, so that name must never change."""
    models, _ = file.decode(text, "A pickled model", is_limited=False)
    return Front(models)


unpickle_front.__module__ = "handful"
