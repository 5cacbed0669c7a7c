"""A report on a formula that predicts a number."""

from typing import Any

from handful.formula.printing import printable
from handful.measures.outcomes import strata_of
from handful.report.evidence import Bands
from handful.report.figures import numbers
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure
from handful.report.kinds.single import LEVEL_COLOURS, SingleKind
from handful.study.study import Study


class NumberKind(SingleKind):
    template = "number.html"
    rows_held = "It also holds the outcome and the prediction of each row that is drawn, unnamed."
    baseline = "ridge regression"
    outcome = "number"
    measure = Measure(
        name="R²",
        meaning="the share of the outcome's variance that it accounts for, and 1 is perfect",
        chance=0.0,
        guess="Always guessing the mean",
    )

    @staticmethod
    def bands(study: Study) -> Bands:
        levels, codes = strata_of(study.rows.classes[study.rows.data.labels])
        return Bands("level of the outcome", list(levels), [*map(LEVEL_COLOURS.get, levels)], codes)

    @property
    def target(self) -> str:
        return self.name_of(0, "target", "outcome")

    @property
    def title(self) -> str:
        return f"A formula that predicts “{self.target}”"

    @property
    def how_it_works(self) -> str:
        return f"Its value is the predicted “{self.target}”, in your own units."

    def figures(self) -> dict[str, Figure | None]:
        return super().figures() | numbers.figures(self.evidence, self.target)

    def rules(self, model: Any) -> dict[str, Any]:
        interval = model.interval
        rules = {"target": self.target, "sumsLogs": model._sums() != model.formulas, "ends": []}
        if interval is None:
            return rules
        return rules | {
            "ends": [(rows.low, rows.high) for rows in (interval, *interval.subgroups)],
            "isRelative": interval.relative,
            "half": interval.half,
            "gaps": [(printable(name), reach) for name, reach in interval.gaps],
        }
