"""What the try-it panel runs: one function for all the models' formulas, and for their terms."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from handful.errors import HandfulError
from handful.export.conditioning import check_conditioning
from handful.formula.formula import Formula
from handful.report import fields
from handful.report.javascript import as_function
from handful.report.kinds import Kind


class Calculator:
    """The models of one search share most of their terms, so each is written once."""

    def __init__(self, kind: Kind) -> None:
        self._kind, models = kind, kind.evidence.models
        self._fields = {name: at for at, name in enumerate(fields.sources(models))}
        self._terms = list(dict.fromkeys(term.formula for it in models for term in kind.terms(it)))
        every = dict.fromkeys(
            [*self._terms, *(formula for it in models for formula in it.subject.formulas)]
        )
        self._places = {formula: at for at, formula in enumerate(every)}

    def function(self) -> Markup:
        """From a row of fields to the values of `terms`, and then of the whole formulas."""
        subject = self._kind.evidence.model.subject
        subject = replace(subject, formulas=list(self._places), labels=(), rule=None)
        return as_function(subject, self._fields)

    def terms(self) -> list[dict[str, Any]]:
        return [{"html": self._kind.term_html(it), "words": self._words(it)} for it in self._terms]

    def of_model(self, model: Any) -> dict[str, Any]:
        return {
            "fields": fields.places_read(model, self._fields),
            "formulas": [self._places[it] for it in model.subject.formulas],
            "terms": [
                {"of": it.place, "weight": it.weight, "at": self._places[it.formula]}
                for it in self._kind.terms(model)
            ],
            "isStable": _is_stable(model),
            "rules": self._kind.rules(model),
        }

    def _words(self, term: Formula) -> list[tuple[int, str]]:
        """Each word that it counts, after the place of its text among the fields."""
        inputs = (self._kind.evidence.model.schema[it.name] for it in term.leaves)
        return [(self._fields[it.source], it.word) for it in inputs if it.kind == "word"]


def _is_stable(model: Any) -> bool:
    """Whether a browser's maths library is sure to give the results of `predict`."""
    try:
        check_conditioning(model.subject)
    except HandfulError:
        return False
    return True
