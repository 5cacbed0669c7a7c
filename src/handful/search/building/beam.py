import math
import numpy as np
from handful.search.building.trees import *
from handful.search.building.fitting import *
from handful.search.building.edits import *

_BEAM, _SETTLED, _PATIENCE = 3, 2, 2
class Beam:
    def __init__(self, squares, is_allowed=lambda tree: True):
        self.squares, self.editor = squares, Editor(squares)
        self.found = {}
        self.expanded = set()
        self.is_allowed = is_allowed
        self.log = None

    def consider(self, trees, count):
        squares = self.squares
        fits = [squares.fitted(tree, steps=7) for tree in trees]
        fits.sort(key=lambda fit: squares.misfit(fit.error) + price(fit.tree) / 2)
        for fit in fits[:count]:
            if fit.error < math.inf:
                fit = squares.settled(fit.tree)
                cost = squares.cost(fit)
                key = renumbered(fit.tree, (n if n in SIMPLE else 0 for n in numbers(fit.sites)))
                if cost < self.found.get(key, (math.inf,))[0] and 0 < len(mentions(fit.tree)) <= 24 and self.is_allowed(fit.tree):
                    self.found[key] = cost, fit
                    if self.log: self.log(cost, fit)

    def run(self, budget):
        for trees in self.editor.starts():
            self.consider(trees, 1)
        stalled = 0
        while stalled < _PATIENCE and self.squares.work < budget:
            ranked = sorted(self.found, key=lambda key: self.found[key][0])
            least = self.found[ranked[0]][0]
            for key in [key for key in ranked if key not in self.expanded][:_BEAM]:
                self.expanded.add(key)
                parent = self.found[key][1]
                if self.log: print("  EXPAND", end=""); self.log(*self.found[key])
                edits = self.editor.edits(parent)
                self.consider([tree for _, trees in edits for tree in trees], _SETTLED)
                if len(mentions(parent.tree)) > 1:
                    self.consider([self.squares.thinned(parent)], 1)
                if not edits and key == ranked[0]:
                    stalled += 1
            if min(cost for cost, _ in self.found.values()) < least - 1:
                stalled = 0
            else:
                stalled += 1
        return min(self.found.values(), key=lambda pair: pair[0])[1]
