"""Which of a model's columns are related to the outcome, allowing for how they were chosen.

Each test is charged for all that the search could have put in its place. Only the model's columns
count as discoveries: counting the hundreds that correlate with them would let through the few
lucky ones, which are just what a search picks.
"""

import math
from collections.abc import Iterator, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from handful.arrays import Floats
from handful.engine.encoding import encode_columns
from handful.estimators.effects import MOST_ROWS
from handful.formula.nodes import evaluate
from handful.measures.association import normal_scores, p_value
from handful.measures.intervals import LEVEL, pure_groups
from handful.model.effects import held, made_up, partners
from handful.search.heterogeneity import MOST_STUDIES, ROWS_A_STUDY
from handful.study.rows import Rows
from handful.wording import Listing, printable, series

FINDING = 0.1  # the highest q-value of a finding
CERTAIN = 0.001  # a column with a lower one is tested no further

# How a column's allowance for luck is shared among its four tests.
_ALONE, _GIVEN_FINDINGS, _IN_ITS_TERMS, _IN_THE_MODEL = 0.3, 0.6, 0.05, 0.05
_FORMS = 30  # about how many distinct ways a search has to name a column: shapes and cut-offs
_SHUFFLES = 8


class _Tests:
    """The tests of one model's columns, all beyond the required columns and any studies' levels."""

    def __init__(self, model: Any, rows: Rows, substitutes: Set[str]) -> None:
        data, self._model = rows.data, model
        if len(data.y) > MOST_ROWS:
            data = data[rows.target.sample(data.y, MOST_ROWS)]
        self._n_rows, self._outcomes = len(data.y), rows.target.residuals(data.y)
        self._ranked_outcomes = normal_scores(self._outcomes)
        table = rows.choice.narrowed(data.table)
        store, encoding = encode_columns(table, {*model.columns, *substitutes})
        names = np.array([*map(encoding.name, encoding.features.tolist())], object)
        values = np.array([*map(store.column, range(len(names)))])  # a row for each level
        self._values = {name: values[names == name] for name in {*model.columns, *substitutes}}
        self._ranks = {name: normal_scores(cells) for name, cells in self._values.items()}
        self._typical = made_up(model, [{}])
        self._columns = model.schema.read(data.table, self._typical)
        self._groups, self._studies = data.groups, np.empty((0, self._n_rows))
        if data.groups is not None:
            studies, self._groups = np.unique(data.groups, return_inverse=True)
            are_few = len(studies) <= min(MOST_STUDIES, self._n_rows / ROWS_A_STUDY)
            if are_few and pure_groups(data.y, self._groups).mean() < 0.5:
                self._groups, self._studies = None, 1.0 * (data.groups == studies[:, None])

    def related(self, name: str, found: Set[str], n_choices: int) -> float:
        """The harmonic mean of its tests' p-values, before the charge for its own choice."""
        evidence = 0.0
        for part in self._evidence(name, found, n_choices):
            if (evidence := evidence + part) * CERTAIN > n_choices:
                break
        return min(1 / evidence, 1.0)

    def _evidence(self, name: str, found: Set[str], n_choices: int) -> Iterator[float]:
        """For each test, the cheapest first: its share, over its p-value."""
        yield _ALONE / self._by_rank(name, set())
        yield _GIVEN_FINDINGS / self._by_rank(name, found)
        others = set(self._model.columns) - {name}
        for share, beside in (_IN_ITS_TERMS, partners(self._model, name)), (_IN_THE_MODEL, others):
            unproven = beside - found - set(self._model.required)
            mentions = sum(
                leaf.name in unproven | {name}
                for term in self._model.terms
                for leaf in term.formula.leaves
            )
            charge = math.log(math.comb(n_choices, len(unproven)) * _FORMS**mentions)
            yield share * math.exp(-charge) / self._by_formula(name, found | beside)

    def adds(self, name: str, found: Set[str], substitutes: Set[str]) -> bool:
        """Whether it says more than the other findings, and than those that it was chosen over."""
        bar, beside = LEVEL / (2 * (1 + len(substitutes))), found | partners(self._model, name)
        if self._by_rank(name, found, substitutes) <= bar:
            return True
        return self._by_formula(name, beside, substitutes) <= bar

    def _by_rank(self, name: str, given: Set[str], beyond: Set[str] = frozenset()) -> float:
        known = self._known(name, given, beyond)
        return p_value(self._ranks[name], self._ranked_outcomes, known, self._groups)

    def _by_formula(self, name: str, given: Set[str], beyond: Set[str] = frozenset()) -> float:
        """Whether its terms fit better with its true cells than with shuffled ones."""
        model, n_rows, generator = self._model, self._n_rows, np.random.default_rng(0)
        shuffles = [generator.permutation(n_rows) for _ in range(_SHUFFLES)]
        shuffled = np.concatenate([np.arange(n_rows), *shuffles])
        repeated = np.arange(len(shuffled)) % n_rows
        parts = np.zeros((len(model.formulas), n_rows))
        for term in model.terms:
            if any(leaf.name == name for leaf in term.formula.leaves):
                cells = {
                    leaf: self._columns[leaf][shuffled if leaf.name == name else repeated]
                    for leaf in term.formula.leaves
                }
                values = evaluate([term.formula], cells, len(shuffled)).reshape(-1, n_rows)
                parts[term.place] += term.weight * (values[0] - values[1:]).mean(axis=0)
        still = set(model.columns) - given - set(model.required) | {name}
        without = evaluate(model.formulas, held(self._columns, self._typical, still), n_rows)
        known = np.vstack([without, self._known(name, given, beyond)])
        return p_value(parts, self._outcomes, known, self._groups, is_robust=True)

    def _known(self, name: str, given: Set[str], beyond: Set[str]) -> Floats:
        """A column that must explain nothing away may act by its value, or along a curve."""
        beyond = {*beyond, *self._model.required} - {name}
        ranks = [self._ranks[other] for other in sorted({*given, *beyond} - {name})]
        curves = [
            part for at in sorted(beyond) for part in (self._values[at], self._ranks[at] ** 2)
        ]
        return np.vstack([self._studies, *ranks, *curves])


def findings(model: Any, rows: Rows, n_choices: int, pairs: pd.DataFrame) -> pd.DataFrame:
    """`Study.findings`. `pairs` has each column's substitutes."""
    q_values, found = dict.fromkeys(model.columns, 1.0), set[str]()
    substitutes = {name: list(pairs["substitute"][pairs["column"] == name]) for name in q_values}
    p_values, free = dict(q_values), [name for name in q_values if name not in model.required]
    # Findings sharpen the tests of the others. Columns that may be luck would flatter each other.
    tests = _Tests(model, rows, set(pairs["substitute"])) if q_values else None
    while tests:
        for name in q_values:
            if q_values[name] > CERTAIN:
                p_values[name] = tests.related(name, found, n_choices)
        charged = [min(p_values[name] * n_choices / len(free), 1.0) for name in free]
        q_values = p_values | dict(zip(free, stats.false_discovery_control(charged), strict=True))
        named = {name for name in q_values if q_values[name] <= FINDING}
        if named <= found:
            break
        found |= named
    records = [
        (name, q, bool(tests and q <= FINDING and tests.adds(name, found, set(substitutes[name]))))
        for name, q in q_values.items()
    ]
    frame = pd.DataFrame(records, columns=["column", "q_value", "needed"])
    frame["substitutes"] = [", ".join(names) for names in substitutes.values()]
    return frame.sort_values("q_value", kind="stable", ignore_index=True)


def summary(frame: pd.DataFrame) -> list[str]:
    """Sentences that name the findings, and the columns that may be luck."""

    def names(which: Any) -> str:
        return printable(series(list(frame["column"][which]), "and", most=12))

    is_found, sentences = frame["q_value"] <= FINDING, []
    if is_found.any():
        sentences.append(f"Related to the outcome (q ≤ {FINDING}): {names(is_found)}.")
    if (is_spare := is_found & ~frame["needed"]).any():
        sentences.append(f"Other columns could stand in for {names(is_spare)}.")
    if not is_found.all():
        sentences.append(f"In the model, but may be luck: {names(~is_found)}.")
    return sentences


def listing(frame: pd.DataFrame) -> Listing:
    rows = []
    for row in frame.itertuples():
        q = f"< {CERTAIN}" if row.q_value < CERTAIN else f"{row.q_value:.2g}"
        role = "related, and needed" if row.needed else "related, but others could stand in"
        rows.append([printable(row.column), q, role if row.q_value <= FINDING else "may be luck"])
    return Listing(["column", "q-value", "verdict"], rows, "<><")
