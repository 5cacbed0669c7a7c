"""The questions that the page asks of a task, and the answers that several tasks share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from markupsafe import Markup

from handful import registry
from handful.export.spec import ExportSpec
from handful.formula.additive import Term
from handful.formula.nodes import Formula
from handful.report.evidence import Bands, Evidence, Shown
from handful.report.figures import columns, scores, style
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure, colour
from handful.report.text import as_factor, sentence, shortened
from handful.study.study import Study
from handful.study.validation import Validation
from handful.wording import counted, fine_percent, printable, series

LEVEL_COLOURS = {"low": colour(0), "middle": colour(1), "high": "#b2182b"}

_WEAK = 0.5  # a recall worth a warning
_MOST_NUMBERED = 15  # classes whose cells have room for a number
_SHADES = [[0, "#f6f8fb"], [0.15, "#d5e5f5"], [1, "#6ea8e0"]]  # by the share of the true class


class TaskReport(ABC):
    """A figure is a method `draw_NAME`, which gives None if the study has nothing for it.

    It is given the `Shown` model or, if it is one of `held_out`, that model's validation.
    """

    template: ClassVar[str]  # of its own sections, as "package/file"
    scripts: ClassVar[tuple[str, ...]]  # named likewise. One has `describe`: see assets/trial.js
    held_out: ClassVar[tuple[str, ...]] = ()  # figures of held-out rows
    of_search: ClassVar[tuple[str, ...]] = ("scores", "lengths")  # those that suit every model
    rows_held: ClassVar[str]  # what the file reveals of single rows
    method: ClassVar[str] = "predict"  # of the model, which applies it to rows
    guess: ClassVar[str] = "Guessing"  # the way to score no more than chance
    baseline: ClassVar[str]  # the plain method that it is shown beside

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = replace(evidence, banding=self.bands)

    @staticmethod
    @abstractmethod
    def bands(study: Study) -> Bands: ...

    @property
    @abstractmethod
    def title(self) -> str: ...

    def made_of(self, model: Any) -> str:
        return counted(len(model.formulas), "formula")

    @abstractmethod
    def how_it_works(self, model: Any) -> str: ...

    @property
    def subjects(self) -> list[tuple[str, str]]:
        """What each line of the story is of, and its colour."""
        return list(zip(self.evidence.bands.names, self.evidence.bands.colours, strict=True))

    @property
    def measure(self) -> Measure:
        score = self.evidence.study.task.score
        return Measure(score.name, score.meaning, score.chance)

    def figure(self, name: str, shown: Shown | None = None, **options: Any) -> Figure | None:
        shown, draw = shown or self.evidence.saved, getattr(self, f"draw_{name}", None)
        subject = shown.validation if name in self.held_out else shown
        return draw(subject, **options) if draw and subject else None

    def draw_scores(self, _: Shown, limit: str = "columns") -> Figure:
        curves = self.evidence.study.baselines if limit == "columns" else None
        return scores.against(self.evidence, self.measure, limit, curves)

    def draw_lengths(self, shown: Shown) -> Figure | None:
        """Unless it would repeat the figure by columns."""
        differ = any(one.length != one.width + len(one.required) for one in self.evidence.models)
        return self.draw_scores(shown, "length") if differ else None

    def draw_front(self, _: Shown) -> Figure:
        return scores.front(self.evidence, self.measure)

    def draw_columns(self, shown: Shown) -> Figure | None:
        return columns.by_band(self.evidence, shown.model)

    def draw_stability(self, shown: Shown) -> Figure | None:
        return columns.stability(self.evidence, shown)

    def in_practice(self, found: Validation) -> str:
        """Sentences on what the held-out score amounts to."""
        return ""

    def weaknesses(self, found: Validation) -> str:
        """Sentences on where it fails, though it is better than chance."""
        return ""

    def against_baselines(self, model: Any, found: Validation) -> str:
        """Sentences on how other methods do, where the study has no comparison."""
        if (curve := self.evidence.study.baselines.sort_values("columns")).empty:
            return ""
        enough = curve[curve["columns"] >= len(model.columns)]
        nearest = enough.iloc[0] if len(enough) else curve.iloc[-1]
        read = counted(round(nearest["columns"]), "top-ranked column")
        verdict = ", which is clearly better" if nearest["low"] > found.high else ""
        score = self.measure.written(nearest["score"])
        return f"{sentence(self.baseline)} on {read} gets {score}{verdict}."

    def terms(self, model: Any) -> list[Term]:
        """Those that explain a row's result."""
        return model.terms

    def term_html(self, term: Formula) -> Markup:
        return as_factor(term)

    def payload(self) -> dict[str, Any]:
        """What else the page's scripts need."""
        return {}

    @staticmethod
    def spec(model: Any) -> ExportSpec:
        """The formulas and the rule that are compiled for the try-it panel."""
        return model.subject

    def details(self, model: Any) -> dict[str, Any]:
        """What `describe` needs of one model, besides the results of its rule."""
        return {}


class ClassReport(TaskReport):
    @staticmethod
    def bands(study: Study) -> Bands:
        classes, codes = study.rows.strata
        names = [printable(str(label)) for label in classes]
        return Bands("class", names, [*map(style.colour, range(len(names)))], codes)

    @property
    def measure(self) -> Measure:
        meaning = "the share of a class's rows labelled correctly, averaged over the classes"
        return super().measure._replace(meaning=meaning, written=fine_percent, ticks=".1~%")

    def draw_confusion(self, found: Validation) -> Figure:
        names, counts = shortened(self.evidence.classes, 30), found.confusion.to_numpy()
        is_numbered = len(names) <= _MOST_NUMBERED
        true, given = np.nonzero(counts + is_numbered)
        rows, totals = counts[true, given], found.recall["rows"].to_numpy()
        shades = {"color": (rows / totals.clip(1)[true]).round(2).tolist(), "cmin": 0, "cmax": 1}
        texts = [f"{count:,}" if count else "" for count in rows if is_numbered]
        cells = style.tiles(given, true, shades | {"colorscale": _SHADES}, texts)
        cells |= style.hover(
            f"{n:,} of {totals[down]:,}<br>labelled {names[across]}"
            for n, down, across in zip(rows, true, given, strict=True)
        )
        recalls = [
            f"{name}: <b>{fine_percent(share)}</b>" if share >= 0 else name
            for name, share in zip(names, found.recall["recall"], strict=True)
        ]
        return style.grid(cells, names, recalls, min(max(240 // len(names), 16), 44), "Labelled as")

    def weaknesses(self, found: Validation) -> str:
        recall = found.recall["recall"].sort_values(kind="stable")
        weak = {
            f"“{printable(str(label))}”": share for label, share in recall.items() if share < _WEAK
        }
        never = series([name for name in weak if not weak[name]], "or")
        seldom = series(
            [f"{fine_percent(weak[name])} of {name}" for name in weak if weak[name]], "and"
        )
        return (never and f"It never finds {never}. ") + (seldom and f"It finds only {seldom}.")


class FormulaReport(TaskReport):
    """Of a model that is one formula."""

    @property
    def subjects(self) -> list[tuple[str, str]]:
        return [(f"Higher {self.evidence.model.result}", LEVEL_COLOURS["high"])]

    def name_of(self, place: int, column: str, otherwise: str) -> str:
        """One of the model's `outcome_names`, or else that `column` of the Dataset."""
        names, data = self.evidence.model.outcome_names, self.evidence.data
        return printable(names[place] if names else getattr(data, column, None) or otherwise)

    def in_practice(self, found: Validation) -> str:
        return found.task.in_brief(found)


def report_on(evidence: Evidence) -> TaskReport:
    return registry.find(evidence.model.task, "report")(evidence)
