"""What each part of the guided search adds, on fresh splits."""

from contextlib import ExitStack
from unittest import mock

import datasets
import numpy as np
import teams

from handful import TeamClassifier
from handful.guided import workshop
from handful.guided.proposals import Offer, Proposer

_tune = workshop.tune


def jiggle(generator):
    """In place of gradients: as many random changes to the constants, each kept if it helps."""

    def tune(values, sums, target, state, steps, tolerance):
        loss, factors, _ = _tune(values, sums, target, state, 0, 0.0)
        for _ in range(steps // 2):
            before = sums.weights.copy()
            chosen = (before == 0) | (generator.random(len(before)) < 2 / len(before))
            sums.weights[chosen] += generator.normal(0, 0.5, chosen.sum())
            new = _tune(values, sums, target, state, 0, 0.0)[0]
            if new < loss:
                loss = new
            else:
                sums.weights[:] = before
        return loss, factors, steps // 2 + 1

    return tune


def blind_offers(self, tuned):
    """In place of proposals: columns drawn at random, each for a random bid."""
    n_sums, offers = len(tuned.sums.actions), []
    for _ in range(4):
        column = self.generator.randrange(self.basis.problem.n_columns)
        slot = self.basis.slot(self.shapes.first(column))
        if self.basis.scales[slot] and not self.basis.sources[slot] <= tuned.sources:
            bid = self.generator.randrange(n_sums == 2, n_sums)
            offers.append(Offer(slot, np.arange(n_sums) == bid, 0.0))
    return offers


VARIANTS = ["guided", "without tuned constants", "without proposals", "seeds alone", "classic"]


def run(folder, name, train, test, variant):
    X, y, _, _ = datasets.load(folder, name)
    changes = {"seeds alone": {"max_generations": 1}, "classic": {"search": "classic"}}
    with ExitStack() as stack:
        if variant == "without tuned constants":
            stack.enter_context(
                mock.patch.object(workshop, "tune", jiggle(np.random.default_rng(0)))
            )
        if variant == "without proposals":
            stack.enter_context(mock.patch.object(Proposer, "wider", blind_offers))
            stack.enter_context(mock.patch.object(Proposer, "refresh"))
        front = (
            TeamClassifier(random_state=0, **changes.get(variant, {}))
            .fit(X[train], y[train])
            .front_
        )
    models = map(front.at_most, teams.BUDGETS)
    return [teams.scores(y[test], it.classes, it.predict_proba(X[test]))[0] for it in models]


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=teams.SETS)
    parser.add_argument("--variants", nargs="+", default=VARIANTS, choices=VARIANTS)
    parser.add_argument("--shuffle", type=int, default=11, help="the seed of the splits")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    print(f"{'':28}", *(f"{it:>8}" for it in (*teams.BUDGETS, "mean")))
    for variant in args.variants:
        found = teams.spread(args, run, [variant])
        means = np.mean([np.mean(found[name, variant], axis=0) for name in args.sets], axis=0)
        teams.row(variant, [*means, means.mean()])
