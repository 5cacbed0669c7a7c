"""The block evaluator beside gplearn's and Operon's: the same random trees, on one core."""

import random
import time

import numpy as np
import pyoperon
from gplearn._program import _Program
from gplearn.functions import _function_map
from numba import njit

from handful.engine.evaluator import new_block, run
from handful.engine.store import new_store
from handful.formula.operators import Op
from handful.papers.functions import LANGUAGE
from handful.papers.mog3p.trees import by_node, to_code

N_COLUMNS, N_FUNCTIONS = 50, 20
TREES_BY_ROWS = {100: 4_000, 10_000: 400}  # enough that the cost of a call does not count
ARITHMETIC = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/"}
FUNCTION_SETS = {"+ - * /": [*ARITHMETIC], "+ - * / cos log": [*ARITHMETIC, Op.COS, Op.LOG]}
FUNCTIONS = by_node(list(LANGUAGE))
ARITY = {node: function.arity for node, function in FUNCTIONS.items()}


def random_tree(generator, functions, size):
    """In postfix order, with `size` functions."""
    if not size:
        return (generator.randrange(N_COLUMNS),)
    node = ~int(generator.choice(functions))
    left = generator.randrange(size)
    sizes = (left, size - 1 - left) if ARITY[node] == 2 else (size - 1,)
    return (*(it for part in sizes for it in random_tree(generator, functions, part)), node)


def folded(tree, leaf, call):
    stack = []
    for node in tree:
        if node >= 0:
            stack.append(leaf(node))
        else:
            stack[-ARITY[node] :] = [call(Op(~node), *stack[-ARITY[node] :])]
    return stack[0]


@njit
def run_all(code, starts, store, rows, block, out):
    for tree in range(len(out)):
        run(code[starts[tree] : starts[tree + 1]], store, rows, block, out[tree])
    return out


def handful(trees, X):
    codes = [to_code(tree, FUNCTIONS) for tree in trees]
    starts, code = np.cumsum([0, *map(len, codes)]), np.concatenate(codes)
    store, rows = new_store([X]), np.arange(len(X), dtype=np.int32)
    block, out = new_block(max(map(len, codes)), len(X)), np.empty((len(trees), len(X)))
    return lambda: run_all(code, starts, store, rows, block, out)


def gplearn(trees, X):
    def program(tree):
        result = _Program.__new__(_Program)  # its constructor wants a whole search's settings
        result.program = folded(
            tree, lambda it: [it], lambda op, *parts: sum(parts, [_function_map[op.name.lower()]])
        )
        return result

    programs, X = [program(it) for it in trees], np.asfortranarray(X)
    return lambda: [it.execute(X) for it in programs]


def operon(trees, X):
    def call(op, *parts):
        if op in ARITHMETIC:
            return f"({parts[0]} {ARITHMETIC[op]} {parts[1]})"
        return f"cos({parts[0]})" if op is Op.COS else f"log(abs({parts[0]}))"

    cells = np.asfortranarray(X, np.float32)
    data = pyoperon.Dataset(cells)
    hashes = {it.Name: it.Hash for it in data.Variables}
    texts = (folded(tree, lambda column: f"X{column + 1}", call) for tree in trees)
    parsed = [pyoperon.InfixParser.Parse(text, hashes) for text in texts]
    out, rows = np.empty(len(trees) * len(X), np.float32), pyoperon.Range(0, len(X))

    def evaluate():
        pyoperon.EvaluateTrees(parsed, data, rows, out, 1)
        return out.reshape(-1, len(cells))  # naming the cells keeps them alive for the Dataset

    return evaluate


def fastest(evaluators, rounds=15):
    """Each one's least seconds. They take turns, so that all meet the same load."""
    seconds = np.empty((rounds, len(evaluators)))
    for turn, which in np.ndindex(seconds.shape):
        start = time.perf_counter()
        evaluators[which]()
        seconds[turn, which] = time.perf_counter() - start
    return seconds.min(axis=0)


if __name__ == "__main__":
    print(f"{'10^9 operations a second':26}{'rows':>8}{'Handful':>10}{'gplearn':>10}{'Operon':>10}")
    for title, functions in FUNCTION_SETS.items():
        generator = random.Random(0)
        for n_rows, n_trees in TREES_BY_ROWS.items():
            trees = [random_tree(generator, functions, N_FUNCTIONS) for _ in range(n_trees)]
            X = np.random.default_rng(0).uniform(1, 2, (n_rows, N_COLUMNS))
            evaluators = [it(trees, X) for it in (handful, gplearn, operon)]
            for other in evaluators[1:]:  # guards and precision differ, but only on a few values
                assert np.isclose(evaluators[0](), other(), rtol=1e-2).mean() > 0.9
            rates = n_trees * N_FUNCTIONS * n_rows / fastest(evaluators) / 1e9
            print(f"{title:26}{n_rows:8,}", *(f"{it:9.2f}" for it in rates))
