"""What the reports on classes share: the measure, the weak classes and the confusion figure."""

import numpy as np

from handful.report.evidence import Bands
from handful.report.figures import style
from handful.report.figures.scores import Measure
from handful.report.figures.style import Figure
from handful.report.task import TaskReport
from handful.report.text import shortened
from handful.study.study import Study
from handful.study.validation import Validation
from handful.wording import fine_percent, printable, series

_WEAK = 0.5  # a recall worth a warning

_MOST_NUMBERED = 15  # classes whose cells have room for a number
_SHADES = [[0, "#f6f8fb"], [0.15, "#d5e5f5"], [1, "#6ea8e0"]]  # by the share of the true class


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

    def weaknesses(self, found: Validation) -> list[str]:
        recall = found.recall["recall"].sort_values(kind="stable")
        names = {label: f"“{printable(str(label))}”" for label in recall.index}
        never = [names[label] for label, share in recall.items() if share == 0]
        seldom = [
            f"{fine_percent(share)} of {names[label]}"
            for label, share in recall.items()
            if 0 < share < _WEAK
        ]
        sentences = []
        if never:
            sentences.append(f"It never finds {series(never, 'or')}.")
        if seldom:
            sentences.append(f"It finds only {series(seldom, 'and')}.")
        return sentences
